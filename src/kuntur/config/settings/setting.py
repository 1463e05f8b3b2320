"""One row of the table of settings."""

from typing import Literal, NamedTuple

Type = Literal["text", "path", "integer", "real", "boolean", "words", "expression"]


class Setting(NamedTuple):
    name: str  # a family has its variable part in angle brackets: "SLOT_TYPE_<N>"
    type: Type
    default: str  # as it would be written in a file; "" for none, or for one that is detected
    description: str
