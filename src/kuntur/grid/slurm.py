"""Slurm."""

import math
import re
import shlex

from kuntur.grid.adapter import Adapter, Request, given, refusal
from kuntur.grid.terms import Sighting

_QUEUED = ("PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "EXPEDITING")
_LOST = ("NODE_FAIL", "BOOT_FAIL", "PREEMPTED")
_FAILED = ("FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE", "SPECIAL_EXIT", "REVOKED")
# With these, what Slurm takes is not one job that the listing will show.
_UNFOLLOWABLE = re.compile(r"--(array|clusters?|test-only|wait)(=|$)|-[aMW]")
_UNFOLLOWABLE_DEFAULTS = "SBATCH_ARRAY_INX SBATCH_CLUSTERS SBATCH_WAIT SBATCH_ERROR"
# A login's defaults narrow even a command that names its jobs, and a job that is not listed is run again.
_LISTING_FILTERS = "SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS"
_STOPPING_FILTERS = (
    "SCANCEL_ACCOUNT SCANCEL_BATCH SCANCEL_FULL SCANCEL_INTERACTIVE SCANCEL_NAME SCANCEL_PARTITION"
    " SCANCEL_QOS SCANCEL_STATE SCANCEL_USER SCANCEL_WCKEY"
)


class Slurm(Adapter):
    when_unlisted = Sighting("missing")
    passing_refusals = (
        "unable to contact slurm controller",
        "standby mode",
        "rate limit exceeded",
        "timed out",
        "communication connection failure",
        "message send failure",
        "message receive failure",
        "unexpected message received",
        "protocol authentication error",
        "zero bytes were transmitted",
        "temporarily",
        "maxsubmitjob",
        "grpsubmitjobs",
    )

    def submitting(self, tag: str, request: Request) -> str:
        if word := next(filter(_UNFOLLOWABLE.match, request.extra), None):
            raise refusal(f"a job that sbatch is given with {word} cannot be followed")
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
        ours = f'--parsable --no-requeue --job-name={tag} --chdir="$PWD" --open-mode=append'
        ours += ' --output="$(pwd | sed s/%/%%/g)/log"'  # Slurm reads the whole path as a pattern
        return f'unset {_UNFOLLOWABLE_DEFAULTS}; sbatch {shlex.join(asked)} {ours} run "$PWD"'

    def listing(self, prefix: str) -> str:
        query = """squeue --noheader --all --states=all --user="$(id -u)" --format='%j|%i|%T|%R'"""
        return f"unset {_LISTING_FILTERS}; {query}"

    def sighting(self, fields: list[str]) -> Sighting:
        job, state, where = fields[0], fields[1], "|".join(fields[2:])
        if state in _QUEUED:
            return Sighting("queued", job, f"{state} {where}")
        if state in _LOST or state in _FAILED:
            return Sighting("lost" if state in _LOST else "failed", job, f"{state} {where}".strip())
        return Sighting("missing", job) if state == "COMPLETED" else Sighting("running", job, where)

    def stopping(self, tasks: dict[str, str], by_force: bool) -> str:
        command = ["scancel", *["--batch", "--signal=TERM"] * (not by_force), *tasks.values()]
        return f"unset {_STOPPING_FILTERS}; {shlex.join(command)}"
