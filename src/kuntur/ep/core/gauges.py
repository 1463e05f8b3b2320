"""What monitors say of GPUs and of the site's own resources: who uses how much, and which to withhold."""

from collections import Counter

from kuntur.ep.core.actions import Log
from kuntur.ep.core.attempt import Attempt, Claim
from kuntur.ep.core.claims import Claims
from kuntur.ep.core.events import Gauged, GpusRead
from kuntur.ep.core.lifecycle import Lifecycle
from kuntur.ep.core.terms import Attributes
from kuntur.ep.core.turn import Turn
from kuntur.gpus.readings import Reading
from kuntur.model.posix import SIGKILL

GPUS = "GPUs"


class Gauges:
    def __init__(self, turn: Turn, claims: Claims, lifecycle: Lifecycle) -> None:
        self._turn, self._claims, self._lifecycle, self._adverts = turn, claims, lifecycle, claims.adverts
        self._faults: dict[str, str] = {}
        self._borrowed: list[str] = []
        self._read_at = turn.steady

    def gauged(self, event: Gauged) -> None:
        for claim in self._claims.by_id.values():
            if claim.attempt and event.bulletin.is_for(self._adverts.ad_of(claim.slot), self._turn.context):
                self._count(claim.attempt, event.seconds, event.peaks)

    def gpus_read(self, event: GpusRead) -> None:
        turn, readings = self._turn, event.readings
        holders = [claim for claim in self._claims.by_id.values() if claim.grant.assigned.get(GPUS)]
        sharers = Counter(each for claim in holders for each in set(claim.grant.assigned[GPUS]))
        # What a reading shows of a device that was ours at any time since the last may be a job's doing.
        ours = {each for resource, each in self._claims.slots.devices_taken_lately() if resource == GPUS}
        limit_mb = turn.terms.outside_gpu_memory_mb
        borrowed = [
            each
            for each, reading in readings.items()
            if each not in ours and limit_mb >= 0 and reading.has_tenant_over(limit_mb)
        ]
        # A monitor that was started again does not find a device that is lost.
        faults = {each: fault for each, fault in self._faults.items() if each not in readings}
        faults |= {each: reading.fault for each, reading in readings.items() if reading.fault}
        for each in faults.keys() - self._faults.keys():
            turn.actions.append(Log(f"Taking {each} offline: {faults[each]}"))
        self._faults, self._borrowed = faults, borrowed
        for claim in holders:
            self._follow(claim, readings, sharers)
        self._read_at = turn.steady
        self.withhold()

    def _follow(self, claim: Claim, readings: dict[str, Reading], sharers: Counter[str]) -> None:
        attempt = claim.attempt
        own = {each: readings[each] for each in claim.grant.assigned[GPUS] if each in readings}
        if attempt is None or not own:
            return
        if lost := next((each for each, reading in own.items() if reading.is_lost), None):
            reason = f"{lost} of {self._turn.terms.name} has failed: {own[lost].fault}"
            self._lifecycle.evict(attempt, reason, SIGKILL)
        elif attempt.pid:
            uses = [
                reading.use_by(attempt.pid if sharers[each] > 1 else None) for each, reading in own.items()
            ]
            span_s = self._turn.steady - max(self._read_at, attempt.arrived_at)
            busy, memory_mb = map(sum, zip(*uses, strict=True))
            self._count(attempt, {GPUS: busy * span_s}, {f"{GPUS}Memory": memory_mb})

    def withhold(self) -> None:
        """Keep from new jobs the devices that are configured offline, faulty, or used outside the pool."""
        withheld, attributes = set(), Attributes()
        for resource, devices in self._turn.terms.devices.items():
            faults, borrowed = (self._faults, self._borrowed) if resource == GPUS else ({}, [])
            offline = sorted(devices.offline | faults.keys())
            withheld |= {(resource, each) for each in (*offline, *borrowed)}
            attributes[f"Total{resource}"] = sum(each not in offline for each in devices.ids)
            notes = {
                f"Offline{resource}": ",".join(offline),
                f"Offline{resource}Reason": "; ".join(f"{each}: {fault}" for each, fault in faults.items()),
                f"Busy{resource}": ",".join(borrowed),
            }
            attributes |= {name: text for name, text in notes.items() if text}
        self._adverts.supply.withheld = withheld
        self._adverts.publish("devices", attributes)
        for claim in list(self._claims.by_id.values()):
            if withheld & claim.stock.shares.keys():
                self._claims.take_back(claim)

    def _count(self, attempt: Attempt, seconds: dict[str, float], peaks: dict[str, float]) -> None:
        turn, before = self._turn, attempt.metrics or {}
        attempt.busy_s = Counter(attempt.busy_s or {})
        attempt.busy_s.update(seconds)
        watched_s = max(1.0, turn.steady - attempt.arrived_at)
        metrics = {f"{name}AverageUsage": round(each / watched_s, 3) for name, each in attempt.busy_s.items()}
        grown = {
            f"{name}Usage": peak for name, peak in peaks.items() if peak > before.get(f"{name}Usage", -1)
        }
        attempt.metrics = before | metrics | grown
        if attempt.metrics != before and (grown or turn.steady >= attempt.report_metrics_at):
            attempt.report_metrics_at = turn.steady + turn.terms.report_s
            self._lifecycle.report(attempt)
