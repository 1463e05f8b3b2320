"""Backfill slots, which use what the primary slots leave idle."""

from kuntur.ep.core.claims import Claims
from kuntur.ep.core.slots import Slot
from kuntur.ep.core.stock import Stock
from kuntur.ep.core.turn import Turn


def reckon_conflicts(claims: Claims, turn: Turn) -> None:
    """Give each backfill slot its ResourceConflict. The oldest claims have first call on what is idle."""
    adverts, terms = claims.adverts, turn.terms
    roots = [root for root in claims.slots.roots.values() if root.plan.backfill]
    if not roots:
        adverts.supply.idle = None
        return
    machine = Stock.of(terms.totals, {name: devices.ids for name, devices in terms.devices.items()})
    spare = machine.minus(slot.stock for slot in claims.by_slot if not slot.plan.backfill)
    fillers = [claim for claim in claims.by_id.values() if claim.slot.plan.backfill]
    idle = spare.minus(claim.slot.stock for claim in fillers)
    for claim in sorted(fillers, key=lambda claim: (claim.closed, claim.grant.granted_at)):
        if _note(claims, turn, claim.slot, claim.slot.stock.beyond(spare)):
            claims.take_back(claim)
        else:
            spare = spare.minus([claim.slot.stock])
    was_idle, adverts.supply.idle = adverts.supply.idle, idle
    for root in roots:
        if root.partitionable and idle != was_idle:
            adverts.changed(root)
        elif not (root.partitionable or root.taken):
            _note(claims, turn, root, root.stock.beyond(idle))


def _note(claims: Claims, turn: Turn, slot: Slot, contested: list[str]) -> bool:
    conflict = ", ".join(contested)
    if conflict != slot.conflict:
        slot.conflict = conflict
        claims.adverts.changed(slot)
        turn.stir()
    return bool(conflict)
