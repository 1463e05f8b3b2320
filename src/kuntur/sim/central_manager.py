"""The central manager's shell."""

from random import Random

import msgspec

from kuntur.cm.core.books import Saved
from kuntur.cm.core.manager import CentralManagerCore
from kuntur.cm.core.settings import Settings
from kuntur.cm.store import encode
from kuntur.protocol import matching
from kuntur.protocol.accounts import Edit
from kuntur.sim.network import End, Network
from kuntur.sim.observer import Observer
from kuntur.sim.world import Host, Process


class CentralManager(Process):
    def __init__(self, host: Host, network: Network, observer: Observer, settings: Settings) -> None:
        super().__init__(host, "cm")
        self._network, self._observer, self.settings = network, observer, settings
        self._stored: bytes | None = None
        self.direct_address = ""
        """The one access point that it serves, and dials, if its machine is attached directly."""

    def boot(self) -> None:
        random = Random(self.world.random.random())
        saved = msgspec.json.decode(self._stored, type=Saved) if self._stored else None
        self.core = CentralManagerCore(self.settings, self.host.now(), random, saved)
        self._links: dict[int, End] = {}
        self._is_step_due = False
        self._network.listen(self, self.name + matching.SLOTS_LINK, self._accept_machine)
        self._network.listen(self, self.name + matching.DEMAND_LINK, self._accept_access_point)
        if self.direct_address:
            address = self.direct_address + matching.DIRECT_LINK
            self.begin(self._network.keep_dialling(self, self.name, address, self._accept_access_point))
        self.ring()

    def edit(self, edit: Edit) -> None:
        self.core.edit(edit, self.host.now())
        self.ring()
        self.step("store the accounts")
        self._stored = encode(self.core.saved(self.host.now()))

    def reconfigure(self, settings: Settings) -> None:
        self.settings = settings
        self.core.reconfigure(settings, self.host.now())
        self.ring()

    def ring(self) -> None:
        if not self._is_step_due:
            self._is_step_due = True
            self.after(0.0001, self._step)

    def _accept_machine(self, end: End) -> None:
        def hear(messages: list[matching.Slots]) -> None:
            for message in messages:
                self.core.on_slots(end.number, message, self.host.now())
            self.ring()

        def lose() -> None:
            self.core.on_machine_gone(self._links.pop(end.number).number, self.host.now())
            self.ring()

        self._links[end.number] = end
        end.read(matching.Slots, hear, lose)

    def _accept_access_point(self, end: End) -> None:
        def hear(messages: list[matching.FromAccessPoint]) -> None:
            for message in messages:
                self.core.on_demand(end.number, message, self.host.now())
            self.ring()

        def lose() -> None:
            self.core.on_access_point_gone(self._links.pop(end.number).number)
            self.ring()

        self._links[end.number] = end
        end.read(matching.FromAccessPoint, hear, lose)
        self.core.on_access_point(end.number, end.peer)
        self.ring()

    def _step(self) -> None:
        self._is_step_due = False
        for number, message in self.core.step(self.host.now()):
            if end := self._links.get(number):
                self.step("send")
                end.send(message)
        if self._observer.checks_cores:
            self.core.check()
        self.set_alarm(self.core.next_step_at())
