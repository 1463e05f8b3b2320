"""Asking the central manager about the pool."""

from collections.abc import Sequence

from kuntur.client.connection import Connection
from kuntur.client.selection import Query
from kuntur.config import Config


class CentralManager:
    def __init__(self, config: Config) -> None:
        self.connection = Connection(config, "cm")

    def query(
        self, types: Sequence[str] = (), constraint: str | None = None, limit: int | None = None
    ) -> Query:
        """Ads by MyType: Machine, Scheduler, Submitter, Collector or Negotiator. With none, all."""
        body = {"types": types, "constraint": constraint, "limit": limit}
        return Query(self.connection, "/v1/ads/query", body)
