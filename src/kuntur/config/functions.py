"""The macro functions: $ENV, $INT, $CHOICE, $F and the others."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from kuntur.config.errors import ConfigError, excerpt
from kuntur.config.lines import split_arguments
from kuntur.config.macros import VARYING, Macros
from kuntur.config.references import NAME

if TYPE_CHECKING:
    from kuntur.classad import Value

_TEXT = r"((?>(?:[^%]|%%)*))"
_FORMAT = re.compile(_TEXT + r"%([-+ #0]*+\d{0,3}(?:\.\d{0,3})?)([hl]{0,2})(.)" + _TEXT, re.S)


def call_function(macros: Macros, function: str, body: str) -> str:
    try:
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](macros, body)
        return _path(macros, function[1:].lower(), body)
    except ConfigError as error:
        if error.origin or error.message.startswith("$"):
            raise
        raise ConfigError(f"${function}({excerpt(body)[1:-1]}): {error.message}") from None


def _item(macros: Macros, word: str) -> str:
    """An argument is the name of a macro, or else stands for itself."""
    word = word.strip()
    value = macros.value(word) if NAME.fullmatch(word) else None
    return word if value is None else value


def _evaluate(macros: Macros, text: str) -> Value | None:
    """None if the text is not an expression."""
    if text.isascii() and text.isdigit() and len(text) < 19:
        return int(text)
    from kuntur.classad import ParseError, parse

    try:
        expression = parse(text, old=True)
    except ParseError:
        return None
    if macros.reads is not None and (expression.references.clock or expression.references.dynamic):
        macros.note_read(VARYING)
    return expression.evaluate(macros.scope, None, macros.context)


def _number(macros: Macros, word: str) -> int | float:
    text = _item(macros, word)
    value = _evaluate(macros, text)
    if not isinstance(value, int | float) or not math.isfinite(value):
        raise ConfigError(f"{excerpt(text)} is not a number, nor a macro or expression that gives one")
    return value


def _split_format(body: str, default: str) -> tuple[str, str]:
    item = split_arguments(body)[0] if "," in body else body
    return item, body[len(item) + 1 :] or default


@lru_cache(maxsize=256)
def _parse_format(format_: str, conversions: str) -> tuple[str, str, int]:
    """A C format as one of Python's, with its conversion and the bits of an unsigned value."""
    match = _FORMAT.fullmatch(format_)
    if not match or match[4] not in conversions:
        choices = " ".join("%" + each for each in conversions)
        raise ConfigError(f"the format {excerpt(format_)} needs exactly one of {choices}")
    before, options, length, conversion, after = match.groups()
    return f"{before}%{options}{conversion}{after}", conversion, 64 if "l" in length else 32


def _integer(macros: Macros, body: str) -> str:
    item, format_ = _split_format(body, "%d")
    format_, conversion, bits = _parse_format(format_, "diouxXc")
    value = int(_number(macros, item))
    if conversion == "c":
        return format_ % (value % 128)
    return format_ % (value % 2**bits if value < 0 and conversion in "ouxX" else value)


def _real(macros: Macros, body: str) -> str:
    item, format_ = _split_format(body, "")
    value = float(_number(macros, item))
    if not format_:
        return f"{value:.16G}"
    text = _parse_format(format_, "feEgG")[0] % value
    return text + ".0" if text.lstrip(" +-").isdigit() else text


def _string(macros: Macros, body: str) -> str:
    item, format_ = _split_format(body, "%s")
    text = _item(macros, item)
    # An attribute's string has lost its quotes in `text`, and must not be read as the name of another.
    is_attribute = macros.scope is not None and item.strip().lower().startswith("my.")
    value = _evaluate(macros, item if is_attribute else text)
    return _parse_format(format_, "s")[0] % (value if isinstance(value, str) else text)


def _eval(macros: Macros, body: str) -> str:
    from kuntur.classad import unparse

    value = _evaluate(macros, _item(macros, body))
    if value is None:
        return ""
    return value if isinstance(value, str) else unparse(value)


def _environment(macros: Macros, body: str) -> str:
    name, colon, default = body.partition(":")
    name = name.strip()
    macros.note_read(f"$ENV({name})")
    value = macros.environ.get(name)
    if value is None:
        return default if colon else "UNDEFINED"
    return macros.expand(value)


def _substring(macros: Macros, body: str) -> str:
    name, *numbers = split_arguments(body)
    if len(numbers) not in (1, 2):
        raise ConfigError("it takes a macro's name, a start, and perhaps a length")
    start, *length = (int(_number(macros, number)) for number in numbers)
    rest = (macros.value(name.strip()) or "")[start:]
    return rest[: length[0]] if length else rest


def _choices(macros: Macros, text: str) -> list[str]:
    """Several items, or the name of a macro that lists them."""
    if "," not in text:
        text = _item(macros, text)
    return [item.strip() for item in text.split(",") if item.strip()]


def _choice(macros: Macros, body: str) -> str:
    position, listed = _split_format(body, "")
    if "," not in listed and macros.raw(listed.strip()) is None:
        raise ConfigError(f"there is no list named {excerpt(listed.strip())}")
    index, choices = int(_number(macros, position)), _choices(macros, listed)
    if not 0 <= index < len(choices):
        raise ConfigError(f"index {index} is outside a list of {len(choices)}, which starts at 0")
    return choices[index]


def _draw(macros: Macros, count: int) -> int:
    macros.note_read(VARYING)
    if macros.randrange:
        return macros.randrange(count)
    import random

    return random.randrange(count)


def _random_choice(macros: Macros, body: str) -> str:
    choices = _choices(macros, body)
    if not choices:
        raise ConfigError("there is nothing to choose from")
    return choices[_draw(macros, len(choices))]


def _random_integer(macros: Macros, body: str) -> str:
    numbers = [int(_number(macros, word)) for word in split_arguments(body)]
    if len(numbers) not in (2, 3):
        raise ConfigError("it takes a minimum, a maximum, and perhaps a step")
    low, high, step = [*numbers, 1][:3]
    if low > high or step < 1:
        raise ConfigError("the minimum may not exceed the maximum, and the step must be positive")
    return str(low + step * _draw(macros, (high - low) // step + 1))


def _basename(macros: Macros, body: str) -> str:
    item, _, suffix = body.partition(",")
    name, suffix = _path(macros, "nx", item), suffix.strip()
    return name[: -len(suffix)] if suffix and name.lower().endswith(suffix.lower()) else name


def _path(macros: Macros, options: str, item: str) -> str:
    path = _item(macros, item)
    if len(path) > 1 and path[0] == path[-1] and path[0] in "\"'":
        path = path[1:-1]
    if "u" in options:
        path = path.replace("\\", "/")
    if "f" in options and path:
        path = os.path.join(macros.directory, path.removeprefix("./") if macros.directory else path)
    path = _select(path, options)
    if "w" in options:
        path = path.replace("/", "\\")
    quote = "" if "q" not in options else "'" if "a" in options else '"'
    return quote + path + quote


def _select(path: str, options: str) -> str:
    file = path.rpartition("/")[2]
    folder = path[: len(path) - len(file)]
    dot = file.rfind(".")
    stem, extension = (file[:dot], file[dot:]) if dot > 0 else (file, "")
    if "d" in options:
        folder = "/".join(folder.split("/")[-options.count("d") - 1 :])
    elif "p" not in options:
        if "n" in options:
            return file if "x" in options else stem
        if "x" in options:
            return extension[1:] if "b" in options else extension
        return path
    if "x" in options:
        return folder + file
    if "n" in options:
        return folder + stem
    return folder.removesuffix("/") if "b" in options else folder


_FUNCTIONS: dict[str, Callable[[Macros, str], str]] = {
    "BASENAME": _basename,
    "CHOICE": _choice,
    "DIRNAME": lambda macros, body: _path(macros, "p", body),
    "ENV": _environment,
    "EVAL": _eval,
    "INT": _integer,
    "RANDOM_CHOICE": _random_choice,
    "RANDOM_INTEGER": _random_integer,
    "REAL": _real,
    "STRING": _string,
    "SUBSTR": _substring,
}
