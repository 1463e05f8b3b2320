"""A slot and its job as the owner's policy sees them while the job runs."""

import math

from kuntur.classad import UNDEFINED, Ad, Context, Value, parse, to_stored, truth
from kuntur.classad.limits import BRIEF_STEPS_MAX
from kuntur.ep.core import wishes
from kuntur.ep.core.attempt import Attempt, Claim
from kuntur.ep.core.terms import Attributes
from kuntur.ep.core.turn import Turn
from kuntur.model.pacing import Tab
from kuntur.model.posix import SIGKILL

_UNMEASURED = dict.fromkeys(("ResidentSetSize", "MemoryUsage"), to_stored(UNDEFINED))
_COPIED = ("GlobalJobId", "JobUniverse", "AccountingGroup", "NiceUser")


def rank_of(slot: Ad, job: Ad, context: Context) -> float:
    return wishes.number(slot.evaluate("Rank", job, context)) or 0.0


class Running:
    """Good for one turn. `between_jobs` is the slot's ad without the job."""

    def __init__(self, turn: Turn, claim: Claim, between_jobs: Ad, is_retiring: bool) -> None:
        assert claim.attempt
        self._turn = turn
        self.claim, self.attempt = claim, claim.attempt
        self.ran_s = self.attempt.ran_s(turn.steady)
        used = _usage(self.attempt)
        self.job = Ad(_UNMEASURED | _progress(self.attempt) | used, self.attempt.job)
        self._shown = self._state(is_retiring) | self._of_job() | used
        self._shown["LoadAvg"] = round(self.attempt.load + claim.slot.owners_load, 2)
        self.slot = Ad(claim.slot.plan.policy | self._shown, between_jobs)

    def value(self, rule: str) -> Value:
        return self.slot.evaluate(rule, self.job, self._turn.context)

    def holds(self, rule: str) -> bool:
        return truth(self.value(rule)) is True

    @property
    def rank(self) -> float:
        return rank_of(self.slot, self.job, self._turn.context)

    @property
    def retirement_s(self) -> float:
        """How much longer the job was promised. It may ask for less than the machine offers."""
        offered_s = wishes.number(self.value("MaxJobRetirementTime")) or 0.0
        with Tab(context := self._turn.context, BRIEF_STEPS_MAX):
            asked_s = wishes.number(self.job.evaluate("MaxJobRetirementTime", self.slot, context))
        return max(0.0, (offered_s if asked_s is None else min(offered_s, asked_s)) - self.ran_s)

    def vacate_s(self, retirement_s: float) -> float:
        """The time between the job's warning and its end, for which it may use up its retirement."""
        if "WANT_VACATE" in self.slot and not self.holds("WANT_VACATE"):
            return 0.0
        return wishes.vacate_time_s(self.job, self.slot, self._turn.context, retirement_s)

    def shown(self) -> Attributes:
        """What the job adds to the slot's ad."""
        shown = self._shown | {"CurrentRank": self.rank}
        if left_s := self.retirement_s:
            # As an expression it stays true between two updates.
            until = f"max({{0, {int(self._turn.wall + left_s)} - time()}})"
            shown["RetirementTimeRemaining"] = int(left_s) if self.attempt.suspended else parse(until)
        return shown

    def _state(self, is_retiring: bool) -> Attributes:
        attempt, now = self.attempt, int(self._turn.wall)
        stopping = attempt.stopping if self.claim.closed else None
        if stopping:
            activity = "Killing" if stopping.signal == SIGKILL else "Vacating"
        else:
            activity = "Suspended" if attempt.suspended else "Retiring" if is_retiring else "Busy"
        if attempt.activity is None:
            attempt.activity = "Busy", int(self._turn.wall - (self._turn.steady - attempt.began_at))
        if attempt.activity[0] != activity:
            attempt.activity = activity, now
        state: Attributes = {"Activity": activity, "EnteredCurrentActivity": attempt.activity[1]}
        if stopping:
            attempt.preempting_since = attempt.preempting_since or now
            state |= {"State": "Preempting", "EnteredCurrentState": attempt.preempting_since}
        if promise := self.claim.slot.promised:
            state |= dict.fromkeys(("PreemptingUser", "PreemptingOwner"), promise.match.submitter)
            state["PreemptingRank"] = promise.rank
        return state

    def _of_job(self) -> Attributes:
        turn, attempt, job = self._turn, self.attempt, self.job
        shown: Attributes = {
            "JobId": str(attempt.id.job),
            "JobStart": int(attempt.started_at or turn.wall),
            "CondorLoadAvg": round(attempt.load, 2),
            "TotalJobRunTime": int(self.ran_s),
            "TotalClaimRunTime": int(self.claim.ran_s + self.ran_s),
        }
        if suspended_s := int(turn.steady - attempt.began_at - self.ran_s):
            shown["TotalJobSuspendTime"] = suspended_s
        for name in (*_COPIED, *turn.terms.job_attributes):
            if name in job:
                with Tab(turn.context, BRIEF_STEPS_MAX):
                    shown[name] = to_stored(job.evaluate(name, None, turn.context))
        if user := job.text("User"):
            shown["RemoteUser"] = shown["RemoteOwner"] = user
        return shown


def _usage(attempt: Attempt) -> Attributes:
    usage = attempt.usage
    used: Attributes = {"CpusUsage": round(attempt.load, 2), **(attempt.metrics or {})}
    if usage.resident_kb:
        used |= {"ResidentSetSize": usage.resident_kb, "ImageSize": max(usage.image_kb, usage.resident_kb)}
        used["MemoryUsage"] = math.ceil(usage.resident_kb / 1024)
    if usage.disk_kb:
        used["DiskUsage"] = usage.disk_kb
    return used


def _progress(attempt: Attempt) -> Attributes:
    usage = attempt.usage
    progress: Attributes = {"RemoteUserCpu": usage.user_cpu_s, "RemoteSysCpu": usage.system_cpu_s}
    if attempt.started_at is not None:
        progress["JobState"] = "Suspended" if attempt.suspended else "Running"
        progress["JobCurrentStartExecutingDate"] = int(attempt.started_at)
    return progress
