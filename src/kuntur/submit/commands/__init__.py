"""The one table of submit commands, from which job ads and the reference page are both made."""

from kuntur.submit.commands import grid, launched, supported, unsupported
from kuntur.submit.commands.row import Command, Section

__all__ = ["BY_NAME", "BY_SPELLING", "SECTIONS", "SECTION_OF", "UNSUPPORTED_ATTRIBUTES", "Command", "Section"]

SECTIONS = (*supported.SECTIONS, *launched.SECTIONS, grid.GRID, *unsupported.SECTIONS)
BY_NAME = {command.name: command for section in SECTIONS for command in section.commands}
SECTION_OF = {command.name: section for section in SECTIONS for command in section.commands}
# Where two commands share a spelling, it is the earlier one's.
BY_SPELLING = {spelling: command for command in reversed(BY_NAME.values()) for spelling in command.spellings}
# By lower-case name: +Name asks for as much as its command would.
UNSUPPORTED_ATTRIBUTES = {
    command.attribute.lower(): section
    for section in (*unsupported.SECTIONS, *unsupported.ATTRIBUTE_SECTIONS)
    for command in section.commands
    if not section.universe
}
