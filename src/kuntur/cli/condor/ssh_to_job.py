"""condor_ssh_to_job: a shell, a command or a file transfer beside a running job."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.cli.condor.selecting import ACCESS_POINT_OPTIONS, access_point, job_id_of
from kuntur.client import AccessPoint, Selection
from kuntur.client.live_output import NOT_RUNNING
from kuntur.client.tunnel import Tunnel
from kuntur.config import load
from kuntur.model.errors import KunturError, Refused
from kuntur.model.states import Action, JobStatus

OPTIONS = (
    *unsupported("d|ebug"),
    Option("ss|h", "COMMAND", "another program than ssh, such as sftp or scp, with its options"),
    Option("k|eygen-options", "OPTIONS", "more options for ssh-keygen"),
    Option("sh|ells", "SHELL,...", "start the first of these that is there; $SHELL by default"),
    Option("a|uto-retry ret|ry", "", "wait for a job that is not running yet"),
    Option("r|emove-on-interrupt", "", "remove the job on Ctrl-C or a signal"),
    Option("X", "", "forward X11"),
    Option("x", "", "do not"),
    *ACCESS_POINT_OPTIONS,
)
RETRY_FIRST_S, RETRY_MAX_S = 0.05, 1.0
LAST_WORDS_S = 3
HOST = "condor-job"

_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Visit(NamedTuple):
    job: str
    node: int = 0
    words: Sequence[str] = ()
    """What follows the host's name on ssh's command line."""
    client: Sequence[str] = ("ssh",)
    keygen_options: Sequence[str] = ()
    shells: str = ""
    forwards_x11: bool | None = None
    waits: bool = False
    removes_on_interrupt: bool = False


@command("condor_ssh_to_job", "[options] CLUSTER[.PROC[.NODE]] [COMMAND]...", OPTIONS, takes_command=True)
def main(arguments: Arguments) -> int:
    if not arguments.positionals:
        raise UsageError("name a job; -help lists the options")
    word, *words = arguments.positionals
    job, _, node = word.rpartition(".") if word.count(".") == 2 else (word, "", "0")
    if not (node.isascii() and node.isdigit() and len(node) < 10):
        raise UsageError(f"{word!r} is not a job id, such as 12.0, or a node's, such as 12.0.3")
    x11 = arguments.last("X", "x")
    wanted = Visit(
        str(job_id_of(job)),
        int(node),
        words,
        _split(arguments, "ssh") or ["ssh"],
        _split(arguments, "keygen-options"),
        arguments.value("shells") or "",
        x11.name == "X" if x11 else None,
        "auto-retry" in arguments,
        "remove-on-interrupt" in arguments,
    )
    return visit(access_point(load(), arguments), wanted)


def visit(where: AccessPoint, wanted: Visit) -> int:
    """Returns the exit status of ssh, which is the remote command's."""
    for number in _ENDING_SIGNALS:  # so that the keys are deleted
        signal.signal(number, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="condor_ssh_to_job.") as folder:
            tunnel = _open(where, wanted, _make_key(folder, wanted.keygen_options))
            return _run_client(folder, tunnel, wanted)
    except KeyboardInterrupt:
        if wanted.removes_on_interrupt:
            where.act(Action.REMOVE, Selection(ids=[wanted.job]), "its interactive session was interrupted")
        raise


def _split(arguments: Arguments, option: str) -> list[str]:
    try:
        return shlex.split(arguments.value(option) or "")
    except ValueError as error:
        raise UsageError(f"-{option} is not a command line: {error}") from None


def _make_key(folder: str, options: Sequence[str]) -> str:
    words = ["ssh-keygen", "-q", "-N", "", "-C", "", *["-t", "ed25519"] * (not options), *options]
    done = subprocess.run(
        [*words, "-f", f"{folder}/key"], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode or not os.path.exists(f"{folder}/key.pub"):
        raise KunturError(f"ssh-keygen made no key: {done.stderr.strip().partition(os.linesep)[0]}")
    with open(f"{folder}/key.pub") as file:
        return " ".join(file.read().split()[:2])


def _open(where: AccessPoint, wanted: Visit, key: str) -> Tunnel:
    request = (
        json.dumps({"key": key, "shells": wanted.shells or os.environ.get("SHELL", "")}).encode() + b"\n"
    )
    delay_s = RETRY_FIRST_S
    while True:
        try:
            return Tunnel(where, wanted.job, wanted.node, "ssh", request)
        except Refused as refusal:
            if refusal.status != NOT_RUNNING:
                raise
            for ad in where.query(Selection(ids=[wanted.job])).ads(["JobStatus", "Phase", "PhaseReason"]):
                is_coming = ad.integer("JobStatus") in (
                    JobStatus.IDLE,
                    JobStatus.RUNNING,
                    JobStatus.SUSPENDED,
                )
                if not (wanted.waits and is_coming):
                    hint = "; -auto-retry waits for it" * is_coming
                    why = f"{refusal} ({ad.text('Phase')}: {ad.text('PhaseReason')}){hint}"
                    raise Refused(why, NOT_RUNNING) from None
        time.sleep(delay_s)
        delay_s = min(delay_s * 1.5, RETRY_MAX_S)


def _run_client(folder: str, tunnel: Tunnel, wanted: Visit) -> int:
    """ssh closes the descriptors that it inherits, so its proxy command uses two named pipes."""
    if not (line := tunnel.read_line()):
        raise KunturError(f"Job {wanted.job} ended before the session began")
    greeting = json.loads(line)
    user, host_key = (" ".join(greeting[name].split()) for name in ("user", "host_key"))
    with open(f"{folder}/hosts", "w") as file:
        file.write(f"{HOST} {host_key}\n")
    for name in ("up", "down"):
        os.mkfifo(f"{folder}/{name}")
    place = folder.replace("%", "%%")
    options = {
        "User": json.dumps(user),
        "IdentityFile": f'"{place}/key"',
        "IdentitiesOnly": "yes",
        "UserKnownHostsFile": f'"{place}/hosts"',
        "GlobalKnownHostsFile": os.devnull,
        "StrictHostKeyChecking": "yes",
        "HostKeyAlias": HOST,
        "ControlPath": "none",
        "BatchMode": "yes",
        "ProxyCommand": shlex.join(["/bin/sh", "-c", 'cat <"$0/down" & exec cat >"$0/up"', place]),
    }
    if wanted.forwards_x11 is not None:
        options["ForwardX11"] = "yes" if wanted.forwards_x11 else "no"
    program, *own = wanted.client
    host = [] if os.path.basename(program) == "scp" else [HOST]  # to which any name will do
    words = [program, *(f"-o{name}={value}" for name, value in options.items()), *own, *host, *wanted.words]
    has_dialled = threading.Event()
    relaying = threading.Thread(target=_relay, args=(folder, tunnel, has_dialled), daemon=True)
    relaying.start()
    status = subprocess.run(words).returncode
    if has_dialled.is_set():
        relaying.join(LAST_WORDS_S)
    return status if status >= 0 else 128 - status


def _relay(folder: str, tunnel: Tunnel, has_dialled: threading.Event) -> None:
    with contextlib.suppress(OSError), open(f"{folder}/up", "rb") as up, open(f"{folder}/down", "wb") as down:
        has_dialled.set()
        tunnel.relay(up.fileno(), down.fileno())
