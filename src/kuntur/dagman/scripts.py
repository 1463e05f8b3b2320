"""Running PRE, POST and HOLD scripts."""

import errno
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from kuntur.dagman.core.actions import RunScript

CANNOT_RUN = 1  # the status of a script that could not be started
_LIKELY_CAUSES = {
    errno.ENOENT: "It is missing, or its #! line names a missing program or ends in a carriage return.",
    errno.ENOEXEC: "It needs a #! line.",
    errno.EACCES: "It may lack the permission to execute: see chmod +x.",
}


class Ended(NamedTuple):
    order: RunScript
    code: int  # minus a signal
    trouble: str
    generation: int


class Scripts:
    def __init__(self, post: Callable[[Ended], None]) -> None:
        """`post` is called from any thread."""
        self._post = post
        self._groups: set[int] = set()
        self._generation = 0

    def is_wanted(self, ended: Ended) -> bool:
        return ended.generation == self._generation

    def start(self, order: RunScript) -> None:
        import subprocess

        directory = os.path.abspath(order.node.directory)
        program, streams = os.path.join(directory, order.words[0]), order.script.debug_streams
        # Output is kept in memory, and added to the DEBUG file in one piece.
        output = os.memfd_create("script") if streams else None
        try:
            process = subprocess.Popen(
                [program, *order.words[1:]],
                cwd=directory,
                stdin=subprocess.DEVNULL,
                stdout=output if streams in ("STDOUT", "ALL") else subprocess.DEVNULL,
                stderr=output if streams in ("STDERR", "ALL") else subprocess.DEVNULL,
                process_group=0,
            )
        except OSError as error:
            if output is not None:
                os.close(output)
            cause = _LIKELY_CAUSES.get(error.errno or 0, "")
            trouble = f"cannot run {error.filename or program}: {error.strerror}. {cause}".strip()
            self._post(Ended(order, CANNOT_RUN, trouble, self._generation))
            return
        self._groups.add(process.pid)
        generation = self._generation

        def watch() -> None:
            code = process.wait()
            self._groups.discard(process.pid)
            trouble = "" if output is None else _keep_output(order, code, output)
            self._post(Ended(order, code, trouble, generation))

        threading.Thread(target=watch, daemon=True).start()

    def kill_all(self) -> None:
        self._generation += 1
        for group in list(self._groups):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(group, signal.SIGKILL)


def _keep_output(order: RunScript, code: int, output: int) -> str:
    """Returns what went wrong, if anything."""
    ending = f"Signal={-code}" if code < 0 else f"ExitCode={code}"
    banner = (
        f"*** Node={order.node.name} Type={order.script.when.value} {ending} "
        f"Completion={int(time.time())} Cmd='{' '.join(order.words)}'\n"
    )
    path = os.path.join(order.node.directory, order.script.debug_file)
    with open(output, "rb") as captured:
        captured.seek(0)
        data = os.fsencode(banner) + captured.read()
    try:
        with open(path, "ab", buffering=0) as file:
            file.write(data)
    except OSError as error:
        return f"cannot write {path}: {error.strerror}"
    return ""
