"""What an expression can evaluate to."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, Final, NamedTuple, Protocol, TypeAlias, Union

if TYPE_CHECKING:
    from kuntur.classad.ad import Ad
    from kuntur.classad.expr import Expr
    from kuntur.classad.syntax import ListNode

INT_MIN: Final = -(2**63)
INT_MAX: Final = 2**63 - 1


class Special(Enum):
    UNDEFINED = "undefined"
    ERROR = "error"

    def __repr__(self) -> str:
        return self.name

    def __str__(self) -> str:
        return self.value


UNDEFINED: Final = Special.UNDEFINED
ERROR: Final = Special.ERROR


class AbsTime(NamedTuple):
    """A moment, and the offset east of UTC in which it is shown."""

    seconds: int
    offset_seconds: int


class RelTime(NamedTuple):
    seconds: float


Scalar: TypeAlias = bool | int | float | str
Value: TypeAlias = Union[Scalar, Special, AbsTime, RelTime, "list[Value]", "Ad"]
Stored: TypeAlias = Union[Scalar, "Expr"]


class WrittenList(list[Value]):
    """The value of `{...}`, which prints as it was written and not as it evaluated."""

    __slots__ = ("source",)
    source: ListNode


class Scope(Protocol):
    """All that evaluation needs of an ad."""

    def lookup(self, key: str, /) -> Stored | None:
        """The attribute whose lower-case name is `key`."""


class ParseError(ValueError):
    """Text that is not the ClassAd or expression it should be."""


def truth(value: Value) -> bool | None:
    """A value as a condition: numbers count, and anything else is None."""
    if value is True or value is False:
        return value
    if isinstance(value, (int, float)):
        return value != 0
    return None


def wrap(number: int) -> int:
    """Overflow as a signed 64-bit integer does."""
    return number if INT_MIN <= number <= INT_MAX else (number - INT_MIN) % 2**64 + INT_MIN


def fold(text: str) -> str:
    """Lower the case of ASCII letters alone, as every ClassAd comparison does."""
    return text.lower() if text.isascii() else decode(encode(text).lower())


def encode(text: str) -> bytes:
    """ClassAd strings are measured, cut and matched as bytes."""
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")
