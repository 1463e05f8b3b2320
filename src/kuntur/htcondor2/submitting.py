"""From a Submit object and a program's items to jobs in the queue."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from kuntur.classad import Ad
from kuntur.classad2 import ClassAd
from kuntur.classad2.classes import wrap_ad
from kuntur.client import AccessPoint
from kuntur.config import Config, Origin
from kuntur.htcondor2.errors import HTCondorValueError
from kuntur.htcondor2.submit import SOURCE, Submit, text_of
from kuntur.submit import Checks, Description, Files, Queue, Site, Submission, parse_queue
from kuntur.submit.description import macro_name
from kuntur.submit.draft import Strictness
from kuntur.submit.queue import variables_of

ItemData: TypeAlias = Iterable[str] | Iterable[Mapping[str, Any]]


class SubmitResult:
    """The jobs that one call queued."""

    def __init__(
        self, cluster: int, first_proc: int, num_procs: int, clusterad: ClassAd, is_spooled: bool
    ) -> None:
        self._cluster, self._first_proc, self._num_procs, self._ad = cluster, first_proc, num_procs, clusterad
        self._is_spooled = is_spooled

    def cluster(self) -> int:
        return self._cluster

    def first_proc(self) -> int:
        return self._first_proc

    def num_procs(self) -> int:
        return self._num_procs

    def clusterad(self) -> ClassAd:
        return self._ad

    def __int__(self) -> int:
        return self._cluster

    def __str__(self) -> str:
        return (
            f"Submitted {self._num_procs} jobs into cluster {self._cluster},{self._first_proc} :\n{self._ad}"
        )

    def __repr__(self) -> str:
        numbers = f"cluster={self._cluster}, first_proc={self._first_proc}, num_procs={self._num_procs}"
        return f"SubmitResult({numbers}, clusterad={self._ad})"


class Order:
    """Jobs that have their ids, and are queued only by `send`."""

    def __init__(
        self,
        config: Config,
        site: Site,
        reserve_cluster: Callable[[], int],
        ad_class: type[ClassAd] = ClassAd,
    ) -> None:
        self._config, self._ad_class = config, ad_class
        self._description, self._checks = Description(site), Checks(Files(), _strictness(config))
        self.submission = Submission(
            self._description, config, self._checks, reserve_cluster, is_single_cluster=True
        )

    def can_take(self, submit: Submit) -> bool:
        """Whether more jobs of that description could join the cluster."""
        is_same = submit.get("executable") == self._description.values.get("executable")
        return is_same and not self.submission.clusters[0].factory

    def add(self, submit: Submit, count: int = 0, itemdata: ItemData | None = None) -> SubmitResult:
        """`count` overrides the queue statement's. `itemdata` leaves only its variables."""
        if not isinstance(count, int):
            raise TypeError("count must be an integer")
        description, clusters = self._description, self.submission.clusters
        description.site = description.site._replace(method=submit.getSubmitMethod())
        submit._fill(description)
        before = clusters[0].count if clusters else 0
        if not submit._has_more_statements():
            self.submission.queue(self._queue(submit, count, itemdata))
        elif count or itemdata is not None:
            raise HTCondorValueError("count and itemdata cannot go with several queue statements")
        else:
            self.submission.read(submit._queue_text(), f"the queue statements of {SOURCE}")
        if not clusters or clusters[0].count == before:
            raise HTCondorValueError("there is no job to submit: the count is 0, or there are no items")
        [cluster] = clusters
        if submit.getSubmitMethod() < 0:
            cluster.ad.pop("JobSubmitMethod", None)
        ad = wrap_ad(Ad(cluster.ad.items()), self._ad_class)
        return SubmitResult(cluster.number, before, cluster.count - before, ad, description.site.is_spooling)

    def send(self, access_point: AccessPoint) -> None:
        # The input of spooled jobs goes up in a later call, Schedd.spool.
        self._description.site = self._description.site._replace(is_spooling=False)
        said = self.submission.send(access_point)
        of_unused_lines = self._config.boolean("WARN_ON_UNUSED_SUBMIT_FILE_MACROS")
        for warning in (*self.submission.warnings(of_unused_lines), *said):
            warnings.warn(warning, stacklevel=4)

    def _queue(self, submit: Submit, count: int, itemdata: ItemData | None) -> Queue:
        if count < 0:
            raise HTCondorValueError(f"a count cannot be {count}")
        if itemdata is None:
            queue = parse_queue(submit._statement(), self._description, self._checks.warn)
            return queue._replace(steps=count or queue.steps)
        names = variables_of(submit.getQArgs(), self._description)
        return Queue.of_items(Origin("itemdata"), count or 1, _items(itemdata, submit), names)


def _items(itemdata: ItemData, submit: Submit) -> list[str | dict[str, str]]:
    """An item that lacks a key of some other item has the description's value for it."""
    if isinstance(itemdata, str | Mapping):
        raise TypeError("itemdata must yield strings or mappings, not be one")
    items = [_item(item) for item in itemdata]
    keys = {key for item in items if isinstance(item, dict) for key in item}
    defaults = {key: submit[key] for key in keys if key in submit}
    return [_with_defaults(item, defaults) if defaults and isinstance(item, dict) else item for item in items]


def _with_defaults(item: dict[str, str], defaults: dict[str, str]) -> dict[str, str]:
    own = {key.lower() for key in item}
    return item | {key: value for key, value in defaults.items() if key.lower() not in own}


def _item(item: object) -> str | dict[str, str]:
    if not isinstance(item, Mapping):
        return _one_line(item, "an item")
    if not all(isinstance(key, str) for key in item):
        raise TypeError("the keys of an item must be strings")
    texts = {macro_name(key): _one_line(value, key) for key, value in item.items()}
    if len({key.lower() for key in texts}) < len(item):
        raise HTCondorValueError(f"an item has the same key twice, in two spellings: {', '.join(item)}")
    return texts


def _one_line(value: object, name: str) -> str:
    text = text_of(value, name)
    if "\n" in text or "\0" in text:
        raise HTCondorValueError(f"the value of {name} holds a line break or a NUL: {text[:60]!r}")
    return text


def _strictness(config: Config) -> Strictness:
    """Programs submit jobs whose input is yet to be written, which HTCondor's API allows."""
    if config.boolean("SUBMIT_SKIP_FILECHECKS"):
        return "skip"
    return "error" if config.is_set("SUBMIT_SKIP_FILECHECKS") else "warn"
