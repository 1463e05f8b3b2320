"""One negotiator's books: who holds what, who may have more, and who is owed it most."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from kuntur.classad import Context
from kuntur.cm.core.accounts import Account, Record, Records, Use
from kuntur.cm.core.groups import SLACK, Group, Path, Tree
from kuntur.cm.core.settings import NegotiatorSettings
from kuntur.model.clock import Now
from kuntur.model.limits import Limits
from kuntur.model.waits import Cause, Wait

Standing = tuple[bool, Path, float, str]
"""The lowest is owed the next slot: those under their floor, then by group, then by use and priority."""


class Charge(NamedTuple):
    """What one slot counts for."""

    negotiator: str
    submitter: str
    weight: float
    limits: Limits = ()


class LimitUse:
    """How much of each concurrency limit is in use. All negotiators share it."""

    def __init__(self) -> None:
        self.amounts: dict[str, float] = {}
        self.is_known = True
        """False just after a restart, until the machines have said what they run."""

    def add(self, limits: Limits, sign: int) -> None:
        for name, amount in limits:
            if total := round(self.amounts.get(name, 0) + sign * amount, 6):
                self.amounts[name] = total
            else:
                del self.amounts[name]


class Shares:
    def __init__(
        self, settings: NegotiatorSettings, records: Records, limits: LimitUse, context: Context, now: Now
    ) -> None:
        self._settings, self._limits = settings, limits
        self.now = now
        self.tree = Tree(settings, context)
        self.accounts: dict[str, Account] = {}
        for name, record in records.items():
            self.account(name).record = record

    def account(self, submitter: str) -> Account:
        if submitter not in self.accounts:
            group, half_life_s = self.tree.group_of(submitter), self._settings.half_life_s
            factor = self._default_factor(submitter, group)
            self.accounts[submitter] = Account(
                submitter, Record(), group, factor, half_life_s, self.now.steady
            )
        return self.accounts[submitter]

    def records(self) -> Records:
        """Those that say anything, brought up to date."""
        for account in self.accounts.values():
            account.accrue(self.now)
        blank = Record()
        return {name: account.record for name, account in self.accounts.items() if account.record != blank}

    def add(self, charge: Charge, sign: int, use: Use) -> None:
        self.account(charge.submitter).add(charge.weight, sign, use, self.now)

    @contextmanager
    def without(self, charges: list[Charge]) -> Iterator[None]:
        """As things would be if those slots had been given up."""
        self._suppose(charges, -1)
        try:
            yield
        finally:
            self._suppose(charges, 1)

    def standing(self, submitter: str) -> Standing:
        account = self.account(submitter)
        has_floor, urgency, name = self.place_in_group(account)
        return has_floor, self.tree.path(account.group), urgency, name

    def place_in_group(self, account: Account) -> tuple[bool, float, str]:
        """Serving the lowest of these first makes shares inverse to priorities, rounded to the nearest."""
        has_floor = account.load + SLACK >= (account.record.floor or 0)
        return has_floor, (account.load + 0.5) * account.priority(self.now), account.name

    def obstacle(self, charge: Charge, heeds_reserved: bool = True) -> Wait | None:
        """The ceiling, quota or concurrency limit that leaves no room for it."""
        account = self.account(charge.submitter)
        if account.load + heeds_reserved * account.reserved + charge.weight > account.ceiling + SLACK:
            text = f"it would take {account.name} past its ceiling of {account.ceiling:g}"
            facts = _room(account.ceiling, account.load, account.reserved, charge.weight)
            return Wait(Cause.CEILING, text, {"submitter": account.name} | facts)
        group = account.group.capping(charge.weight, heeds_reserved)
        if group and not account.group.settings.autoregroups:
            text = f"it would take the group {group.name} past its quota of {group.quota:g}"
            facts = _room(group.quota, group.load, group.reserved, charge.weight)
            return Wait(
                Cause.QUOTA, f"{text}, and that group accepts no surplus", {"group": group.name} | facts
            )
        for name, amount in charge.limits:
            most, in_use = self._settings.limit(name), self._limits.amounts.get(name, 0)
            if (in_use if self._limits.is_known else most) + amount > most + SLACK:
                text = f"it would pass the concurrency limit {name}, which is {most:g}"
                if not self._limits.is_known:
                    text = f"the central manager has restarted, and is counting who uses the limit {name}"
                return Wait(Cause.CONCURRENCY_LIMIT, text, {"limit": name} | _room(most, in_use, 0, amount))
        return None

    def could_ever_hold(self, charge: Charge) -> bool:
        account = self.account(charge.submitter)
        caps = [each.quota for each in account.group.lineage() if not each.settings.accepts_surplus]
        caps = [] if account.group.settings.autoregroups else caps
        return charge.weight <= min([account.ceiling, *caps]) + SLACK

    def _suppose(self, charges: list[Charge], sign: int) -> None:
        for charge in charges:
            self._limits.add(charge.limits, sign)
            if charge.negotiator == self._settings.key:
                self.add(charge, sign, "pending")

    def _default_factor(self, submitter: str, group: Group) -> float:
        settings = self._settings
        if submitter.lower().startswith(f"{settings.nice_group.lower()}."):
            return settings.nice_factor
        if group.settings.factor:
            return group.settings.factor
        is_remote = settings.local_domain and submitter.rpartition("@")[2] != settings.local_domain
        return settings.remote_factor if is_remote else settings.default_factor


class Line:
    """Submitters in order of standing. Only the first one's load may grow while they stand in it."""

    def __init__(self, shares: Shares, submitters: Iterable[str]) -> None:
        self._shares = shares
        self._heaps: dict[Group, list[tuple[bool, float, str]]] = {}
        for account in map(shares.account, submitters):
            self._heaps.setdefault(account.group, []).append(shares.place_in_group(account))
        for heap in self._heaps.values():
            heapq.heapify(heap)

    def pop(self) -> str | None:
        if not self._heaps:
            return None
        group = min(self._heaps, key=self._best_of) if len(self._heaps) > 1 else next(iter(self._heaps))
        heap = self._heaps[group]
        if len(heap) == 1:
            del self._heaps[group]
        return heapq.heappop(heap)[2]

    def push(self, submitter: str) -> None:
        account = self._shares.account(submitter)
        heapq.heappush(self._heaps.setdefault(account.group, []), self._shares.place_in_group(account))

    def _best_of(self, group: Group) -> Standing:
        has_floor, urgency, name = self._heaps[group][0]
        return has_floor, self._shares.tree.path(group), urgency, name


def _room(most: float, in_use: float, reserved: float, needed: float) -> dict[str, str | float]:
    return {"most": most, "in_use": in_use, "reserved": reserved, "needed": needed}
