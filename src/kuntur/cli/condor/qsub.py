"""condor_qsub: submit a script that was written for Torque, PBS or Grid Engine."""

import os
import re
import shlex
import sys
from collections.abc import Iterator

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Given, UsageError, parse
from kuntur.cli.condor.qsub_terms import OPTIONS, Terms
from kuntur.cli.condor.submitting import Submitter
from kuntur.client import AccessPoint, Selection
from kuntur.config import ConfigError, Origin, load
from kuntur.model.errors import KunturError
from kuntur.model.states import Action
from kuntur.submit.writing import arguments_text, lines_of

SCRIPT_BYTES_MAX = 1 << 20
"""Directives are sought this far into a script."""
_DIRECTIVE = re.compile(r"#(?:PBS|SGE|\$)\s+(-.*)")


@command("condor_qsub", "[options] SCRIPT [ARGUMENT]...", OPTIONS, takes_command=True)
def main(arguments: Arguments) -> int:
    if not arguments.positionals:
        raise UsageError("name a script; -help lists the options")
    script, *words = arguments.positionals
    is_program = arguments.value("b") in ("y", "yes")
    terms = Terms(script, words, None if is_program else _interpreter(script))
    for path in arguments.values("f") or [script] * (not is_program):
        for origin, given in _directives(path):
            try:
                terms.take(given)
            except UsageError as error:
                raise ConfigError(str(error), origin) from None
    for given in arguments:
        terms.take(given)
    text = terms.description()
    if "print" in arguments:
        print(text, end="")
    if "test" not in arguments:
        cluster = _submit(text, terms.dependencies)
        print(cluster if "terse" in arguments else f'Your job {cluster} ("{terms.name}") has been submitted')
    return 0


def _lines(path: str) -> list[str]:
    with open(path, encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        return file.read(SCRIPT_BYTES_MAX).split("\n")


def _interpreter(script: str) -> list[str]:
    first = _lines(script)[0]
    if first.endswith("\r"):
        raise KunturError(f"{script} has Windows line ends, which a shell cannot run: use dos2unix on it")
    if "\0" in first:
        raise KunturError(f"{script} is not a script; -b y submits a program")
    return (first[2:].strip().split(None, 1) if first.startswith("#!") else []) or ["/bin/bash"]


def _directives(path: str) -> Iterator[tuple[Origin, Given]]:
    for number, line in enumerate(_lines(path), 1):
        if found := _DIRECTIVE.match(line.strip()):
            try:
                options = parse(OPTIONS, shlex.split(found[1], comments=True))
            except (UsageError, ValueError) as error:
                raise ConfigError(str(error), Origin(path, number)) from None
            if options.positionals:
                raise ConfigError(f"{options.positionals[0]!r} belongs to no option", Origin(path, number))
            yield from ((Origin(path, number), given) for given in options)


def _submit(text: str, dependencies: list[str]) -> int:
    config = load("SUBMIT")
    access_point = AccessPoint(config)
    for dependency in dependencies:
        awaited = Selection([dependency.partition(":")[2]])
        if not access_point.summarize(awaited) and not any(access_point.history(awaited, 1).rows(["ProcId"])):
            raise KunturError(f"there is no job {awaited.ids[0]} to wait for")
    submitter = Submitter(config, access_point)
    cluster = submitter.submit(text, "condor_qsub")
    if dependencies:
        sentinel = {
            "universe": "local",
            "executable": sys.executable,
            "arguments": arguments_text(
                ["-m", "kuntur.cli.condor.qsub_sentinel", str(cluster), *dependencies]
            ),
            "description": f"sentinel of {cluster}",
            "getenv": "true",
            "initialdir": os.sep,
            "max_retries": "5",
        }
        try:
            submitter.submit(lines_of(sentinel) + "queue\n", "condor_qsub")
        except KunturError:
            access_point.act(Action.REMOVE, Selection([str(cluster)]), "nothing would have released it")
            raise
    return cluster
