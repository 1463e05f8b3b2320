"""Slurm."""

import math
import shlex

from kuntur.grid.adapter import Adapter, Request, given
from kuntur.grid.terms import Sighting

_QUEUED = ("PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD")
_LOST = ("NODE_FAIL", "BOOT_FAIL", "PREEMPTED")
_FAILED = ("FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE", "SPECIAL_EXIT", "REVOKED")


class Slurm(Adapter):
    when_unlisted = Sighting("missing")
    passing_refusals = (
        "unable to contact slurm controller",
        "socket timed out",
        "zero bytes were transmitted",
        "temporarily",
        "maxsubmitjob",
        "grpsubmitjobs",
    )

    def submitting(self, tag: str, request: Request) -> str:
        gpus = ":".join(filter(None, ["gpu", request.gpu_type, str(request.gpus)])) if request.gpus else ""
        options = [
            ("--cpus-per-task", 0 if request.whole_node else request.cpus),
            ("--mem", request.memory_mb or "0" * request.whole_node),  # 0 is all that the node has
            ("--gres", gpus),
            ("--time", math.ceil(request.runtime_s / 60)),
            ("--partition", request.queue),
            ("--account", request.project),
        ]
        asked = ["--nodes=1", *["--exclusive"] * request.whole_node, *given(options), *request.extra]
        # These come last, so that nothing overrides them. Another attempt is the access point's to make.
        ours = (
            f'--parsable --no-requeue --job-name={tag} --chdir="$PWD" --output="$PWD/log" --open-mode=append'
        )
        return f'sbatch {shlex.join(asked)} {ours} run "$PWD"'

    def listing(self, prefix: str) -> str:
        return """squeue --noheader --all --states=all --user="$(id -u)" --format='%j|%i|%T|%R'"""

    def sighting(self, fields: list[str]) -> Sighting:
        job, state, where = fields[0], fields[1], "|".join(fields[2:])
        if state in _QUEUED:
            return Sighting("queued", job, f"{state} {where}")
        if state in _LOST or state in _FAILED:
            return Sighting("lost" if state in _LOST else "failed", job, f"{state} {where}".strip())
        return Sighting("missing", job) if state == "COMPLETED" else Sighting("running", job, where)

    def stopping(self, tasks: dict[str, str], by_force: bool) -> str:
        return shlex.join(["scancel", *["--batch", "--signal=TERM"] * (not by_force), *tasks.values()])
