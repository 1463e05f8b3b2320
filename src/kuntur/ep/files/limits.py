"""Which limits the keeper is to put on a job."""

from kuntur.classad import Ad
from kuntur.config import Config
from kuntur.keeper.messages import Limits
from kuntur.model.service import service_uid


class LimitRules:
    def __init__(self, config: Config) -> None:
        self._policy = config.text("CGROUP_MEMORY_LIMIT_POLICY").lower()
        self._custom = (
            config.expression("CGROUP_HARD_MEMORY_LIMIT_EXPR") if self._policy == "custom" else None
        )
        if self._policy not in ("", "hard", "custom", "none"):
            raise config.error("CGROUP_MEMORY_LIMIT_POLICY", "must be hard, custom or none")
        if self._policy == "custom" and self._custom is None:
            raise config.error(
                "CGROUP_MEMORY_LIMIT_POLICY", "is custom, so set CGROUP_HARD_MEMORY_LIMIT_EXPR"
            )
        self._spares_defaults = service_uid() is None and self._policy in ("", "none")
        self._cgroup = config.text("BASE_CGROUP")
        self._may_swap = not config.boolean("DISABLE_SWAP_FOR_JOB")

    def for_job(self, job: Ad, slot: Ad) -> Limits | None:
        if self._spares_defaults and job.lookup("requestmemoryisexplicit") is None:
            return None
        memory_mb = 0 if self._policy == "none" else slot.integer("Memory")
        if self._custom:
            value = self._custom.evaluate(slot, job)
            memory_mb = int(value) if isinstance(value, int | float) and 0 < value < 1 << 40 else 0
        return Limits(memory_mb, slot.integer("Cpus"), self._cgroup, self._may_swap)
