"""The queue, as the file service sees it."""

import hmac
from collections.abc import Mapping

from kuntur.ap.committer import Committer
from kuntur.ap.core import intake
from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.job import HELD, Job
from kuntur.classad import Ad, Stored, from_wire
from kuntur.eventlog import events
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.transfers import Direction, Move, TransferStep
from kuntur.protocol.claims import LOCAL_CLAIM


class FileHost:
    """See kuntur.ap.files.host.Host."""

    def __init__(self, core: AccessPointCore, committer: Committer) -> None:
        self._core, self._committer = core, committer

    def attempt_ad(self, attempt: AttemptId, secret: str) -> Ad:
        job = self._current(attempt)
        assert job.attempt
        known = LOCAL_CLAIM if job.attempt.claim == LOCAL_CLAIM else job.attempt.secret
        if not secret or not hmac.compare_digest(secret.encode(errors="replace"), known.encode()):
            raise Refused(f"That is not the secret of attempt {attempt}", 403)
        ad = job.to_ad()
        ad.update({name: from_wire(value) for name, value in job.attempt.expanded.items()})
        return ad

    def job_ad(self, job: JobId, user: str) -> Ad:
        found = self._job(job)
        if not self._core.commands.may_change(user, found.cluster):
            raise Refused(f"Job {job} is not {user}'s", 403)
        return found.to_ad()

    def note_transfer(
        self, attempt: AttemptId, direction: Direction, step: TransferStep, size: int = 0
    ) -> None:
        self._committer.core().attempts.note_transfer(self._current(attempt), direction, step, size)

    async def stage(self, attempt: AttemptId, moves: list[Move]) -> None:
        self._committer.core().attempts.stage(self._current(attempt), moves)
        await self._committer.committed()

    async def checkpoint(self, attempt: AttemptId, number: int) -> None:
        self._committer.core().attempts.checkpoint(self._current(attempt), number)
        await self._committer.committed()

    async def edit(self, job: JobId, changes: Mapping[str, Stored | None]) -> None:
        intake.check_edit(changes, self._core.queue.settings)
        intake.check_size(self._job(job), changes)
        self._committer.core().commands.change(self._job(job), changes)
        await self._committer.committed()

    async def log(self, attempt: AttemptId, text: str) -> None:
        core, job = self._committer.core(), self._current(attempt)
        core.journal.write(job, events.generic(job.id, core.queue.now.wall, text))
        await self._committer.committed()

    async def spooled(self, job: JobId, changes: Mapping[str, Stored | None]) -> None:
        core, found = self._committer.core(), self._job(job)
        if found.status != HELD or found.lookup("holdreasoncode") != HoldCode.SpoolingInput:
            raise Refused(f"Job {job} is not waiting for its input to be spooled", 409)
        core.commands.change(found, changes)
        core.lifecycle.release(found, "Data files spooled")
        await self._committer.committed()

    def _job(self, job: JobId) -> Job:
        if found := self._core.queue.find(job):
            return found
        raise Refused(f"Job {job} is not in the queue", 404)

    def _current(self, attempt: AttemptId) -> Job:
        job = self._core.queue.find_attempt(attempt)
        if job is None or (job.attempt and job.attempt.outcome):
            raise Refused(f"Attempt {attempt} is over", 410)
        return job
