"""`kuntur dashboard`"""

import html
import os
import sys
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from kuntur.cli.condor.options import UsageError
from kuntur.cli.verbs import Name, Pool
from kuntur.config import load
from kuntur.model.errors import KunturError

if TYPE_CHECKING:
    from kuntur.dagman.options import Options

Port = Annotated[int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; 0 is any that is free.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the link.")]


def dashboard(port: Port = 0, no_browser: NoBrowser = False, name: Name = None, pool: Pool = None) -> None:
    """Show the pool, your jobs and your DAGs in a browser, until Ctrl-C."""
    import asyncio
    import tempfile

    from kuntur.web import server, visit

    seen = visit.Pool(load(), name, pool, _read_dag)
    has_display = any(os.environ.get(each) for each in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    is_first = True

    def offer(link: str) -> None:
        nonlocal is_first
        if not is_first:
            print(f"A browser has logged in. For another: {link}", flush=True)
            return
        is_first = False
        print(f"The dashboard of {seen.name}. This link logs one browser in:\n\n    {link}\n")
        if os.environ.get("SSH_CONNECTION"):
            address = link.split("/")[2]
            forward = f"{address.partition(':')[2]}:{address} {seen.user}@{os.uname().nodename}"
            print(f"From your own computer, first run:  ssh -N -L {forward}")
        print("Ctrl-C stops it.", flush=True)
        if has_display and not no_browser:
            threading.Thread(target=_open_browser, args=(link, folder), daemon=True).start()

    with tempfile.TemporaryDirectory(prefix="kuntur-dashboard-") as folder:
        # A link that stays good for days belongs on a terminal, not in a file that others may read.
        asyncio.run(server.serve(seen, port, offer, offers_again=sys.stdout.isatty()))


def _read_dag(arguments: Sequence[str]) -> tuple[list[str], "Options"]:
    from kuntur.cli.condor.dagman import dag_of

    try:
        return dag_of(arguments)
    except UsageError as error:
        raise KunturError(str(error)) from None


def _open_browser(link: str, private_folder: str) -> None:
    """By way of a file, since every user can read a browser's command line."""
    import webbrowser

    path = os.path.join(private_folder, "login.html")
    with open(path, "w") as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(link)}">')
    webbrowser.open(f"file://{path}")
