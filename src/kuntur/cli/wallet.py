"""`kuntur wallet`, also spelled `credential`."""

import json
import os
import sys
import time
from typing import Annotated

import typer

from kuntur.cli.verbs import Json, Name
from kuntur.client import AccessPoint
from kuntur.client.wallet import Wallet, name_of
from kuntur.config import load
from kuntur.model.credentials import CREDENTIAL_BYTES_MAX, SUFFIX
from kuntur.model.errors import KunturError

app = typer.Typer(no_args_is_help=True, help="Keep the tokens that your jobs use.")

Service = Annotated[str | None, typer.Option("--service", help="The service, as in use_oauth_services.")]
Handle = Annotated[str | None, typer.Option("--handle", help="Which of that service's tokens it is.")]

_KIND = "oauth2"


@app.command()
def add(
    words: Annotated[
        list[str], typer.Argument(metavar="[oauth2] FILE", help="The token's file, or - for input.")
    ],
    service: Service = None,
    handle: Handle = None,
    name: Name = None,
) -> None:
    """Store a token, by default under its file's name. Jobs that are running get it too."""
    path = _operand(words, is_needed=True)
    if path == "-" and not service:
        raise typer.BadParameter("a token from standard input needs --service")
    stored_as = name_of(service or os.path.splitext(os.path.basename(path))[0], handle)
    with sys.stdin.buffer if path == "-" else open(path, "rb") as file:
        content = file.read(CREDENTIAL_BYTES_MAX + 1)
    _wallet(name).add(stored_as, content)
    print(f"Stored {stored_as}. Jobs that ask for it find it in $_CONDOR_CREDS/{stored_as}{SUFFIX}")


@app.command("list")
def list_(as_json: Json = False, name: Name = None) -> None:
    """Name your tokens, and say when each was stored."""
    stored = _wallet(name).list()
    if as_json:
        print(json.dumps([each._asdict() for each in stored]))
    elif not stored:
        print("Your wallet is empty")
    else:
        width = max(len("NAME"), *(len(each.name) for each in stored))
        print(f"{'NAME':{width}}  UPDATED")
        for each in stored:
            print(f"{each.name:{width}}  {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(each.updated))}")


@app.command()
def remove(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[oauth2] [NAME]", help="As `list` shows it.")
    ] = None,
    service: Service = None,
    handle: Handle = None,
    name: Name = None,
) -> None:
    """Remove a token, or with `oauth2` alone all of them. Running jobs keep their copies."""
    chosen, wallet = _operand(words or [], is_needed=False) or service, _wallet(name)
    if not chosen and (handle or not words):
        raise typer.BadParameter("name the token, or its --service")
    for each in [name_of(chosen, handle)] if chosen else [stored.name for stored in wallet.list()]:
        wallet.remove(each)
        print(f"Removed {each}")


def _operand(words: list[str], is_needed: bool) -> str:
    """What follows the kind of credential, which may be left out."""
    if words and words[0] in ("password", "kerberos"):
        raise KunturError(f"{words[0]} credentials are not supported; {_KIND} tokens are")
    rest = words[1:] if words[:1] == [_KIND] else words
    if len(rest) > 1 or (is_needed and not rest):
        raise typer.BadParameter("name one token")
    return rest[0] if rest else ""


def _wallet(name: str | None) -> Wallet:
    return Wallet(AccessPoint(load(), name))
