"""Ads as data that JSON and MessagePack carry without loss."""

from collections.abc import Mapping
from typing import TypeAlias

from kuntur.classad.ad import Ad
from kuntur.classad.expr import Expr, parse_stored
from kuntur.classad.limits import TEXT_CHARS_MAX
from kuntur.classad.printer import print_literal
from kuntur.classad.values import INT_MAX, INT_MIN, ParseError, Stored

WireValue: TypeAlias = bool | int | float | str | dict[str, str]
WireAd: TypeAlias = dict[str, WireValue]

_NOT_FINITE = {print_literal(number): number for number in map(float, ("inf", "-inf", "nan"))}
# Each in lower case and as spelled, so that a pool's many ads share the strings, and each is checked once.
_KNOWN_NAMES: dict[str, tuple[str, str]] = {}
_KNOWN_NAMES_MAX, _KNOWN_NAME_CHARS_MAX = 10_000, 100


def to_wire(stored: Stored) -> WireValue:
    if isinstance(stored, int):
        return stored
    if isinstance(stored, str):
        return stored if stored.isascii() or _is_unicode(stored) else {"expr": print_literal(stored)}
    if isinstance(stored, Expr):
        return {"expr": str(stored)}
    return stored if stored - stored == 0 else {"expr": print_literal(stored)}


def from_wire(wire: object) -> Stored:
    """Raises ParseError unless `wire` is something that `to_wire` could have made."""
    if isinstance(wire, str):
        if len(wire) > TEXT_CHARS_MAX:
            raise ParseError(f"the string is longer than the limit of {TEXT_CHARS_MAX:,} characters")
        if wire.isascii() or _is_unicode(wire):
            return wire
        raise ParseError("the string is not valid text")
    if isinstance(wire, float) or (isinstance(wire, int) and INT_MIN <= wire <= INT_MAX):
        return wire
    if isinstance(wire, dict) and len(wire) == 1 and isinstance(text := wire.get("expr"), str):
        return _NOT_FINITE[text] if text in _NOT_FINITE else parse_stored(text)
    raise ParseError('expected a boolean, a 64-bit integer, a real, a string or {"expr": "..."}')


def ad_to_wire(ad: Mapping[str, Stored]) -> WireAd:
    return {name: to_wire(stored) for name, stored in ad.items()}


def ad_from_wire(wire: object, parent: Ad | None = None) -> Ad:
    if not isinstance(wire, Mapping):
        raise ParseError("expected an ad: an object of names and values")
    names: dict[str, str] = {}
    values: dict[str, Stored] = {}
    for name, value in wire.items():
        key, spelling = _KNOWN_NAMES.get(name) or _learn(name)
        names.setdefault(key, spelling)
        try:
            values[key] = from_wire(value)
        except ParseError as error:
            raise ParseError(f"{name:.60}: {error}") from None
    return Ad.adopt(names, values, parent)


def _learn(name: str) -> tuple[str, str]:
    known = check_name(name).lower(), name
    if len(_KNOWN_NAMES) < _KNOWN_NAMES_MAX and len(name) <= _KNOWN_NAME_CHARS_MAX:
        _KNOWN_NAMES[name] = known
    return known


def check_name(name: object) -> str:
    if isinstance(name, str) and name and name.isprintable():
        return name
    raise ParseError(f"{name!r:.60} is not an attribute name")


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
