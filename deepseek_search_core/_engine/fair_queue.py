"""A queue in which jobs take turns, and a call that has only just come goes first."""

import asyncio
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from .jobs import Job

# So that a steady stream of single calls leaves the jobs a fifth of the rate.
_NEWCOMERS_IN_A_ROW = 4

_Lane = OrderedDict[Job, OrderedDict[asyncio.Event, None]]


class FairQueue:
    def __init__(self) -> None:
        self._newcomers: _Lane = OrderedDict()
        self._under_way: _Lane = OrderedDict()
        self._passed: _Lane = OrderedDict()
        self._in_a_row = 0
        self._first: asyncio.Event | None = None

    @contextmanager
    def place(self, job: Job) -> Iterator[asyncio.Event]:
        """Hold a place. Its event is set while it is first, which a newcomer may interrupt."""
        is_first = asyncio.Event()
        self._lane(job).setdefault(job, OrderedDict())[is_first] = None
        self._advance()
        try:
            yield is_first
        finally:
            lane = self._lane(job)
            places = lane[job]
            was_ahead = next(iter(places)) is is_first
            del places[is_first]
            if was_ahead:
                del lane[job]
                if places:
                    self._under_way[job] = places
            self._advance()

    def step_aside(self, job: Job) -> None:
        """The job's first call has had its turn. Until it leaves, it holds up only its own job."""
        lane = self._lane(job)
        self._in_a_row = self._in_a_row + 1 if lane is self._newcomers else 0
        self._passed[job] = lane.pop(job)
        self._advance()

    def _lane(self, job: Job) -> _Lane:
        lanes = (self._passed, self._newcomers, self._under_way)
        usual = self._under_way if job.has_departed else self._newcomers
        return next((lane for lane in lanes if job in lane), usual)

    def _advance(self) -> None:
        lanes = [self._newcomers, self._under_way]
        if self._in_a_row >= _NEWCOMERS_IN_A_ROW:
            lanes.reverse()
        first = next((each for lane in lanes for places in lane.values() for each in places), None)
        if self._first and self._first is not first:
            self._first.clear()
        if first:
            first.set()
        self._first = first
