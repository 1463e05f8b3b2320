"""The enumerations of HTCondor's classad2."""

from enum import IntEnum


class Value(IntEnum):
    """The two values that Python has no type for."""

    Error = 1
    Undefined = 2


class ParserType(IntEnum):
    Auto = -1
    Old = 0
    XML = 1
    JSON = 2
    New = 3
    FileAuto = 4
