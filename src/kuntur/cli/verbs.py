"""What the nouns of `kuntur NOUN VERB` share: loading on demand, and their common options."""

import re
from collections import UserDict
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

Json = Annotated[bool, typer.Option("--json", "-json", help="Print JSON.")]
Name = Annotated[str | None, typer.Option("--name", help="The access point, if not the usual one.")]
Pool = Annotated[str | None, typer.Option("--pool", help="Another pool's central manager, as HOST[:PORT].")]


class Commands(UserDict[str, Any]):
    """Each is given as "module:name" under kuntur.cli, and imported only when it is used or listed.

    It names a function, a Typer of verbs, or a `group`. A Typer whose one command is called like the key
    stands for that command. A leading "-" keeps an alias out of the help.
    """

    def __getitem__(self, key: str) -> Any:
        target = self.data[key]
        if isinstance(target, str):
            module, _, name = target.removeprefix("-").partition(":")
            self.data[key] = _command(key, getattr(import_module(f"kuntur.cli.{module}"), name), target)
        return self.data[key]


def group(help: str, verbs: dict[str, str]) -> TyperGroup:
    """A noun whose verbs live in several modules."""
    made = TyperGroup(help=help, no_args_is_help=True, rich_markup_mode=None)
    made.commands = Commands(verbs)
    return made


def _command(key: str, found: Any, target: str) -> Any:
    if not isinstance(found, (TyperGroup, typer.Typer)):
        function, found = found, typer.Typer()
        found.command(key)(function)
    if isinstance(found, typer.Typer):
        found.rich_markup_mode = None
        made = get_group(found)
        found = made.commands[key] if list(made.commands) == [key] else made
        for command in (made, *made.commands.values()):  # or a list would cut its summary short
            command.short_help = re.split(r"(?<=\.)\s", command.help or "")[0]
    found.name, found.hidden = key, target.startswith("-")
    return found
