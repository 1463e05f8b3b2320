"""condor_tail: the end of a running job's output."""

import queue
import sys
import threading
import time
from collections.abc import Iterator

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError
from kuntur.cli.condor.selecting import ACCESS_POINT_OPTIONS, access_point, job_id_of
from kuntur.client import AccessPoint
from kuntur.client.live_output import NOT_RUNNING, read_live
from kuntur.config import load
from kuntur.model.errors import KunturError, Refused

OPTIONS = (
    Option("f|ollow", "", "go on as the job writes, until it stops"),
    Option("m|axbytes", "COUNT", "start this far from the end; 1024 by default"),
    Option("a|uto-retry", "", "wait for a job that is not running yet"),
    Option("no-s|tdout", "", "leave out standard output"),
    Option("s|tderr", "", "show standard error instead"),
    *ACCESS_POINT_OPTIONS,
)
BYTES_BY_DEFAULT = 1024
RETRY_S = 0.25


@command("condor_tail", "[options] JOB [FILE]...", OPTIONS)
def main(arguments: Arguments) -> int:
    if not arguments.positionals:
        raise UsageError("name a job; -help lists the options")
    word, *names = arguments.positionals
    job, size = str(job_id_of(word)), arguments.integer("maxbytes")
    if size is not None and size < 1:
        raise UsageError("-maxbytes must be greater than zero")
    files = [*["stderr"] * ("stderr" in arguments), *(f"./{name}" for name in names)]
    if not files and "no-stdout" in arguments:
        raise UsageError("-no-stdout needs -stderr or a file")
    where, follow = access_point(load(), arguments), "follow" in arguments
    streams = [
        _open(where, job, file, -(size or BYTES_BY_DEFAULT), follow, "auto-retry" in arguments)
        for file in files or ["stdout"]
    ]
    for stream in [_interleaved(streams)] if follow else streams:
        for piece in stream:
            sys.stdout.buffer.write(piece)
            sys.stdout.buffer.flush()
    return 0


def _open(where: AccessPoint, job: str, file: str, offset: int, follow: bool, waits: bool) -> Iterator[bytes]:
    while True:
        try:
            return read_live(where, job, file, offset, follow)
        except Refused as refusal:
            if not waits or refusal.status != NOT_RUNNING:
                raise
        time.sleep(RETRY_S)


def _interleaved(streams: list[Iterator[bytes]]) -> Iterator[bytes]:
    arrived = queue.Queue[bytes | KunturError | None](len(streams))

    def listen(stream: Iterator[bytes]) -> None:
        try:
            for piece in stream:
                arrived.put(piece)
            arrived.put(None)
        except KunturError as error:
            arrived.put(error)

    for stream in streams:
        threading.Thread(target=listen, args=(stream,), daemon=True).start()
    for _ in streams:
        while (piece := arrived.get()) is not None:
            if isinstance(piece, KunturError):
                raise piece
            yield piece
