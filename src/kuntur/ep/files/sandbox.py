"""One attempt's scratch folder."""

from typing import NamedTuple

from kuntur.protocol.claims import Exited, Failed


class SandboxError(Exception):
    def __init__(self, failed: Failed) -> None:
        super().__init__(failed.reason)
        self.failed = failed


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
    """_CONDOR_SCRATCH_DIR, _CONDOR_JOB_AD, _CONDOR_MACHINE_AD, _CONDOR_JOB_IWD, _CONDOR_CHIRP_CONFIG, TMPDIR,
    TMP and TEMP. The job's own environment goes over it."""


class Sandbox:
    """The coroutines may be cancelled, wait for an access point that is away, and raise only SandboxError."""

    scratch: str
    transfers: bool
    """Whether files cross at all. If not, all but `prepare` return at once."""
    launch: Launch
    """There once prepared or adopted."""

    async def prepare(self) -> Launch:
        """Make the scratch folder, and fill it with the ads, the input and the latest checkpoint."""
        return self.launch

    def state(self) -> bytes:
        """What `Sandboxes.adopt` needs. It does not change after `prepare`."""
        return b""

    async def send_checkpoint(self) -> None:
        """The program has left with its checkpoint_exit_code. Afterwards, start it again and append."""

    async def send_output(self, exited: Exited) -> None:
        """The program has ended by itself. Safe to repeat."""

    async def send_eviction(self, will_rerun: bool) -> None:
        """The program was stopped. Keeps what ON_EXIT_OR_EVICT asks for, and ends the streams."""

    async def disk_kb(self) -> int:
        """Walks the scratch folder, in a thread."""
        return 0

    def remove(self) -> None:
        """Stop all that the sandbox does, and delete it soon. Safe at any time, and more than once."""
