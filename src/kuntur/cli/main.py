"""`kuntur NOUN VERB`. Each noun has a module of its own, which is imported only when it is used."""

import sys
from typing import Annotated

import typer
from typer.core import TyperGroup
from typer.main import get_command

from kuntur import __version__
from kuntur.cli.condor.command import guarded
from kuntur.cli.verbs import Commands

NOUNS = {
    "run": "run:app",
    "check": "check:check",
    "job": "job:app",
    "jobset": "jobset:app",
    "dag": "dag:app",
    "eventlog": "eventlog:app",
    "pool": "pool:app",
    "annex": "annex:app",
    "ce": "entry_point:app",
    "ap": "roles:ap",
    "cm": "roles:cm",
    "ep": "roles:ep",
    "server": "-pool:app",
    "wallet": "wallet:app",
    "credential": "-wallet:app",
    "simulate": "simulate:simulate",
    "metrics": "metrics:metrics",
    "dashboard": "dashboard:dashboard",
    "env": "env:env",
}

_app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"Kuntur {__version__}")
        raise typer.Exit


@_app.callback()
def kuntur(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """High-throughput computing that runs HTCondor's submit files."""


def _answer() -> int:
    root = get_command(_app)
    assert isinstance(root, TyperGroup)
    root.commands = Commands(NOUNS)
    try:
        return int(root.main(standalone_mode=False) or 0)
    except typer.Abort:
        return 1
    except typer.TyperException as error:
        message = error.format_message()
        print(message if message.startswith("Usage:") else f"Error: {message}", file=sys.stderr)
        return error.exit_code


def main() -> int:
    return guarded(_answer)
