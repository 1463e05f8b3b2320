"""Asking the keeper for a job's own file system, under STARTD_ENFORCE_DISK_LIMITS."""

import asyncio
import contextlib
import errno
import json
import logging
import os
from collections.abc import Collection

from kuntur.config import Config
from kuntur.config.addresses import socket_of
from kuntur.model.service import service_uid, volumes_socket
from kuntur.transfer.faults import os_error

SPARE_SHARE, SPARE_KB = 0.06, 4096
"""For the file system's own tables, and so that a job is over its request by the time that it is full."""


class Volumes:
    def __init__(self, config: Config, folder: str) -> None:
        self.can_be_had = os.geteuid() == 0 or service_uid() is not None
        self._socket = volumes_socket(socket_of(config, "keeper"))
        self._folder = folder
        self._turn = asyncio.Lock()

    def scratch_for(self, name: str) -> str:
        return f"{self._folder}/{name}/scratch"

    def holds(self, scratch: str) -> bool:
        return scratch.startswith(self._folder + "/")

    async def make(self, scratch: str, disk_kb: int, uid: int) -> None:
        """Raises OSError."""
        await self._ask({"make": [_name(scratch), int(disk_kb * (1 + SPARE_SHARE)) + SPARE_KB, uid]})

    async def remove(self, scratch: str) -> None:
        await self._remove([_name(scratch)])

    async def clear(self, kept: Collection[str]) -> None:
        """Remove what an earlier run left, even if the setting has since been turned off."""
        with contextlib.suppress(FileNotFoundError):
            if names := set(os.listdir(self._folder)) - set(map(_name, kept)):
                await self._remove(sorted(names))

    async def _remove(self, names: list[str]) -> None:
        try:
            await self._ask({"remove": names})
        except OSError as error:
            logging.warning("Could not remove a volume in %s until the next start: %s", self._folder, error)

    async def _ask(self, request: dict[str, object]) -> None:
        """In order, and to the end even if cancelled, so that no removal overtakes a making."""
        await asyncio.shield(self._ask_in_turn(request))

    async def _ask_in_turn(self, request: dict[str, object]) -> None:
        async with self._turn:
            await self._exchange(request)

    async def _exchange(self, request: dict[str, object]) -> None:
        reader, writer = await asyncio.open_unix_connection(self._socket)
        try:
            writer.write(json.dumps({"folder": self._folder, **request}).encode() + b"\n")
            answer = await reader.readline()
        finally:
            writer.close()
        if answer != b"\n":
            raise os_error(errno.EIO, os.fsdecode(answer).strip() or "The keeper did not answer")


def _name(scratch: str) -> str:
    return os.path.basename(os.path.dirname(scratch))
