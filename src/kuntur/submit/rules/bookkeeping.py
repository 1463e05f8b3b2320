"""The state that a job starts in, and whom it is charged and reported to."""

import re

from kuntur.classad import Stored
from kuntur.model.holds import HoldCode
from kuntur.model.states import JobStatus
from kuntur.model.version import CONDOR_PLATFORM, CONDOR_VERSION
from kuntur.submit.draft import Draft
from kuntur.submit.kinds import expression

_COUNTERS = (
    "CommittedSlotTime CommittedSuspensionTime CommittedTime CumulativeSlotTime CumulativeSuspensionTime "
    "CurrentHosts ExitStatus JobPrio LastSuspensionTime NumCkpts NumJobCompletions NumJobStarts NumRestarts "
    "NumSystemHolds TotalSuspensions"
)
_TIMES = "CumulativeRemoteSysCpu CumulativeRemoteUserCpu RemoteSysCpu RemoteUserCpu RemoteWallClockTime"
NEW_JOB: dict[str, Stored] = {
    "MyType": "Job",
    "TargetType": "Machine",
    "CondorVersion": CONDOR_VERSION,
    "CondorPlatform": CONDOR_PLATFORM,
    "ExitBySignal": False,
    "MinHosts": 1,
    "MaxHosts": 1,
    **dict.fromkeys(_COUNTERS.split(), 0),
    **dict.fromkeys(_TIMES.split(), 0.0),
}
# A finished job's outputs wait ten days in the spool to be fetched.
_UNTIL_FETCHED = (
    "JobStatus == 4 && (CompletionDate =?= undefined || CompletionDate == 0 || "
    "((time() - CompletionDate) < 864000))"
)


def new_job(job: Draft) -> None:
    for name, value in NEW_JOB.items():
        job.set(name, value)
    job.set("QDate", job.site.now)
    job.set("EnteredCurrentStatus", job.site.now)
    job.set("JobSubmitMethod", job.site.method)
    if file := job.macro("SUBMIT_FILE"):
        job.set("JobSubmitFile", file)


def status(job: Draft) -> None:
    is_held = job.value("hold")
    if job.site.is_spooling:
        if is_held:
            raise job.mistake("hold", "a spooled job cannot be queued held; use condor_hold afterwards")
        _hold(job, HoldCode.SpoolingInput, "Spooling input data files")
    elif is_held:
        _hold(job, HoldCode.SubmittedOnHold, "submitted on hold at user's request")
    else:
        job.set("JobStatus", JobStatus.IDLE.value)
    job.default("LeaveJobInQueue", job.site.is_spooling and expression(_UNTIL_FETCHED))


def _hold(job: Draft, code: HoldCode, reason: str) -> None:
    job.set("JobStatus", JobStatus.HELD.value)
    job.set("HoldReasonCode", code.value)
    job.set("HoldReason", reason)


def notification(job: Draft) -> None:
    job.set("JobNotification", job.value("notification", "JOB_DEFAULT_NOTIFICATION") or 0)
    if job.get_text("NotifyUser").lower() in ("false", "never"):
        job.warn("notify_user", "this is taken as an address; to get no mail, write notification = never")


def accounting(job: Draft) -> None:
    group, user = _submitter_name(job, "accounting_group"), _submitter_name(job, "accounting_group_user")
    if job.value("nice_user"):
        nice_group = job.settings["NICE_USER_ACCOUNTING_GROUP_NAME"]
        if group not in ("", nice_group):
            job.warn("nice_user", "the job is charged to its accounting_group instead")
        group = group or nice_group
        job.default("MaxJobRetirementTime", 0)
    if group or user:
        user = user or job.site.user
        job.set("AcctGroupUser", user)
        job.set("AccountingGroup", f"{group}.{user}" if group else user)
    if group:
        job.set("AcctGroup", group)


def _submitter_name(job: Draft, command: str) -> str:
    name = job.text(command)
    if len(name.split()) > 1:
        raise job.mistake(command, "the name may not hold blanks")
    return name


def concurrency_limits(job: Draft) -> None:
    listed, computed = job.value("concurrency_limits"), job.value("concurrency_limits_expr")
    if listed and computed is not None:
        raise job.mistake("concurrency_limits_expr", "give this or concurrency_limits, not both")
    if computed is not None:
        job.set("ConcurrencyLimits", computed)
    elif listed:
        limits = sorted(str(listed).lower().split(","))
        for limit in limits:
            if not re.fullmatch(r"[a-z_]\w*(\.[a-z_]\w*)?(:[0-9]*\.?[0-9]+)?", limit, re.ASCII):
                raise job.mistake(
                    "concurrency_limits", f"{limit[:70]} is not of the form name[.part][:amount]"
                )
        job.set("ConcurrencyLimits", ",".join(limits))
