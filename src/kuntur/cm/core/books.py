"""Charging slots to the negotiators' accounts and to the concurrency limits."""

import msgspec

from kuntur.cm.core.accounts import Records
from kuntur.cm.core.looks import Looks
from kuntur.cm.core.negotiator import Negotiator
from kuntur.cm.core.requests import Choice
from kuntur.cm.core.settings import Settings
from kuntur.cm.core.shares import Charge, LimitUse, Shares
from kuntur.cm.core.slots import Pool, Slot, submitter_of
from kuntur.model.alarms import Alarms
from kuntur.model.clock import Now, earliest
from kuntur.model.errors import Refused
from kuntur.model.limits import Limits, limits_of
from kuntur.protocol.accounts import Edit

RECOUNT_S = 5.0
"""After a restart, long enough for every machine that is up to dial again."""
LEASE_LOOK_S = 60.0
"""The clock may be set, so a lease is looked at this often, and never has more left than its duration."""


class Saved(msgspec.Struct):
    """All that the central manager stores."""

    at: float
    """By the wall clock."""
    accounts: dict[str, Records]
    """By negotiator."""


class Books:
    def __init__(self, settings: Settings, pool: Pool, looks: Looks, saved: Saved | None, now: Now) -> None:
        self._pool, self._looks, self._now = pool, looks, now
        self.limits = LimitUse()
        self.negotiators: dict[str, Negotiator] = {}
        self.changes = 0
        """It grows with all that is worth storing soon."""
        self.has_more_room = False
        """Something has been given up or allowed since capped requests were last looked at."""
        self._dormant = dict(saved.accounts) if saved else {}
        """The accounts of negotiators that are not configured."""
        self._absent: dict[str, list[Limits]] = {}
        """By root slot: what its jobs were using when its machine dropped out. They may still be running."""
        self._returns: Alarms[str] = Alarms()
        self._leases_end_at: float | None = None
        # Priorities have decayed while the central manager was down.
        then = Now(now.wall, now.steady - max(0.0, now.wall - saved.at)) if saved else now
        self._open(settings, then)
        self.limits.is_known = not (saved and any(each.limits for each in settings.negotiators))
        self._known_at = now.steady + RECOUNT_S
        self.at(now)
        self._end_leases()

    @property
    def due(self) -> float | None:
        return earliest(
            self._returns.next_due(),
            self._leases_end_at,
            None if self.limits.is_known else self._known_at,
        )

    @property
    def is_in_use(self) -> bool:
        return any(each.shares.tree.root.load for each in self.negotiators.values())

    def at(self, now: Now) -> None:
        self._now = now
        for negotiator in self.negotiators.values():
            negotiator.shares.now = now

    def tick(self) -> None:
        steady = self._now.steady
        for name in self._returns.take_due(steady):
            self._stop_awaiting(name)
        if not self.limits.is_known and steady >= self._known_at:
            self.limits.is_known = self.has_more_room = True
        if self._leases_end_at is not None and steady >= self._leases_end_at:
            self._end_leases()
        for negotiator in self.negotiators.values():
            self.has_more_room |= negotiator.resize()

    def saved(self) -> Saved:
        records = {key: each.shares.records() for key, each in self.negotiators.items()}
        return Saved(self._now.wall, self._dormant | records)

    def reopen(self, settings: Settings, under_way: list[Choice]) -> None:
        """Count everything afresh, since groups, weights and negotiators may all have changed."""
        slots = self._pool.slots()
        doomed = [slot for slot in slots if slot.is_doomed]
        for choice in under_way:
            self.promise(choice, -1)
        for slot in slots:
            self._charge(slot, None)
        self._dormant = self.saved().accounts
        self._open(settings, self._now)
        for choice in under_way:
            self.promise(choice, 1)
        for slot in slots:
            self.note(slot, is_resized=True)
        for slot in doomed:
            self.doom(slot, True)
        self._end_leases()

    def named(self, name: str) -> Negotiator:
        """By its Name, less the host if you like. Nothing is the first."""
        for negotiator in self.negotiators.values():
            own = negotiator.settings.name.lower()
            if name.lower() in ("", own, own.partition("@")[0]):
                return negotiator
        raise Refused(f"There is no negotiator named {name:.100}", 404)

    def edit(self, edit: Edit) -> None:
        shares = self.named(edit.negotiator).shares
        for account in [shares.account(edit.submitter)] if edit.submitter else shares.accounts.values():
            account.edit(edit, self._now)
        self._end_leases()

    def note(self, slot: Slot, is_resized: bool) -> None:
        """Its ad has changed, or it has gone."""
        if slot.parent is None:
            self._returns.cancel(slot.name)
            self._stop_awaiting(slot.name)
            if is_resized or slot.is_surveyed != (slot in self._pool.roots):
                slot.is_surveyed = slot in self._pool.roots
                for negotiator in self.negotiators.values():
                    negotiator.survey(slot)
        charge = self._charge_of(slot)
        if charge != slot.charge or (charge and slot.claim != slot.charged_claim):
            self._charge(slot, charge)

    def await_return(self, held: list[tuple[str, Limits]], absence_s: float) -> None:
        """A machine has dropped out, whose root slots had jobs that used these limits."""
        # One that restarts quickly is back on a new link before its old one is known to be dead.
        present = {slot.name for slot in self._pool.roots} if held else set()
        for root, limits in held:
            if root not in present:
                self._absent.setdefault(root, []).append(limits)
                self.limits.add(limits, 1)
                self._returns.set(root, self._now.steady + absence_s)

    def promise(self, choice: Choice, sign: int) -> None:
        self._of(choice.charge.negotiator).shares.add(choice.charge, sign, "pending")
        self.limits.add(choice.charge.limits, sign)
        self.has_more_room |= sign < 0

    def doom(self, slot: Slot, is_doomed: bool) -> None:
        """A victim's slot is charged for until it has gone, but counts towards nobody's standing."""
        if slot.charge and slot.is_doomed != is_doomed:
            slot.is_doomed = is_doomed
            self._of(slot.charge.negotiator).shares.add(slot.charge, -1 if is_doomed else 1, "pending")

    def check(self, under_way: list[Choice]) -> None:
        slots = self._pool.slots()
        assert all(slot.charge == self._charge_of(slot) for slot in slots)
        charges = [slot.charge for slot in slots if slot.charge and not slot.is_doomed]
        charges += [choice.charge for choice in under_way]
        for negotiator in self.negotiators.values():
            ours = [each for each in charges if self._of(each.negotiator) is negotiator]
            for account in negotiator.shares.accounts.values():
                assert abs(account.load - sum(c.weight for c in ours if c.submitter == account.name)) < 1e-3
            assert abs(negotiator.shares.tree.root.load - sum(each.weight for each in ours)) < 1e-3
            reserved = sum(drain.charge.weight for drain in negotiator.drains.values())
            assert abs(negotiator.shares.tree.root.reserved - reserved) < 1e-3
            assert all(slot.charge for held in negotiator.holdings.values() for slot in held)
            assert negotiator.capped.keys() <= negotiator.runtimes.keys()
        used = [slot.charge.limits for slot in slots if slot.charge] + [c.charge.limits for c in under_way]
        recount = LimitUse()
        for limits in (*used, *(each for some in self._absent.values() for each in some)):
            recount.add(limits, 1)
        assert recount.amounts == self.limits.amounts

    def _open(self, settings: Settings, now: Now) -> None:
        self.negotiators = {}
        for each in settings.negotiators:
            shares = Shares(each, self._dormant.pop(each.key, {}), self.limits, self._looks.context, now)
            self.negotiators[each.key] = Negotiator(each, shares, self._pool, self._looks)

    def _of(self, key: str) -> Negotiator:
        return self.negotiators.get(key) or next(iter(self.negotiators.values()))

    def _charge_of(self, slot: Slot) -> Charge | None:
        ad = slot.ad
        if not (submitter := submitter_of(ad)):
            return None
        negotiator = self._of(ad.text("RemoteNegotiator"))
        is_free = negotiator.settings.discounts_suspended and ad.lookup("activity") == "Suspended"
        weight = 0.0 if is_free else negotiator.weight(ad, {})
        return Charge(negotiator.settings.key, submitter, weight, limits_of(ad, None, self._looks.context))

    def _charge(self, slot: Slot, charge: Charge | None) -> None:
        stays_doomed = slot.is_doomed and slot.claim == slot.charged_claim
        self.doom(slot, False)
        if old := slot.charge:
            self._of(old.negotiator).shares.add(old, -1, "claimed")
            self._of(old.negotiator).let_go(slot, old.submitter)
            self.limits.add(old.limits, -1)
            self.has_more_room = True
        slot.charge, slot.charged_claim = charge, slot.claim
        if charge:
            self._of(charge.negotiator).shares.add(charge, 1, "claimed")
            self._of(charge.negotiator).holdings.setdefault(charge.submitter, {})[slot] = None
            self.limits.add(charge.limits, 1)
        self.doom(slot, stays_doomed)
        self.changes += charge != old

    def _stop_awaiting(self, root: str) -> None:
        for limits in self._absent.pop(root, ()):
            self.limits.add(limits, -1)
            self.has_more_room = True

    def _end_leases(self) -> None:
        ends = []
        for negotiator in self.negotiators.values():
            for account in negotiator.shares.accounts.values():
                for name, lease in list(account.record.leases.items()):
                    if lease.ends_at <= self._now.wall:
                        account.end_lease(name)
                        self.changes += 1
                    else:
                        lease.ends_at = min(lease.ends_at, self._now.wall + lease.duration_s)
                        ends.append(self._now.steady + min(lease.ends_at - self._now.wall, LEASE_LOOK_S))
        self._leases_end_at, self.has_more_room = min(ends, default=None), True
