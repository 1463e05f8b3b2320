"""The printf formats of -format: one conversion, with any text around it."""

import re

from kuntur.classad import Ad, Expr, Special
from kuntur.cli.condor import cells
from kuntur.cli.condor.options import UsageError
from kuntur.cli.condor.table import Cell

_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_TEXT = r"((?>(?:[^%]|%%)*))"
_FORMAT = rf"{_TEXT}(?:%([-+ #0]*\d{{0,4}}(?:\.\d{{0,4}})?)[hlLqjzt]*([diuxXocfFeEgGsvVrRTY]){_TEXT})?"


def unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        octal, hexadecimal, letter = match.groups()
        if letter:
            return _ESCAPES.get(letter, letter)
        return chr(int(octal, 8) if octal else int(hexadecimal, 16))

    return re.sub(r"""\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|([abfnrtv\\'"?]))""", character, text)


def printf(form: str, expr: Expr) -> Cell:
    """Where the value does not suit the conversion, the whole format prints nothing."""
    match = re.fullmatch(_FORMAT, unescape(form))
    if match is None:
        raise UsageError(f"the format {form!r} must hold at most one conversion, such as %s, %d, %f or %v")
    before, flags, letter, after = (part.replace("%%", "%") for part in match.groups(""))
    if not letter:
        return Cell((), lambda _: before)
    raw = cells.unevaluated(expr)

    def text(ad: Ad) -> str:
        converted = _convert(flags, letter, expr, raw, ad)
        return "" if converted is None else before + converted + after

    return Cell(cells.names_in(expr), text)


def _convert(flags: str, letter: str, expr: Expr, raw: Cell, ad: Ad) -> str | None:
    as_text = f"%{flags}s"
    if letter in "rR":
        return as_text % raw.text(ad)
    value = expr.evaluate(ad)
    if letter in "vV":
        return as_text % (cells.plain(value) if letter == "v" else cells.quoted(value))
    if letter == "s":
        # As in HTCondor, `-format %s Requirements` shows the expression.
        if not isinstance(value, str) and str(expr) in ad:
            return as_text % raw.text(ad)
        return None if isinstance(value, Special) else as_text % cells.plain(value)
    number = cells.number_of(value)
    if number is None:
        return None
    if letter in "TY":
        return as_text % (cells.duration(number) if letter == "T" else cells.date(number))
    if letter == "c":
        return as_text % chr(int(number) % 128)
    return f"%{flags}{letter}" % (number if letter in "fFeEgG" else int(number))
