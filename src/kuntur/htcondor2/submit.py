"""Submit descriptions."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, Self, TypeAlias

from kuntur.classad2 import ClassAd, ExprTree
from kuntur.config import Line, Macros, Origin, Statement
from kuntur.config.references import NAME
from kuntur.htcondor2.enums import SubmitMethod
from kuntur.htcondor2.errors import HTCondorValueError, translated
from kuntur.htcondor2.settings import current
from kuntur.submit import Description, Site, parse_queue
from kuntur.submit.description import DescriptionReader, macro_name

Value: TypeAlias = str | int | float | ExprTree | ClassAd | os.PathLike[str]

SOURCE = "the Submit object"
_QUEUE = r"(?i)^\s*queue(?:\s+|$)"


class Submit(MutableMapping[str, str]):
    """Commands and macros, by name in any case, and a queue statement.

    Made of a mapping or of a submit file's text; keywords are added to either.
    """

    def __init__(
        self, input: str | Mapping[str, Value] | None = None, queue: str | None = None, **commands: Value
    ) -> None:
        self._macros = Macros({})
        self._queue = Line("", Origin(SOURCE))
        self._following: tuple[Line, ...] = ()  # its items, and any further statements
        self._method: int = SubmitMethod.PythonBindings
        if isinstance(input, str):
            self._read(input)
        elif isinstance(input, Submit):
            vars(self).update(vars(input), _macros=input._macros.copy())
        elif isinstance(input, Mapping):
            for name, value in input.items():
                self[name] = value
        elif input is not None:
            raise TypeError("input must be a mapping, a string or None")
        for name, value in commands.items():
            self[name] = value
        if queue is not None:
            self.setQArgs(queue)

    def __getitem__(self, name: str) -> str:
        try:
            return self._macros.values[_key(name)]
        except KeyError:
            raise KeyError(name) from None

    @translated()
    def __setitem__(self, name: str, value: Value) -> None:
        if _key(name) == "queue":
            raise HTCondorValueError("queue is not a command: give the keyword queue=, or call setQArgs")
        if not NAME.fullmatch(name := macro_name(name.strip())):
            raise HTCondorValueError(f"{name!r} is not a name: use letters, digits, '_' and '.'")
        self._macros.define(name, text_of(value, name), Origin(f"{SOURCE}, at {name}"))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        del self._macros.values[_key(name)], self._macros.definitions[_key(name)]

    def __iter__(self) -> Iterator[str]:
        return iter([definition.name for definition in list(self._macros.definitions.values())])

    def __len__(self) -> int:
        return len(self._macros.values)

    def __copy__(self) -> Self:
        return type(self)(self)

    def __str__(self) -> str:
        """A submit file."""
        return self._commands_text() + self._queue_text()

    def __repr__(self) -> str:
        return f"Submit({self})"

    @translated()
    def expand(self, attr: str) -> str:
        """A value, with its macros expanded."""
        if attr not in self:
            raise KeyError(attr)
        return self._describe(Site.here(current())).value(_key(attr)) or ""

    def getQArgs(self) -> str:
        """What follows the word `queue`."""
        return self._queue.text

    def setQArgs(self, args: str) -> None:
        """Replace the queue statement. `args` may start with `queue`, and go on with lines of items."""
        if not isinstance(args, str):
            raise TypeError("the arguments of a queue statement must be a string")
        first, *others = re.sub(_QUEUE, "", args).splitlines() or [""]
        origin = Origin(SOURCE)
        self._queue = Line(first.strip(), origin)
        self._following = tuple(Line(line.strip(), origin) for line in others if line.strip())

    @translated()
    def itemdata(self, qargs: str | None = None) -> Iterator[dict[str, str]] | None:
        """The items of the queue statement, or of `qargs`. None if it has only a count."""
        source = self if qargs is None else Submit(self, qargs)
        description = source._describe(Site.here(current()))
        queue = parse_queue(
            source._statement(), description, lambda said, _: warnings.warn(said, stacklevel=2)
        )
        return iter([dict(zip(queue.names, row, strict=True)) for row in queue.rows]) if queue.names else None

    def getSubmitMethod(self) -> int:
        return int(self._method)

    def setSubmitMethod(self, method_value: int = -1, allow_reserved_values: bool = False) -> None:
        """Choose the jobs' JobSubmitMethod. With a negative one they have none."""
        if not isinstance(method_value, int):
            raise TypeError("method_value must be an integer")
        if SubmitMethod.MinReserved <= method_value < SubmitMethod.MaxReserved and not allow_reserved_values:
            raise HTCondorValueError("methods below 100 are reserved: pass allow_reserved_values=True")
        self._method = method_value

    def issue_credentials(self) -> str | None:
        """None, for no address to visit: tokens are stored beforehand, with Credd."""
        return None

    @classmethod
    @translated()
    def from_dag(cls, filename: str | os.PathLike[str], options: Mapping[str, Any] | None = None) -> Self:
        """The DAGMan job that runs a DAG file. `options` are those of condor_submit_dag."""
        from kuntur.dagman.manager_job import prepare
        from kuntur.dagman.options import OptionError, Options

        try:
            chosen = Options(options or {})
        except OptionError as error:
            raise _BadOption(str(error)) from None
        job = prepare([os.fspath(filename)], chosen, environ=current().environ)
        for warning in job.warnings:
            warnings.warn(warning, stacklevel=3)
        return cls(job.text)

    @staticmethod
    def from_dag_options() -> None:
        """Print the options that from_dag takes."""
        from kuntur.dagman.options import ROWS

        for row in ROWS:
            kind = {"": "bool", "N": "int"}.get(row.value, "str")
            print(f"{row.name:<28}{kind:<6}{row.help}")

    @translated()
    def _read(self, text: str) -> None:
        config = current()
        description = Description(Site.here(config))
        reader = DescriptionReader(description, config)
        if statement := next(reader.queue_statements(text, SOURCE), None):
            self._queue, self._following = Line(statement.text, statement.origin), tuple(statement.following)
        self._macros.values, self._macros.definitions = description.values, description.definitions
        if reader.warnings:
            warnings.warn("\n".join(reader.warnings), stacklevel=4)

    def _describe(self, site: Site) -> Description:
        description = Description(site)
        self._fill(description)
        return description

    def _fill(self, description: Description) -> None:
        macros = self._macros.copy()
        description.values, description.definitions = macros.values, macros.definitions

    def _statement(self) -> Statement:
        return Statement(*self._queue, iter(self._following))

    def _has_more_statements(self) -> bool:
        return any(re.match(_QUEUE, line.text) for line in self._following)

    def _commands_text(self) -> str:
        return "".join(
            f"{name} @=end\n{value}\n@end\n" if "\n" in value else f"{name} = {value}\n"
            for name, value in self.items()
        )

    def _queue_text(self) -> str:
        lines = [f"queue {self._queue.text}".rstrip(), *(line.text for line in self._following)]
        return "".join(f"{line}\n" for line in lines)


class _BadOption(HTCondorValueError, KeyError):
    """HTCondor raises KeyError for an option that it does not know."""


def text_of(value: object, name: str) -> str:
    """A value as the submit language has it."""
    if isinstance(value, ExprTree | ClassAd):
        return repr(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if not isinstance(value, str | int | float):
        raise TypeError(f"the value of {name} must be a string, not {type(value).__name__}")
    return str(value).strip()


def _key(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError("a key must be a string")
    return macro_name(name.strip()).lower()
