"""HTCondor itself, through its commands. Its machines need not see the task's folder."""

import shlex

from kuntur.classad import quote
from kuntur.grid.adapter import Adapter, Request, given, refusal
from kuntur.grid.terms import Sighting
from kuntur.model.states import JobStatus

_DESCRIPTION = """\
universe = vanilla
executable = run
arguments = .
output = log
error = log
should_transfer_files = YES
when_to_transfer_output = ON_EXIT
transfer_input_files = work
transfer_output_files = work
notification = never
queue
"""


class HTCondor(Adapter):
    when_unlisted = Sighting("failed", words="it has left HTCondor's queue without a result")
    passing_refusals = ("failed to connect", "can't find address", "max_jobs_")

    def submitting(self, tag: str, request: Request) -> str:
        if request.queue or request.gpu_type:
            raise refusal(
                "HTCondor has no queues or types of GPU: give its submit commands as extra arguments"
            )
        options = [
            ("request_cpus", request.cpus),
            ("request_memory", request.memory_mb),
            ("request_disk", request.disk_kb),
            ("request_gpus", request.gpus),
            ("allowed_execute_duration", request.runtime_s),
            ("MY.ProjectName", request.project and quote(request.project).replace("$", "$(DOLLAR)")),
        ]
        lines = [*given(options), f"MY.KunturTag={quote(tag)}"]
        command = ["condor_submit", "-terse", *request.extra, *(w for line in lines for w in ("-a", line))]
        return f"printf %s {shlex.quote(_DESCRIPTION)} >job.sub; {shlex.join(command)} job.sub"

    def listing(self, prefix: str) -> str:
        line = 'join("|", {KunturTag, ClusterId, JobStatus, HoldReason ?: RemoteHost ?: ""})'
        ours = f"substr(KunturTag, 0, {len(prefix)}) =?= {quote(prefix)}"
        return shlex.join(["condor_q", "-constraint", ours, "-af", line])

    def sighting(self, fields: list[str]) -> Sighting:
        cluster, status, words = fields[0], int(fields[1]), "|".join(fields[2:])
        if status == JobStatus.HELD:
            return Sighting("failed", cluster, f"held: {words}")
        if status == JobStatus.COMPLETED:
            return Sighting("missing", cluster)
        return (
            Sighting("queued", cluster, "idle")
            if status == JobStatus.IDLE
            else Sighting("running", cluster, words)
        )

    def stopping(self, tasks: dict[str, str], by_force: bool) -> str:
        """HTCondor itself warns first, and kills later."""
        return shlex.join(["condor_rm", *tasks.values()])
