"""`kuntur NOUN VERB`. Each noun has a module of its own."""

import sys
from typing import Annotated

import typer

from kuntur import __version__
from kuntur.cli import dag, env, pool, wallet
from kuntur.model.errors import KunturError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(pool.app, name="pool")
app.add_typer(dag.app, name="dag")
app.add_typer(wallet.app, name="wallet")
app.add_typer(wallet.app, name="credential", hidden=True)
app.command()(env.env)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"Kuntur {__version__}")
        raise typer.Exit


@app.callback()
def kuntur(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """High-throughput computing that runs HTCondor's submit files."""


def main() -> None:
    try:
        app()
    except KunturError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error}")
