"""`kuntur check`"""

import json
import os
import re
from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import Annotated

import typer

from kuntur.check.findings import Findings
from kuntur.classad import Ad
from kuntur.cli.verbs import Json, Name
from kuntur.client import AccessPoint, CentralManager
from kuntur.client.mismatch import empty_slots
from kuntur.config import ConfigError, load, read_text
from kuntur.model import wording
from kuntur.model.errors import KunturError
from kuntur.submit import Site
from kuntur.submit.description import is_definition


class Kind(StrEnum):
    SUBMIT = "submit"
    DAG = "dag"
    CONFIG = "config"


_ENDINGS = {
    ".dag": Kind.DAG,
    ".sub": Kind.SUBMIT,
    ".submit": Kind.SUBMIT,
    ".config": Kind.CONFIG,
    ".conf": Kind.CONFIG,
}
_SIGNS = {
    Kind.DAG: r"(?im)^\s*(job|node|subdag|splice|parent|final|submit-description)\s+[^\s=]",
    Kind.SUBMIT: r"(?im)^\s*(queue\b|(executable|arguments|universe|shell|request_\w+)\s*=)",
}


def check(
    words: Annotated[list[str], typer.Argument(metavar="FILE", help="Also NAME=VALUE, to set a macro.")],
    kind: Annotated[
        Kind | None, typer.Option("--as", help="What the files are, if that is not plain.")
    ] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Do not ask the pool what it has.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 for warnings too.")] = False,
    as_json: Json = False,
    name: Name = None,
) -> None:
    """Find mistakes in a submit file, a DAG or a configuration."""
    definitions = list(filter(is_definition, words))
    checker = Checker(name, offline)
    results = {file: checker.check(file, kind, definitions) for file in words if file not in definitions}
    if not results:
        raise KunturError("Name a file to check")
    if as_json:
        print(json.dumps([{"file": file, **found._asdict()} for file, found in results.items()], indent=2))
    for file, found in () if as_json else results.items():
        print(*map(wording.printable, _lines(file, found)), sep="\n")
    if checker.trouble:
        typer.echo(f"Requests were not held against the pool's slots. {checker.trouble}", err=True)
    raise typer.Exit(int(any(found.errors or (strict and found.warnings) for found in results.values())))


def kind_of(file: str, text: str) -> Kind:
    signed = (kind for kind, sign in _SIGNS.items() if re.search(sign, text))
    return _ENDINGS.get(os.path.splitext(file)[1].lower()) or next(signed, Kind.CONFIG)


class Checker:
    def __init__(self, access_point: str | None, is_offline: bool) -> None:
        self._access_point, self._is_offline = access_point, is_offline
        self.trouble = ""

    def check(self, file: str, kind: Kind | None, definitions: Sequence[str]) -> Findings:
        try:
            text = read_text(file)
        except OSError as error:
            return Findings([f"cannot read {file}: {error.strerror}"], [])
        except ConfigError as error:
            return Findings([str(error)], [])
        match kind or kind_of(file, text):
            case Kind.CONFIG:
                from kuntur.check.configurations import check_configuration

                found = check_configuration(file)
            case Kind.DAG:
                from kuntur.check.dags import check_dag

                found = check_dag(file, self._site, self.slots)
            case Kind.SUBMIT:
                from kuntur.check.descriptions import check_description

                found = check_description(text, file, definitions, self._site, load("SUBMIT"), self.slots)
        return Findings(_in_order(found.errors), _in_order(found.warnings), found.summary)

    @cached_property
    def _site(self) -> Site:
        config, commands = load("SUBMIT"), None
        if not self._is_offline:
            try:
                commands = AccessPoint(config, self._access_point).extended_commands()
            except KunturError as error:
                self._is_offline, self.trouble = True, str(error)
        return Site.here(config, commands)

    @cached_property
    def slots(self) -> Sequence[Ad]:
        try:
            return [] if self._is_offline else empty_slots(CentralManager(load()))
        except KunturError as error:
            self.trouble = str(error)
            return []


def _in_order(messages: list[str]) -> list[str]:
    def place(message: str) -> tuple[str, int]:
        found = re.match(r"(.*?), line ([0-9]+):", message)
        return (found[1], int(found[2])) if found else ("", 0)

    return sorted(dict.fromkeys(messages), key=place)


def _lines(file: str, found: Findings) -> list[str]:
    lines = [*(f"Error: {each}" for each in found.errors), *(f"Warning: {each}" for each in found.warnings)]
    counts = [
        wording.count(len(each), noun)
        for noun, each in (("error", found.errors), ("warning", found.warnings))
        if each
    ]
    summary = f" ({found.summary})" * bool(found.summary)
    return [*lines, f"{file}{summary}: {' and '.join(counts) or 'nothing is wrong'}."]
