"""Whole ads as text: the long form of condor_q -long, the new syntax, JSON and XML."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, TypeAlias

from kuntur.classad.ad import Ad
from kuntur.classad.formats.json_form import read_json, to_json
from kuntur.classad.formats.long_form import each_to_long, parse_assignment, read_long, to_long
from kuntur.classad.formats.new_form import read_new, to_new
from kuntur.classad.formats.xml_form import XML_FOOTER, XML_HEADER, read_xml, to_xml

__all__ = [
    "XML_FOOTER", "XML_HEADER", "Form", "each_to_long", "parse_assignment", "read_ads", "to_json", "to_long",
    "to_new", "to_xml",
]  # fmt: skip

Form: TypeAlias = Literal["long", "new", "json", "xml"]

_READERS = {"new": read_new, "json": read_json, "xml": read_xml}


def read_ads(source: str | Iterable[str], form: Form | None = None) -> Iterator[Ad]:
    """The ads in a text or in its lines, whose form is guessed unless given. Raises ParseError.

    The long form is read as it comes, and the others whole.
    """
    lines = (line.rstrip("\r\n") for line in (source.split("\n") if isinstance(source, str) else source))
    head: list[str] = []
    start = ""
    for line in lines:
        line = line if head else line.removeprefix("\ufeff")
        head.append("" if line.lstrip().startswith(("#", "//")) else line)
        start += "".join(head[-1].split(maxsplit=2))[:2]
        if len(start) >= 2:
            break
    form = form or _guess(start[:2])
    if form == "long":
        yield from read_long(chain(head, lines))
    else:
        yield from _READERS[form]("\n".join(chain(head, lines)))


def _guess(start: str) -> Form:
    if start in ("[{", '{"', "{}"):
        return "json"
    if start.startswith(("[", "{", "/*")):
        return "new"
    return "xml" if start.startswith("<") else "long"
