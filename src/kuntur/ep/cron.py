"""Running the site's programs for attributes, and telling the core what they print."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from kuntur.classad import Ad, ParseError, truth
from kuntur.classad.formats.long_form import parse_assignment
from kuntur.ep.core import events
from kuntur.ep.core.bulletins import Bulletin
from kuntur.ep.cron_jobs import CronJob, CronTable
from kuntur.net.tasks import background

LINE_BYTES_MAX = 1 << 16
ATTRIBUTES_MAX = 1000
ADS_MAX = 1000
AD_GAP_S = 0.02
"""A program that prints ad after ad is read no faster than this."""
LINGER_S = 1.0
_SHOWN_BYTES_MAX = 2000


class Cron:
    def __init__(self, tell: Callable[[events.Event], None], machine: Callable[[], Ad]) -> None:
        self.tell, self.machine = tell, machine
        self.logs_failures = False
        self._runners: dict[str, _Runner] = {}
        self._load_max = 0.0
        self._load_fell = asyncio.Event()

    def reconfigure(self, table: CronTable) -> None:
        jobs, self._load_max, self.logs_failures = table
        for name, runner in list(self._runners.items()):
            job = jobs.get(name)
            if job == runner.job and not (job.reruns and job.mode == "oneshot"):
                if job.hears_reconfig:
                    runner.signal(signal.SIGHUP)
                continue
            self._runners.pop(name).task.cancel()
            if job is None:
                self.tell(events.Published(name, []))
        self._runners |= {
            name: _Runner(self, name, job) for name, job in jobs.items() if name not in self._runners
        }

    async def close(self) -> None:
        tasks = [runner.task for runner in self._runners.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def room_for(self, job: CronJob) -> None:
        """One job may always run."""
        while (
            load := sum(each.load for each in self._runners.values())
        ) and load + job.load > self._load_max + 1e-9:
            await self._load_fell.wait()

    def load_fell(self) -> None:
        self._load_fell.set()
        self._load_fell.clear()


class _Runner:
    def __init__(self, cron: Cron, name: str, job: CronJob) -> None:
        self.job = job
        self.load = 0.0
        self._cron, self._name = cron, name
        self._process: asyncio.subprocess.Process | None = None
        self._bulletins: dict[str, Bulletin] = {}
        self._complaint = ""
        self.task = background(self._repeat())

    def signal(self, number: int) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.send_signal(number)

    async def _repeat(self) -> None:
        job = self.job
        while job.mode != "ondemand":
            began = time.monotonic()
            if job.condition is None or truth(job.condition.evaluate(self._cron.machine())):
                await self._take_turn()
            if job.mode == "oneshot":
                return
            await asyncio.sleep(job.period_s - (time.monotonic() - began if job.mode == "periodic" else 0))

    async def _take_turn(self) -> None:
        job = self.job
        if job.mode != "waitforexit":  # which would hold its share for ever
            await self._cron.room_for(job)
            self.load = job.load
        try:
            async with asyncio.timeout(job.period_s if job.kills and job.mode == "periodic" else None):
                await self._run()
        except TimeoutError:
            self._complain("was killed, since it was time for its next run")
        except (OSError, ValueError) as error:
            self._complain(f"failed: {error}")
        finally:
            self.load = 0.0
            self._cron.load_fell()

    async def _run(self) -> None:
        job = self.job
        self._process = process = await asyncio.create_subprocess_exec(
            *job.command,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            cwd=job.cwd,
            env=job.environment,
            start_new_session=True,
            limit=LINE_BYTES_MAX,
        )
        assert process.stdout and process.stderr
        said, reading = (
            asyncio.create_task(_end_of(process.stderr)),
            asyncio.create_task(self._read(process.stdout)),
        )
        ended = asyncio.create_task(process.wait())
        try:
            await asyncio.wait([reading, ended], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([reading], timeout=LINGER_S)
            if not reading.done():  # a child has kept its output open
                _kill(process)
            await reading
            if (status := await ended) and self._cron.logs_failures:
                await asyncio.wait([said], timeout=LINGER_S)
                self._complain(f"ended with status {status}: {said.result() if said.done() else ''}")
        finally:
            self._process = None
            if process.returncode is None:
                _kill(process)
            for task in (said, reading, ended):
                task.cancel()
            await asyncio.wait([background(_reap(process))], timeout=LINGER_S)

    async def _read(self, output: asyncio.StreamReader) -> None:
        """Raises ValueError for output that is past a limit."""
        printed = Ad()
        async for raw in output:
            line = raw.decode("utf-8-sig", "replace").strip()
            if line.startswith("-"):
                tags = [word for word in line[1:].split() if not word.lower().startswith("update:")]
                self._publish(tags[0] if tags else "", printed)
                printed = Ad()
                await asyncio.sleep(AD_GAP_S)
            elif line and not line.startswith("#"):
                try:
                    printed.update([parse_assignment(line)])
                except ParseError as error:
                    self._complain(f"printed a line that is passed over: {error}")
                if len(printed) > ATTRIBUTES_MAX:
                    raise ValueError(f"it printed more than the limit of {ATTRIBUTES_MAX:,} attributes")
        self._publish("", printed)

    def _publish(self, tag: str, printed: Ad) -> None:
        job = self.job
        if not printed:
            return
        if job.sums or job.peaks:
            self._cron.tell(job.gauged(printed))
            return
        if tag not in self._bulletins and len(self._bulletins) == ADS_MAX:
            raise ValueError(f"it printed more than the limit of {ADS_MAX:,} ads")
        bulletin = job.bulletin(printed)
        is_news, self._bulletins[tag] = bulletin != self._bulletins.get(tag), bulletin
        stamp = Bulletin({f"{job.prefix}LastUpdate": int(time.time())})
        self._cron.tell(events.Published(self._name, [stamp, *self._bulletins.values()], is_news))

    def _complain(self, complaint: str) -> None:
        """Once, and not at every run."""
        if complaint != self._complaint:
            logging.warning("%s %s", self.job.setting, complaint)
        self._complaint = complaint


async def _end_of(stream: asyncio.StreamReader) -> str:
    end = b""
    while more := await stream.read(LINE_BYTES_MAX):
        end = (end + more)[-_SHOWN_BYTES_MAX:]
    return end.decode(errors="replace").strip()


def _kill(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


async def _reap(process: asyncio.subprocess.Process) -> None:
    """Its pipes close only once they have been read to the end."""
    assert process.stdout and process.stderr
    await asyncio.gather(_end_of(process.stdout), _end_of(process.stderr), process.wait())
