"""Where a job's program and files are, once its sandbox is ready."""

from typing import NamedTuple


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
