"""The ClassAd language. The parser, the compiler and each group of functions load on first use."""

from kuntur.classad.ad import Ad, accepts, evaluate
from kuntur.classad.context import CLOCK, Context, UserMap
from kuntur.classad.convert import to_stored, unparse
from kuntur.classad.expr import Expr, parse, parse_stored
from kuntur.classad.printer import quote
from kuntur.classad.references import References
from kuntur.classad.values import (
    ERROR,
    UNDEFINED,
    AbsTime,
    ParseError,
    RelTime,
    Scope,
    Special,
    Stored,
    Value,
    truth,
)
from kuntur.classad.wire import WireAd, WireValue, ad_from_wire, ad_to_wire, from_wire, to_wire

__all__ = [
    "CLOCK", "ERROR", "UNDEFINED", "AbsTime", "Ad", "Context", "Expr", "ParseError", "References", "RelTime",
    "Scope", "Special", "Stored", "UserMap", "Value", "WireAd", "WireValue", "accepts", "ad_from_wire",
    "ad_to_wire", "evaluate", "from_wire", "parse", "parse_stored", "quote", "to_stored", "to_wire", "truth",
    "unparse",
]  # fmt: skip
