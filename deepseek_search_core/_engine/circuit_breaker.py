"""Tell when a provider is down, so that calls move on or wait, and only a few probes are sent."""

import asyncio
import copy
import time
from collections.abc import Hashable
from typing import Literal

from cachetools import LRUCache

from .._base.errors import DeadlineExceededError, DeepSeekSearchError, ServiceUnavailableError
from .._http.call import Call
from .._http.sender import Request
from .jobs import Job

OUTAGES = (ServiceUnavailableError, DeadlineExceededError)
REST_SECONDS = 30.0
"""Between probes, for calls that have a fallback."""
SINGLE_CALL_WAIT, JOB_WAIT = 3.0, 10.0
"""In place of retries, a call waits this long for a probe to succeed."""

_SHORTEST_GAP, _LONGEST_GAP = 0.5, 15.0
_FAILED_CALLS = 3
# In a large load every retry joins a long queue, so it would be long before any call had failed.
_FAILING_CALLS = 10


class CircuitBreaker:
    """Goes by the order in which requests were sent, as failures come back faster than answers."""

    def __init__(self) -> None:
        self.error: DeepSeekSearchError | None = None
        """Why the circuit is open, while it is."""
        self.checking = asyncio.Lock()
        self._sent = self._last_good = self._opened_by = 0
        self._unanswered: set[int] = set()
        self._failures: LRUCache[Hashable, tuple[int, bool]] = LRUCache(1000)
        self._false_alarms = 0
        self._good_calls: LRUCache[str, tuple[str, str, Request]] = LRUCache(2)
        self._opened_at = self._probed_at = 0.0

    @property
    def is_outage(self) -> bool:
        return isinstance(self.error, OUTAGES)

    @property
    def is_new(self) -> bool:
        return time.monotonic() < self._opened_at + SINGLE_CALL_WAIT

    def sending(self) -> int:
        """Number a request. Pass the number to `ended`, however it ends."""
        self._sent += 1
        self._unanswered.add(self._sent)
        return self._sent

    def ended(self, number: int) -> None:
        self._unanswered.discard(number)

    def record_success(self, number: int, *, was_check: bool = False) -> None:
        self._last_good = max(self._last_good, number)
        self._false_alarms = self._false_alarms + 1 if was_check else 0
        if number > self._opened_by:
            self.error = None

    def remember(self, call: Call) -> None:
        """Keep a request that succeeded, without its provider, which holds the key."""
        if call.request:
            self._good_calls[call.host] = (call.subject, call.identity, call.request)

    def good_call(self, failing: Call) -> Call | None:
        """A call that was served lately, for a page of another host if there is one."""
        hosts = sorted(self._good_calls, key=lambda host: host == failing.host)
        return (
            Call(failing.provider, failing.endpoint, *self._good_calls[hosts[0]]) if hosts else None
        )

    def record_failure(self, subject: Hashable, first_failure: int, *, final: bool) -> None:
        """Failures of one `subject`, such as a call or a domain, count once."""
        self._failures[subject] = (first_failure, final)

    def failure_run(
        self, subject: Hashable, latest: int
    ) -> Literal["none", "one", "several", "several failed", "many"]:
        """How many calls in a row are failing, if this subject is among them."""
        in_doubt = (number for number in self._unanswered if number < latest)
        start = max(self._last_good, max(in_doubt, default=0))
        run = {key: final for key, (number, final) in self._failures.items() if number > start}
        # Each check is paid for, so a long run of dead domains gets fewer and fewer.
        scale = 2**self._false_alarms
        if subject not in run:
            return "none"
        if len(run) >= _FAILING_CALLS * scale:
            return "many"
        if sum(run.values()) >= _FAILED_CALLS * scale:
            return "several failed"
        return "several" if len(run) >= _FAILED_CALLS * scale else "one"

    def open(self, error: DeepSeekSearchError, number: int) -> None:
        if number < self._last_good:
            return  # a later request has succeeded
        if self.error is None:
            self._opened_at = self._probed_at = time.monotonic()
            self._opened_by = number
        self.error = copy.copy(error)

    def gap(self, *, bulk: bool) -> float:
        """The seconds between probes. A job's grow with the outage."""
        age = self._probed_at - self._opened_at
        return min(max(age, _SHORTEST_GAP), _LONGEST_GAP) if bulk else _SHORTEST_GAP

    def claim_probe(self, gap: float) -> bool:
        """Whether this call is the one to find out if the provider is back."""
        if self.error is None or time.monotonic() < self._probed_at + gap:
            return False
        self._probed_at = time.monotonic()
        return True

    async def wait(self, job: Job) -> bool:
        """Wait until the outage is over, or else until it is this call's turn to probe (True)."""
        async with job.lanes[self]:
            while self.is_outage and not job.stopped_at:
                if self.claim_probe(self.gap(bulk=job.bulk)):
                    return True
                await asyncio.sleep(0.1)
        return False
