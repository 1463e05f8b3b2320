"""A job's periodic and on-exit expressions, the administrator's, and its allowed durations."""

from collections.abc import Iterator
from typing import NamedTuple

from kuntur.ap.core.job import COMPLETED, HELD, IDLE, REMOVED, RUNNING, SUSPENDED, Job
from kuntur.ap.core.queue import Queue
from kuntur.classad import CLOCK, Expr, Scope, Stored, Value, evaluate, truth, unparse
from kuntur.classad.timetext import split_span
from kuntur.model.holds import HoldCode

# By status: what policy may do to a job, in the order that it is asked.
_EFFECTS = {
    IDLE: ("hold", "remove"),
    RUNNING: ("hold", "vacate", "remove"),
    SUSPENDED: ("hold", "vacate", "remove"),
    HELD: ("release", "remove"),
    COMPLETED: ("remove",),
    REMOVED: (),
}
_ATTRIBUTES = {effect: f"Periodic{effect.title()}" for effect in ("hold", "release", "remove", "vacate")}
_TIME_LIMITS = ("allowedjobduration", "allowedexecuteduration", "timerremove")
_KEYS = frozenset([*map(str.lower, _ATTRIBUTES.values()), *_TIME_LIMITS])
_NEVER_RELEASED_BY_POLICY = (HoldCode.UserRequest, HoldCode.SpoolingInput)

# Expressions that read the time are looked at every second, or less often when that would take much time.
_CLOCK_INTERVAL_MIN_S = 1.0
_CLOCK_INTERVAL_PER_JOB_S = 0.002


class Verdict(NamedTuple):
    effect: str
    reason: str
    code: int = HoldCode.JobPolicy
    subcode: int = 0


class _Running:
    """A running job as its policy sees it: RemoteWallClockTime includes the attempt so far."""

    def __init__(self, job: Job, queue: Queue) -> None:
        self._job, self._context = job, queue.context

    def lookup(self, key: str, /) -> Stored | None:
        value = self._job.lookup(key)
        if key == "remotewallclocktime" and self._job.attempt and isinstance(value, int | float):
            return value + int(self._context.read_clock() - self._job.attempt.began_at)
        return value


class Policy:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue

    def periodic(self, job: Job) -> Verdict | None:
        """What should be done to the job now. If time alone could change that, the job's alarm is set."""
        queue, memo = self._queue, job.cluster.memo
        if "has_policy" not in memo:
            own = any(job.cluster.ad.lookup(key) not in (None, False) for key in _KEYS)
            memo["has_policy"] = own or any(queue.settings.rules.values())
        if not memo["has_policy"] and _KEYS.isdisjoint(job.own):
            return None
        reads = queue.context.reads = set()
        try:
            verdict = next(self._verdicts(job), None)
        finally:
            queue.context.reads = None
        if not reads.isdisjoint((CLOCK, "servertime")):
            self._watch_clock(job)
        return verdict

    def _watch_clock(self, job: Job) -> None:
        queue = self._queue
        interval_s = min(len(queue.alarms) * _CLOCK_INTERVAL_PER_JOB_S, queue.settings.periodic_interval_s)
        queue.alarms.set(
            job, queue.now.steady + max(_CLOCK_INTERVAL_MIN_S, interval_s, queue.settings.idle_looks_s)
        )

    def on_exit(self, job: Job) -> Verdict | None:
        """Whether a job that has exited is held or requeued instead of completing."""
        if verdict := self._own(job, job, "hold", "OnExitHold"):
            return verdict
        if truth(evaluate(job, "OnExitRemove", None, self._queue.context)) is False:
            return Verdict("requeue", _describe(job, "OnExitRemove", "FALSE"))
        return self.overrun(job)

    def overrun(self, job: Job) -> Verdict | None:
        """A hold, if the open tab has run out of steps: the job's policy is then not being obeyed."""
        if (expression := self._queue.context.overrun) is None:
            return None
        text = str(expression)
        what = job.spelling(text) if job.lookup(text) is not None else f"'{text:.200}'"
        reason = f"The job's expressions take too many steps to evaluate: they ran out in {what}"
        return Verdict("hold", reason, HoldCode.JobPolicyUndefined)

    def _verdicts(self, job: Job) -> Iterator[Verdict]:
        yield from self._time_limits(job)
        scope = _Running(job, self._queue) if job.attempt else job
        for effect in _EFFECTS[job.status]:
            if effect == "vacate" and job.attempt and job.attempt.stop:
                continue
            if effect == "release" and not self._may_release(job):
                continue
            if verdict := self._own(job, scope, effect, _ATTRIBUTES[effect]):
                yield verdict
            for rule in self._queue.settings.rules.get(effect, ()):
                if truth(rule.condition.evaluate(scope, None, self._queue.context)):
                    usual = f"The system macro {rule.setting} expression '{rule.condition}' evaluated to TRUE"
                    reason, subcode = self._value(rule.reason, scope), self._value(rule.subcode, scope)
                    yield _verdict(effect, reason, usual, HoldCode.SystemPolicy, subcode)

    def _time_limits(self, job: Job) -> Iterator[Verdict]:
        context, attempt = self._queue.context, job.attempt
        if all(job.lookup(key) is None for key in _TIME_LIMITS):
            return
        deadline = job.number("TimerRemove", context)
        if deadline and job.status not in (COMPLETED, REMOVED) and context.read_clock() > deadline:
            yield Verdict("remove", _describe(job, "TimerRemove", "TRUE"))
        if not attempt or job.status not in (RUNNING, SUSPENDED):
            return
        # A checkpoint starts the time allowed for executing afresh.
        executing_since = attempt.started_at and max(attempt.started_at, attempt.committed_until)
        for name, since, code in (
            ("job", attempt.began_at, HoldCode.JobDurationExceeded),
            ("execute", executing_since, HoldCode.JobExecuteExceeded),
        ):
            allowed_s = job.number(f"Allowed{name}Duration", context)
            if since and allowed_s > 0 and context.read_clock() - since > allowed_s:
                yield Verdict("hold", f"The job exceeded allowed {name} duration of {_span(allowed_s)}", code)

    def _may_release(self, job: Job) -> bool:
        """Each hold lasts longer than the last, or a job that is held and released at once would spin."""
        queue, context = self._queue, self._queue.context
        if job.integer("HoldReasonCode", context) in _NEVER_RELEASED_BY_POLICY or job.attempt:
            return False
        if job.lookup("periodicrelease") in (None, False) and not queue.settings.rules.get("release"):
            return False
        if queue.has_no_release_left(job):
            return False
        rest_s = min(
            2 ** min(max(job.integer("NumHolds", context), 1), 16), queue.settings.periodic_interval_s
        )
        if 0 <= queue.now.wall - job.number("EnteredCurrentStatus", context) < rest_s:
            self._watch_clock(job)
            return False
        return True

    def _own(self, job: Job, scope: Scope, effect: str, name: str) -> Verdict | None:
        context = self._queue.context
        if job.lookup(name.lower()) in (None, False) or not truth(evaluate(scope, name, None, context)):
            return None
        reason, subcode = (evaluate(scope, name + part, None, context) for part in ("Reason", "SubCode"))
        return _verdict(effect, reason, _describe(job, name, "TRUE"), HoldCode.JobPolicy, subcode)

    def _value(self, expression: Expr | None, scope: Scope) -> Value | None:
        return expression.evaluate(scope, None, self._queue.context) if expression else None


def _verdict(effect: str, reason: Value | None, usual: str, code: int, subcode: Value | None) -> Verdict:
    given = reason if isinstance(reason, str) and reason else usual
    return Verdict(effect, given, code, int(subcode) if isinstance(subcode, int) else 0)


def _describe(job: Job, name: str, value: str) -> str:
    stored = job.lookup(name.lower())
    assert stored is not None
    return f"The job attribute {name} expression '{unparse(stored, old=True)}' evaluated to {value}"


def _span(seconds: float) -> str:
    days, *clock = split_span(seconds)
    return f"{days}+" * (days > 0) + ":".join(f"{part:02}" for part in clock)
