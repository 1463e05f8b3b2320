"""Lists that are kept in a string, such as "a, b, c"."""

from kuntur.classad.context import Context
from kuntur.classad.functions import numbers
from kuntur.classad.functions.types import to_number
from kuntur.classad.values import ERROR, UNDEFINED, Value, fold

DELIMITERS = ", "
_BLANKS = " \t\r\n\f\v"
_MEMBER_DELIMITERS = ", \t\r\n"


def items_of(context: Context, text: str, delimiters: str) -> list[str]:
    context.spend(len(text) // 8 + len(delimiters))
    if delimiters:
        text = text.translate(dict.fromkeys(map(ord, delimiters), delimiters[0]))
    pieces = text.split(delimiters[0]) if delimiters else [text]
    return [item for piece in pieces if (item := piece.strip(_BLANKS))]


def size(context: Context, text: str, delimiters: str = DELIMITERS) -> int:
    return len(items_of(context, text, delimiters))


def summarize(how: str, context: Context, text: str, delimiters: str = DELIMITERS) -> Value:
    items = items_of(context, text, delimiters)
    context.spend(4 * len(items))
    if not items and how in ("sum", "avg"):
        return 0.0
    return numbers.summarize(how, [to_number(item) for item in items])


def _texts(folded: bool, first: Value, second: Value, delimiters: Value) -> list[str] | None:
    """The arguments as strings, with undefined for an empty one; None if any is of another type."""
    given = [first, second, _MEMBER_DELIMITERS if delimiters is UNDEFINED else delimiters]
    texts = [text for value in given if isinstance(text := "" if value is UNDEFINED else value, str)]
    if len(texts) < len(given):
        return None
    return [fold(texts[0]), fold(texts[1]), texts[2]] if folded else texts


def member(
    folded: bool, context: Context, wanted: Value, text: Value, delimiters: Value = UNDEFINED
) -> Value:
    texts = _texts(folded, wanted, text, delimiters)
    if texts is None:
        return ERROR
    if wanted is text is UNDEFINED:
        return UNDEFINED
    return texts[0] in items_of(context, texts[1], texts[2])


def subset(folded: bool, context: Context, part: Value, whole: Value, delimiters: Value = UNDEFINED) -> Value:
    texts = _texts(folded, part, whole, delimiters)
    if texts is None:
        return ERROR
    if part is whole is UNDEFINED:
        return UNDEFINED
    return set(items_of(context, texts[0], texts[2])) <= set(items_of(context, texts[1], texts[2]))


def intersect(context: Context, first: str, second: str, delimiters: str = DELIMITERS) -> bool:
    return not set(items_of(context, first, delimiters)).isdisjoint(items_of(context, second, delimiters))
