"""The pool's machines, summed from their slots' ads."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from kuntur.classad import Ad
from kuntur.client import CentralManager

RESOURCES = ("Cpus", "Memory", "GPUs")
_PROJECTION = (
    "Name", "State", "PartitionableSlot", "NumDynamicSlots", "BackfillSlot", "TotalLoadAvg", "OpSysAndVer",
    "Arch", "GPUs_DeviceName", "Draining", *RESOURCES, *(f"TotalSlot{name}" for name in RESOURCES),
)  # fmt: skip


@dataclass
class Machine:
    name: str
    ad: Ad
    """Of its first slot."""
    total: Counter[str] = field(default_factory=Counter)
    used: Counter[str] = field(default_factory=Counter)
    claims: int = 0
    gpu_model: str = ""
    states: set[str] = field(default_factory=set)

    @property
    def state(self) -> str:
        if "Drained" in self.states or self.ad.boolean("Draining"):
            return "draining" if self.claims else "drained"
        return "busy" if self.claims else "owner" if self.states == {"Owner"} else "free"

    def add(self, slot: Ad) -> None:
        is_divided, state = slot.boolean("PartitionableSlot"), slot.text("State")
        is_claimed = state in ("Claimed", "Preempting")
        self.states.add(state)
        self.claims += slot.integer("NumDynamicSlots") if is_divided else is_claimed
        self.gpu_model = self.gpu_model or slot.text("GPUs_DeviceName")
        if slot.boolean("BackfillSlot"):  # it offers the other slots' resources a second time
            return
        for name in RESOURCES:
            offered = slot.integer(name)
            total = slot.integer(f"TotalSlot{name}", offered)
            self.total[name] += total
            self.used[name] += total - offered if is_divided else total * is_claimed


def machines_of(slots: Iterable[Ad]) -> list[Machine]:
    machines: dict[str, Machine] = {}
    for slot in slots:
        if not slot.boolean("DynamicSlot"):
            name = slot.text("Name").split("@", 1)[-1]
            (machines.get(name) or machines.setdefault(name, Machine(name, slot))).add(slot)
    return [machines[name] for name in sorted(machines)]


def all_machines(manager: CentralManager) -> list[Machine]:
    return machines_of(manager.query(["Machine"], "DynamicSlot =!= true").ads(_PROJECTION))


def together(machines: Iterable[Machine]) -> Machine:
    whole = Machine("", Ad())
    for machine in machines:
        whole.total += machine.total
        whole.used += machine.used
        whole.claims += machine.claims
    return whole
