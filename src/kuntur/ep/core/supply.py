"""What a slot has to offer, and which of its devices a job gets."""

import re
from collections import Counter
from collections.abc import Iterable

from kuntur.classad import Ad, Stored, parse, truth
from kuntur.ep.core.slots import Slot
from kuntur.ep.core.stock import Assignment, Device, Stock
from kuntur.ep.core.terms import Attributes
from kuntur.ep.core.turn import Turn


def device_attribute(resource: str, device: str) -> str:
    """The name of the machine's attribute that holds the device's properties."""
    return resource + "_" + re.sub(r"(?a)\W", "_", device)


class Supply:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.withheld: set[Device] = set()
        """Offline, or in use outside the pool."""
        self.idle: Stock | None = None
        """What no claim has of the machine. It is known only where there are backfill slots."""

    def offer(self, slot: Slot, leaving: Iterable[Slot] = ()) -> Stock:
        """What a new claim could have, once some of the slot's parts have left."""
        stock = slot.left
        if slot.partitionable:
            freed = [part.stock for part in leaving]
            stock = stock.minus(promise.outstanding() for promise in slot.promises).plus(freed)
            if slot.plan.backfill and self.idle:
                stock = stock.within(self.idle.plus(freed))
        if not slot.plan.devices:
            return stock
        shares = Counter({each: count for each, count in stock.shares.items() if each not in self.withheld})
        counts = Counter(resource for resource, _ in shares.elements())
        return Stock(stock.amounts | {name: counts[name] for name in slot.plan.devices}, shares)

    def attributes(self, slot: Slot, stock: Stock) -> Attributes:
        """What the slot's ad says if it has this to give."""
        attributes: Attributes = {**stock.amounts}
        for resource in slot.plan.devices:
            available = stock.ids(resource)
            names = (device_attribute(resource, each) for each in available)
            attributes[f"Available{resource}"] = parse(f"{{{', '.join(names)}}}")
            if assigned := slot.stock.ids(resource) if slot.partitionable else available:
                attributes[f"Assigned{resource}"] = ",".join(assigned)
                attributes |= self._common_properties(resource, assigned)
        return attributes

    def _common_properties(self, resource: str, ids: tuple[str, ...]) -> dict[str, Stored]:
        devices = self._turn.terms.devices.get(resource)
        first, *others = (devices.properties.get(each, {}) if devices else {} for each in ids)
        return {
            f"{resource}_{name}": value
            for name, value in first.items()
            if name != "Id" and all(other.get(name) == value for other in others)
        }

    def pick(self, offer: Stock, resource: str, count: int, slot: Ad, job: Ad) -> tuple[str, ...]:
        """Up to `count` devices that meet the job's Require<resource>. `slot` shows the offer."""
        ids = offer.ids(resource)
        if count and job.lookup(f"require{resource.lower()}") is not None:
            test = parse(f"evalInEachContext(TARGET.Require{resource}, MY.Available{resource})")
            verdicts = test.evaluate(slot, job, self._turn.context)
            paired = zip(ids, verdicts if isinstance(verdicts, list) else [], strict=False)
            ids = tuple(each for each, verdict in paired if truth(verdict))
        # Different devices before two shares of one, those that backfill jobs leave idle, the least shared.
        idle, seen, order = (self.idle or offer).shares, Counter[str](), []
        for each in ids:
            seen[each] += 1
            order.append((seen[each], not idle[resource, each], -offer.shares[resource, each], each))
        return tuple(sorted(each for *_, each in sorted(order)[:count]))

    def variables(self, assigned: Assignment) -> dict[str, str]:
        """What tells a job which devices are its own."""
        return {
            variable: ",".join(spelling.get(each, each) for each in dict.fromkeys(ids)) or devices.for_none
            for resource, devices in self._turn.terms.devices.items()
            if (ids := assigned.get(resource, ())) or devices.for_none
            for variable, spelling in devices.variables.items()
        }
