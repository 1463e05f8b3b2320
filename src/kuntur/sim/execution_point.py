"""The execution point's shell."""

import functools
from random import Random

from kuntur.ep.core import actions, events
from kuntur.ep.core.point import ExecutionPoint as Core
from kuntur.ep.core.terms import Terms
from kuntur.keeper import messages as keeper
from kuntur.protocol import claims, matching
from kuntur.sim.access_point import AccessPoint
from kuntur.sim.keeper import Keeper
from kuntur.sim.network import End, Network
from kuntur.sim.observer import Observer
from kuntur.sim.sandboxes import Sandboxes
from kuntur.sim.world import Crash, Host, Process, Task, Work


class ExecutionPoint(Process):
    def __init__(
        self,
        host: Host,
        network: Network,
        observer: Observer,
        terms: Terms,
        manager: str,
        doors: dict[str, AccessPoint],
    ) -> None:
        super().__init__(host, "local" if terms.local else "ep")
        self.terms = terms
        self.sandboxes = Sandboxes(self, network, observer, doors)
        role = "local-keeper" if terms.local else "keeper"
        self.keeper = Keeper(host, role, network, observer, self.sandboxes.on_disk)
        self.on_finish: Work = self.kill
        """What happens when a retirement or a shutdown has come to its end."""
        self.manager = manager
        self._network, self._observer = network, observer

    def boot(self) -> None:
        self.core = Core(self.terms, Random(self.world.random.random()), self.host.now())
        self._to_keeper: End | None = None
        self._to_manager: End | None = None
        self.links: dict[str, End] = {}
        self._diallers: dict[str, Task] = {}
        self.sandboxes.boot()
        self.begin(self._network.keep_dialling(self, self.name, self.keeper.name, self._linked_to_keeper))

    def ring(self) -> None:
        self.handle(events.Tick())

    def handle(self, event: events.Event) -> None:
        todo = self.core.handle(event, self.host.now())
        if self._observer.checks_cores:
            self.core.check()
        for action in todo:
            if isinstance(action, actions.Order):
                self._carry_out(action)
            elif end := self._to_manager if isinstance(action, matching.Slots) else self._to_keeper:
                self.step("send")
                end.send(action)
        self.set_alarm(self.core.due)

    def _carry_out(self, order: actions.Order) -> None:
        match order:
            case actions.Tell():
                self.step("send")
                self.links[order.address].send(order.message)
            case actions.SandboxOrder():
                self.step("touch a sandbox")
                self.note(order)
                self.sandboxes.carry_out(order)
            case actions.Log():
                self.note("logs:", order.text)
            case actions.Dial():
                linked = functools.partial(self._linked_to_access_point, order.address)
                dialling = self._network.keep_dialling(self, self.terms.name, order.address, linked)
                self._diallers[order.address] = self.begin(dialling)
            case actions.HangUp():
                self._diallers.pop(order.address).cancel()
                if end := self.links.pop(order.address, None):
                    end.close()
            case actions.Recovered():
                self.sandboxes.clear_leftovers()
                if not self.terms.local:
                    address = self.manager + matching.SLOTS_LINK
                    self.begin(self._network.keep_dialling(self, self.terms.name, address, self._linked_up))
            case actions.Finish():
                raise Crash(self.on_finish)

    def _linked_to_keeper(self, end: End) -> None:
        def hear(heard: list[keeper.Event]) -> None:
            self._to_keeper = end  # requests are dropped until the Listing has come
            self.handle(events.KeeperSaid(heard))

        def lose() -> None:
            self._to_keeper = None
            self.handle(events.KeeperLost())

        end.read(keeper.Event, hear, lose)

    def _linked_up(self, end: End) -> None:
        def lose() -> None:
            self._to_manager = None
            self.handle(events.ManagerLost())

        self._to_manager = end
        end.read(matching.ToExecutionPoint, lambda matches: self.handle(events.Matched(matches)), lose)
        self.handle(events.ManagerLinked())

    def _linked_to_access_point(self, address: str, end: End) -> None:
        def lose() -> None:
            del self.links[address]
            self.handle(events.Unlinked(address))

        self.links[address] = end
        end.read(claims.ToExecutionPoint, lambda messages: self.handle(events.Heard(address, messages)), lose)
        self.handle(events.Linked(address))
