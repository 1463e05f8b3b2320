"""An access point's file service. A job has one output file, which holds the number of its attempt."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kuntur.ap.core.batch import Batch
from kuntur.ap.core.gang import Node
from kuntur.ap.core.job import Job
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.ids import AttemptId
from kuntur.model.transfers import Direction, Move, TransferStep
from kuntur.protocol.claims import Failed
from kuntur.sim.world import Signal, Sleep

if TYPE_CHECKING:
    from kuntur.sim.access_point import AccessPoint


@dataclass
class Output:
    attempt: AttemptId
    is_whole: bool = False
    is_orphan: bool = False
    """The access point died while the store did not name this file."""


class JobFiles:
    def __init__(self, access_point: AccessPoint) -> None:
        self._process, self._world = access_point, access_point.world
        self.staged: dict[str, Output] = {}
        self.outputs: dict[str, Output] = {}
        self.transfer_max_s = 0.002

    def recover(self) -> None:
        self._uploads: dict[AttemptId, Signal] = {}
        for output in self.staged.values():
            job = self._process.core.queue.find_attempt(output.attempt)
            output.is_orphan = not (job and job.attempt and job.attempt.moves)

    def carry_out(self, batch: Batch) -> None:
        for attempt in batch.ended:
            self._break_off(attempt)
        for attempt, moves in batch.deliveries:
            self._process.begin(self._deliver(attempt, moves))
        for move in (move for _, moves in batch.discards for move in moves):
            self._process.step("discard")
            self.staged.pop(move.staged, None)

    async def send_input(self, attempt: AttemptId, secret: str) -> None:
        await self._transfer(attempt, secret, Direction.INPUT)
        self._note(attempt, secret, Direction.INPUT, TransferStep.FINISHED)

    async def take_checkpoint(self, attempt: AttemptId, secret: str) -> None:
        number = self._current(attempt, secret).integer(
            "CheckpointNumber", self._process.core.queue.context, -1
        )
        await self._transfer(attempt, secret, Direction.OUTPUT)
        self._process.ready().attempts.checkpoint(self._current(attempt, secret), number + 1)
        await self._process.committed()
        self._note(attempt, secret, Direction.OUTPUT, TransferStep.FINISHED)

    async def take_output(self, attempt: AttemptId, secret: str, is_sending: Callable[[], bool]) -> None:
        """Each upload of an attempt has the same temporary name, and takes over from the one before."""
        job = self._current(attempt, secret)
        self._break_off(attempt)
        broken_off = self._uploads[attempt] = Signal()
        self._note(attempt, secret, Direction.OUTPUT, TransferStep.STARTED)
        move = Move(
            _staged_name(attempt), f"{job.id}{f'.{job.index}' if isinstance(job, Node) and job.index else ''}"
        )
        output = self.staged[move.staged] = Output(attempt)
        await Sleep(self._world.between(0.001, self.transfer_max_s))
        try:
            if broken_off.is_set or not is_sending():
                raise Refused("the upload broke off")
            output.is_whole = True
            self._process.step("stage")
            self._process.ready().attempts.stage(self._current(attempt, secret), [move])
        except Refused:
            if not broken_off.is_set:
                self._break_off(attempt)
            raise
        await self._process.committed()
        if not broken_off.is_set:
            del self._uploads[attempt]
        self._note(attempt, secret, Direction.OUTPUT, TransferStep.FINISHED)

    def fetch(self, attempt: AttemptId) -> Move:
        """Stage the output of an attempt that ran in another batch system."""
        move = Move(_staged_name(attempt), str(attempt.job))
        self._process.step("stage")
        self.staged[move.staged] = Output(attempt, is_whole=True)
        return move

    async def _transfer(self, attempt: AttemptId, secret: str, direction: Direction) -> None:
        self._note(attempt, secret, direction, TransferStep.STARTED)
        await Sleep(self._world.between(0.001, self.transfer_max_s))

    def _note(self, attempt: AttemptId, secret: str, direction: Direction, step: TransferStep) -> None:
        self._process.note(attempt, direction.name.lower(), step.name.lower())
        self._process.ready().attempts.note_transfer(self._current(attempt, secret), direction, step, 1)

    def _break_off(self, attempt: AttemptId) -> None:
        if upload := self._uploads.pop(attempt, None):
            upload.set()
            self.staged.pop(_staged_name(attempt), None)

    def _current(self, attempt: AttemptId, secret: str) -> Job:
        job = self._process.core.queue.find_attempt(attempt)
        if not (job and job.attempt) or job.attempt.outcome or job.attempt.secret != secret:
            raise Refused(f"Attempt {attempt} is over", 410)
        return job

    async def _deliver(self, attempt: AttemptId, moves: list[Move]) -> None:
        process = self._process
        await Sleep(self._world.between(0.001, self.transfer_max_s))
        failure = None
        for move in moves:
            process.step("rename")
            if move.staged in self.staged and self._world.chance(process.host.file_failure_rate):
                failure = Failed("an output could not be renamed", HoldCode.TransferOutputError)
                continue
            if output := self.staged.pop(move.staged, None):
                self.outputs[move.destination] = output
            output = self.outputs.get(move.destination)
            process.note("puts the output of", attempt, "in place")
            is_whole = output is not None and output.attempt == attempt and output.is_whole
            process.observer.delivered(process, attempt, is_whole)
        process.step("conclude")
        process.ready().outcomes.delivered(attempt, failure)


def _staged_name(attempt: AttemptId) -> str:
    return f".staged-{attempt}"
