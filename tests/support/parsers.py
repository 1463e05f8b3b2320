"""The real parser of each installed command, without the command."""

import tomllib
from functools import cache
from pkgutil import resolve_name
from unittest.mock import patch

import pytest
from typer.core import TyperGroup

from kuntur.cli import main
from kuntur.cli.verbs import Commands
from support.components import REPOSITORY

ENTRY_POINTS = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["scripts"]


class _ReachedTheParser(BaseException):
    pass


def parser_call(command, *words):
    """What a condor_* command hands to `options.parse`: its table, its words, and `takes_command`."""

    def stop(*arguments):
        raise _ReachedTheParser(*arguments)

    with (
        patch("sys.argv", [command, *words]),
        patch("sys.stdout", None),  # or the command would reconfigure pytest's
        patch("kuntur.cli.condor.command.parse", stop),
        pytest.raises(_ReachedTheParser) as reached,
    ):
        resolve_name(ENTRY_POINTS[command])()
    return reached.value.args


@cache
def verbs():
    """Each noun and verb of `kuntur`, by its words: {("job",): ..., ("job", "why"): ...}"""

    def walk(words, command):
        yield words, command
        for name in command.commands if isinstance(command, TyperGroup) else ():
            yield from walk((*words, name), command.commands[name])

    root = main.get_command(main._app)
    root.commands = Commands(main.NOUNS)
    return dict(walk((), root))
