"""The types of submit commands: how the text after "=" becomes an attribute's value."""

import re
from collections.abc import Callable
from typing import NamedTuple

from kuntur.classad import Expr, ParseError, Stored, Value, parse_stored, truth

_LARGEST = 2**63 - 1
_UNIT_BYTES = {"k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_WORDS_FOR_TRUTH = {"true": True, "yes": True, "t": True, "false": False, "no": False, "f": False}


class Kind(NamedTuple):
    label: str
    # Raises ValueError, whose text says what to write instead.
    convert: Callable[[str], Stored]


def unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def words(text: str) -> list[str]:
    return re.findall(r"[^, \t\r\n]+", text)


def file_names(text: str) -> list[str]:
    """Only commas and line ends divide a list of files, since a name may hold blanks."""
    names = (name.strip(" \t") for name in text.replace("\n", ",").split(","))
    return [name for name in names if name]


def expression(text: str) -> Stored:
    if text.endswith(";"):
        raise ValueError("a line does not end with a semicolon")
    try:
        return parse_stored(text, old=True)
    except ParseError as error:
        raise ValueError(f"not a ClassAd expression ({error}){_likely_fix(text)}") from None


def _likely_fix(text: str) -> str:
    # Every other piece between unescaped quotes lies outside strings.
    pieces = text.replace('\\"', "").split('"')
    bare = " ".join(pieces[::2])
    if re.search("[\u201c\u201d]", bare):
        return '; write straight quotes (") in place of the curly ones'
    if "#" in bare:
        return "; a comment needs a line of its own"
    if len(pieces) % 2 == 0:
        return "; a double quote is not closed"
    if bare.count("(") != bare.count(")"):
        return "; the parentheses do not pair up"
    if re.search(r"(?<![=!<>?])=(?![=?!])", bare):
        return "; compare with == rather than ="
    if re.fullmatch(r"[\w /.:@,-]{1,200}", text):
        return f'; if it is text, write "{text}"'
    return ""


def constant(text: str) -> Value | None:
    """What an expression comes to by itself; None if it does not parse."""
    try:
        stored = parse_stored(text, old=True)
    except ParseError:
        return None
    return stored.evaluate() if isinstance(stored, Expr) else stored


def _expected(what: str, text: str) -> ValueError:
    return ValueError(f"expected {what}" + ("; a comment needs a line of its own" if "#" in text else ""))


def boolean(text: str) -> bool:
    value = _WORDS_FOR_TRUTH.get(text.lower())
    if value is None and (found := constant(text)) is not None:
        value = truth(found)
    if value is None:
        raise _expected("true or false", text)
    return value


def integer(text: str) -> int:
    if re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        return int(text)
    value = constant(text)
    if not isinstance(value, int | float) or not abs(value) <= _LARGEST:
        raise _expected("a whole number", text)
    return int(value)


def count(text: str) -> int:
    value = integer(text)
    if value < 0:
        raise ValueError("expected a whole number that is not negative")
    return value


def _seconds(text: str) -> Stored:
    value = expression(text)
    known = constant(text) if re.fullmatch(r"[-+0-9. ()]+", text) else value
    if not isinstance(known, Expr) and (type(known) is not int or known < 0):
        raise ValueError("expected a whole number of seconds that is not negative, or an expression")
    return value


def size(text: str, unit: str) -> int | None:
    """A quantity such as "1.5 GB" as a number of `unit`s, rounded up. None for anything else."""
    found = re.fullmatch(
        r"\+?(?=\.?[0-9])([0-9]{0,30})(?:\.([0-9]{0,30}))?\s*(?:([kmgt])(?:i?b)?)?", text.lower()
    )
    if not found:
        return None
    fraction = found[2] or ""
    amount = int(found[1] + fraction) * _UNIT_BYTES[found[3] or unit]
    units: int = -(-amount // (_UNIT_BYTES[unit] * 10 ** len(fraction)))
    if units > _LARGEST:
        raise ValueError("the quantity is too large")
    return units


def _size_or_expression(text: str, unit: str) -> Stored:
    if (units := size(text, unit)) is not None:
        return units
    if not re.fullmatch(r"-\s*[0-9.]+\s*\w*", text):
        try:
            return parse_stored(text, old=True)
        except ParseError:
            pass
    raise _expected("a size such as 512 MB or 4 GB (K, M, G or T), or an expression without units", text)


def _positive_size(text: str, unit: str) -> int:
    units = size(text, unit)
    if not units:
        raise _expected("a size above zero, such as 512 MB", text)
    return units


def _signal(text: str) -> str:
    import signal

    name = text.upper()
    try:
        return (signal.Signals(int(name)) if name.isdigit() else signal.Signals[name]).name
    except (KeyError, ValueError):
        raise _expected("a signal's name, such as SIGTERM, or its number", text) from None


def choice(*values: str | tuple[str, Stored], also: dict[str, Stored] | None = None) -> Kind:
    """One of some words, in any case. A pair is a word and what it stands for; `also` has rarer spellings."""
    pairs = [(value, value) if isinstance(value, str) else value for value in values]
    meanings = {word.lower(): meaning for word, meaning in pairs} | (also or {})
    label = ", ".join(word for word, _ in pairs)

    def convert(text: str) -> Stored:
        if text.lower() not in meanings:
            raise _expected(f"one of {label}", text)
        return meanings[text.lower()]

    return Kind(label, convert)


def cron_field(lowest: int, highest: int) -> Kind:
    def convert(text: str) -> str:
        for part in text.split(","):
            found = re.fullmatch(r"(?:\*|([0-9]{1,2})(?:-([0-9]{1,2}))?)(?:/0?[1-9][0-9]?)?", part.strip())
            if not found or not all(lowest <= int(end) <= highest for end in found.groups() if end):
                raise _expected(
                    f"*, or numbers, ranges and steps (1,5-9,*/2) from {lowest} to {highest}", text
                )
        return text

    return Kind(f"cron field, {lowest} to {highest}", convert)


TEXT = Kind("text", str)
NAME = Kind("text, quotes optional", unquoted)
# Made absolute against the job's initial folder, once that is known.
PATH = Kind("path", unquoted)
WORDS = Kind("list", lambda text: ",".join(words(unquoted(text))))
FILES = Kind("list of files", lambda text: ",".join(file_names(unquoted(text))))
BOOLEAN = Kind("boolean", boolean)
INTEGER = Kind("integer", integer)
COUNT = Kind("integer, 0 or more", count)
EXPRESSION = Kind("expression", expression)
SECONDS = Kind("seconds or expression", _seconds)
SIGNAL = Kind("signal", _signal)
MEBIBYTES = Kind("size (MiB) or expression", lambda text: _size_or_expression(text, "m"))
KIBIBYTES = Kind("size (KiB) or expression", lambda text: _size_or_expression(text, "k"))
FIXED_MEBIBYTES = Kind("size (MiB)", lambda text: _positive_size(text, "m"))
FIXED_KIBIBYTES = Kind("size (KiB)", lambda text: _positive_size(text, "k"))
