"""HTCondor's `htcondor2` Python API."""

from importlib import import_module
from types import ModuleType

from kuntur import classad2 as classad
from kuntur.aliases import SUBMODULES
from kuntur.eventlog import EventType as JobEventType
from kuntur.htcondor2.collector import Collector
from kuntur.htcondor2.credd import CredCheck, Credd
from kuntur.htcondor2.daemons import RemoteParam, ping, send_alive, send_command, set_ready_state
from kuntur.htcondor2.dagman import DAGMan
from kuntur.htcondor2.enums import (
    AdType,
    CommonFilesEventType,
    CompletionType,
    CredType,
    DaemonCommand,
    DaemonType,
    DrainType,
    FileTransferEventType,
    JobAction,
    LogLevel,
    QueryOpt,
    SubmitMethod,
    SubsystemType,
    TransactionFlag,
    VacateType,
)  # fmt: skip
from kuntur.htcondor2.errors import HTCondorException
from kuntur.htcondor2.events import JobEvent, JobEventLog
from kuntur.htcondor2.locations import SecurityContext
from kuntur.htcondor2.messages import disable_debug, enable_debug, enable_log, log
from kuntur.htcondor2.negotiator import Negotiator
from kuntur.htcondor2.schedd import Schedd
from kuntur.htcondor2.settings import (
    load_a_config_usermap_file,
    param,
    reload_config,
    reload_config_usermaps,
    set_subsystem,
)  # fmt: skip
from kuntur.htcondor2.startd import Startd
from kuntur.htcondor2.submit import Submit
from kuntur.htcondor2.submitting import SubmitResult
from kuntur.model.states import JobStatus
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION

__all__ = [
    "AdType", "AdTypes", "Collector", "CommonFilesEventType", "CompletionType", "CredCheck", "CredType",
    "CredTypes", "Credd", "DAGMan", "DaemonCommand", "DaemonCommands", "DaemonType", "DaemonTypes",
    "DrainType", "DrainTypes", "FileTransferEventType", "HTCondorException", "JobAction", "JobEvent",
    "JobEventLog", "JobEventType", "JobStatus", "LogLevel", "Negotiator", "QueryOpt", "QueryOpts",
    "RemoteParam", "Schedd", "SecurityContext", "Startd", "Submit", "SubmitMethod", "SubmitResult",
    "SubsystemType", "TransactionFlag", "TransactionFlags", "VacateType", "classad", "disable_debug",
    "enable_debug", "enable_log", "load_a_config_usermap_file", "log", "param", "ping", "platform",
    "reload_config", "reload_config_usermaps", "send_alive", "send_command", "set_ready_state",
    "set_subsystem", "version",
]  # fmt: skip

AdTypes = AdType
CredTypes = CredType
DaemonCommands = DaemonCommand
DaemonTypes = DaemonType
DrainTypes = DrainType
QueryOpts = QueryOpt
TransactionFlags = TransactionFlag


def version() -> str:
    """The first line of condor_version."""
    return CONDOR_VERSION


def platform() -> str:
    """Its second."""
    return CONDOR_PLATFORM


def __getattr__(name: str) -> ModuleType:
    if name not in SUBMODULES:
        raise AttributeError(f"module 'htcondor2' has no attribute {name!r}")
    return import_module(f"kuntur.htcondor2.{name}")
