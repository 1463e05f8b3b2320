"""The figures that the central manager gives for all slots, and an execution point for its own."""

import asyncio
from collections import Counter
from collections.abc import Iterable

from kuntur.classad import Ad
from kuntur.model.pacing import SLICE_ITEMS
from kuntur.net.metrics import Metric

_RESOURCES = (
    ("Cpus", 1, "cpus", "Cores"),
    ("Memory", 1 << 20, "memory_bytes", "Memory"),
    ("Disk", 1 << 10, "disk_bytes", "Scratch space"),
    ("GPUs", 1, "gpus", "GPUs"),
)


async def measure_slots(slots: Iterable[Ad]) -> list[Metric]:
    """A backfill slot offers a second time what others have, so only what it has lent out counts."""
    counts = Counter[tuple[str, str]]()
    amounts = {resource: Counter(unclaimed=0, claimed=0) for resource, *_ in _RESOURCES}
    for number, slot in enumerate(slots, 1):
        state, is_backfill = slot.text("State").lower(), slot.boolean("BackfillSlot")
        if state:  # or it has gone meanwhile
            counts[state, slot.text("Activity").lower()] += 1
        if state and (not is_backfill or slot.boolean("DynamicSlot")):
            for resource, amount in amounts.items():
                amount["backfill" if is_backfill else state] += slot.integer(resource)
        if number % SLICE_ITEMS == 0:
            await asyncio.sleep(0)
    return [
        Metric("slots", "Slots.", counts, ("state", "activity")),
        *(
            Metric(
                name,
                f"{what}, by the state of the slot.",
                {state: amount * unit for state, amount in amounts[resource].items()},
                ("state",),
            )
            for resource, unit, name, what in _RESOURCES
        ),
    ]
