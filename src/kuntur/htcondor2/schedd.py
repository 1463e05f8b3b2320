"""The access point's queue and history."""

from collections.abc import Callable, Iterable
from types import EllipsisType
from typing import Any

from kuntur.classad import Ad, ParseError, Stored, parse_stored
from kuntur.classad2 import ClassAd, ExprTree
from kuntur.classad2.classes import unwrap_ad, wrap_ad
from kuntur.client import AccessPoint, Selection
from kuntur.htcondor2 import summaries
from kuntur.htcondor2.enums import JobAction, QueryOpt, TransactionFlag
from kuntur.htcondor2.errors import HTCondorIOError, HTCondorValueError, NotSupported, translated, unsupported
from kuntur.htcondor2.locations import address_in
from kuntur.htcondor2.selecting import (
    Constraint,
    JobSpec,
    Since,
    constraint_of,
    projection_of,
    selection_of,
    sifted,
    until_of,
)
from kuntur.htcondor2.settings import current
from kuntur.htcondor2.submit import Submit
from kuntur.htcondor2.submitting import ItemData, Order, SubmitResult
from kuntur.model.states import Action, ActionResult
from kuntur.submit import Site

_ACTIONS = {
    JobAction.Hold: Action.HOLD,
    JobAction.Release: Action.RELEASE,
    JobAction.Remove: Action.REMOVE,
    JobAction.RemoveX: Action.FORCE_REMOVE,
    JobAction.Vacate: Action.VACATE,
    JobAction.VacateFast: Action.VACATE_FAST,
    JobAction.Suspend: Action.SUSPEND,
    JobAction.Continue: Action.CONTINUE,
}
_TOTALS = {
    ActionResult.SUCCESS: "TotalSuccess",
    ActionResult.NOT_FOUND: "TotalNotFound",
    ActionResult.BAD_STATUS: "TotalBadStatus",
    ActionResult.ALREADY_DONE: "TotalAlreadyDone",
    ActionResult.DENIED: "TotalPermissionDenied",
}
_QUERY_OPTIONS = QueryOpt.GroupBy | QueryOpt.DefaultMyJobsOnly | QueryOpt.SummaryOnly


class Schedd:
    """An access point: the one that `location` describes, or else this machine's. Threads may share it."""

    _ad_class = ClassAd

    @translated()
    def __init__(self, location: ClassAd | None = None) -> None:
        address = None if location is None else address_in(location)
        self._address = AccessPoint(current(), address).connection.address

    @translated()
    def submit(
        self,
        description: Submit,
        count: int = 0,
        spool: bool = False,
        itemdata: ItemData | EllipsisType | None = ...,
        queue: str | None = None,
    ) -> SubmitResult:
        """Queue one cluster, whole or not at all.

        `count` overrides that of the description's queue statement. `queue` replaces the statement, and so
        does `itemdata`, even if it is None.
        With `spool` the jobs are held until `spool` is called.
        """
        if not isinstance(description, Submit):
            raise TypeError("description must be a Submit object")
        items = None if isinstance(itemdata, EllipsisType) else itemdata
        if queue is not None and (count or items is not None):
            raise HTCondorValueError("queue cannot go with count or itemdata")
        if queue is not None or itemdata is None:
            description = Submit(description, queue or "")
        order = self._order(spool)
        result = order.add(description, count, items)
        order.send(self._reach())
        return result

    @translated()
    def spool(self, result: SubmitResult) -> None:
        """Upload the input of jobs that were submitted with `spool`, which releases them."""
        from kuntur.client.spool import spool

        if not isinstance(result, SubmitResult):
            raise TypeError("result must be a SubmitResult")
        if not result._is_spooled:
            raise HTCondorValueError("these jobs were not submitted with spool=True")
        spool(self._reach(), result.cluster())

    @translated()
    def retrieve(self, job_spec: JobSpec) -> None:
        """Fetch the output of spooled jobs."""
        from kuntur.client.spool import retrieve

        if selection := selection_of(job_spec):
            retrieve(self._reach(), selection)

    @translated()
    def query(
        self,
        constraint: Constraint = None,
        projection: Iterable[str] | None = None,
        callback: Callable[[ClassAd], Any] | None = None,
        limit: int = -1,
        opts: QueryOpt = QueryOpt.Default,
    ) -> list[Any]:
        """Jobs in the queue, in order of id; or what `callback` makes of each, less any None."""
        ads = self._find(constraint_of(constraint), projection_of(projection), limit, QueryOpt(opts))
        return self._answer(ads, callback)

    @translated()
    def queryUserAds(
        self,
        constraint: Constraint = None,
        projection: Iterable[str] | None = None,
        callback: Callable[[ClassAd], Any] | None = None,
        limit: int = -1,
    ) -> list[Any]:
        """A count of jobs for each user who has any in the queue."""
        ads = summaries.users(self._reach())
        return self._answer(sifted(ads, constraint, projection, None if limit < 0 else limit), callback)

    def history(
        self,
        constraint: Constraint = None,
        projection: Iterable[str] | None = None,
        match: int = -1,
        since: Since = None,
    ) -> list[ClassAd]:
        """Jobs that have left the queue, the latest first: at most `match`, back to the job `since`."""
        return self._history(constraint, projection, match, since, epochs=False)

    def jobEpochHistory(
        self,
        constraint: Constraint = None,
        projection: Iterable[str] | None = None,
        match: int = -1,
        since: Since = None,
        ad_type: str | Iterable[str] | None = None,
    ) -> list[ClassAd]:
        """The same, for each attempt to run a job."""
        kinds = ad_type.split(",") if isinstance(ad_type, str) else ad_type or ()
        if any(kind.strip().upper() != "EPOCH" for kind in kinds):
            raise NotSupported("An ad_type other than EPOCH is not supported: transfers leave no record")
        return self._history(constraint, projection, match, since, epochs=True)

    @translated()
    def act(
        self, action: JobAction, job_spec: JobSpec, reason: str | tuple[str, int] | None = None
    ) -> ClassAd:
        """Returns counts such as TotalSuccess. For a hold, `reason` may be a pair with a subcode."""
        if not isinstance(action, JobAction):
            raise TypeError("action must be a JobAction")
        text, subcode = reason if isinstance(reason, tuple) else (reason, 0)
        selection, access_point = selection_of(job_spec), self._reach()
        totals, queued = dict.fromkeys(ActionResult, 0), sum(access_point.status()["totals"].values())
        if selection:
            text = text or "Python-initiated action"
            totals = access_point.act(_ACTIONS[action], selection, text, int(subcode)).totals
        counts = {_TOTALS[result]: count for result, count in totals.items()}
        counts |= {"TotalError": 0, "TotalJobAds": queued, "TotalChangedAds": int(counts["TotalSuccess"] > 0)}
        return self._ad_class(counts)

    @translated()
    def edit(
        self, job_spec: JobSpec, attr: str, value: object, flags: TransactionFlag = TransactionFlag.Default
    ) -> int:
        """Set an attribute, and return in how many jobs. A string is read as an expression."""
        if not isinstance(attr, str):
            raise TypeError("attr must be a string")
        if flags & TransactionFlag.ShouldLog:
            raise NotSupported("TransactionFlag.ShouldLog is not supported: edits are not events")
        selection, changes = selection_of(job_spec), {attr: _stored(attr, value)}
        if selection is None:
            return 0
        if count := self._reach().edit(selection, changes):
            return count
        raise HTCondorIOError(f"No job that you may edit matches {job_spec!r:.200}")

    @translated()
    def reschedule(self) -> None:
        """Only checks that the access point answers, since jobs are matched as soon as they can be."""
        self._reach().status()

    addUserRec = enableUserRec = disableUserRec = removeUserRec = updateUserRec = unsupported(
        "Changing a user record", "run condor_qusers"
    )
    queryProjectAds = addProjectRec = removeProjectRec = updateProjectRec = unsupported(
        "A project record", "the access point keeps none"
    )
    export_jobs = unexport_jobs = import_exported_job_results = unsupported(
        "Exporting jobs", "they cannot leave their queue"
    )
    create_ocu = remove_ocu = query_ocu = unsupported(
        "An owned capacity unit", "claims are made for jobs only"
    )
    get_claims = unsupported("Schedd.get_claims", "ask the Collector for slots whose State is Claimed")
    daemonHistory = unsupported("Schedd.daemonHistory", "the access point keeps no history of itself")
    refreshGSIProxy = unsupported("Schedd.refreshGSIProxy", "a running job's proxy cannot be replaced")

    def _reach(self) -> AccessPoint:
        return AccessPoint(current(), self._address)

    def _answer(self, ads: Iterable[Ad], callback: Callable[[ClassAd], Any] | None) -> list[Any]:
        found = [wrap_ad(ad, self._ad_class) for ad in ads]
        return found if callback is None else [made for made in map(callback, found) if made is not None]

    def _order(self, spool: bool = False) -> Order:
        config, access_point = current(), self._reach()
        site = Site.here(config, access_point.extended_commands())
        return Order(
            config, site._replace(is_spooling=bool(spool)), access_point.reserve_cluster, self._ad_class
        )

    def _find(
        self, constraint: str | None, names: list[str] | None, limit: int, opts: QueryOpt
    ) -> Iterable[Ad]:
        if others := opts & ~_QUERY_OPTIONS:
            raise NotSupported(f"QueryOpt.{others.name} is not supported")
        owners = [current().text("USERNAME")] if QueryOpt.DefaultMyJobsOnly in opts else []
        selection, most = Selection((), owners, constraint), None if limit < 0 else limit
        if QueryOpt.SummaryOnly in opts:
            return [summaries.totals(self._reach(), selection)]
        if QueryOpt.GroupBy in opts:
            return summaries.groups(self._reach(), selection, names or ())[:most]
        return self._reach().query(selection, most).ads(names) if limit else []

    @translated()
    def _history(
        self, constraint: Constraint, projection: Iterable[str] | None, match: int, since: Since, epochs: bool
    ) -> list[ClassAd]:
        selection, most = Selection(constraint=constraint_of(constraint)), match if match > 0 else None
        query = self._reach().history(selection, most, epochs=epochs, until=until_of(since))
        return [wrap_ad(ad, self._ad_class) for ad in query.ads(projection_of(projection))]


def _stored(name: str, value: object) -> Stored:
    if not isinstance(value, str | ExprTree):
        return unwrap_ad(ClassAd({name: value}))[name]
    try:
        return parse_stored(value if isinstance(value, str) else repr(value))
    except ParseError as error:
        advice = "for a string, use classad2.quote"
        raise HTCondorValueError(f"the value of {name} is not an expression: {error}; {advice}") from None
