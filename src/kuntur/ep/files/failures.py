"""What an error in a sandbox means for its job."""

import contextlib
import errno
import signal
from collections.abc import Iterator

from kuntur.classad import Ad
from kuntur.ep.launchers.base import LaunchError
from kuntur.model.errors import Refused
from kuntur.model.holds import HoldCode
from kuntur.model.transfers import Direction
from kuntur.protocol.claims import Exited, Failed
from kuntur.transfer.agents.base import CHORE_ERRORS
from kuntur.transfer.faults import Fault, TransferError, explain, fault_of


class SandboxError(Exception):
    def __init__(self, failed: Failed) -> None:
        super().__init__(failed.reason)
        self.failed = failed


@contextlib.contextmanager
def launcher_failing(slot: Ad) -> Iterator[None]:
    where = f"Error from {slot.text('Name')}"
    try:
        yield
    except LaunchError as error:
        raise SandboxError(Failed(f"{where}: {error}", error.hold_code, error.subcode)) from None
    except TransferError as error:  # of an image at a URL
        hold_code = None if error.fault.passing else HoldCode.TransferInputError
        raise SandboxError(Failed(f"{where}: {error}", hold_code, error.fault.errno)) from None
    except (*CHORE_ERRORS, ValueError) as error:
        hold_code = HoldCode.FailedToCreateProcess if isinstance(error, ValueError) else None
        raise SandboxError(Failed(f"{where}: {error}", hold_code)) from None


@contextlib.contextmanager
def transfer_failing(job: Ad, slot: Ad, scratch: str, direction: Direction, code: HoldCode) -> Iterator[None]:
    try:
        try:
            yield
        except OSError as error:
            raise TransferError(fault_of("using file", error.filename or scratch, error)) from None
        except (ValueError, Refused) as error:  # such as a null byte in a name
            raise TransferError(Fault(str(error), errno.EINVAL)) from None
    except TransferError as error:
        access_point = job.text("GlobalJobId").partition("#")[0]
        reason = explain(direction, error, access_point, slot.text("Name"))
        hold_code = None if error.fault.passing else error.fault.hold_code or code
        raise SandboxError(Failed(reason, hold_code, error.fault.errno)) from None


def ending(exited: Exited, stderr: str) -> str:
    if exited.signal is None:
        how = f"exited with code {exited.code}"
    else:
        how = f"was killed by signal {exited.signal} ({signal.strsignal(exited.signal)})"
    return f'The job {how}; its stderr ends: "{stderr}". ' if stderr else f"The job {how}. "
