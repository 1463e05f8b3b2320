"""HTCondor's `classad2` Python API."""

from kuntur import HTCONDOR_VERSION
from kuntur.classad2.classes import ClassAd, ExprTree
from kuntur.classad2.enums import ParserType, Value
from kuntur.classad2.errors import ClassAdException, lastError
from kuntur.classad2.parsing import parseAds, parseNext, parseOne, quote, unquote

__all__ = [
    "ClassAd", "ClassAdException", "ExprTree", "Parser", "ParserType", "Value", "lastError", "parseAds",
    "parseNext", "parseOne", "quote", "unquote", "version",
]  # fmt: skip

Parser = ParserType


def version() -> str:
    """The release of HTCondor whose ClassAds these are."""
    return HTCONDOR_VERSION
