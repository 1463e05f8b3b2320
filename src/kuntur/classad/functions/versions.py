"""Comparing versions: as text, except that digits compare as numbers."""

from kuntur.classad.context import Context
from kuntur.classad.operators import COMPARISONS
from kuntur.classad.values import encode

_DIGITS = b"0123456789"


def compare(context: Context, left: str, right: str) -> int:
    """A number that starts with 0 counts as a fraction: 000 < 00 < 01 < 010 < 09 < 0 < 1 < 9 < 10."""
    if left == right:
        return 0
    context.spend(min(len(left), len(right)) // 8)
    first, second = encode(left), encode(right)
    pairs = enumerate(zip(first, second, strict=False))
    at = next((index for index, (one, other) in pairs if one != other), min(len(first), len(second)))
    start = len(first[:at].rstrip(_DIGITS))
    ours, theirs = (text[start : len(text) - len(text[start:].lstrip(_DIGITS))] for text in (first, second))
    if ours and theirs and len(ours) != len(theirs):
        if ours[0] != _DIGITS[0] != theirs[0]:
            return len(ours) - len(theirs)
        if not first[start:at].strip(b"0") and at - start == min(len(ours), len(theirs)):
            return len(theirs) - len(ours)
    return sum(first[at : at + 1]) - sum(second[at : at + 1])


def in_order(symbol: str, context: Context, left: str, right: str) -> bool:
    return COMPARISONS[symbol](compare(context, left, right), 0)


def in_range(context: Context, version: str, least: str, most: str) -> bool:
    return compare(context, least, version) <= 0 <= compare(context, most, version)
