"""What can go wrong with a file, and how a user is told."""

import errno
import os
from typing import NamedTuple

from kuntur.model.errors import KunturError
from kuntur.model.transfers import Direction


class Fault(NamedTuple):
    detail: str
    errno: int = 0
    hold_code: int | None = None
    """Given only where the usual code for the transfer's direction is not the right one."""
    passing: bool = False
    """Trying again later may well work."""


class TransferError(KunturError):
    def __init__(self, fault: Fault, at_access_point: bool = False) -> None:
        super().__init__(fault.detail)
        self.fault = fault
        self.at_access_point = at_access_point


class AgentLostError(ConnectionError):
    """A file agent died or could not be reached. The next chore starts another."""


def fault_of(doing: str, path: str, error: OSError) -> Fault:
    number = error.errno or errno.EIO
    detail = f"{doing} {path}: (errno {number}) {error.strerror or error}"
    return Fault(detail, number, passing=isinstance(error, AgentLostError))


def reading(path: str, error: OSError) -> Fault:
    return fault_of("reading from file", path, error)


def writing(path: str, error: OSError) -> Fault:
    return fault_of("writing to file", path, error)


def os_error(number: int, why: str = "") -> OSError:
    return OSError(number, why or os.strerror(number))


def explain(direction: Direction, error: TransferError, access_point: str, slot: str) -> str:
    """The hold reason. Users' release expressions match on how HTCondor starts it."""
    ends = [f"access point {access_point}".strip(), f"execution point {slot}".strip()]
    here, there = ends if error.at_access_point else reversed(ends)
    sends = error.at_access_point == (direction is Direction.INPUT)
    doing = "sending files to" if sends else "receiving files from"
    return (
        f"Transfer {direction.name.lower()} files failure at {here} while {doing} {there}. Details: {error}"
    )
