"""What makes a function a condor_* command: its options, -help, -version, errors and exit status."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Sequence

from kuntur.cli.condor.options import Arguments, Option, UsageError, describe, parse
from kuntur.model.errors import KunturError, in_words

Main = Callable[[], int]

_COMMON = (Option("h|elp", "", "print this help"), Option("v|ersion", "", "print the version"))


def command(
    name: str,
    usage: str,
    options: Sequence[Option],
    *,
    prefix: str = "Error: ",
    failure: int = 1,
    takes_command: bool = False,
    ignores_case: bool = False,
) -> Callable[[Callable[[Arguments], int]], Main]:
    """Turn `run(arguments) -> exit status` into an entry point.

    `usage` follows the command's name in -help. An expected error prints one line that starts with
    `prefix`, and exits with `failure`.
    """
    table = (*options, *_COMMON)

    def decorate(run: Callable[[Arguments], int]) -> Main:
        def answer() -> int:
            arguments = parse(table, sys.argv[1:], takes_command, ignores_case)
            if "help" in arguments:
                print(f"Usage: {name} {usage}\n\nOptions, which may be abbreviated:\n{describe(table)}")
                return 0
            if "version" in arguments:
                from kuntur.cli.condor.version import banner

                print(banner())
                return 0
            return run(arguments)

        def main() -> int:
            status = guarded(answer, prefix, failure)
            gc.freeze()  # or Python would spend a tenth of the command's time seeking garbage as it exits
            return status

        return main

    return decorate


def guarded(answer: Main, prefix: str = "Error: ", failure: int = 1) -> int:
    """Run a command so that an expected error, a closed pipe and Ctrl-C end it without a traceback."""
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            # PYTHONUNBUFFERED, common in containers, would cost a system call for each line.
            stream.reconfigure(
                encoding="utf-8",
                errors="surrogateescape",
                line_buffering=stream.isatty(),
                write_through=False,
            )
    try:
        try:
            return answer()
        finally:
            if sys.stdout:  # not print(), whose empty write fails on a socket that the reader has shut
                sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except _expected_errors() as error:
        print(f"{prefix}{in_words(error)}", file=sys.stderr)
        return failure


def _expected_errors() -> tuple[type[Exception], ...]:
    """Called only once something has been raised, so a command pays for no import that it does not use."""
    from kuntur.classad import ParseError

    return UsageError, KunturError, ParseError, OSError
