"""The site's job transforms and submit requirements, which every new job passes through."""

import functools

from kuntur.ap.core import intake
from kuntur.ap.core.job import HELD, IDLE, Cluster, Job
from kuntur.ap.core.own_ad import OwnAd
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.settings import Requirement
from kuntur.classad import Ad, to_stored, truth, unparse
from kuntur.config import ConfigError
from kuntur.model.changes import apply_changes, changes_from_wire, changes_to_wire
from kuntur.model.errors import Refused
from kuntur.protocol.requests import Changes
from kuntur.submit.maker import differs
from kuntur.transform import Chain, Draft, Memo

REASON_CHARS_MAX = 2000
_FIXED = intake.SET_BY_US - {"jobstatus"}
_SPELLINGS = {"procid": "ProcId", "jobstatus": "JobStatus", "globaljobid": "GlobalJobId"}


class Screening:
    """For the jobs of one cluster, each seen as it was submitted. Those that read alike are screened once.

    What the transforms do to the first job goes into the cluster's ad, so most jobs store nothing more.
    """

    def __init__(self, queue: Queue, cluster: Cluster, untransformed: Changes) -> None:
        """`untransformed` is what `transform_cluster` returned, if that has been done."""
        self._queue, self._cluster, self._settings = queue, cluster, queue.settings
        self._submitted = Ad(cluster.ad.own())
        apply_changes(self._submitted, changes_from_wire(untransformed))
        self._untransformed = {name.lower(): self._submitted.get(name) for name in untransformed}
        self._spellings = dict(_SPELLINGS)
        self._chain = Chain(self._settings.transforms, queue.context, _check_writes)
        self._ours = OwnAd(queue)
        self._whole = Memo[tuple[str, ...]]()
        self._requirements = [(each, Memo[str]()) for each in self._settings.requirements]

    @staticmethod
    def is_needed(queue: Queue, untransformed: Changes) -> bool:
        settings = queue.settings
        return bool(settings.transforms or settings.requirements or settings.secure_attrs or untransformed)

    def transform_cluster(self, first: Job) -> tuple[Changes, tuple[str, ...]]:
        """Returns the values that this replaced in the cluster's ad, and the first job's warnings."""
        draft, warnings = self._draft(first)
        changes = {draft.spelling(key): v for key, v in draft.writes.items() if key not in intake.SET_BY_US}
        apply_changes(self._cluster.ad, changes)
        self._cluster.memo.clear()
        before = {name: self._submitted.get(name) for name in changes}
        self._untransformed = {name.lower(): value for name, value in before.items()}
        return changes_to_wire(before), warnings

    def screen(self, job: Job) -> tuple[str, ...]:
        """Transform a job that is not yet in the queue, and return its warnings; or raise Refused."""
        draft, warnings = self._draft(job)
        own, common, changes = job.own, self._cluster.ad, {}
        for key, value in (self._untransformed | draft.writes).items():
            if key in own:
                if key not in draft.writes:
                    continue
                del own[key]
            if differs(value, common.lookup(key)) and key not in intake.SET_BY_US:
                changes[draft.spelling(key)] = value
        if "jobstatus" in draft.writes:
            job.status = HELD if draft.writes["jobstatus"] == HELD else IDLE
        if changes:
            job.update(changes)
            intake.check_job(job, self._queue.context)
        return warnings

    def _draft(self, job: Job) -> tuple[Draft, tuple[str, ...]]:
        own = job.own | {key: job.lookup(key) for key in _SPELLINGS}
        if not job.own.keys() <= self._spellings.keys():
            self._spellings |= self._cluster.spellings
        draft = Draft(self._submitted, own, self._spellings)
        return draft, self._whole.recall(draft, self._queue.context, self._transform_and_judge)

    def _transform_and_judge(self, draft: Draft) -> tuple[str, ...]:
        for key in self._settings.secure_attrs:
            draft.pop(key, None)
        try:
            warnings = self._chain.apply(draft)
        except ConfigError as error:
            raise Refused(str(error), 422) from None
        for requirement, memo in self._requirements:
            work = functools.partial(self._objection, requirement)
            if objection := memo.recall(draft, self._queue.context, work):
                if not requirement.is_warning:
                    raise Refused(objection, 422)
                warnings.append(objection)
        return tuple(warnings)

    def _objection(self, requirement: Requirement, job: Draft) -> str:
        context, ours = self._queue.context, self._ours
        value = requirement.condition.evaluate(ours, job, context)
        if truth(value):
            return ""
        name = f"submit requirement {requirement.name}"
        if context.overrun:
            raise Refused(f"The job's expressions take too many steps to evaluate for the {name}", 422)
        outcome = "is not met" if truth(value) is False else f"is {unparse(to_stored(value)):.80}, not true"
        reason = requirement.reason.evaluate(ours, job, context) if requirement.reason else None
        if not reason or not isinstance(reason, str):
            return f"The {name} {outcome}: {requirement.condition!s:.{REASON_CHARS_MAX}}"
        return f"{reason:.{REASON_CHARS_MAX}} ({name}{'' if truth(value) is False else ' ' + outcome})"


def _check_writes(draft: Draft) -> None:
    if draft.writes.get("jobstatus", IDLE) not in (IDLE, HELD):
        raise ConfigError(f"a new job's JobStatus must be {IDLE:d} (idle) or {HELD:d} (held)")
    for key in sorted(_FIXED.intersection(draft.writes)):
        if key in _SPELLINGS or draft.writes[key] != draft.base.lookup(key):
            raise ConfigError(f"{draft.spelling(key)} is the access point's to set")
