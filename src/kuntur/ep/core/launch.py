"""Where a job's program and files are, once its sandbox is ready."""

from collections.abc import Callable
from typing import NamedTuple

from kuntur.keeper.messages import Limits


class Command(NamedTuple):
    argv: list[str]
    """It starts with the program's path."""
    variables: dict[str, str]


class Account(NamedTuple):
    """Whom a job runs as, in a shared pool."""

    uid: int
    is_slots: bool
    """It is a slot's account, which one job has at a time, and not the job's owner."""
    home: str = ""
    """Empty if the job has none here."""


class Launch(NamedTuple):
    """How the files bear on starting the program. All paths are absolute."""

    executable: str
    cwd: str
    stdin: str
    stdout: str
    stderr: str
    append: bool
    """Whether stdout and stderr carry on from an earlier attempt."""
    environment: dict[str, str]
    """_CONDOR_SCRATCH_DIR, TMPDIR and the like, which go over the job's own."""
    account: Account | None = None
    limits: Limits | None = None
    wrap: Callable[[Command], Command] | None = None
    """Gives what is started in place of the job's own command, such as a container that runs it."""
    forks: bool = False
    """As in `Spawn`."""
