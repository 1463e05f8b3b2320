"""Asking the central manager about the pool."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kuntur.classad import Ad, ad_to_wire, quote, unparse
from kuntur.client.connection import Connection
from kuntur.client.selection import Query
from kuntur.config import Config
from kuntur.config.addresses import central_manager_address, pool_address, split_address, with_port
from kuntur.model.errors import KunturError


class CentralManager:
    def __init__(self, config: Config, pool: str | None = None) -> None:
        """`pool` is another central manager's HOST or HOST:PORT."""
        address = central_manager_address(config)
        if pool and not is_own_pool(config, pool):
            address = with_port(pool, config.integer("COLLECTOR_PORT"))
        self.connection = Connection(config, "cm", address=address)

    def query(
        self, types: Sequence[str] = (), constraint: str | None = None, limit: int | None = None
    ) -> Query:
        """Ads by MyType: Machine, Scheduler, Submitter, DaemonMaster, Collector, Negotiator; or all."""
        body = {"types": types, "constraint": constraint, "limit": limit}
        return Query(self.connection, "/v1/ads/query", body)

    def access_points(self, constraint: str | None = None) -> Query:
        """The pool's own. One that only flocks here belongs to another pool, and answers no user here."""
        return self.query(["Scheduler"], f"IsFlocking =!= true && ({constraint or 'true'})")

    def waits(
        self,
        access_point: str | None = None,
        shapes: Sequence[int] | None = None,
        submitter: str | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Why shapes wait now: each one's access_point, shape and submitter, and its Wait's fields."""
        body = {"access_point": access_point, "shapes": shapes, "submitter": submitter}
        return self.connection.items("/v1/waits", body)

    def advertise(self, ads: Iterable[Ad]) -> int:
        """Each replaces the advertised ad that has its MyType and Name, until its ClassAdLifetime is up."""
        return int(self.connection.call("POST", "/v1/ads", {"ads": list(map(ad_to_wire, ads))})["count"])

    def invalidate(self, queries: Iterable[Ad]) -> int:
        """Remove advertised ads by each query's TargetType, and its Name or else its Requirements."""
        bodies = []
        for query in queries:
            if "Name" not in query and "Requirements" not in query:
                raise KunturError("A query ad needs a Name or Requirements, to say which ads to invalidate")
            name = query.text("Name")
            constraint = f"Name == {quote(name)}" if name else unparse(query.get("Requirements", False))
            bodies.append({"type": query.text("TargetType", "Generic"), "constraint": constraint})
        return sum(self.connection.call("POST", "/v1/ads/invalidate", body)["count"] for body in bodies)


def is_this_machine(config: Config, host: str) -> bool:
    names = ("localhost", "127.0.0.1", config.text("HOSTNAME"), config.text("FULL_HOSTNAME"))
    return host.lower() in map(str.lower, names)


def is_own_pool(config: Config, pool: str) -> bool:
    host, port = split_address(pool)
    own = pool_address(config)
    if own is None:
        return not port and is_this_machine(config, host)
    own_host, own_port = split_address(own)
    return host.lower() == own_host.lower() and port in (None, own_port)
