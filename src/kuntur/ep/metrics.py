"""An execution point's figures for Prometheus."""

from kuntur.ep.core.attempt import Stage
from kuntur.ep.core.point import ExecutionPoint
from kuntur.net.metrics import OUTCOMES, Metric
from kuntur.net.slot_metrics import measure_slots


async def measure(core: ExecutionPoint, has_manager: bool) -> list[Metric]:
    slots, attempts, ended = core.census()
    outcomes = dict.fromkeys(OUTCOMES, 0) | ended
    stages = {stage.name.lower(): sum(each.stage is stage for each in attempts) for stage in Stage}
    resident_bytes = sum(attempt.usage.resident_kb for attempt in attempts) << 10
    return [
        Metric("attempts", "Attempts that it holds.", stages, ("stage",)),
        Metric("attempts_ended_total", "Attempts that have ended.", outcomes, ("outcome",)),
        Metric("job_memory_bytes", "The sum of the peak memory of those that it holds.", resident_bytes),
        Metric("load", "The machine's load average.", core.machine.real("TotalLoadAvg")),
        Metric("draining", "Whether it is draining.", core.machine.boolean("Draining")),
        Metric("manager_linked", "Whether it has a link to its central manager.", has_manager),
        *await measure_slots(slots),
    ]
