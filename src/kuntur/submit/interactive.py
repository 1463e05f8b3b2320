"""condor_submit -interactive: one job that does nothing but wait for its owner to log in and out."""

from kuntur.submit.queue import Queue
from kuntur.submit.submission import Submission

DEFAULT_FILE = 'environment = "TMOUT=7200"\npriority = 1000\nqueue\n'
LOGIN_WITHIN_S = 180

# The execution point sends SIGTERM as the last session ends.
_WAIT = (
    f"trap ''exit 0'' TERM; sleep {LOGIN_WITHIN_S} & wait;"
    " while ls -d ${_CONDOR_SCRATCH_DIR}/.condor_ssh_to_job_* >/dev/null 2>&1; do sleep 3 & wait; done"
)
_LINES = (
    "executable = /bin/sh",
    "transfer_executable = false",
    f"arguments = \"-c '{_WAIT}'\"",
    "+InteractiveJob = true",
)


class InteractiveSubmission(Submission):
    def queue(self, queue: Queue) -> None:
        if self.clusters or not queue.jobs:
            return
        description, lines = self.description, list(_LINES)
        if (description.value("universe") or "").lower() not in ("container", "docker"):
            lines.append("universe = vanilla")
        if not description.value("description"):
            lines.append("description = interactive job")
        for line in lines:
            self.reader.apply(line, "-interactive")
        self._add_jobs(queue, None, 1)
