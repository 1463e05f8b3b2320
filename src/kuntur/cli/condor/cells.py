"""How values look in tables: dates, durations, sizes, and any attribute or expression."""

import time
from collections.abc import Callable

from kuntur.classad import UNDEFINED, Ad, Expr, ParseError, Value, parse, unparse
from kuntur.cli.condor.options import UsageError
from kuntur.cli.condor.table import Cell

_TIMESTAMP_MAX = 2**37  # beyond it, localtime() overflows


def expression(text: str) -> Expr:
    """Parse an expression that was typed on the command line."""
    try:
        return parse(text, old=True)
    except ParseError as error:
        raise UsageError(f"cannot parse {text!r}: {error}") from None


def plain(value: Value | Expr) -> str:
    """A value as -af and %v print it."""
    if isinstance(value, str):
        return value
    if type(value) is int or value is UNDEFINED:
        return str(value)
    return quoted(value)


def quoted(value: Value | Expr) -> str:
    """A value as -long and %V print it."""
    return unparse(value, old=True)


def date(timestamp: float) -> str:
    if not 0 <= timestamp < _TIMESTAMP_MAX:
        return "???"
    moment = time.localtime(timestamp)
    return f"{moment.tm_mon:2}/{moment.tm_mday:<2} {moment.tm_hour:02}:{moment.tm_min:02}"


def duration(seconds: float) -> str:
    minutes, second = divmod(max(int(seconds), 0), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours // 24:3}+{hours % 24:02}:{minute:02}:{second:02}"


def size(count_bytes: float) -> str:
    for unit in ("B ", "KB", "MB", "GB"):
        if count_bytes <= 1024:
            return f"{count_bytes:.1f} {unit}"
        count_bytes /= 1024
    return f"{count_bytes:.1f} TB"


def megabytes(count: float) -> str:
    return size(count * 2**20)


def number_of(value: Value) -> float | None:
    """The value where it is a finite number."""
    return value if isinstance(value, (int, float)) and value - value == 0 else None


def attribute(name: str, missing: str = "") -> Cell:
    def text(ad: Ad) -> str:
        value = ad.evaluate(name)
        return missing if value is UNDEFINED else plain(value)

    return Cell((name,), text)


def numeric(name: str, show: Callable[[float], str], missing: str = "") -> Cell:
    def text(ad: Ad) -> str:
        number = number_of(ad.evaluate(name))
        return missing if number is None else show(number)

    return Cell((name,), text)


def names_in(expr: Expr) -> tuple[str, ...] | None:
    """The attributes that an expression needs, or None where its text does not tell."""
    references = expr.references
    return None if references.dynamic else tuple(sorted(references.my | references.bare))


def evaluated(expr: Expr, show: Callable[[Value], str] = plain) -> Cell:
    return Cell(names_in(expr), lambda ad: show(expr.evaluate(ad)))


def unevaluated(expr: Expr) -> Cell:
    """An attribute as the ad holds it. Any other expression stands for itself."""
    name = str(expr)
    if name.lower() in expr.references.bare:
        return Cell((name,), lambda ad: quoted(ad.get(name, UNDEFINED)))
    return Cell((), lambda _: quoted(expr))
