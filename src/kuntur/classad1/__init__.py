"""HTCondor's older `classad` Python API, as a layer on `classad2`."""

from collections.abc import Iterable, Iterator
from typing import IO, NoReturn

from kuntur import classad2
from kuntur.classad1.classes import (
    Attribute,
    ClassAd,
    ClassAdEvaluationError,
    ExprTree,
    Function,
    Literal,
    adopted,
)
from kuntur.classad2 import ClassAdException, Parser, Value, lastError, quote, unquote, version
from kuntur.classad2.errors import UnreadableAd

__all__ = [
    "Attribute", "ClassAd", "ClassAdEnumError", "ClassAdEvaluationError", "ClassAdException",
    "ClassAdInternalError", "ClassAdOSError", "ClassAdParseError", "ClassAdTypeError", "ClassAdValueError",
    "ExprTree", "Function", "Literal", "Parser", "Value", "lastError", "parse", "parseAds", "parseNext",
    "parseOld", "parseOldAds", "parseOne", "quote", "register", "registerLibrary", "unquote", "version",
]  # fmt: skip

# Each is what version 2 raises in the same circumstances.
ClassAdParseError = UnreadableAd
ClassAdEnumError = ClassAdTypeError = TypeError
ClassAdValueError = ValueError
ClassAdOSError = OSError
ClassAdInternalError = ClassAdException


def parseAds(input: str | Iterable[str], parser: Parser = Parser.Auto) -> Iterator[ClassAd]:
    return map(adopted, classad2.parseAds(input, parser))


def parseOne(input: str | Iterable[str], parser: Parser = Parser.Auto) -> ClassAd:
    ad: ClassAd = adopted(classad2.parseOne(input, parser))
    return ad


def parseNext(input: str | IO[str], parser: Parser = Parser.Auto) -> ClassAd:
    """Raises StopIteration after the last."""
    ad: ClassAd | None = adopted(classad2.parseNext(input, parser))
    if ad is None:
        raise StopIteration
    return ad


parse = parseOld = parseOne
parseOldAds = parseAds


def register(*arguments: object, **keywords: object) -> NoReturn:
    raise ClassAdException("Adding functions to the ClassAd language is not supported")


registerLibrary = register
