"""All that an execution point's core can ask for, to be done in order."""

from typing import Literal

from msgspec import Struct

from kuntur.classad import Ad
from kuntur.keeper import messages as keeper
from kuntur.model.ids import AttemptId
from kuntur.protocol.claims import Exited, FromExecutionPoint
from kuntur.protocol.matching import Slots


class Order(Struct, gc=False):
    pass


class Dial(Order):
    """Hold a link to an access point, and make a new one whenever it drops, until `HangUp`."""

    address: str


class HangUp(Order):
    address: str


class Tell(Order):
    address: str
    message: FromExecutionPoint


class SandboxOrder(Order):
    key: str


class OpenSandbox(SandboxOrder):
    attempt: AttemptId
    job: Ad
    slot: Ad
    address: str
    secret: str


class Prepare(OpenSandbox):
    pass


class AdoptSandbox(OpenSandbox):
    state: bytes


class SendCheckpoint(SandboxOrder):
    pass


class SendOutput(SandboxOrder):
    exited: Exited


class SendEviction(SandboxOrder):
    will_rerun: bool
    wants_output: bool = False


class Interrupt(SandboxOrder):
    """Stop the preparing or sending that is under way, and do not answer it."""


class MeasureDisk(SandboxOrder):
    pass


class RemoveSandbox(SandboxOrder):
    pass


class Recovered(Order):
    """Every sandbox that is still wanted has been adopted."""


class Record(Order):
    """Add an ad to the machine's history."""

    ad: Ad


class Log(Order):
    text: str


class Sense(Order):
    """Answer with `Sensed`."""


AfterDrain = Literal["stay", "resume", "reconfig", "restart", "exit"]


class DrainEnded(Order):
    """It is complete, or with "resume" perhaps cancelled. Do what was asked for afterwards."""

    then: AfterDrain


class Finish(Order):
    """A retirement or a shutdown has come to its end."""


Action = Order | keeper.Request | Slots
"""A request goes to the keeper, and `Slots` to the central manager."""
