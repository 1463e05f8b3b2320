"""Execution points that speak the real protocol to a real pool, and only pretend to run jobs.

Each has one partitionable slot and its own two links. It grants any match that fits, reports a job as started
at once and its usage each minute, as a real one does, and ends it only when told to.
"""

import asyncio
import functools
import time
from collections import Counter
from dataclasses import dataclass, field
from random import Random

from matchmaking import first_news

from kuntur.classad import WireAd, ad_from_wire
from kuntur.model.ids import AttemptId, JobId
from kuntur.model.states import Phase
from kuntur.net.link import Link, keep_dialling
from kuntur.net.tasks import background
from kuntur.protocol import Message, claims, matching

REPORT_EVERY_S = 60
RACKS = 20
DISK_KB = 10**9

_real_ads = functools.cache(first_news)


@dataclass
class Tally:
    """Of all the machines."""

    claims: int = 0
    claimed_cores: int = 0
    starts: Counter[JobId] = field(default_factory=Counter)
    running: int = 0
    last_match_at: float = 0.0
    attached: set[str] = field(default_factory=set)
    """Those whose latest link to the access point has been answered."""


class Machine:
    def __init__(self, number: int, cpus: int, memory_mb: int, tally: Tally) -> None:
        self.name, self._tally, self._random = f"wn{number}", tally, Random(number)
        real = _real_ads(cpus, memory_mb)
        self._ad = (real.machine or {}) | {"Machine": self.name, "Rack": number % RACKS}
        self._slot = real.changed[""] | {"Name": f"slot1@{self.name}"}
        self._left = Counter(Cpus=cpus, Memory=memory_mb, Disk=DISK_KB + number)
        self._parts_made = 0
        self._claims: dict[str, claims.Claim] = {}
        self._reports: dict[AttemptId, claims.Report] = {}
        self._manager: Link | None = None
        self._access_point: Link | None = None
        self._dialler: asyncio.Task[None] | None = None

    async def serve(self, manager: str) -> None:
        background(keep_dialling(manager, "cm", matching.SLOTS_LINK, self.name, self._hear_manager))
        await asyncio.sleep(self._random.uniform(0, REPORT_EVERY_S))
        while True:
            self._advertise(matching.Slots({}, self._ad))
            self._tell(claims.Renew(time.monotonic()))
            for report in self._reports.values():
                used_kb = 100_000 + self._random.randrange(1000)
                report.usage = claims.Usage(report.usage.user_cpu_s + 59.5, 0.5, used_kb, used_kb, 5000)
                self._tell(report)
            await asyncio.sleep(REPORT_EVERY_S)

    def _advertise(self, news: matching.Slots) -> None:
        news.changed[f"slot1@{self.name}"] = self._slot | self._left | {"NumDynamicSlots": len(self._claims)}
        if self._manager:
            self._manager.send(news)

    def _tell(self, message: Message) -> None:
        if self._access_point:
            self._access_point.send(message)

    async def _hear_manager(self, link: Link) -> None:
        self._manager = link
        parts = {str(claim.slot["Name"]): claim.slot for claim in self._claims.values()}
        self._advertise(matching.Slots(parts, self._ad))
        async for messages in link.batches(matching.ToExecutionPoint):
            news = matching.Slots({})
            for match in messages:
                if isinstance(match, matching.Match):
                    self._consider(match, news)
            if news.granted or news.refused:
                self._advertise(news)
        self._manager = None

    def _consider(self, match: matching.Match, news: matching.Slots) -> None:
        self._tally.last_match_at = time.perf_counter()
        job = ad_from_wire({name: match.job[name] for name in ("RequestCpus", "RequestMemory")})
        memory_mb = -(-job.integer("RequestMemory") // 128) * 128
        wanted = {"Cpus": job.integer("RequestCpus"), "Memory": memory_mb, "Disk": 1 << 20}
        if match.preempts or any(amount > self._left[name] for name, amount in wanted.items()):
            news.refused.append(match.id)
            return
        self._left.subtract(wanted)
        self._tally.claims += 1
        self._tally.claimed_cores += wanted["Cpus"]
        self._parts_made += 1
        name = f"slot1_{self._parts_made}@{self.name}"
        claim_id = f"{name}#{self._random.getrandbits(64):016x}"
        part = news.changed[name] = self._part(name, claim_id, wanted, match)
        secret = f"{self._random.getrandbits(128):032x}"
        claim = self._claims[claim_id] = claims.Claim(claim_id, secret, match.submitter, part, match.id)
        news.granted.append(match.id)
        self._tell(claim)
        self._dialler = self._dialler or background(
            keep_dialling(match.address, "ap", claims.CLAIMS_LINK, self.name, self._hear_access_point)
        )

    def _part(self, name: str, claim_id: str, amounts: dict[str, int], match: matching.Match) -> WireAd:
        of_whole = ("Child", "PartitionableSlot", "NumDynamicSlots", "JobStarts", "RecentJobStarts")
        return {
            **{key: value for key, value in self._slot.items() if not key.startswith(of_whole)},
            **amounts,
            **{f"TotalSlot{resource}": amount for resource, amount in amounts.items()},
            **dict.fromkeys(("RemoteUser", "RemoteOwner"), match.submitter),
            **dict.fromkeys(("ClientMachine", "RemoteScheddName"), match.access_point),
            **match.terms,
            "Name": name,
            "SlotType": "Dynamic",
            "DynamicSlot": True,
            "DSlotId": self._parts_made,
            "ParentSlotId": 1,
            "State": "Claimed",
            "Activity": "Busy",
            "PublicClaimId": claim_id,
            "CurrentRank": 0.0,
            "AcceptedWhileDraining": False,
        }

    async def _hear_access_point(self, link: Link) -> None:
        self._access_point = link
        link.send(claims.Attach(self.name, self._ad, [*self._claims.values()], [*self._reports.values()]))
        link.send(claims.Renew(time.monotonic()))
        async for messages in link.batches(claims.ToExecutionPoint):
            for message in messages:
                self._obey(message)
        self._access_point = None
        self._tally.attached.discard(self.name)

    def _obey(self, message: claims.ToExecutionPoint) -> None:
        match message:
            case claims.Renewed():
                self._tally.attached.add(self.name)
            case claims.Run(attempt=attempt):
                self._claims[message.claim].match = None
                self._reports[attempt] = claims.Report(attempt, Phase.EXECUTING, time.time())
                self._tell(self._reports[attempt])
                self._tally.starts[attempt.job] += 1
                self._tally.running += 1
            case claims.Stop(attempt=attempt) if report := self._reports.get(attempt):
                report.outcome = claims.Evicted(message.reason)
                self._tell(report)
            case claims.Release() if self._reports.pop(message.attempt, None):
                self._tally.running -= 1
            case claims.ReleaseClaim() if claim := self._claims.pop(message.claim, None):
                amounts = {name: int(str(claim.slot[name])) for name in self._left}
                self._left.update(amounts)
                self._tally.claims -= 1
                self._tally.claimed_cores -= amounts["Cpus"]
                self._advertise(matching.Slots({}, gone=[str(claim.slot["Name"])]))


def start_machines(manager: str, sizes: list[tuple[int, int]], first: int = 0) -> Tally:
    """One for each pair of cores and MB of memory, numbered from `first`."""
    tally = Tally()
    for number, (cpus, memory_mb) in enumerate(sizes, first):
        background(Machine(number, cpus, memory_mb, tally).serve(manager))
    return tally
