"""All that goes wrong, and the masters and administrators who put it right again."""

import functools
from collections.abc import Sequence
from contextlib import suppress

from kuntur.ep.core import events
from kuntur.ep.core.terms import Terms
from kuntur.model.errors import Refused
from kuntur.model.states import Phase
from kuntur.protocol.accounts import Edit
from kuntur.protocol.claims import Exited, Report
from kuntur.sim import sharing
from kuntur.sim.access_point import AccessPoint
from kuntur.sim.central_manager import CentralManager
from kuntur.sim.execution_point import ExecutionPoint
from kuntur.sim.network import End
from kuntur.sim.pool import Pool
from kuntur.sim.referee import Referee
from kuntur.sim.sandboxes import Sandbox
from kuntur.sim.world import Fuse, Host, Process, Work

OUTAGE_MAX_S = 60.0

# The steps of finishing a job are few among the rest, so they are aimed at by name.
_FINISHING = (
    "stage",
    "commit",
    "act on a commit",
    "rename",
    "conclude",
    "discard",
    "write a log",
    "sync a log",
)


class Faults(Process):
    def __init__(self, pool: Pool, referee: Referee) -> None:
        super().__init__(Host(pool.world, "fate"), "faults")
        self._pool, self._referee, self._choose = pool, referee, pool.world.random.choice
        self._kinds = [
            *[self._crash_process] * 5,
            *[self._crash_host, self._freeze, self._unplug, self._cut, self._flap, self._stall] * 2,
            *[self._administer] * 4,
            self._set_clock,
        ]
        self.quiet_at = 0.0
        """When all that has gone wrong so far will be over."""
        self._relaid: set[Process] = set()
        self._doomed_links = 0
        pool.network.on_link = self._on_link

    def favour_some(self) -> None:
        """Faults of a few kinds meet each other more often than faults of all kinds do."""
        self._kinds = self.world.random.choices(self._kinds, k=6)

    def strike(self, targets: Sequence[Process] = ()) -> None:
        """Something goes wrong with one of these processes, or with any."""
        living = [process for process in targets or self._pool.processes() if process.is_up]
        if living and self._kinds:
            weights = [3 if isinstance(process, AccessPoint) else 1 for process in living]
            self._choose(self._kinds)(*self.world.random.choices(living, weights))

    def echo(self, sandbox: Sandbox) -> None:
        """Its machine says that the attempt before this one has succeeded. By chance that is very rare."""
        machine, stale = sandbox.machine, sandbox.attempt._replace(epoch=sandbox.attempt.epoch - 1)

        def say() -> None:
            if end := machine.links.get(sandbox.access_point.address):
                end.send(Report(stale, Phase.DELIVERING, outcome=Exited(0)))

        if machine.is_up:
            machine.after(self.world.between(0.0001, 1), say)

    def strand(self, sandbox: Sandbox) -> None:
        """If the job is long enough for it to matter, its machine is unplugged for about a lease."""
        lease_s, run_s = sandbox.job.real("JobLeaseDuration"), float(sandbox.job.text("Args").split()[0])
        if self._kinds and lease_s < min(2 * run_s, OUTAGE_MAX_S):
            self._unplug(sandbox.machine, lease_s * self.world.between(0.7, 1.5))

    def crash_before(self, victim: Process, step: str) -> None:
        victim.fuse = Fuse(step, 0, functools.partial(self._kill, [victim]))

    def heal(self) -> None:
        """Let nothing more go wrong."""
        self._kinds = []
        self._doomed_links = 0
        for process in self._pool.processes():
            process.fuse = None
        for host in self._pool.hosts.values():
            host.file_failure_rate = host.wall_error_s = 0

    def _outage_s(self, processes: list[Process], is_freeze: bool = False, seconds: float = 0) -> float:
        seconds = seconds or (
            self.world.between(0.05, 2) if self.world.chance(0.5) else self.world.between(2, OUTAGE_MAX_S)
        )
        self._referee.troubled(processes, seconds, is_freeze)
        self.quiet_at = max(self.quiet_at, self.world.time + seconds)
        return seconds

    def _crash_process(self, victim: Process) -> None:
        self._light_fuse(victim, functools.partial(self._kill, [victim]))

    def _crash_host(self, victim: Process) -> None:
        self._light_fuse(victim, functools.partial(self._cut_power, victim.host))

    def _light_fuse(self, victim: Process, blow: Work) -> None:
        world = self.world
        if world.chance(0.25):
            blow()
        elif isinstance(victim, AccessPoint) and world.chance(0.6):
            victim.fuse = Fuse(self._choose(_FINISHING), world.random.randrange(2), blow)
        else:
            victim.fuse = Fuse(None, world.random.randrange(10), blow)

    def _kill(self, victims: list[Process], restarted: list[Process] | None = None) -> float:
        seconds = self._outage_s(victims)
        self.note("kill", *(victim.name for victim in victims), f"for {seconds:.2f} s")
        for victim in victims:
            victim.kill()
            if isinstance(victim, ExecutionPoint) and victim in self._relaid:  # its jobs' slots may be gone
                self._spoil_all_on(victim)
        for victim in victims if restarted is None else restarted:
            self.after(seconds * (1 - self.world.random.random() / 100), victim.start)
        return seconds

    def _cut_power(self, host: Host) -> None:
        """Its peers get no goodbye, and after it nobody remembers that local jobs were running."""
        self.note("cut the power of", host.name)
        remote = [end.far for end in self._remote_ends(host)]
        on_demand = [each for point in self._pool.access_points.values() for each in point.local_machine]
        living = [process for process in host.processes if process.is_up]
        seconds = self._kill(living, [process for process in living if process not in on_demand])
        for end in remote:
            end.sever(self.world.random.random() * (seconds + 1))
        for process in host.processes:
            process.lose_power()
        host.booted_at = self.world.time

    def _freeze(self, victim: Process) -> None:
        host = victim.host
        seconds = self._outage_s(host.processes, is_freeze=True)
        self.note("freeze", host.name, f"for {seconds:.2f} s")
        host.frozen_until = max(host.frozen_until, self.world.time + seconds)
        self._time_out_links(host, seconds)

    def _unplug(self, victim: Process, seconds: float = 0) -> None:
        host = victim.host
        seconds = self._outage_s(host.processes, seconds=seconds)
        self.note("unplug", host.name, f"for {seconds:.2f} s")
        host.unplugged_until = max(host.unplugged_until, self.world.time + seconds)
        self._time_out_links(host, seconds)

    def _time_out_links(self, host: Host, seconds: float) -> None:
        for end in self._remote_ends(host):
            if self.world.chance(0.5):
                self._sever(end, seconds)

    def _cut(self, victim: Process) -> None:
        if end := self._end_near(victim):
            self._sever(end, self._outage_s([end.process, end.far.process]))

    def _flap(self, victim: Process) -> None:
        self._doomed_links = 2
        self._cut(victim)

    def _on_link(self, end: End) -> None:
        if self._doomed_links and end.process.host is not end.far.process.host:
            self._doomed_links -= 1
            self._sever(end, self._outage_s([end.process, end.far.process]))

    def _sever(self, end: End, within_s: float) -> None:
        """Each end finds out in its own time. The far one may first get what was on its way."""
        self.note("cut the link between", end.process.name, "and", end.far.process.name)
        end.sever(self.world.random.random() * within_s)
        if self.world.chance(0.5):
            end.far.sever(self.world.random.random() * within_s)
        else:
            end.far.stalled_until = self.world.time + self.world.random.random() * within_s

    def _stall(self, victim: Process) -> None:
        if end := self._end_near(victim):
            seconds = self._outage_s([end.process, end.far.process])
            self.note("delay all from", end.far.process.name, "to", end.process.name, f"for {seconds:.2f} s")
            end.stalled_until = max(end.stalled_until, self.world.time + seconds)

    def _remote_ends(self, host: Host) -> list[End]:
        return [
            end for end in self._pool.network.ends if end.process.host is host is not end.far.process.host
        ]

    def _end_near(self, victim: Process) -> End | None:
        """Either end of a link between its host and another."""
        ends = [each for end in self._remote_ends(victim.host) for each in (end, end.far)]
        return self._choose(ends) if ends else None

    def _set_clock(self, victim: Process) -> None:
        host, jump_s = victim.host, self._choose((-1, 1)) * self.world.between(1, 4000)
        self.note("set the clock of", host.name, f"by {jump_s:+.0f} s")
        host.wall_error_s += jump_s

    def _administer(self, victim: Process) -> None:
        if isinstance(victim, ExecutionPoint):
            victim.after(0.001, functools.partial(self._command, victim))
        elif isinstance(victim, AccessPoint):
            self.note("reconfigure", victim.name)
            victim.after(0.001, lambda: victim.ready().reconfigure(victim.settings))
        elif isinstance(victim, CentralManager) and self.world.chance(0.3):
            self.note("reconfigure", victim.name)
            victim.after(0.001, lambda: victim.reconfigure(victim.settings))
        elif isinstance(victim, CentralManager):
            self.note("tell", victim.name, edit := self._choose(sharing.EDITS))
            victim.after(0.001, lambda: self._edit(victim, edit))

    def _edit(self, manager: CentralManager, edit: Edit) -> None:
        with suppress(Refused):  # a second lease
            manager.edit(edit)

    def _command(self, machine: ExecutionPoint) -> None:
        fast = self.world.chance(0.5)
        event: events.Event = self._choose(
            (
                events.Vacate(fast),
                events.Shutdown(fast),
                events.Retire(),
                events.Configured(machine.terms),
                events.Drain(self._choose(("graceful", "quick", "fast")), "resume"),
                events.CancelDrain(),
            )
        )
        self.note("tell", machine.name, event)
        if isinstance(event, events.Vacate | events.Shutdown | events.Drain):
            self._spoil_all_on(machine)
        elif (
            isinstance(event, events.Configured)
            and not machine.terms.local
            and not machine.terms.slots[0].partitionable
        ):
            event.terms = machine.terms = _as_one_slot(machine.terms)
            self._relaid.add(machine)
        machine.on_finish = functools.partial(self._kill, [machine, machine.keeper])
        with suppress(Refused):  # it is draining already
            machine.handle(event)

    def _spoil_all_on(self, machine: ExecutionPoint) -> None:
        for sandbox in machine.sandboxes.on_disk.values():
            self._referee.spoiled(sandbox)


def _as_one_slot(terms: Terms) -> Terms:
    ids = {resource: devices.ids for resource, devices in terms.devices.items()}
    return terms._replace(slots=(terms.slots[0]._replace(amounts=terms.totals, devices=ids),))
