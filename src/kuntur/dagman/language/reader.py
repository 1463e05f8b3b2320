"""Reading DAG files. Nodes and splices are defined first, so that commands may come in any order."""

import gc
import os
from collections.abc import Sequence
from typing import NoReturn

from kuntur.config import ConfigError, Origin, read_text
from kuntur.config.errors import excerpt
from kuntur.dagman.core.graph import Dag, Inline, Kind, Node
from kuntur.dagman.language import words
from kuntur.dagman.language.commands import COMMANDS, OF_THE_TOP, USAGES, Malformed, counted
from kuntur.dagman.language.errors import CycleError, DagError, Mistake, Problem
from kuntur.dagman.language.scope import Scope
from kuntur.model.spelling import closest

NESTING_MAX = 64
FILES_MAX = 50_000
LINES_MAX = 10_000_000
NAME_CHARACTERS_MAX = 900
PROBLEMS_MAX = 20
CYCLE_SHOWN_MAX = 30

_KINDS = {kind.value: kind for kind in Kind if kind is not Kind.JOIN}
_RESERVED = frozenset(("PARENT", "CHILD", "ALL_NODES"))

# A command that waits for the definitions: its keyword, the rest of it, its file and its line.
_Waiting = tuple[str, str, str, int]


def read_dag(
    files: Sequence[str],
    directory: str = "",
    *,
    uses_dag_folders: bool = False,
    numbers_names: bool = True,
    allows_any_name: bool = False,
) -> Dag:
    """Paths in the result are relative to `directory`, as `files` are. Raises DagError."""
    reader = _Reader(Dag(files), directory, uses_dag_folders, allows_any_name)
    # Nothing that is made here is garbage, and looking for some would double the time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        for number, file in enumerate(files):
            prefix = f"{number}." if len(files) > 1 and numbers_names else ""
            reader.read_top(
                Scope(reader.dag, prefix, os.path.dirname(file) if uses_dag_folders else ""), file
            )
        return reader.finish()
    finally:
        if was_collecting:
            gc.enable()


class _Reader:
    def __init__(self, dag: Dag, directory: str, uses_dag_folders: bool, allows_any_name: bool) -> None:
        self.dag = dag
        self._directory = directory
        self._uses_dag_folders, self._allows_any_name = uses_dag_folders, allows_any_name
        self._problems: list[Problem] = []
        self._files = self._lines = 0

    def read_top(self, scope: Scope, file: str) -> None:
        try:
            self._read_scope(scope, file, ())
        except Mistake as mistake:
            self._note(mistake, "", file, 0)

    def finish(self) -> Dag:
        if not self._problems and (cycle := self.dag.cycle()):
            names = [node.name for node in cycle]
            if len(names) > CYCLE_SHOWN_MAX:
                names[CYCLE_SHOWN_MAX - 2 : -1] = [f"({len(names) - CYCLE_SHOWN_MAX + 1:,} more)"]
            path = " -> ".join([*names, names[0]])
            raise CycleError([Problem(f"these nodes form a cycle: {path}", cycle[0].origin, "PARENT")])
        if self._problems:
            raise DagError(self._problems, self.dag.config_file)
        return self.dag

    def _read_scope(self, scope: Scope, file: str, within: tuple[str, ...]) -> None:
        waiting: list[_Waiting] = []
        splices: list[tuple[_Waiting, tuple[str, ...]]] = []
        self._read_file(scope, file, within, waiting, splices)
        if scope.descriptions or scope.outer:
            for node in scope.nodes:
                if node.kind is not Kind.SUBDAG and not node.inline:
                    node.inline = scope.description(node.file)
        for (keyword, text, source, line), chain in splices:
            try:
                self._splice(scope, text, chain)
            except Mistake as mistake:
                self._note(mistake, keyword, source, line)
        if self._problems:  # a node that is missing for a mistake would be blamed on all who name it
            waiting = [each for each in waiting if each[0] in OF_THE_TOP]
        for keyword, text, source, line in waiting:
            try:
                if scope.outer and keyword in OF_THE_TOP:
                    self._warn(f"{Origin(source, line)}: {keyword} has no effect in a splice")
                else:
                    COMMANDS[keyword](scope, text)
            except Mistake as mistake:
                self._note(mistake, keyword, source, line)

    def _read_file(
        self,
        scope: Scope,
        file: str,
        within: tuple[str, ...],
        waiting: list[_Waiting],
        splices: list[tuple[_Waiting, tuple[str, ...]]],
    ) -> None:
        lines = enumerate(self._lines_of(file, within), 1)
        within += (os.path.normpath(file),)
        keywords: dict[str, str] = {}
        for line, command in words.commands(lines):
            first, *rest = command.split(None, 1)
            text = rest[0] if rest else ""
            keyword = keywords.get(first) or keywords.setdefault(first, words.keyword(first))
            try:
                if keyword in COMMANDS:
                    waiting.append((keyword, text, file, line))
                elif keyword in _KINDS:
                    self._define(scope, _KINDS[keyword], words.split(text), lines, file, line)
                elif keyword == "SUBMIT_DESCRIPTION":
                    self._describe(scope, text, lines, Origin(file, line))
                elif keyword == "SPLICE":
                    splices.append(((keyword, text, file, line), within))
                elif keyword == "INCLUDE":
                    self._read_file(scope, scope.path(counted(text, 1, 1)[0]), within, waiting, splices)
                else:
                    raise Mistake(_not_a_command(first, command))
            except Mistake as mistake:
                self._note(mistake, keyword, file, line)

    def _lines_of(self, file: str, within: tuple[str, ...]) -> list[str]:
        if (path := os.path.normpath(file)) in within:
            raise Mistake(f"{file} would be inside itself: {' -> '.join([*within, path])}")
        try:
            text = read_text(os.path.join(self._directory, file))
        except OSError as error:
            raise Mistake(f"cannot read {file}: {error.strerror}") from None
        except ConfigError as error:
            raise Mistake(error.message) from None
        if "\0" in text:
            raise Mistake(f"{file} is not plain text: save it as UTF-8, not UTF-16")
        # Files joined by `cat` have a byte-order mark in the middle.
        lines = text.replace("\n\ufeff", "\n").split("\n")
        self._files += 1
        self._lines += len(lines)
        if len(within) > NESTING_MAX:
            self._give_up(f"INCLUDE and SPLICE nest more than {NESTING_MAX} deep", file)
        if self._files > FILES_MAX:
            self._give_up(f"INCLUDE and SPLICE read more than {FILES_MAX:,} files", file)
        if self._lines > LINES_MAX:
            self._give_up(f"the DAG has more than {LINES_MAX:,} lines: divide it with SUBDAG", file)
        return lines

    def _define(
        self, scope: Scope, kind: Kind, given: list[str], lines: words.Lines, source: str, line: int
    ) -> None:
        if kind is Kind.SUBDAG and (not given or given.pop(0).upper() != "EXTERNAL"):
            raise Malformed
        if len(given) < 2:
            raise Malformed
        name, file, *options = given
        node = Node(scope.prefix + name, file, source, line)
        if file.startswith(("{", "@=")):
            node.inline, more = _read_inline(file, lines, node.origin)
            scope.descriptions.setdefault(name, node.inline)
            options += more
        self._check_name(scope, name)
        if scope.directory:
            node.directory = scope.directory
        if kind is not Kind.JOB:
            self._make_special(scope, node, kind)
        self.dag.nodes[node.name] = node
        scope.nodes.append(node)
        while options:
            option = (word := options.pop(0)).upper()
            if option == "DIR" and options:
                if self._uses_dag_folders and not scope.outer:
                    raise Mistake("DIR cannot go with -usedagdir")
                node.directory = scope.path(options.pop(0))
            elif option == "NOOP":
                node.is_noop = True
            elif option == "DONE" and kind is not Kind.FINAL:
                node.is_premarked = True
            else:
                raise Malformed if option == "DIR" else words.unexpected(word)

    def _make_special(self, scope: Scope, node: Node, kind: Kind) -> None:
        node.kind = kind
        if kind is Kind.SUBDAG and node.inline:
            raise Mistake("a SUBDAG names a file; it cannot be written inline")
        if kind in (Kind.FINAL, Kind.PROVISIONER):
            if scope.outer:
                raise Mistake(f"a splice cannot have a {kind.value} node")
            if other := getattr(self.dag, kind.value.lower()):
                raise Mistake(f"a DAG has one {kind.value} node, and {other.name} is that ({other.origin})")
            setattr(self.dag, kind.value.lower(), node)

    def _check_name(self, scope: Scope, name: str) -> None:
        if name.upper() in _RESERVED:
            raise Mistake(f"{name} is a word of the language, and cannot be a name")
        if "+" in name and not self._allows_any_name:
            raise Mistake(f"the name {excerpt(name)} holds a +, which is kept for the nodes of splices")
        if not name or " " in name or not name.isprintable():
            raise Mistake(f"the name {excerpt(name)} is empty, or holds a blank or an invisible character")
        if len(scope.prefix) + len(name) > NAME_CHARACTERS_MAX:
            raise Mistake(f"the name {excerpt(name)} is longer than {NAME_CHARACTERS_MAX} characters")
        if other := self.dag.nodes.get(scope.prefix + name):
            raise Mistake(f"there is a node {name} already ({other.origin})")
        if name in scope.splices:
            raise Mistake(f"there is a splice {name} already")

    def _describe(self, scope: Scope, text: str, lines: words.Lines, origin: Origin) -> None:
        name, opening = counted(text, 2, 2)
        inline, more = _read_inline(opening, lines, origin)
        if more:
            raise words.unexpected(more[0])
        if other := scope.descriptions.get(name):
            raise Mistake(f"there is a description {excerpt(name)} already ({other.origin})")
        scope.descriptions[name] = inline

    def _splice(self, scope: Scope, text: str, within: tuple[str, ...]) -> None:
        name, file, *options = counted(text, 2, 4)
        if options and (len(options) < 2 or options[0].upper() != "DIR"):
            raise Malformed
        self._check_name(scope, name)
        directory = scope.path(options[1]) if options else scope.directory
        splice = scope.splices[name] = Scope(self.dag, f"{scope.prefix}{name}+", directory, scope)
        self._read_scope(splice, splice.path(file), within)
        splice.find_ends()

    def _warn(self, warning: str) -> None:
        if len(self.dag.warnings) < PROBLEMS_MAX and warning not in self.dag.warnings:
            self.dag.warnings.append(warning)

    def _note(self, mistake: Mistake, keyword: str, source: str, line: int) -> None:
        reason = f"write {USAGES[keyword]}" if isinstance(mistake, Malformed) else str(mistake)
        self._problems.append(Problem(reason, Origin(source, line), keyword if keyword in USAGES else ""))
        if len(self._problems) == PROBLEMS_MAX:
            raise DagError(self._problems, self.dag.config_file)

    def _give_up(self, reason: str, file: str) -> NoReturn:
        raise DagError([*self._problems, Problem(reason, Origin(file))])


def _read_inline(opening: str, lines: words.Lines, origin: Origin) -> tuple[Inline, list[str]]:
    """A description up to its closing line, and the words that follow on that line."""
    if opening != "{" and not (opening.startswith("@=") and opening[2:]):
        raise Mistake("a description begins with { or @=tag at the end of a line")
    closing = "}" if opening == "{" else "@" + opening[2:]
    body: list[str] = []
    for _, line in lines:
        if closing in line and (given := words.split(line))[0] == closing:
            return Inline("\n".join(body), origin), given[1:]
        body.append(line)
    raise Mistake(f"this description never ends: close it with a line {closing}")


def _not_a_command(first: str, command: str) -> str:
    if "=" in command and not command.partition("=")[0].strip().count(" "):
        advice = ": this looks like a submit file, which is for condor_submit"
    elif near := closest(first, map(str.lower, USAGES)):
        advice = f": did you mean {USAGES[near.upper()].split()[0]}?"
    else:
        advice = ""
    return f"{excerpt(first)} is not a command of the DAG language{advice}"
