"""condor_adstash under the master, which runs it if DAEMON_LIST has ADSTASH."""

import asyncio
import contextlib
from typing import Any

from aiohttp import web

from kuntur.adstash.export import Round
from kuntur.adstash.settings import read_settings
from kuntur.config import Config
from kuntur.net.tasks import background

SETTLING_S = 5
"""Before the first round, for the other roles to start."""
RETRY_S = 60


class Adstash:
    def __init__(self, config: Config) -> None:
        self._woken = asyncio.Event()
        self._round: Round | None = None
        self._troubles: list[str] = []
        self._adopt(config)

    def routes(self) -> list[web.RouteDef]:
        return []

    async def start(self) -> None:
        self._task = background(self._keep_exporting())

    def reconfigure(self, config: Config) -> None:
        self._adopt(config)
        self._woken.set()

    def status(self) -> dict[str, Any]:
        return {"troubles": self._troubles}

    async def stop(self, fast: bool) -> None:
        self._task.cancel()
        if self._round:
            self._round.stopping.set()

    def _adopt(self, config: Config) -> None:
        settings = read_settings(config)
        if settings.ad_file:
            raise config.error("ADSTASH_AD_FILE", "is for condor_adstash --standalone")
        if settings.interface == "jsonfile" and not settings.json_folder.startswith("/"):
            raise config.error("ADSTASH_JSON_DIR", "must be an absolute path")
        self._config, self._settings = config, settings

    async def _keep_exporting(self) -> None:
        pause_s = SETTLING_S
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), min(pause_s, self._settings.interval_s))
            self._woken.clear()
            self._round = Round(self._config, self._settings)
            await asyncio.to_thread(self._round.run)
            self._round.report()
            self._troubles = self._round.troubles
            pause_s = RETRY_S if self._troubles else self._settings.interval_s
