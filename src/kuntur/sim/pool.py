"""A simulated pool, put together from configuration files and submit files as a real one is."""

import dataclasses
import functools
from collections.abc import Callable

from kuntur.ap.core.settings import Settings
from kuntur.ap.settings import read_settings
from kuntur.classad import ad_to_wire
from kuntur.cm.core.settings import Settings as ManagerSettings
from kuntur.cm.settings import read_settings as read_manager_settings
from kuntur.config import Config, ConfigError, Reader, logical_lines
from kuntur.ep.configuring import name_of, read_terms
from kuntur.ep.core.terms import Terms
from kuntur.model.changes import changes_to_wire
from kuntur.protocol import requests
from kuntur.sim.access_point import AccessPoint
from kuntur.sim.central_manager import CentralManager
from kuntur.sim.execution_point import ExecutionPoint
from kuntur.sim.network import Network
from kuntur.sim.observer import Observer
from kuntur.sim.world import WALL_START, Host, Process, World
from kuntur.submit import Checks, Description, Site, Submission
from kuntur.submit.files import UnseenFiles

DISK_KB = 100 << 20

# So that nothing depends on the machine that runs the simulation.
_BASE = """
ARCH = X86_64
OPSYS = LINUX
UID_DOMAIN = sim
FILESYSTEM_DOMAIN = sim
DETECTED_CPUS = 1
DETECTED_MEMORY = 1024
STARTER_SETS_HOME_ENV = false
"""

Configure = Callable[[str, str, str], Config]
"""Makes a configuration from a subsystem, a host and a text."""


def settle(config: Config, host: str, text: str) -> Config:
    """Make it the configuration of a simulated host, and add the text."""
    reader = Reader(config)
    own = f"{_BASE}\nFULL_HOSTNAME = {host}\nLOCAL_DIR = /{host}"
    for part in (own, text):
        for leftover in reader.read(logical_lines(part, f"the configuration of {host}")):
            raise ConfigError(f"expected NAME = VALUE, not {leftover.text!r:.60}", leftover.origin)
    return config


def bare_config(subsystem: str, host: str, text: str) -> Config:
    return settle(Config(subsystem, None, {}), host, text)


class Pool:
    """Add its own central manager first. Each `text` is a configuration file, and `host` a machine's name."""

    def __init__(self, network: Network, observer: Observer, configure: Configure = bare_config) -> None:
        self._configure = configure
        self.network, self.observer = network, observer
        self.world: World = network.world
        self.hosts: dict[str, Host] = {}
        self.managers: list[CentralManager] = []
        self.access_points: dict[str, AccessPoint] = {}
        """By address."""
        self.machines: list[ExecutionPoint] = []

    def add_manager(self, host: str, text: str = "") -> CentralManager:
        manager = CentralManager(
            self._host(host), self.network, self.observer, _manager_settings(host, text, self._configure)
        )
        self.managers.append(manager)
        manager.start()
        return manager

    def add_access_point(self, host: str, text: str = "") -> AccessPoint:
        settings, manager = _access_point_settings(host, text, self._configure), self.managers[0].name
        access_point = AccessPoint(self._host(host), self.network, self.observer, settings, manager)
        self.access_points[access_point.address] = access_point
        local = self._machine(host, text, manager, local=True)
        access_point.local_machine = [local.keeper, local]
        access_point.start()
        return access_point

    def add_machine(self, host: str, text: str, manager: CentralManager | None = None) -> ExecutionPoint:
        machine = self._machine(host, text, (manager or self.managers[0]).name, local=False)
        machine.keeper.start()
        machine.start()
        return machine

    def processes(self) -> list[Process]:
        return [process for host in self.hosts.values() for process in host.processes]

    def close(self) -> None:
        for process in self.processes():
            for task in list(process.tasks):
                task.cancel()
        for access_point in self.access_points.values():
            access_point.store.db.close()

    def _machine(self, host: str, text: str, manager: str, local: bool) -> ExecutionPoint:
        home = _address(host) if _address(host) in self.access_points else None
        terms = _terms(host, text, local, self._configure)._replace(home_address=home)
        machine = ExecutionPoint(
            self._host(host), self.network, self.observer, terms, manager, self.access_points
        )
        self.machines.append(machine)
        return machine

    def _host(self, name: str) -> Host:
        if name not in self.hosts:
            self.hosts[name] = Host(self.world, name)
        return self.hosts[name]


@functools.lru_cache(1000)
def submission_of(text: str, configure: Configure = bare_config, user: str = "nobody") -> requests.Submission:
    """What condor_submit would send for a submit file of one cluster. It still needs its two ids."""
    config = configure("SUBMIT", "desk", "")
    commands = _access_point_settings("desk", "", configure).submit_commands
    site = Site.here(config, commands)._replace(user=user, directory="/home", now=int(WALL_START))
    submission = Submission(Description(site), config, Checks(UnseenFiles()), lambda: 1)
    submission.read(text, "job.sub")
    (cluster,) = submission.clusters
    jobs = [changes_to_wire(job) for job in cluster.jobs]
    return requests.Submission(
        id="", cluster=0, ad=ad_to_wire(cluster.ad), jobs=jobs, factory=cluster.factory
    )


def _address(host: str) -> str:
    return f"ap@{host}"


@functools.lru_cache(1000)
def _manager_settings(host: str, text: str, configure: Configure) -> ManagerSettings:
    return read_manager_settings(configure("COLLECTOR", host, text))


@functools.lru_cache(1000)
def _access_point_settings(host: str, text: str, configure: Configure) -> Settings:
    return dataclasses.replace(read_settings(configure("SCHEDD", host, text)), address=_address(host))


@functools.lru_cache(1000)
def _terms(host: str, text: str, local: bool, configure: Configure) -> Terms:
    config = configure("STARTD", host, text)
    known = dict.fromkeys(("HasFileTransfer", "HasSelfCheckpointTransfers"), True)
    terms = read_terms(config, name_of(config, local), local, DISK_KB, {**known})
    machine = {name: value for name, value in terms.machine.items() if not name.startswith("Utsname")}
    return terms._replace(machine=machine, keeps_history=False)
