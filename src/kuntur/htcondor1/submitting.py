"""Version 1's Schedd and Submit, which also queue jobs in transactions."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from kuntur import classad2, htcondor2
from kuntur.classad1 import ClassAd
from kuntur.classad2.classes import wrap_ad
from kuntur.htcondor2 import QueryOpt, SubmitResult, TransactionFlag
from kuntur.htcondor2.errors import HTCondorValueError, NotSupported, translated, unsupported
from kuntur.htcondor2.selecting import Constraint
from kuntur.htcondor2.settings import current
from kuntur.htcondor2.submitting import ItemData, Order
from kuntur.submit import Site

_RAW_ADS = "Submitting a ClassAd", "describe the job with a Submit object"


class Transaction:
    """Its clusters are queued as its block ends, and none if that raises."""

    def __init__(self, schedd: "Schedd") -> None:
        self._schedd = schedd
        self._orders: list[Order] | None = []
        self._latest: Submit | None = None

    def __enter__(self) -> Self:
        return self

    @translated()
    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        orders, self._orders = self._orders or [], None
        for order in orders if kind is None else ():
            order.send(self._schedd._reach())

    @translated()
    def _add(self, submit: "Submit", count: int, itemdata: ItemData | None) -> tuple[SubmitResult, Order]:
        """The same object, queued again, goes on with its cluster unless it has items or a new program."""
        if self._orders is None:
            raise HTCondorValueError("this transaction has ended")
        goes_on = submit is self._latest and itemdata is None and self._orders[-1].can_take(submit)
        order = self._orders[-1] if goes_on else self._schedd._order()
        result = order.add(submit, count, itemdata)
        if not goes_on:
            self._orders.append(order)
        self._latest = submit
        return result, order


class Listing(Mapping[str, Any]):
    """Version 1 gives lists, not views."""

    def keys(self) -> list[str]:  # type: ignore[override]
        return list(self)

    def values(self) -> list[Any]:  # type: ignore[override]
        return [self[name] for name in self]

    def items(self) -> list[tuple[str, Any]]:  # type: ignore[override]
        return [(name, self[name]) for name in self]


class Submit(Listing, htcondor2.Submit):
    """A value of any type is taken as its text."""

    def __setitem__(self, name: str, value: Any) -> None:
        is_plain = isinstance(value, classad2.ExprTree | classad2.ClassAd | str)
        super().__setitem__(name, value if is_plain else "undefined" if value is None else str(value))

    def __str__(self) -> str:
        """With no queue statement unless it was given one."""
        return self._commands_text() + (self._queue_text() if self.getQArgs() else "")

    def itemdata(self, qargs: str | None = None) -> Iterator[Any]:
        """Strings, if the statement names no variable."""
        items = super().itemdata(qargs or None) or ()
        return (item["Item"] if list(item) == ["Item"] else item for item in items)

    def queue(self, txn: Transaction, count: int = 0, ad_results: list[Any] | None = None) -> int:
        """Returns the cluster, and appends the jobs' ads to `ad_results`."""
        result, order = txn._add(self, count, None)
        if ad_results is not None:
            ads = list(order.submission.clusters[0].job_ads())[result.first_proc() :]
            ad_results += (wrap_ad(ad, ClassAd) for ad in ads)
        return result.cluster()

    def queue_with_itemdata(
        self, txn: Transaction, count: int = 1, itemdata: ItemData | None = None, spool: bool = False
    ) -> SubmitResult:
        if spool:
            raise NotSupported("Spooling in a transaction is not supported: use Schedd.submit")
        return txn._add(self, count, itemdata)[0]

    @translated()
    def jobs(self, count: int = 0, itemdata: ItemData | None = None, clusterid: int = 1) -> Iterator[ClassAd]:
        """The ads that submitting would make."""
        config = current()
        site = Site.here(config)._replace(is_dry_run=True)
        order = Order(config, site, lambda: clusterid)
        order.add(self, count, itemdata)
        return (ClassAd(wrap_ad(ad)) for ad in order.submission.clusters[0].job_ads())

    procs = jobs


class Schedd(htcondor2.Schedd):
    _ad_class = ClassAd

    def transaction(
        self, flags: TransactionFlag = TransactionFlag.Default, continue_txn: bool = False
    ) -> Transaction:
        """Only submissions wait for its end: edits take effect at once."""
        return Transaction(self)

    def submit(  # type: ignore[override]
        self,
        description: htcondor2.Submit,
        count: int = 0,
        spool: bool = False,
        ad_results: None = None,
        itemdata: ItemData | None = None,
    ) -> SubmitResult:
        if isinstance(description, classad2.ClassAd) or ad_results is not None:
            unsupported(*_RAW_ADS)()
        return super().submit(description, count, spool, ... if itemdata is None else itemdata)

    def spool(self, ad_list: SubmitResult | Iterable[Mapping[str, Any]]) -> None:
        """Takes the ads of Submit.jobs, too."""
        if isinstance(ad_list, SubmitResult):
            super().spool(ad_list)
            return
        for cluster in dict.fromkeys(ad["ClusterId"] for ad in ad_list):
            super().spool(SubmitResult(cluster, 0, 0, ClassAd(), is_spooled=True))

    def query(
        self,
        constraint: Constraint = None,
        projection: Iterable[str] | None = None,
        *rest: Any,
        **options: Any,
    ) -> list[Any]:
        """`attr_list` is the old name of `projection`."""
        return super().query(constraint, options.pop("attr_list", projection), *rest, **options)

    def xquery(
        self,
        constraint: Constraint = None,
        projection: Iterable[str] | None = None,
        limit: int = -1,
        opts: QueryOpt = QueryOpt.Default,
        name: str | None = None,
        requirements: Constraint = None,
    ) -> Iterator[ClassAd]:
        constraint = constraint if requirements is None else requirements
        return iter(self.query(constraint, projection, None, limit, opts))

    def history(self, *arguments: Any, **options: Any) -> Iterator[Any]:  # type: ignore[override]
        """An iterator. `requirements` is the old name of `constraint`."""
        if "requirements" in options:
            options["constraint"] = options.pop("requirements")
        return iter(super().history(*arguments, **options))

    submitMany = insert_jobs = unsupported(*_RAW_ADS)
    negotiate = unsupported("Schedd.negotiate", "only the central manager makes matches")
