"""A client's usage, and the caps on what it spends."""

import asyncio
import hashlib
import os
import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from .._base.errors import BudgetExceededError
from .._base.lifetimes import per_process
from .._base.models import DEEPSEEK, Usage
from .._base.settings import Settings
from .._http.call import Call
from .._request.days import today
from .._runtime.loop import private_loop, run
from .spend_store import Count, change_count

PRICE_USD = Decimal("0.00075")

_UNLIMITED = 10**12


@dataclass
class Charge:
    price: float
    billed: bool = False


@dataclass
class _Reservations:
    in_flight: int = 0
    waiting: asyncio.Lock = field(default_factory=asyncio.Lock)


_reservations = per_process(lambda: WeakKeyDictionary["Tally", _Reservations]())


@dataclass(eq=False)
class Tally:
    """Requests that count against a cap. Once it has a `key`, the count goes on in the store."""

    key: str | None = None
    billed: int = 0
    """With those in flight. This and `sent` stand still once there is a key."""
    sent: int = 0
    stored: Count = field(default_factory=Count)
    """The store's count, as last seen."""
    seen_at: float = 0

    @property
    def in_flight(self) -> int:
        return _reservations().get(self, _Reservations()).in_flight

    def is_spent(self, limit: int) -> bool:
        is_known = self.key is None or time.time() < self.seen_at + 1
        return is_known and self.billed + self.stored.billed >= limit and not self.in_flight

    async def change(self, settings: Settings, change: int, limit: int = 0) -> bool:
        if self.key is None:
            # No call between the test and the sums, so no other thread can set the key there.
            if change > 0 and self.billed >= limit:
                return False
            self.billed += change
            self.sent += change > 0
            return True
        changed, self.stored = await change_count(
            settings, self.key, change, limit - self.billed, self.stored
        )
        self.seen_at = time.time()
        return changed

    @asynccontextmanager
    async def reserve(self, settings: Settings, limit: int, charge: Charge) -> AsyncIterator[bool]:
        """Count a request until it is known not to be billed. Yields False if the cap is reached.

        While the rest of the cap is in flight, further requests wait: some of it may come back.
        """
        own = _reservations().setdefault(self, _Reservations())
        taken = not own.waiting.locked() and await self.change(settings, 1, limit)
        if not taken:
            async with own.waiting:
                while own.in_flight and not (taken := await self.change(settings, 1, limit)):  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
                taken = taken or await self.change(settings, 1, limit)
        own.in_flight += taken
        try:
            yield taken
        finally:
            try:
                if taken and not charge.billed:
                    with suppress(BudgetExceededError):  # it stays counted, which is safe
                        await self.change(settings, -1)
            finally:
                own.in_flight -= taken


class Ledger:
    """What a client and its copies have used. Changed only on the private loop."""

    def __init__(
        self, token: str = "", tally: Tally | None = None, is_shared: bool = False
    ) -> None:
        self.is_shared = is_shared
        """Whether it is an account's, for the objects that were built with no client."""
        self.tally = tally or Tally()
        self.requests: Counter[str] = Counter()
        self.cache_hits = 0
        self.is_capped = False
        self._token = token or uuid.uuid4().hex
        _ledgers[self._token] = self

    def share(self) -> None:
        """A copy is leaving for another process, so a cap must be counted where both can see it."""
        if self.is_capped:
            self.tally.key = f"client:{self._token}"

    def __reduce__(self) -> tuple[Any, ...]:
        self.share()
        return _restore, (self._token, self.tally, self.is_shared)


_ledgers: WeakValueDictionary[str, Ledger] = WeakValueDictionary()
# Never freed, or a cap from the environment would refill. An account's id holds no key.
_account_tallies: dict[str, Tally] = {}


def _restore(token: str, *state: Any) -> Ledger:
    return _ledgers.get(token) or Ledger(token, *state)


def _share_before_fork() -> None:
    for reference in _ledgers.valuerefs():
        if ledger := reference():
            ledger.share()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_share_before_fork)


class Budget:
    """One client's caps."""

    def __init__(
        self, settings: Settings, account: str, ledger: Ledger, *, cap_is_in_code: bool
    ) -> None:
        self.ledger = ledger
        ledger.is_capped |= cap_is_in_code
        self.settings, self._account, self._cap_is_in_code = settings, account, cap_is_in_code
        self._daily = Tally()

    def check(self, call: Call) -> None:
        """Raise if a cap is known to be reached."""
        for tally, name, usd in self._caps(call):
            if usd is not None and tally.is_spent(_requests_within(usd)):
                raise _reached(name, usd)

    @asynccontextmanager
    async def reserve(self, call: Call) -> AsyncIterator[Charge]:
        """Count a request against every cap. Clear `.billed` if it turns out to be free."""
        caps = self._caps(call)
        charge = Charge(float(PRICE_USD) if caps else 0)
        async with AsyncExitStack() as held:
            for tally, name, usd in caps:
                limit = _UNLIMITED if usd is None else _requests_within(usd)
                if not await held.enter_async_context(tally.reserve(self.settings, limit, charge)):
                    raise _reached(name, usd)
            if call.endpoint != "balance":
                self.ledger.requests[call.provider.name] += 1
            charge.billed = True
            yield charge

    def usage(self) -> Usage:
        ledger, tally = self.ledger, self.ledger.tally
        if tally.key and not private_loop().is_current():
            with suppress(BudgetExceededError):  # the last count seen is given
                run(tally.change(self.settings, 0))
        requests = dict(ledger.requests)
        if tally.key and (sent := tally.sent + tally.stored.sent):
            requests[DEEPSEEK] = sent
        billed = max(0, tally.billed + tally.stored.billed - tally.in_flight)
        return Usage(
            requests=requests.get(DEEPSEEK, 0),
            billed_requests=billed,
            cache_hits=ledger.cache_hits,
            cost_usd=float(billed * PRICE_USD),
            by_provider=requests,
        )

    async def spent_today(self) -> float:
        await (tally := self._today()).change(self.settings, 0)
        return float(tally.stored.billed * PRICE_USD)

    def _caps(self, call: Call) -> list[tuple[Tally, str, float | None]]:
        """The client's own tally comes last, so that it counts only what is really sent."""
        if call.provider.name != DEEPSEEK or call.endpoint == "balance":
            return []
        settings = self.settings
        caps: list[tuple[Tally, str, float | None]] = []
        if settings.max_spend_usd is not None and not self._cap_is_in_code:
            tally = _account_tallies.setdefault(self._account, Tally())
            caps.append((tally, "DEEPSEEK_SEARCH_MAX_SPEND_USD", settings.max_spend_usd))
        if settings.daily_spend_usd is not None:
            caps.append((self._today(), "daily_spend_usd", settings.daily_spend_usd))
        own_cap = settings.max_spend_usd if self._cap_is_in_code else None
        return [*caps, (self.ledger.tally, "max_spend_usd", own_cap)]

    def _today(self) -> Tally:
        owner = f"{self._account}\n{self.settings.budget_id or ''}".encode(errors="replace")
        key = f"day:{today()}:{hashlib.sha256(owner).hexdigest()[:32]}"
        if self._daily.key != key:
            self._daily = Tally(key)
        return self._daily


def _requests_within(usd: float) -> int:
    # Rounded, since 9 * 0.00075 is a hair under nine requests in floating point.
    return min(_UNLIMITED, int(Decimal(f"{usd:.10f}") / PRICE_USD))


def _reached(setting: str, usd: float | None) -> BudgetExceededError:
    until = " until midnight in UTC+8" if setting == "daily_spend_usd" else ""
    hint = "max_spend_usd" if setting.islower() else f"max_spend_usd ({setting})"
    return BudgetExceededError(
        f"The spend cap of ${usd:g} is reached, so only cached answers are served{until}. "
        f"Work with what you have, or raise {setting if until else hint}."
    )
