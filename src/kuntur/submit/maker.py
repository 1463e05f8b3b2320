"""The jobs of one queue statement: the first in full, the others by redoing only what can differ."""

from typing import NamedTuple

from kuntur.classad import Ad, Stored
from kuntur.config import VARYING, ConfigError
from kuntur.config.macros import Definition
from kuntur.submit.description import Description
from kuntur.submit.draft import Checks, Draft
from kuntur.submit.queue import Queue
from kuntur.submit.rules import Rule, rules_for

# How a job differs from another. None: it lacks the attribute.
Changes = dict[str, Stored | None]

_PER_JOB = ("process", "procid", "step", "row", "itemindex", VARYING)


class _Trace(NamedTuple):
    """What a rule did for the first job."""

    rule: Rule
    is_per_job: bool
    reads: set[str]
    writes: dict[str, Stored]


def differs(one: Stored | None, other: Stored | None) -> bool:
    return type(one) is not type(other) or one != other


def changes_between(own: Ad, base: Ad) -> Changes:
    names = {name.lower(): name for name in (*base, *own)}.values()
    return {name: own.get(name) for name in names if differs(own.get(name), base.get(name))}


class JobMaker:
    """Sets the queue's variables in the description, which must not change until `close`."""

    def __init__(
        self, description: Description, queue: Queue, checks: Checks, cluster: int, first_proc: int = 0
    ) -> None:
        self._description, self._queue = description, queue
        self._cluster, self._first_proc = cluster, first_proc
        self._keys = [name.lower() for name in queue.names]
        self._hidden = description.values, description.definitions
        if queue.names:
            description.values = description.values | dict.fromkeys(self._keys, "")
            description.definitions = description.definitions | {
                name.lower(): Definition(name, queue.origin) for name in queue.names
            }
        description.automatic.update(cluster=str(cluster), clusterid=str(cluster), node="")
        self._row = -1
        self._enter(0)
        self._draft = draft = Draft(description, checks, queue.origin)
        self._first: dict[str, Stored] = {}
        self._traces = [self._trace(rule) for rule in rules_for(draft, self._keys)]
        self.ad = Ad((draft.spellings[key], value) for key, value in self._first.items())
        self.ad["ClusterId"] = cluster
        # The attributes that may differ between jobs, and the rules to redo, each with the ad as the
        # rules that are not redone had left it.
        self._live: set[str] = set()
        self._redone: list[tuple[Rule, dict[str, Stored]]] = []
        self._settled: dict[str, Stored] = {}
        self._plan()

    def close(self) -> None:
        self._description.values, self._description.definitions = self._hidden
        self._description.directory = self._description.site.directory

    def job(self, number: int) -> Changes:
        """How the statement's job of that number, from 0, differs from `ad`."""
        self._enter(number)
        draft = self._draft
        written = draft.written = {}
        try:
            for rule, draft.earlier in self._redone:
                rule(draft)
        except ConfigError as error:
            error.message += f" (in job {self._cluster}.{self._first_proc + number})"
            raise
        if not self._live.issuperset(written):
            self._live.update(written)
            self._plan()
            return self.job(number)
        changes = {}
        for key in self._live:
            value = written[key] if key in written else self._settled.get(key)
            if differs(value, self._first.get(key)):
                changes[draft.spellings[key]] = value
        return changes

    def _enter(self, number: int) -> None:
        queue, automatic = self._queue, self._description.automatic
        row, step = divmod(number, queue.steps)
        automatic["process"] = automatic["procid"] = str(self._first_proc + number)
        automatic["step"] = str(step)
        if row != self._row:
            self._row = row
            automatic["row"] = automatic["itemindex"] = str(queue.indexes[row])
            self._description.values.update(zip(self._keys, queue.rows[row], strict=True))

    def _trace(self, rule: Rule) -> _Trace:
        description, draft = self._description, self._draft
        macros: set[str] = set()
        description.reads = macros
        draft.written, draft.earlier, draft.reads = {}, self._first, set()
        try:
            rule(draft)
        finally:
            description.used |= macros
            description.reads = description.used
        self._first.update(draft.written)
        is_per_job = not (macros.isdisjoint(_PER_JOB) and macros.isdisjoint(self._keys))
        return _Trace(rule, is_per_job, set(draft.reads), draft.written)

    def _plan(self) -> None:
        """A rule is redone if it read a variable, or touched an attribute that a redone rule writes."""
        self._redone, self._settled = [], {}
        for rule, is_per_job, reads, writes in self._traces:
            if is_per_job or not (self._live.isdisjoint(reads) and self._live.isdisjoint(writes)):
                self._redone.append((rule, dict(self._settled)))
                self._live.update(writes)
            else:
                self._settled.update(writes)
