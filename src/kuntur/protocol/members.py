"""What a machine's envoy and the central manager say on the link that the former dials."""

from typing import Any

from kuntur.classad import WireAd, ad_from_wire
from kuntur.model.identity import Identity, Level
from kuntur.protocol import Message

MEMBER_LINK = "/v1/links/member"

ERRANDS = {
    **dict.fromkeys(("status", "config", "ping", "metrics", "records"), ("GET", Level.READ)),
    **dict.fromkeys(
        ("on", "off", "restart", "reconfig", "vacate", "drain", "undrain"), ("POST", Level.ADMINISTRATOR)
    ),
}
"""The routes of a machine's roles that can be reached down its link, with the method and level of each."""


class Hello(Message):
    ad: WireAd
    """The machine's DaemonMaster ad."""

    def check(self) -> None:
        ad_from_wire(self.ad)


class Revoked(Message):
    """The ids of all the tokens and machines that have been."""

    ids: list[str]


class Errand(Message):
    id: int
    role: str
    route: str
    query: list[tuple[str, str]]
    body: Any
    caller: Identity
    address: str | None
    """The caller's. None if it is on the central manager's machine."""


class Done(Message):
    id: int
    answer: Any = None
    refusal: str = ""
    status: int = 200

    def check(self) -> None:
        if self.status != 200 and not 400 <= self.status < 600:
            raise ValueError(f"{self.status} is not the status of an answer")


FromEnvoy = Hello | Done
ToEnvoy = Revoked | Errand
