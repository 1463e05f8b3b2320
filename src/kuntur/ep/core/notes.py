"""What the keeper holds beside each process, from which a new execution point takes over its attempt.

A note may have been written by an older version, so fields are only ever added, with a default.
"""

import msgspec

from kuntur.classad import WireAd
from kuntur.ep.core.stock import Amounts, Assignment
from kuntur.model.ids import AttemptId
from kuntur.protocol.claims import Evicted, Failed, Usage


class Grant(msgspec.Struct, gc=False, frozen=True):
    """The terms of a claim."""

    id: str
    secret: str
    submitter: str
    access_point: str
    slot_id: int
    slot_number: int
    amounts: Amounts
    granted_at: float
    """By the steady clock, which a keeper does not outlive."""
    terms: WireAd = {}
    """What the central manager asked to have in the slot's ad."""
    is_for_one_job: bool = False
    assigned: Assignment = {}


class Stopping(msgspec.Struct, gc=False, frozen=True):
    """Why and how an attempt is being ended before its time."""

    outcome: Evicted | Failed
    signal: int
    will_rerun: bool
    by_access_point: bool = False
    """If so, even a program that has just ended by itself does not count as having finished."""
    grace_s: float | None = None
    """How long it has after the signal, if the machine has decided that."""
    wants_output: bool = False


class Note(msgspec.Struct, gc=False, omit_defaults=True):
    address: str
    attempt: AttemptId
    cluster: msgspec.Raw
    job: WireAd
    lease_s: float | None
    grant: Grant | None
    sandbox: bytes
    scratch: str
    transfers: bool
    started_at: float | None = None
    earlier: Usage | None = None
    """What it used before its last restart in place."""
    stopping: Stopping | None = None
    began_at: float | None = None
    """By the steady clock, and moved on by each suspension that is over."""
    suspended_by_owner: bool = False


encode_note = msgspec.msgpack.Encoder().encode
decode_note = msgspec.msgpack.Decoder(Note).decode
