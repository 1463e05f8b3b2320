"""Amounts and text as they appear in sentences for users."""

import re

MB, KB = 2**20, 2**10
UNIT_BYTES = {"Memory": MB, "Disk": KB}
"""Of the resources whose requests are sizes."""

_SPANS = (("day", 86400), ("hour", 3600), ("minute", 60))


def count(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}{'s' * (number != 1)}"


def span(seconds: float) -> str:
    for unit, length in _SPANS:
        if seconds >= 2 * length:
            return count(round(seconds / length), unit)
    return count(round(seconds), "second") if seconds >= 1 else "less than a second"


def size(count_bytes: float) -> str:
    for unit, length in (("TB", 2**40), ("GB", 2**30), ("MB", MB)):
        if count_bytes >= length:
            return f"{round(count_bytes / length, 1):,.10g} {unit}"
    return f"{count_bytes / KB:.0f} KB"


def amount(resource: str, number: float) -> str:
    """A quantity of a slot's resource, which is given in the unit of its attribute."""
    if resource in UNIT_BYTES:
        return size(number * UNIT_BYTES[resource])
    nouns = {"cpus": "CPU", "gpus": "GPU"}
    return (
        count(number, nouns[resource.lower()]) if resource.lower() in nouns else f"{number:.10g} {resource}"
    )


def ordinal(number: int) -> str:
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{ending}"


def printable(text: str) -> str:
    """With escapes for what a terminal would obey, and for what is not UTF-8."""
    return re.sub("[\0-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def as_utf8(text: str) -> str:
    """With escapes for what is not UTF-8, such as a file's name may be: no message or row can hold that."""
    return text.encode(errors="backslashreplace").decode()
