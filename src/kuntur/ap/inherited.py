"""Cleaning up after an upload that an earlier access point died in."""

from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.job import COMPLETED
from kuntur.ap.files import JobFiles
from kuntur.classad import from_wire
from kuntur.model.ids import AttemptId


class Inherited:
    """The attempts that were under way at the start. No commit lists what they had half staged.

    An upload that is repeated uses the same names, so only an attempt that is lost leaves anything.
    """

    def __init__(self, core: AccessPointCore, files: JobFiles) -> None:
        self._files = files
        self._attempts = {
            job.attempt_id: (job, job.attempt.expanded)
            for machine in core.machines.by_name.values()
            for job in machine.jobs
            if job.attempt and not job.attempt.outcome
        }

    def ended(self, attempt: AttemptId) -> None:
        if (found := self._attempts.pop(attempt, None)) and found[0].status != COMPLETED:
            ad = found[0].to_ad()
            ad.update({name: from_wire(value) for name, value in found[1].items()})
            self._files.discard_unlisted(attempt, ad)
