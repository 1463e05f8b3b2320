"""Which ads a command line means, and where they come from."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from kuntur.classad import Ad, Expr, ParseError, Scope, Value, evaluate, parse, truth
from kuntur.cli.condor import cells
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.table import attributes_read
from kuntur.client import AccessPoint, CentralManager, Selection
from kuntur.config import Config
from kuntur.model.errors import KunturError
from kuntur.model.ids import JobId, parse_selector

CONSTRAINT = Option("c|onstraint", "EXPR", "only where the expression is true")
POOL = Option("p|ool", "HOST", "another pool's central manager, as HOST or HOST:PORT")
ACCESS_POINT_OPTIONS = (
    Option("n|ame", "NAME", "the access point's name"),
    Option("addr|ess", "ADDRESS", "the access point's address"),
    POOL,
    *unsupported("de|bug"),
)


class Source(Protocol):
    """Selected ads, whether a role or a file has them."""

    def ads(self, projection: Sequence[str] | None = None) -> Iterator[Ad]: ...

    def rows(self, expressions: Sequence[str]) -> Iterator[Sequence[Value | Expr]]: ...


class LocalAds:
    """A source of ads that the command has read by itself."""

    def __init__(self, ads: Iterable[Ad]) -> None:
        self._ads = ads

    def ads(self, projection: Sequence[str] | None = None) -> Iterator[Ad]:
        return iter(self._ads)

    def rows(self, expressions: Sequence[str]) -> Iterator[Sequence[Value | Expr]]:
        exprs = [parse(text) for text in expressions]
        ads = self.ads(attributes_read(map(cells.evaluated, exprs)))
        return ([expr.evaluate(ad) for expr in exprs] for ad in ads)


def access_point(config: Config, arguments: Arguments) -> AccessPoint:
    """The one that ACCESS_POINT_OPTIONS name."""
    return AccessPoint(config, arguments.value("address") or arguments.value("name"), arguments.value("pool"))


def central_manager(config: Config, arguments: Arguments) -> CentralManager:
    return CentralManager(config, arguments.value("pool"))


def all_of(*constraints: str | None) -> str | None:
    given = [constraint for constraint in constraints if constraint]
    return " && ".join(f"({each})" for each in given) if len(given) > 1 else next(iter(given), None)


def constraint_of(arguments: Arguments, option: str = "constraint") -> str | None:
    """Every use of the option must hold."""
    return all_of(*(str(cells.expression(text)) for text in arguments.values(option)))


def selection_of(words: Iterable[str], constraint: str | None = None) -> Selection:
    """Each word is a cluster, a job or an owner."""
    ids, owners = [], []
    for word in words:
        selector = parse_selector(word)
        if selector is None:
            owners.append(word)
        else:
            ids.append(".".join(str(part) for part in selector if part is not None))
    return Selection(ids, owners, constraint)


def job_id_of(word: str) -> JobId:
    """A cluster stands for its first job."""
    selector = parse_selector(word)
    if selector is None:
        raise UsageError(f"{word!r} is not a job id, such as 12.0")
    return JobId(selector[0], selector[1] or 0)


def limit_of(arguments: Arguments, option: str = "limit") -> int | None:
    """As in HTCondor, zero or less means no limit."""
    limit = arguments.integer(option)
    return limit if limit is not None and limit > 0 else None


def selector_for(selection: Selection) -> Callable[[Scope], bool]:
    """What a role does with a selection, for ads that come from a file."""
    ids, owners = set(selection.ids), set(selection.owners)
    constraint = parse(selection.constraint or "true")

    def selects(ad: Scope) -> bool:
        if ids or owners:
            cluster = str(evaluate(ad, "ClusterId"))
            names = {cluster, f"{cluster}.{evaluate(ad, 'ProcId')}"}
            if ids.isdisjoint(names) and owners.isdisjoint(
                str(evaluate(ad, each)) for each in ("Owner", "User")
            ):
                return False
        return truth(constraint.evaluate(ad)) is True

    return selects


def ads_in_file(path: str, form: str = "") -> Iterator[Ad]:
    """`form` is the suffix of the option that named the file, and a path of "-" is standard input."""
    from kuntur.classad.formats import read_ads

    form = form or "auto"
    if form not in ("auto", "long", "new", "json", "xml"):
        raise UsageError(f"{form!r} is not a form of ads; use auto, long, new, json or xml")
    with open(
        sys.stdin.fileno() if path == "-" else path, encoding="utf-8", errors="surrogateescape"
    ) as file:
        try:
            yield from read_ads(file, None if form == "auto" else form)  # type: ignore[arg-type]
        except ParseError as error:
            raise KunturError(f"{path}: {error}") from None
