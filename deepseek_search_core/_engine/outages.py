"""How a load tells an outage from pages that are at fault, and waits for it to end.

It goes only by its own requests, so no other caller's failures can hold it up or fail it.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable

from .._base.errors import (
    DeadlineExceededError,
    DeepSeekSearchError,
    ServiceUnavailableError,
    logger,
)
from .._base.models import Endpoint
from .._base.settings import Settings
from .._http.call import Call, Provider
from .jobs import Job, JobStoppedError

_FAILURES_IN_A_ROW = 10
# A check is paid for when it succeeds, so a long run of dead links gets fewer and fewer.
_GROWTH_AFTER_FALSE_ALARM = 4
# Fewer failures than this, of the kind that a dead domain causes, are not worth a check.
_DEAD_LINKS = 3
_SHORTEST_GAP, _LONGEST_GAP = 0.5, 15.0
_SECONDS_BEFORE_FIRST_ANSWER = 10
_WAITING = "Waiting up to %g s for an outage to end: %s"

Check = Callable[[Call], Awaitable[DeepSeekSearchError | None]]
"""Sends a call once, and returns its error if that may be an outage's."""


class NotSentError(DeepSeekSearchError):
    """A provider seems to be down, so the call is to try the others or wait. No user sees it."""

    is_callers_own = True


def may_be_outage(provider: Provider, error: DeepSeekSearchError) -> bool:
    """A fetch's 500 or 504 comes from a dead or slow site, but also in an outage."""
    is_failure = isinstance(error, ServiceUnavailableError | DeadlineExceededError)
    return provider.can_be_down and (is_failure or error.status in (500, 504))


class LoadJob(Job):
    """A job of one client's, which waits out an outage."""

    def __init__(self) -> None:
        super().__init__()
        self.watches: defaultdict[tuple[str, Endpoint], Watch] = defaultdict(lambda: Watch(self))
        self.waiting = 0
        """Its calls that wait to learn whether a provider works."""
        self.store_away_since = 0.0

    def patience(self, settings: Settings) -> float:
        seconds = settings.outage_seconds
        return seconds if self.has_answer else min(seconds, _SECONDS_BEFORE_FIRST_ANSWER)

    def waits_for_store(self, error: DeepSeekSearchError, settings: Settings) -> bool:
        if self.has_answer and not self.store_away_since:
            self.store_away_since = time.monotonic()
            logger.warning(_WAITING, settings.outage_seconds, error)
        return (
            self.has_answer and time.monotonic() < self.store_away_since + settings.outage_seconds
        )


class Watch:
    """One load's view of one provider's endpoint.

    Requests are numbered as they are sent, since failures come back faster than answers.
    """

    def __init__(self, job: LoadJob) -> None:
        self.sent = 0
        self.is_held = False
        """No more requests are sent until a check succeeds."""
        self.down_at = 0.0
        """When a check last failed."""
        self._job, self._lock = job, asyncio.Lock()
        self._good_call: Call | None = None
        self._last_good, self._run = 0, _FAILURES_IN_A_ROW
        self._failed: set[int] = set()
        self._error: DeepSeekSearchError | None = None
        self._down_since = self._next_check = 0.0

    def record(self, number: int, call: Call, error: DeepSeekSearchError | None) -> None:
        if error is None:
            self._good_call, self._job.store_away_since = call, 0
            if number > self._last_good:
                self._last_good, self._run = number, _FAILURES_IN_A_ROW
        elif may_be_outage(call.provider, error):
            self._failed.add(number)
            # What a user's own provider can serve is unknown, so it may have no check.
            if number > self._last_good and (self._good_call or call.request):
                self.is_held |= all(number - back in self._failed for back in range(self._run))

    async def wait(
        self, error: DeepSeekSearchError, neutral: Call, check: Check, settings: Settings
    ) -> None:
        """Return once a request that was sent after this failure has succeeded.

        The load's other requests show that for free. A check is made only if they are held, or
        there are none. Raises if there is no reason to suspect an outage, or it lasts too long.
        """
        job, after = self._job, -1 if isinstance(error, NotSentError) else self.sent
        job.waiting += 1
        try:
            async with self._lock:
                while self.is_held or self._last_good <= after:
                    now, is_idle = time.monotonic(), job.waiting >= len(job.tasks)
                    is_dead_link = error.about_the_page and job.waiting < _DEAD_LINKS
                    if job.stopped_at:
                        raise JobStoppedError("The load has stopped.")
                    if is_idle and not self.is_held and (is_dead_link or not self._good_call):
                        raise error
                    if (is_idle or self.is_held) and now >= self._next_check:
                        await self._check(neutral, check, settings)
                    elif self._error and now > self._down_since + job.patience(settings):
                        message = f"{neutral.provider.name} is down. Its last check failed too: "
                        status = self._error.status
                        raise ServiceUnavailableError(f"{message}{self._error}", status=status)
                    else:
                        await asyncio.sleep(0.05)
        finally:
            job.waiting -= 1

    async def _check(self, neutral: Call, check: Check, settings: Settings) -> None:
        """Repeat the last good call. Its site may have died since, so a neutral one follows."""
        calls = [each for each in (self._good_call, neutral.request and neutral) if each]
        for call in calls[:1] if self._error else calls:
            self.sent = number = self.sent + 1
            if (error := await check(call)) is None:
                self._run *= 1 if self._error else _GROWTH_AFTER_FALSE_ALARM
                self._last_good, self.is_held, self._error = number, False, None
                return
        self.down_at = now = time.monotonic()
        if self._error is None:
            self._down_since = now
            logger.warning(_WAITING, settings.outage_seconds, error)
        self.is_held, self._error = True, error
        self._next_check = now + min(max(now - self._down_since, _SHORTEST_GAP), _LONGEST_GAP)
