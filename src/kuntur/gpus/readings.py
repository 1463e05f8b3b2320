"""How a GPU is doing, as its monitor tells the execution point."""

import msgspec


class Tenant(msgspec.Struct):
    """A process that computes on the device."""

    lineage: list[int]
    """Its pid, its session's, and its ancestors'."""
    memory_mb: int | None = None
    busy: float = 0.0


class Reading(msgspec.Struct):
    busy: float | None = None
    """The part of the time in which it ran a kernel. A MIG instance cannot tell."""
    memory_mb: int = 0
    tenants: list[Tenant] = []
    fault: str = ""
    is_lost: bool = False
    """The driver itself has given the device up."""

    def has_tenant_over(self, memory_mb: int) -> bool:
        return any(each.memory_mb is None or each.memory_mb > memory_mb for each in self.tenants)

    def use_by(self, pid: int | None) -> tuple[float, int]:
        """How busy a process and its family keep the device, and their memory. None is everybody."""
        if pid is None:
            return self.busy or 0.0, self.memory_mb
        family = [each for each in self.tenants if pid in each.lineage]
        return sum(each.busy for each in family), sum(each.memory_mb or 0 for each in family)
