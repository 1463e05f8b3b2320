"""condor_status: the slots and the roles of the pool."""

import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from kuntur.classad import Ad, quote
from kuntur.cli.condor import cells, slot_tables
from kuntur.cli.condor.command import command
from kuntur.cli.condor.layout import Layout, SortKey, in_order, layout_of
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.output import OUTPUT_OPTIONS, listing_of
from kuntur.cli.condor.selecting import (
    CONSTRAINT,
    POOL,
    LocalAds,
    Source,
    ads_in_file,
    all_of,
    central_manager,
    constraint_of,
    limit_of,
    selector_for,
)
from kuntur.cli.condor.self_tests import await_self_tests
from kuntur.cli.condor.slot_tables import View
from kuntur.cli.condor.table import attributes_read
from kuntur.client import Selection
from kuntur.config import load


class _Kind(NamedTuple):
    option: Option
    types: tuple[str, ...]
    view: View
    constraint: str | None = None


_MACHINE = ("Machine",)
_KINDS = {
    kind.option.name: kind
    for kind in (
        _Kind(Option("slot|s start|d", "", "slots, as by default"), _MACHINE, slot_tables.SLOTS),
        _Kind(
            Option("av|ailable", "", "slots that have room for a job"),
            _MACHINE,
            slot_tables.SLOTS,
            'State == "Unclaimed" && Cpus > 0 && Memory > 0',
        ),
        _Kind(
            Option("cl|aimed r|un", "", "claimed slots, and who has them"),
            _MACHINE,
            slot_tables.CLAIMED,
            'State == "Claimed"',
        ),
        _Kind(Option("stat|e", "", "how long slots have been as they are"), _MACHINE, slot_tables.STATE),
        _Kind(Option("se|rver", "", "the slots' resources"), _MACHINE, slot_tables.SERVER),
        _Kind(
            Option("gpu|s", "", "slots that have GPUs"),
            _MACHINE,
            slot_tables.GPUS,
            "GPUs > 0 || TotalSlotGPUs > 0",
        ),
        _Kind(Option("java", "", "slots that can run Java"), _MACHINE, slot_tables.SLOTS, "HasJava"),
        _Kind(Option("vm", "", "slots that can run virtual machines"), _MACHINE, slot_tables.SLOTS, "HasVM"),
        _Kind(Option("sc|hedd", "", "access points"), ("Scheduler",), slot_tables.SCHEDDS),
        _Kind(Option("subm|itters", "", "users who have jobs"), ("Submitter",), slot_tables.SUBMITTERS),
        _Kind(Option("m|aster", "", "masters"), ("DaemonMaster",), slot_tables.DAEMONS),
        _Kind(Option("col|lector", "", "central managers"), ("Collector",), slot_tables.SERVICES),
        _Kind(Option("neg|otiator", "", "negotiators"), ("Negotiator",), slot_tables.SERVICES),
        _Kind(Option("gr|id", "", "other batch systems that have jobs"), ("Grid",), slot_tables.GRIDS),
        _Kind(Option("gen|eric", "", "ads of the type Generic"), ("Generic",), slot_tables.ANY),
        _Kind(Option("an|y", "", "ads of every type"), (), slot_tables.ANY),
    )
}
OPTIONS = (
    *(kind.option for kind in _KINDS.values()),
    Option("subs|ystem", "TYPE", "ads of this type or daemon"),
    CONSTRAINT,
    Option("com|pact", "", "a row for each machine"),
    Option("t|otals", "", "only the totals"),
    Option("so|rt", "EXPR", "order by this value, and then by those of later -sort options"),
    Option("lim|it", "COUNT", "at most this many ads"),
    Option("ads", "FILE", "take the ads from a file", suffix="FORM"),
    Option("dir|ect", "NAME", "only this slot or machine"),
    POOL,
    *OUTPUT_OPTIONS,
    *unsupported("abs|ent", "annex", "broken", "cod", "de|bug", "defrag", "diag|nose"),
    *unsupported("health|y", "lic|ense", "lvm", "merge", "off|line", "snap|shot"),
    *unsupported("stati|stics", "stor|age", "tar|get"),
)


@command("condor_status", "[NAME]... [options]", OPTIONS)
def main(arguments: Arguments) -> int:
    kind = _kind(arguments)
    listing = listing_of(arguments, jobs=False)
    layout = layout_of(arguments, Layout(kind.view.columns))
    order = [SortKey(cells.expression(text)) for text in arguments.values("sort")]
    source = _Sorted(_source(arguments, kind, layout), [*order, *layout.order], limit_of(arguments))
    if listing:
        sys.stdout.writelines(listing(source))
    else:
        sys.stdout.writelines(_table(kind.view, layout._replace(order=()), source, "totals" in arguments))
    return 0


class _Sorted(LocalAds):
    """By the keys, and then by machine and name, with slot2 before slot10."""

    def __init__(self, source: Source, order: Sequence[SortKey], limit: int | None) -> None:
        self._source, self._order, self._limit = source, order, limit

    def ads(self, projection: Sequence[str] | None = None) -> Iterator[Ad]:
        keys = attributes_read(cells.evaluated(key.expr) for key in self._order)
        names = (
            None if projection is None or keys is None else [*projection, *keys, "MyType", "Machine", "Name"]
        )
        return islice(in_order(sorted(self._source.ads(names), key=_natural_order), self._order), self._limit)


def _natural_order(ad: Ad) -> tuple[str, ...]:
    return tuple(slot_tables.natural(ad.text(name)) for name in ("MyType", "Machine", "Name"))


def _kind(arguments: Arguments) -> _Kind:
    kinds = [_KINDS[given.name] for given in arguments if given.name in _KINDS]
    for name in arguments.values("subsystem"):
        known = (
            kind
            for kind in _KINDS.values()
            if name.lower() in map(str.lower, kind.types) or kind.option.is_spelled(name.lower())
        )
        kinds.append(next(known, _KINDS["any"]._replace(types=(name,))))
    kind = kinds[-1] if kinds else _KINDS["slots"]
    if any(other.types != kind.types for other in kinds):
        raise UsageError("ask for one type of ad at a time, or for all with -any")
    constraint = all_of(*(each.constraint for each in kinds))
    if "compact" not in arguments or "totals" in arguments:
        return kind._replace(constraint=constraint)
    if kind.types != _MACHINE:
        raise UsageError("-compact goes only with slots")
    return kind._replace(view=slot_tables.COMPACT, constraint=all_of(constraint, "DynamicSlot =!= true"))


def _source(arguments: Arguments, kind: _Kind, layout: Layout) -> Source:
    named = " || ".join(map(slot_tables.named, arguments.positionals + arguments.values("direct")))
    constraint = all_of(constraint_of(arguments), kind.constraint, layout.constraint, named)
    file = arguments.last("ads")
    if file is None:
        manager = central_manager(load(), arguments)
        await_self_tests(manager, " ".join([*sys.argv[1:], constraint or ""]))
        return manager.query(kind.types, constraint)
    typed = " || ".join(f"MyType is undefined || MyType == {quote(name)}" for name in kind.types)
    selects = selector_for(Selection(constraint=all_of(constraint, typed)))
    return LocalAds(filter(selects, ads_in_file(file.values[0], file.suffix)))


def _table(view: View, layout: Layout, source: Source, totals_only: bool) -> Iterator[str]:
    summed = [
        *(view.group.reads or () if view.group else ()),
        *(name for each in view.totals for name in each.reads),
    ]
    ads = list(source.ads(layout.projection(*summed)))
    if ads and not totals_only:
        lines = layout.lines(ads)
        if layout.headings:
            yield next(lines) + "\n"
        yield from lines
    if ads and view.totals and layout.summary:
        yield from slot_tables.render_totals(view, ads)
