"""`kuntur run`"""

import glob
import os
import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import Annotated

import typer

from kuntur.cli.condor.submitting import Submitter
from kuntur.cli.run_watch import Watch
from kuntur.cli.verbs import Name
from kuntur.client import AccessPoint
from kuntur.config import Origin, load
from kuntur.config.errors import excerpt
from kuntur.config.lines import read_input
from kuntur.model.errors import KunturError
from kuntur.submit import Submission, kinds
from kuntur.submit.description import literal
from kuntur.submit.queue import Queue
from kuntur.submit.writing import arguments_text, inert

ITEMS_MAX = 100_000
PLACE = "{}"
_HERE = Origin("kuntur run")

app = typer.Typer()


@app.command("run", context_settings={"allow_interspersed_args": False})
def run(
    command: Annotated[list[str], typer.Argument(metavar="CMD", help="A program and its arguments.")],
    cpus: Annotated[int | None, typer.Option(min=1, metavar="N", help="CPUs for each job.")] = None,
    memory: Annotated[str | None, typer.Option(metavar="SIZE", help="Memory for each job, as 2GB.")] = None,
    disk: Annotated[str | None, typer.Option(metavar="SIZE", help="Scratch space for each job.")] = None,
    gpus: Annotated[int | None, typer.Option(min=0, metavar="N", help="GPUs for each job.")] = None,
    each: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ITEMS",
            help="One job for each item, which replaces {} in CMD or else is added to it: "
            "a,b,c or 1..100 or '*.csv' or @FILE.",
        ),
    ] = None,
    name: Name = None,
) -> None:
    """Run a command or a sweep as jobs, with no submit file."""
    items = [item for text in each for item in items_of(text)] if each else None
    if items is not None and not 0 < len(items) <= ITEMS_MAX:
        raise KunturError(f"--each gives {len(items):,} items, and needs from 1 to {ITEMS_MAX:,}")
    requests = {"cpus": cpus, "gpus": gpus, "memory": _size("memory", memory), "disk": _size("disk", disk)}
    program = _program(command[0], is_sweep=items is not None)
    config = load("SUBMIT")
    access_point = AccessPoint(config, name)
    submitter = Submitter(config, access_point)
    submission = submitter.begin()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    folder, is_kept = os.path.basename(tempfile.mkdtemp(prefix="kuntur-run-", dir=".")), False
    try:
        _describe(submission, program, folder, requests)
        submission.queue(_queue(command[1:], items))
        with Watch(config, access_point, submission.clusters[0], items) as watch:
            submission.send(access_point)
            status = watch.until_the_end()
        is_kept = bool(status and watch.is_over)
    finally:
        if not is_kept:
            shutil.rmtree(folder, ignore_errors=True)
    raise typer.Exit(status)


def items_of(text: str) -> list[str]:
    if text.startswith("@"):
        return [line.strip() for line in read_input(text[1:]).split("\n") if line.strip()]
    return [item for part in text.split(",") if part.strip() for item in _expanded(part.strip())]


def _expanded(part: str) -> list[str]:
    if found := re.fullmatch(r"(-?[0-9]{1,15})\.\.(-?[0-9]{1,15})", part):
        first, last = int(found[1]), int(found[2])
        if not 0 <= last - first < ITEMS_MAX:
            raise KunturError(f"--each {part} must count upwards, through at most {ITEMS_MAX:,} numbers")
        width = len(found[1]) if re.match("0.", found[1]) else 0
        return [f"{number:0{width}}" for number in range(first, last + 1)]
    if "*" not in part:
        return [part]
    if not (paths := sorted(glob.glob(part, recursive=True))):
        raise KunturError(f"--each {excerpt(part)} matches no file")
    return paths


def _size(resource: str, text: str | None) -> str | None:
    """A bare number is refused, since half of its writers mean another unit than HTCondor's."""
    if text is not None and not (re.search("(?i)[kmgt]", text) and kinds.size(text[:40], "m")):
        raise KunturError(f"--{resource} takes a size with its unit, such as 500MB or 2GB, not {text!r}")
    return text


def _program(word: str, is_sweep: bool) -> str:
    if is_sweep and PLACE in word:
        raise KunturError("{} stands for an argument. To run each item as a command, write: sh -c {}")
    if found := shutil.which(word):
        return os.path.abspath(found)
    if os.path.isfile(word):
        hint = f"make it executable: chmod +x {word}" if not os.access(word, os.X_OK) else f"write ./{word}"
    elif " " in word:
        hint = "for a line of shell, write: kuntur run sh -c 'LINE'"
    else:
        hint = "there is no such file" if "/" in word else "it is not on PATH"
    raise KunturError(f"Cannot run {word}: {hint}")


def _describe(submission: Submission, program: str, folder: str, requests: Mapping[str, object]) -> None:
    commands = {
        "executable": literal(program),
        "transfer_executable": "false",
        "should_transfer_files": "NO",
        "arguments": "$(words)",
        "getenv": "true",
        "output": f"{folder}/$(Process).out",
        "error": f"{folder}/$(Process).err",
        "log": f"{folder}/log",
        "batch_name": literal(re.sub(r"\W", "_", os.path.basename(program))),
        **{f"request_{resource}": str(amount) for resource, amount in requests.items() if amount is not None},
    }
    for name, value in commands.items():
        submission.description.define(name, value, _HERE)


def _queue(arguments: Sequence[str], items: list[str] | None) -> Queue:
    if items and not any(PLACE in word for word in arguments):
        arguments = [*arguments, PLACE]
    lists = [[word.replace(PLACE, item) for word in arguments] for item in items] if items else [arguments]
    rows = [[inert(arguments_text(words))] for words in lists]
    return Queue(_HERE, names=["words"], rows=rows, indexes=range(len(rows)))
