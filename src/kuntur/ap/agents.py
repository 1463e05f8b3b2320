"""Who touches each user's files at the access point."""

import contextlib
import os

from kuntur.config import Config
from kuntur.model.service import service_uid
from kuntur.transfer.agents.base import FileAgent
from kuntur.transfer.agents.remote import RemoteAgent, Source
from kuntur.transfer.agents.threads import ThreadAgent


class Agents:
    def __init__(self, config: Config) -> None:
        self.own = ThreadAgent()
        """For the access point's own files, and in a pool of one user for all."""
        self.spool = os.path.join(config.text("SPOOL"), "jobs")
        self._source = None if service_uid() is None else Source(config, "local-keeper")
        self._by_user: dict[str, RemoteAgent] = {}
        if self._source:
            os.makedirs(self.spool, exist_ok=True)
            os.chmod(self.spool, 0o755)
            for user in os.listdir(self.spool):
                with contextlib.suppress(OSError):  # if it is empty, no agent need look into it
                    os.rmdir(self.spool_of(user))

    def reconfigure(self, config: Config) -> None:
        if self._source:
            self._source.reconfigure(config)

    def of(self, user: str) -> FileAgent:
        if self._source is None:
            return self.own
        if user not in self._by_user:
            self._by_user[user] = RemoteAgent(self._source, user, self.spool_of(user))
        return self._by_user[user]

    def spool_of(self, user: str) -> str:
        return os.path.join(self.spool, user.replace("/", "_"))
