"""Running transfer plugins, and the files in which they are told what to do."""

import atexit
import contextlib
import errno
import os
import signal
import subprocess
import tempfile
import threading

from kuntur.classad import Ad, ParseError
from kuntur.classad.formats import read_ads, to_new
from kuntur.transfer.chores.tails import last_words
from kuntur.transfer.faults import Fault, TransferError

RESULTS_BYTES_MAX = 64 << 20


COMPLAINT_BYTES = 500


def write_errands(papers: str, errands: list[tuple[str, str]]) -> None:
    os.mkdir(papers, 0o700)
    ads = (to_new({"Url": url, "LocalFileName": path}) for url, path in errands)
    with open(f"{papers}/in", "wb") as file:
        file.writelines(os.fsencode(" ".join(map(str.strip, ad.split("\n"))).strip() + "\n") for ad in ads)
    open(f"{papers}/out", "wb").close()


def read_results(path: str) -> list[Ad]:
    results: list[Ad] = []
    with contextlib.suppress(OSError, ParseError), open(path, "rb") as file:
        results.extend(read_ads(os.fsdecode(file.read(RESULTS_BYTES_MAX))))
    return results


class Program:
    """One run, which a chore on another lane can cut short. Nothing in its process group outlives it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pid = 0
        self.is_killed = False


_running: set[Program] = set()


def run(
    program: Program, command: list[str], folder: str, variables: dict[str, str | None], lifetime_s: float
) -> tuple[int, str]:
    """Returns the exit status and the end of what it printed. A variable that is None is taken away."""
    environment = {name: value for name, value in {**os.environ, **variables}.items() if value is not None}
    timer = threading.Timer(lifetime_s, kill, [program])
    timer.daemon = True
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=said, stderr=said,
            start_new_session=True,
        )  # fmt: skip
        _running.add(program)
        with program.lock:
            program.pid = process.pid
        timer.start()
        if not program.is_killed:
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # until reaped, it keeps its group's id
        timer.cancel()
        was_killed = program.is_killed
        kill(program)
        _running.discard(program)
        status = process.wait()
        if was_killed:
            why = f"the plugin {command[0]} ran for longer than {lifetime_s:.0f} seconds"
            raise TransferError(Fault(why, errno.ETIME))
        return status, last_words(said.fileno(), COMPLAINT_BYTES)


def kill(program: Program) -> None:
    with program.lock, contextlib.suppress(ProcessLookupError, PermissionError):
        program.is_killed, pid, program.pid = True, program.pid, 0
        if pid:
            os.killpg(pid, signal.SIGKILL)


@atexit.register
def _kill_all() -> None:
    for program in list(_running):
        kill(program)
