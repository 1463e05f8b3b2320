"""Reading ads from text and files, and quoting strings."""

import weakref
from collections.abc import Iterable, Iterator
from typing import IO

from kuntur import classad
from kuntur.classad.formats import Form, read_ads
from kuntur.classad.values import decode
from kuntur.classad2.classes import ClassAd, unwrap_ad, wrap_ad
from kuntur.classad2.enums import ParserType
from kuntur.classad2.errors import UnreadableAd

_FORMS: dict[int, Form] = {
    ParserType.Old: "long",
    ParserType.XML: "xml",
    ParserType.JSON: "json",
    ParserType.New: "new",
}
# For each file given to parseNext: the ads still to come, and where reading them has left the file.
_reading: weakref.WeakKeyDictionary[IO[str], tuple[Iterator[ClassAd], int | None]] = (
    weakref.WeakKeyDictionary()
)


def parseAds(input: str | Iterable[str], parser: ParserType = ParserType.Auto) -> Iterator[ClassAd]:
    """Each ad in a string, in a file, or in any other source of lines."""
    if isinstance(input, bytes):
        raise TypeError("input must be a string or a file")
    if not isinstance(input, str):
        texts = (decode(text) if isinstance(text, bytes) else text for text in input)
        input = (line for text in texts for line in text.removesuffix("\n").split("\n"))
    try:
        yield from map(wrap_ad, read_ads(input, _FORMS.get(parser)))
    except classad.ParseError as error:
        raise UnreadableAd(f"Unable to parse input stream into a ClassAd: {error}") from None


def parseOne(input: str | Iterable[str], parser: ParserType = ParserType.Auto) -> ClassAd:
    """All the ads merged into one, a later attribute replacing an earlier."""
    merged = classad.Ad()
    for ad in parseAds(input, parser):
        merged.update(unwrap_ad(ad).items())
    return wrap_ad(merged)


def parseNext(input: str | IO[str], parser: ParserType = ParserType.Auto) -> ClassAd | None:
    """The first ad of a string or the next of a file; None if there is none."""
    if isinstance(input, str):
        return next(parseAds(input, parser), None)
    ads, position = _reading.pop(input, (None, None))
    if ads is None or position != _position(input):
        ads = parseAds(_lines(weakref.proxy(input)), parser)
    ad = next(ads, None)
    if ad is not None:
        _reading[input] = ads, _position(input)
    return ad


def _lines(file: IO[str]) -> Iterator[str]:
    while line := file.readline():  # iterating over a file would disable its tell()
        yield line


def _position(file: IO[str]) -> int | None:
    return file.tell() if file.seekable() else None


def quote(input: str) -> str:
    """A string as a literal, to be put in an expression."""
    if not isinstance(input, str):
        raise TypeError("input must be a string")
    return classad.unparse(input)


def unquote(input: str) -> str:
    """The string that a literal stands for."""
    try:
        stored = classad.parse_stored(input)
    except classad.ParseError as error:
        raise ValueError(f"Invalid string to unquote: {error}") from None
    if not isinstance(stored, str):
        raise ValueError("String does not parse to a ClassAd string literal")
    return stored
