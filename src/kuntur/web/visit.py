"""What a page is given, and what it gives back."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from multidict import MultiMapping

from kuntur.classad import Ad, ad_from_wire
from kuntur.client import AccessPoint, CentralManager, Connection
from kuntur.config import Config
from kuntur.dagman.options import Options
from kuntur.model.errors import Refused
from kuntur.web.activity import Activities

SILENCE_MAX_S = 30

DagReader = Callable[[Sequence[str]], tuple[list[str], Options]]
"""From the arguments of a DAGMan job to its files and options."""


class Pool:
    """The pool, as the user who started the dashboard may see it."""

    def __init__(self, config: Config, name: str | None, pool: str | None, read_dag: DagReader) -> None:
        self.access_point, self.manager = AccessPoint(config, name, pool), CentralManager(config, pool)
        self.name: str = self.access_point.status()["name"]
        self.user = self.access_point.user()
        self.environ = {"_CONDOR_SCHEDD_HOST": self.access_point.connection.address} if name or pool else {}
        """What leads a command to the same access point."""
        daemons = self.access_point.connection.call("GET", "/v1/config?name=DAEMON_LIST")["DAEMON_LIST"]
        self.is_entry_point = "JOB_ROUTER" in (daemons or "").upper()
        self.read_dag = read_dag
        # From here on, a page that is left open must not restart a personal pool that its owner stopped.
        for client, role in ((self.access_point, "ap"), (self.manager, "cm")):
            client.connection = Connection(config, role, start=False, address=client.connection.address)
            client.connection.silence_max_s = SILENCE_MAX_S
        self.activities = Activities(self.access_point.connection)

    def listing(self, is_past: bool, **tests: object) -> "Listing":
        """The tests are the fields of protocol.overviews.Listing."""
        path = "/v1/history/listing" if is_past else "/v1/jobs/listing"
        found = self.access_point.connection.call("POST", path, tests)
        return Listing(list(map(ad_from_wire, found["jobs"])), found["counts"], found["next"])


class Listing(NamedTuple):
    jobs: list[Ad]
    counts: list[int] | None
    """By JobStatus. History is not counted."""
    next: int | None


class Visit(NamedTuple):
    pool: Pool
    subject: str
    """The last part of the path, as the id of a job."""
    fields: MultiMapping[str]
    """Of the query, or of the form."""
    now: float

    def text(self, name: str, default: str = "") -> str:
        return self.fields.get(name, default).strip()

    def number(self, name: str) -> int:
        text = self.text(name) or "0"
        if not (text.isascii() and text.isdecimal() and len(text) < 16):
            raise Refused(f"`{name}` must be a whole number, not {text!r}")
        return int(text)

    def choice(self, name: str, choices: Sequence[str], default: str) -> str:
        if (text := self.text(name, default)) not in choices:
            raise Refused(f"`{name}` must be one of {', '.join(filter(None, choices))}, not {text!r}")
        return text

    def query(self, **changes: object) -> str:
        """This page's query with changes, for a link. It starts on the first page unless they say."""
        fields = {**self.fields, "start": None, "notice": None} | changes
        return "?" + urlencode({name: value for name, value in fields.items() if value}, errors="replace")


class View(NamedTuple):
    template: str
    shown: dict[str, Any]
    status: int = 200


class Done(NamedTuple):
    """The answer to a form: the browser goes on to `path`, which shows the notice once."""

    path: str
    notice: str
    is_trouble: bool = False
