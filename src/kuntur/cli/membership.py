"""`kuntur pool init`, `invite`, `join` and `revoke`: a pool of several machines."""

import re
import sys
from typing import Annotated, Any

import typer

from kuntur.client import CentralManager
from kuntur.config import load
from kuntur.config.addresses import pool_address
from kuntur.model.errors import KunturError
from kuntur.model.identity import ROLE_LEVELS

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}

Trust = Annotated[
    bool, typer.Option("--trust", help="Without root: let other people's jobs run as you, with your files.")
]


def init(
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Where other machines reach this one.")],
    no_ep: Annotated[bool, typer.Option("--no-ep", help="Run no jobs on this machine.")] = False,
    trust: Trust = False,
) -> None:
    """Make this machine the central manager and an access point of a new pool, and start it."""
    from kuntur.cli import joining

    joining.found(listen, no_ep, trust)


def invite(
    role: Annotated[str, typer.Option(metavar="|".join(ROLE_LEVELS), help="What the other machine will be.")],
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --role user: who they will be.")
    ] = None,
    expires: Annotated[
        str, typer.Option("--expires", "--lifetime", metavar="TIME", help="Such as 90s, 30m, 12h or 7d.")
    ] = "24h",
    trust: Trust = False,
) -> None:
    """Print an invitation, which is all that `kuntur pool join` needs. Keep it as secret as a password."""
    if role not in ROLE_LEVELS:
        raise typer.BadParameter(f"--role must be one of {', '.join(ROLE_LEVELS)}")
    lifetime = re.fullmatch(r"([1-9][0-9]{0,8})([smhd]?)", expires.strip().lower())
    if not lifetime:
        raise typer.BadParameter("--expires takes a time such as 90s, 30m, 12h or 7d")
    body = {"role": role, "user": user, "lifetime": int(lifetime[1]) * _SECONDS[lifetime[2]], "trust": trust}
    print(_ask_manager("/v1/invitations", body)["invitation"])
    if role == "user" and user is None and sys.stderr.isatty():
        typer.echo("Warning: without --user, whoever holds this can join under any user's name", err=True)


def join(
    invitation: Annotated[str, typer.Argument(metavar="INVITE", help="Or - to read it from standard input.")],
    shared_fs: Annotated[
        bool, typer.Option("--shared-fs", help="This machine sees the same files as the pool's first.")
    ] = False,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="For an access point: where others reach it.")
    ] = None,
    direct: Annotated[
        str | None, typer.Option(metavar="AP", help="For an execution point: serve only this access point.")
    ] = None,
    trust: Trust = False,
) -> None:
    """Join the pool that made an invitation. An access point of another pool then flocks to it."""
    from kuntur.cli import joining

    text = sys.stdin.read() if invitation == "-" else invitation
    joining.join(text, joining.Wishes(shared_fs, listen, direct, trust))


def revoke(
    what: Annotated[str, typer.Argument(help="A machine's name, an invitation, a token, or a token's jti.")],
) -> None:
    """Refuse a machine, an invitation or a token from now on, with every token that was fetched with it."""
    print(f"Revoked {_ask_manager('/v1/revocations', {'what': ''.join(what.split())})['revoked']}")


def _ask_manager(path: str, body: dict[str, Any]) -> Any:
    config = load()
    if not pool_address(config):
        raise KunturError("This pool is one machine's alone: `kuntur pool init` opens it to others")
    return CentralManager(config).connection.call("POST", path, body, repeatable=False)
