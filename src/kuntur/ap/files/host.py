"""What the access point's file service may ask of the queue."""

from collections.abc import Mapping
from typing import Protocol

from kuntur.classad import Ad, Stored
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.transfers import Direction, Move, TransferStep


class Host(Protocol):
    """Each method raises Refused if the job is gone or, given an attempt, if that is not its current one.

    The coroutines return once the change is committed.
    """

    def attempt_ad(self, attempt: AttemptId, secret: str) -> Ad:
        """The job's ad with $$() filled in, for the holder of the attempt's claim."""

    def job_ad(self, job: JobId, user: str) -> Ad:
        """The job's ad, for a user who may change the job."""

    def note_transfer(
        self, attempt: AttemptId, direction: Direction, step: TransferStep, size: int = 0
    ) -> None:
        """Show a transfer's progress in the job's ad and log. `size` is in bytes, for FINISHED."""

    async def stage(self, attempt: AttemptId, moves: list[Move]) -> None:
        """Record the attempt's synced outputs, to be renamed into place if its outcome is accepted."""

    async def checkpoint(self, attempt: AttemptId, number: int) -> None:
        """Make a whole, synced checkpoint the job's latest: its CheckpointNumber. Numbers only rise."""

    async def edit(self, job: JobId, changes: Mapping[str, Stored | None]) -> None:
        """Change attributes, by the rules of condor_qedit."""

    async def log(self, attempt: AttemptId, text: str) -> None:
        """Write a line of the job's own to its event logs."""

    async def spooled(self, job: JobId, changes: Mapping[str, Stored | None]) -> None:
        """The input of a job that was held for spooling is in place: apply the changes and release it."""
