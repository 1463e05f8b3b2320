"""What there is to say about a batch system: the lines of shell that submit, list and stop its tasks."""

import math
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from kuntur.classad import Ad
from kuntur.grid.terms import Sighting, Trouble, TroubleError
from kuntur.model.holds import HoldCode

MEMORY_MB_MIN = 128
"""As for a slot: a job that asks for nothing in particular asks for the size of its program."""


class Request(NamedTuple):
    """What a job asks of a batch system. Zero and the empty text leave it to the system."""

    cpus: int
    memory_mb: int
    disk_kb: int
    gpus: int
    gpu_type: str
    whole_node: bool
    runtime_s: int
    queue: str
    project: str
    extra: list[str]

    @classmethod
    def of(cls, job: Ad) -> "Request":
        def amount(name: str) -> int:
            value = job.evaluate(name)
            return math.ceil(value) if isinstance(value, int | float) and 0 < value < 2**62 else 0

        texts = [job.text(f"Batch{name}") for name in ("GpuType", "Queue", "Project", "ExtraSubmitArgs")]
        if not "".join(texts).replace("\t", " ").isprintable():
            raise refusal("a batch_ command holds a control character")
        try:
            extra = shlex.split(texts[3])
        except ValueError as error:
            raise refusal(f"batch_extra_submit_args cannot be split into words: {error}") from None
        memory_mb = amount("RequestMemory")
        return cls(
            amount("RequestCpus"),
            memory_mb and max(memory_mb, MEMORY_MB_MIN),
            amount("RequestDisk"),
            amount("RequestGPUs"),
            texts[0],
            job.boolean("BatchWholeNode"),
            amount("BatchRuntime"),
            texts[1],
            texts[2],
            extra,
        )


class Adapter(ABC):
    """Each task has a folder that is named by its tag, in the one where these lines run."""

    when_unlisted: Sighting
    """How a task stands that the system once took, and no longer lists, if it has left no result."""
    passing_refusals: tuple[str, ...] = ()
    """In lower case: words of a refusal that says nothing against the job."""

    @abstractmethod
    def submitting(self, tag: str, request: Request) -> str:
        """In the task's folder: have `run FOLDER` run, and print the system's id for it."""

    @abstractmethod
    def listing(self, prefix: str) -> str:
        """In one query, print a line `TAG|...` for each task whose tag starts so. Others do no harm."""

    @abstractmethod
    def sighting(self, fields: list[str]) -> Sighting:
        """From the rest of such a line. `missing` stands for a task that has ended in the usual way."""

    @abstractmethod
    def stopping(self, tasks: dict[str, str], by_force: bool) -> str:
        """Kill these, given as ids by tag; or else send SIGTERM to `run` alone."""


def refusal(why: str) -> TroubleError:
    return TroubleError(Trouble(why, hold_code=HoldCode.Unspecified))


def given(options: Iterable[tuple[str, object]]) -> list[str]:
    return [f"{name}={value}" for name, value in options if value]
