"""A keeper, and the programs that it runs.

A program's arguments say what it does: how many seconds it runs, and then the exit codes that it picks from.
One named `stubborn` ignores all signals but SIGKILL, and one named `missing` does not start.
"""

import errno
import math
from dataclasses import dataclass

from kuntur.keeper import messages
from kuntur.keeper.messages import Cause
from kuntur.model.posix import SIGKILL
from kuntur.sim.network import End, Network
from kuntur.sim.observer import Observer
from kuntur.sim.sandboxes import Sandbox
from kuntur.sim.world import Host, Process

RESIDENT_KB = 150 << 10


@dataclass
class _Program:
    request: messages.Spawn
    sandbox: Sandbox
    entry: messages.Entry
    asked_at: float
    left_s: float
    """As of `resumed_at`."""
    resumed_at: float
    cause: Cause = Cause.OWN
    signal: int = SIGKILL
    gives_in_at: float = math.inf
    kill_at: float = math.inf

    @property
    def done_at(self) -> float:
        return math.inf if self.entry.suspended else self.resumed_at + self.left_s


class Keeper(Process):
    def __init__(
        self, host: Host, role: str, network: Network, observer: Observer, sandboxes: dict[str, Sandbox]
    ) -> None:
        super().__init__(host, role)
        self._network, self._observer, self._sandboxes = network, observer, sandboxes
        self.programs: dict[str, _Program] = {}

    def boot(self) -> None:
        self._role: End | None = None
        self._renewed_at: dict[str, float] = {}
        self._network.listen(self, self.name, self._accept)

    def kill(self) -> None:
        super().kill()
        for program in self.programs.values():
            if not program.entry.ended:
                self._observer.exited(program.sandbox, None)
        for sandbox in self._sandboxes.values():
            self._observer.spoiled(sandbox)
        self.programs = {}

    def ring(self) -> None:
        now = self.host.now().steady
        for program in [each for each in self.programs.values() if not each.entry.ended]:
            request = program.request
            lease_ends_at = self._renewed_at.get(request.lease, program.asked_at) + request.lease_seconds
            lease_ends_at = lease_ends_at if request.lease else math.inf
            if now >= lease_ends_at:
                self._end(program, Cause.LEASE_EXPIRED)
            elif now >= program.kill_at:
                self._end(program, Cause.KILLED)
            elif now >= program.gives_in_at:
                self._end(program, Cause.STOPPED, signal=program.signal)
            elif now >= program.done_at and self._runs_out_of_memory(program):
                self._observer.spoiled(program.sandbox)
                self._end(program, self.world.random.choice((Cause.OVER_MEMORY, Cause.SHORT_OF_MEMORY)))
            elif now >= program.done_at:
                self._end(program, program.cause, code=int(self.world.random.choice(request.argv[2:])))
            else:
                self.set_alarm(min(lease_ends_at, program.kill_at, program.gives_in_at, program.done_at))

    def _runs_out_of_memory(self, program: _Program) -> bool:
        is_hungry = program.request.executable.endswith(b"hungry")
        return is_hungry and program.cause is Cause.OWN and self.world.random.random() < 0.5

    def _accept(self, end: End) -> None:
        if self._role:
            self._role.close()
        self._role = end
        end.read(messages.Request, self._hear, lambda: None)
        end.send(messages.Listing([program.entry for program in self.programs.values()], self.life))

    def _hear(self, requests: list[messages.Request]) -> None:
        for request in requests:
            self.step("obey")
            if isinstance(request, messages.Spawn):
                self._spawn(request)
            elif isinstance(request, messages.Renew):
                self._renewed_at[request.lease] = max(request.at, self._renewed_at.get(request.lease, 0))
            elif isinstance(request, messages.Measure):
                usage = messages.Usage(peak_resident_kib=RESIDENT_KB)
                self._tell(messages.Measured({key: usage for key in request.keys if key in self.programs}))
            elif program := self.programs.get(request.key):
                self._control(program, request)
        self.ring()

    def _spawn(self, request: messages.Spawn) -> None:
        key, (wall, steady) = request.key, self.host.now()
        earlier = self.programs.get(key)
        assert not earlier or earlier.entry.ended, f"{key} was spawned while it was running"
        entry = messages.Entry(key, request.note, None, None, False, False)
        sandbox = self._sandboxes[key]
        self.programs[key] = _Program(request, sandbox, entry, steady, float(request.argv[1]), steady)
        if request.executable.endswith(b"missing"):
            entry.ended = messages.SpawnFailed(key, messages.Step.EXEC, errno.ENOENT, request.executable)
            self._tell(entry.ended)
        else:
            entry.started = messages.Started(key, 1, wall)
            self._observer.spawned(sandbox)
            self._tell(entry.started)

    def _control(self, program: _Program, request: messages.Request) -> None:
        entry, now = program.entry, self.host.now().steady
        match request:
            case messages.Forget():
                del self.programs[entry.key]
                if not entry.ended:
                    self._observer.exited(program.sandbox, None)
            case messages.SetNote():
                entry.note = request.note
            case _ if entry.ended:
                pass
            case messages.Stop():
                self._suspend(program, False)
                program.cause, program.signal, entry.stopping = Cause.STOPPED, request.signal, True
                program.kill_at = min(program.kill_at, now + request.grace_seconds)
                if not program.request.executable.endswith(b"stubborn"):
                    program.gives_in_at = min(program.gives_in_at, now + self.world.between(0.001, 2))
            case messages.Suspend() | messages.Continue():
                self._suspend(program, isinstance(request, messages.Suspend))
            case _:
                raise AssertionError(f"the simulated keeper does not know {request}")

    def _suspend(self, program: _Program, suspended: bool) -> None:
        now = self.host.now().steady
        if not program.entry.suspended:
            program.left_s -= now - program.resumed_at
        program.resumed_at, program.entry.suspended = now, suspended

    def _end(self, program: _Program, cause: Cause, code: int | None = None, signal: int = SIGKILL) -> None:
        entry, wall = program.entry, self.host.now().wall
        killed_by = signal if code is None else None
        entry.ended = messages.Exited(entry.key, code, killed_by, False, cause, messages.Usage(1.0), wall)
        entry.suspended = False
        self._observer.exited(program.sandbox, code)
        self._tell(entry.ended)

    def _tell(self, event: messages.Event) -> None:
        if self._role:
            self.step("send")
            self._role.send(event)
