"""Late materialization: a queue statement in a form from which the AP makes each job when it is wanted."""

import json
import os
import random
import re
from typing import Any

from kuntur.classad import Context
from kuntur.config import Origin, Verbatim
from kuntur.config.macros import Definition
from kuntur.model.pacing import Tab
from kuntur.submit.description import Description, literal
from kuntur.submit.draft import Checks
from kuntur.submit.errors import SubmitError
from kuntur.submit.files import UnseenFiles
from kuntur.submit.maker import Changes, JobMaker
from kuntur.submit.queue import JOBS_MAX, Queue
from kuntur.submit.rules.program import copied_variables
from kuntur.submit.site import Site

# Frozen factories lie in the AP's database, so every later release must thaw this form.
_FORM = 1


class Factory:
    """A job depends on its number alone: chance is seeded, and the time is that of submission."""

    def __init__(
        self, description: Description, queue: Queue, checks: Checks, cluster: int, seed: str = ""
    ) -> None:
        self._description, self._queue, self._cluster = description, queue, cluster
        self._seed = seed or os.urandom(8).hex()
        self._random = random.Random(f"{self._seed}.0")
        description.randrange = self._random.randrange
        self.context = description.context = Context(description.site.now, self._random)
        with Tab(self.context):
            self.maker = JobMaker(description, queue, checks, cluster)
        self.count = queue.jobs

    def job(self, proc: int) -> Changes:
        """How that job differs from the cluster's ad. Raises ConfigError if its item makes it invalid."""
        self._random.seed(f"{self._seed}.{proc}")
        with Tab(self.context):
            return self.maker.job(proc) if proc else {}

    def freeze(self) -> dict[str, Any]:
        description, queue = self._description, self._queue
        macros = [
            [name, literal(value) if isinstance(value, Verbatim) else value, *origin]
            for key, (name, origin) in description.definitions.items()
            for value in [description.values[key]]
        ]
        state = {
            "site": description.site._replace(environ=self._needed_environment())._asdict(),
            "macros": macros,
            "automatic": description.automatic,
            "queue": [
                *queue.origin,
                queue.steps,
                queue.names,
                queue.rows,
                queue.indexes.start,
                queue.indexes.step,
            ],
            "cluster": self._cluster,
            "seed": self._seed,
        }
        # As text within the message, since JSON's escapes carry undecodable bytes and not every reader's do.
        return {"form": _FORM, "state": json.dumps(state)}

    def _needed_environment(self) -> dict[str, str]:
        """Not all of it, which may hold secrets: what getenv copies, and what $ENV could name."""
        description = self._description
        environ = description.site.environ
        texts = [*description.values.values(), *(value for row in self._queue.rows for value in row)]
        arguments = [text.partition("$ENV(")[2] for text in texts if "$ENV(" in text]
        getenv = description.values.get("getenv") or description.values.get("get_env") or ""
        if any(re.match(r"[^)]*\$", argument) for argument in arguments) or "$" in getenv:
            arguments = texts
        names = {name for argument in arguments for name in re.findall(r"\w+", argument)}
        names.update(read[5:-1] for read in description.used if read.startswith("$ENV("))
        copied = copied_variables(description.expand(getenv), environ)
        return copied | {name: environ[name] for name in names if name in environ}

    @classmethod
    def thaw(cls, data: dict[str, Any]) -> "Factory":
        """Raises ConfigError. The data is a user's, so nothing about its shape is taken on trust."""
        try:
            if data["form"] != _FORM:
                raise ValueError
            state = json.loads(data["state"])
            description = _thaw_description(state)
            queue = _thaw_queue(*state["queue"])
            return cls(description, queue, Checks(UnseenFiles()), int(state["cluster"]), str(state["seed"]))
        except (ArithmeticError, AttributeError, LookupError, OSError, RecursionError, TypeError, ValueError):
            raise SubmitError("the job factory is damaged, or was made by a newer Kuntur") from None


def _texts(mapping: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in mapping.items()}


def _thaw_description(state: dict[str, Any]) -> Description:
    site = Site(**state["site"])
    site = site._replace(
        user=str(site.user),
        directory=str(site.directory),
        now=int(site.now),
        method=int(site.method),
        **{name: _texts(getattr(site, name)) for name in ("environ", "attributes", "extended_commands")},  # type: ignore[arg-type]
        settings=_Settings(_texts(state["site"]["settings"])),
    )
    description = Description(site)
    description.automatic = _texts(state["automatic"])
    for name, value, source, line in state["macros"]:
        description.values[name.lower()] = str(value)
        description.definitions[name.lower()] = Definition(name, Origin(str(source), int(line)))
    return description


class _Settings(dict[str, str]):
    """A setting that did not exist when the factory was frozen counts as unset."""

    def __missing__(self, name: str) -> str:
        return ""


def _thaw_queue(
    source: str, line: int, steps: int, names: list[str], rows: list[list[str]], start: int, step: int
) -> Queue:
    indexes = range(start, start + step * len(rows), step)
    texts = [[str(value) for value in row] for row in rows]
    queue = Queue(Origin(str(source), int(line)), int(steps), names, texts, indexes)
    if not 0 < queue.jobs <= JOBS_MAX or any(len(row) != len(names) for row in texts):
        raise ValueError
    return queue
