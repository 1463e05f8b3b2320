"""HTCondor's configuration language, and the macros that submit descriptions and transforms share."""

from kuntur.config.config import Config
from kuntur.config.errors import ConfigError, Origin
from kuntur.config.lines import Line, logical_lines, read_text
from kuntur.config.loading import load
from kuntur.config.macros import VARYING, Macros, Verbatim
from kuntur.config.reader import Reader
from kuntur.config.statements import Statement

__all__ = [
    "VARYING",
    "Config",
    "ConfigError",
    "Line",
    "Macros",
    "Origin",
    "Reader",
    "Statement",
    "Verbatim",
    "load",
    "logical_lines",
    "read_text",
]
