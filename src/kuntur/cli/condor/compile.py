"""condor_compile: run a compiler. The standard universe needs no special linking, so it adds nothing."""

import os

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, UsageError
from kuntur.model.errors import KunturError


@command("condor_compile", "COMPILER [ARGUMENT]...", (), takes_command=True)
def main(arguments: Arguments) -> int:
    words = arguments.positionals
    if not words:
        raise UsageError("give a command, as in: condor_compile gcc -o sim sim.c")
    try:
        os.execvp(words[0], words)
    except OSError as error:
        raise KunturError(f"Cannot run {words[0]}: {error.strerror}") from None
