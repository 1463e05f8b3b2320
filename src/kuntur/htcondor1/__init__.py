"""HTCondor's older `htcondor` Python API, as a layer on `htcondor2`."""

from enum import Enum, IntEnum

from kuntur import classad1 as classad
from kuntur import classad2, htcondor2
from kuntur.htcondor1.submitting import Listing, Schedd, Submit, Transaction
from kuntur.htcondor2 import (
    AdTypes,
    CredCheck,
    Credd,
    CredTypes,
    DaemonCommands,
    DaemonTypes,
    DrainTypes,
    FileTransferEventType,
    HTCondorException,
    JobAction,
    JobStatus,
    LogLevel,
    QueryOpts,
    RemoteParam,
    SubmitResult,
    SubsystemType,
    TransactionFlags,
    __getattr__,
    enable_debug,
    enable_log,
    log,
    param,
    platform,
    reload_config,
    send_alive,
    send_command,
    set_ready_state,
    set_subsystem,
    version,
)  # fmt: skip
from kuntur.htcondor2 import VacateType as VacateTypes
from kuntur.htcondor2.errors import HTCondorIOError, HTCondorValueError, unsupported

__all__ = [
    "AdTypes", "Collector", "CredCheck", "CredTypes", "Credd", "DaemonCommands", "DaemonTypes", "DrainTypes",
    "FileTransferEventType", "HTCondorEnumError", "HTCondorException", "HTCondorIOError",
    "HTCondorInternalError", "HTCondorLocateError", "HTCondorReplyError", "HTCondorTypeError",
    "HTCondorValueError", "JobAction", "JobEvent", "JobEventLog", "JobEventType", "JobStatus", "LogLevel",
    "Negotiator", "QueryOpts", "RemoteParam", "Schedd", "SecMan", "Startd", "Submit", "SubmitResult",
    "SubsystemType", "Token", "TokenRequest", "Transaction", "TransactionFlags", "VacateTypes", "__getattr__",
    "classad", "enable_debug", "enable_log", "log", "param", "platform", "poll", "reload_config",
    "send_alive", "send_command", "set_ready_state", "set_subsystem", "version",
]  # fmt: skip

# Each is what version 2 raises in the same circumstances.
HTCondorEnumError = HTCondorInternalError = HTCondorValueError
HTCondorLocateError = HTCondorReplyError = HTCondorIOError
HTCondorTypeError = TypeError

SecMan = Token = TokenRequest = unsupported("Version 1's security", "set SEC_TOKEN_DIRECTORY in param")
poll = unsupported("poll", "call Schedd.query from several threads")


class _Named(IntEnum):
    """Printed by name."""

    def __str__(self) -> str:
        return self.name

    __format__ = Enum.__format__


JobEventType = _Named("JobEventType", htcondor2.JobEventType.__members__, module=__name__)  # type: ignore[arg-type, call-arg]
JobEventType.names = dict(JobEventType.__members__)  # type: ignore[attr-defined]
JobEventType.values = {member.value: member for member in JobEventType.names.values()}  # type: ignore[attr-defined]


class JobEvent(Listing, htcondor2.JobEvent):
    _types = JobEventType  # type: ignore[assignment]


class JobEventLog(htcondor2.JobEventLog):
    _event_class = JobEvent


class Collector(htcondor2.Collector):
    _ad_class = classad.ClassAd

    def locate(self, daemon_type: DaemonTypes, name: str | None = None) -> classad2.ClassAd:
        if (ad := super().locate(daemon_type, name)) is None:
            raise HTCondorLocateError(f"Unable to find the {daemon_type.name} {name or 'of this machine'}")
        return ad


class Negotiator(htcondor2.Negotiator):
    _ad_class = classad.ClassAd


class Startd(htcondor2.Startd):
    _ad_class = classad.ClassAd
