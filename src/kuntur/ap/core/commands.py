"""What users do to jobs: hold, release, remove, edit and the rest. Each goes in slices."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import NamedTuple

from kuntur.ap.core import cron, intake
from kuntur.ap.core.batch import RecordKind
from kuntur.ap.core.factory import Factories
from kuntur.ap.core.job import COMPLETED, HELD, REMOVED, RUNNING, SUSPENDED, Cluster, Job
from kuntur.ap.core.journal import Journal
from kuntur.ap.core.lifecycle import Lifecycle
from kuntur.ap.core.outcomes import Outcomes
from kuntur.ap.core.queue import Queue
from kuntur.ap.core.veil import Viewer
from kuntur.classad import Stored, parse, truth
from kuntur.eventlog import events
from kuntur.model.changes import changes_from_wire
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.ids import parse_selector
from kuntur.model.pacing import sliced
from kuntur.model.states import Action, ActionResult
from kuntur.protocol.requests import Act, Edit, Selection

SUCCESS, NOT_FOUND, BAD_STATUS, ALREADY_DONE, DENIED = ActionResult
_FIRM_HOLDS = (HoldCode.UserRequest, HoldCode.SpoolingInput)
REASON_CHARS_MAX = 4096
EDIT_CHARS_MAX = 256 << 20

_COMMANDS = {
    Action.REMOVE: "rm",
    Action.FORCE_REMOVE: "rm",
    Action.TRANSFER_AND_REMOVE: "rm",
    Action.VACATE: "vacate_job",
    Action.VACATE_FAST: "vacate_job",
}


class Acted(NamedTuple):
    totals: Counter[ActionResult]
    results: dict[str, ActionResult]


class Commands:
    def __init__(
        self, queue: Queue, journal: Journal, lifecycle: Lifecycle, outcomes: Outcomes, factories: Factories
    ) -> None:
        self._journal = journal
        self._queue, self._lifecycle, self._outcomes, self._factories = queue, lifecycle, outcomes, factories

    def may_change(self, user: str, cluster: Cluster) -> bool:
        return user == cluster.owner or user in self._queue.settings.superusers

    def act(self, act: Act, user: str) -> Generator[None, None, Acted]:
        by_user = f"(by user {user})"
        command = _COMMANDS.get(act.action, act.action)
        reason = f"{act.reason[:REASON_CHARS_MAX] if act.reason else f'via condor_{command}'} {by_user}"
        named = {selector for text in act.ids if (selector := parse_selector(text))}
        found: dict[tuple[int, int | None] | str, ActionResult] = {}
        totals: Counter[ActionResult] = Counter()

        def act_on(job: Job) -> None:
            cluster = job.cluster
            if not self.may_change(user, cluster) or self._is_past_releasing(job, act, user):
                result = DENIED
            elif job.proc < 0:
                result = self._act_on_factory(cluster, act.action, reason)
            else:
                result = self._act_on(job.leader, act, reason)
            if named and (cluster.id, job.proc) in named:
                found[cluster.id, job.proc] = result
            elif result is not SUCCESS:
                if result is DENIED:
                    found.setdefault((cluster.id, None), DENIED)
                return
            if result is SUCCESS:
                found[cluster.id, None] = found[cluster.owner] = SUCCESS
            # Jobs that were still to be made count as one, if nothing else shows that something was done.
            totals[result] += job.proc >= 0 or not cluster.jobs

        yield from self._each_selected(act_on, act, user)
        totals[NOT_FOUND] = sum(
            proc is not None and (cluster_id, proc) not in found for cluster_id, proc in named
        )
        results = {text: found.get(parse_selector(text) or text, NOT_FOUND) for text in act.ids}
        results |= {owner: found.get(self._queue.owner_named(owner), NOT_FOUND) for owner in act.owners}
        return Acted(totals, results)

    def edit(self, edit: Edit, user: str) -> Generator[None, None, int]:
        settings = self._queue.settings
        intake.check_edit(edit.changes, settings, by_superuser=user in settings.superusers)
        changes = changes_from_wire(edit.changes)
        size, counts = intake.size_of(changes), Counter[str]()

        def check(job: Job) -> None:
            if self.may_change(user, job.cluster):
                intake.check_size(job, changes)
                counts["checked"] += 1
                if size * counts["checked"] > EDIT_CHARS_MAX:
                    limit = f"{EDIT_CHARS_MAX:,} characters over all its jobs"
                    raise Refused(f"An edit may have {limit}, and this has {size:,} for each", 413)

        def apply(job: Job) -> None:
            if not self.may_change(user, job.cluster):
                return
            counts["edited"] += job.proc >= 0 or not job.cluster.jobs
            if job.proc < 0:
                self._factories.edit(job.cluster, edit.changes)
            else:
                self.change(job, changes)

        yield from self._each_selected(check, edit, user)  # first, so that a refusal changes nothing
        yield from self._each_selected(apply, edit, user)
        return counts["edited"]

    def change(self, job: Job, changes: Mapping[str, Stored | None]) -> None:
        priority = job.lookup("jobprio")
        self._queue.set(job, changes)
        new = job.lookup("jobprio")
        if new is not None and new != priority and job.status not in (COMPLETED, REMOVED):
            event = events.attribute_update(job.id, self._queue.now.wall, "JobPrio", priority or 0, new)
            self._journal.write(job, event)
        if job.attempt is None:
            job.wait, job.setbacks = None, 0  # whatever it waited for may have been mended
            if any(name.lower() in cron.KEYS for name in changes):
                self._queue.set(job, {"DeferralTime": None})

    def _each_selected(
        self, deal_with: Callable[[Job], None], selection: Selection, user: str
    ) -> Iterator[None]:
        """A factory comes before its jobs, as one whose proc is -1."""
        if not (selection.ids or selection.owners or selection.constraint):
            raise Refused("No jobs were named. The constraint `true` selects all")
        context, constraint = self._queue.context, parse(selection.constraint or "true")
        viewer = Viewer(user, user in self._queue.settings.superusers)

        def consider(job: Job) -> None:
            if truth(constraint.evaluate(viewer.sees(job), None, context)):
                deal_with(job)

        # Jobs that are costly in themselves must stay removable.
        return sliced(consider, self._factories.select(selection), context, str(constraint) != "true")

    def _is_past_releasing(self, job: Job, act: Act, user: str) -> bool:
        is_limited = act.action is Action.RELEASE and user not in self._queue.settings.superusers
        return is_limited and job.status == HELD and self._queue.has_no_release_left(job)

    def _act_on_factory(self, cluster: Cluster, action: Action, reason: str) -> ActionResult:
        if action is Action.HOLD:
            return SUCCESS if self._factories.pause(cluster, reason) else ALREADY_DONE
        if action is Action.RELEASE:
            return SUCCESS if self._factories.resume(cluster, reason) else BAD_STATUS
        if action in (Action.REMOVE, Action.TRANSFER_AND_REMOVE):
            self._factories.remove(cluster)
            return SUCCESS
        return BAD_STATUS

    def _act_on(self, job: Job, act: Act, reason: str) -> ActionResult:
        status, lifecycle = job.status, self._lifecycle
        match act.action:
            # Any other hold becomes the user's, which no policy releases.
            case Action.HOLD if status == HELD and job.lookup("holdreasoncode") in _FIRM_HOLDS:
                return ALREADY_DONE
            # One whose outputs are being put in place has as good as ended: it must not run again.
            case Action.HOLD if status not in (REMOVED, COMPLETED) and not (
                job.attempt and job.attempt.outcome
            ):
                lifecycle.log_pending_hold(job)
                lifecycle.hold(job, reason, HoldCode.UserRequest, act.subcode)
            case Action.RELEASE if status == HELD and job.lookup("holdreasoncode") != HoldCode.SpoolingInput:
                lifecycle.release(job, reason)
            case Action.REMOVE | Action.TRANSFER_AND_REMOVE if status == REMOVED:
                return ALREADY_DONE
            case Action.REMOVE | Action.TRANSFER_AND_REMOVE:
                lifecycle.remove(job, reason, wants_output=act.action is not Action.REMOVE)
            case Action.FORCE_REMOVE if status == REMOVED:
                if job.attempt:
                    self._outcomes.abandon(job, reason)
                if self._queue.holds(job):
                    self._queue.record(job, RecordKind.DEPARTURE)
            case Action.SUSPEND | Action.CONTINUE | Action.VACATE | Action.VACATE_FAST if status in (
                RUNNING,
                SUSPENDED,
            ):
                return self._act_on_attempt(job, act.action, reason)
            case _:
                return BAD_STATUS
        return SUCCESS

    def _act_on_attempt(self, job: Job, action: Action, reason: str) -> ActionResult:
        attempt = job.attempt
        assert attempt
        if attempt.outcome:
            return BAD_STATUS
        if action in (Action.VACATE, Action.VACATE_FAST):
            self._lifecycle.stop(job, reason, "KillSig" if action is Action.VACATE else None)
        elif attempt.stop or job.wait or attempt.is_elsewhere:
            return BAD_STATUS
        elif attempt.wants_suspension == (action is Action.SUSPEND):
            return ALREADY_DONE
        else:
            self._lifecycle.set_suspension(job, action is Action.SUSPEND)
        return SUCCESS
