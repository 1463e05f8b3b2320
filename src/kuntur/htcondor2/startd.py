"""An execution point's jobs."""

from collections.abc import Iterable, Mapping
from itertools import islice, takewhile
from typing import Any

from kuntur.classad import Ad, parse, truth
from kuntur.classad2 import ClassAd
from kuntur.classad2.classes import unwrap_ad, wrap_ad
from kuntur.client.central_manager import is_this_machine
from kuntur.htcondor2.enums import CompletionType, DrainType, VacateType
from kuntur.htcondor2.errors import HTCondorIOError, HTCondorValueError, NotSupported, translated
from kuntur.htcondor2.locations import connect
from kuntur.htcondor2.selecting import Constraint, Since, constraint_of, projection_of, until_of
from kuntur.htcondor2.settings import current


class Startd:
    """The execution point that `location` describes, or else this machine's."""

    _ad_class = ClassAd

    def __init__(self, location: ClassAd | None = None) -> None:
        self._machine = "localhost" if location is None else unwrap_ad(location, "location").text("Machine")
        self._location = location

    def vacate(self, vacate_fast: VacateType | None = VacateType.Graceful) -> None:
        """Evict every job."""
        self._vacate(None, vacate_fast)

    def vacateSlot(self, slot_name: str, vacate_fast: VacateType | None = VacateType.Graceful) -> None:
        """Evict one slot's job."""
        if not slot_name:
            raise HTCondorValueError("name a slot, or call vacate for all")
        self._vacate(slot_name, vacate_fast)

    @translated()
    def history(
        self,
        constraint: Constraint = None,
        projection: Iterable[str] | None = None,
        match: int = -1,
        since: Since = None,
    ) -> list[ClassAd]:
        """The jobs that this machine has run, from STARTD_HISTORY, as Schedd.history gives them."""
        from kuntur.eventlog.history import history_files
        from kuntur.eventlog.history_records import read_records

        config, names = current(), projection_of(projection)
        if not is_this_machine(config, self._machine):
            raise NotSupported("Reading another machine's history is not supported: run this there")
        if not (path := config.text("STARTD_HISTORY")):
            raise HTCondorIOError(
                "This machine keeps no history of its jobs; set STARTD_HISTORY to start one"
            )
        wanted, until = parse(constraint_of(constraint) or "true"), parse(until_of(since) or "false")
        records = read_records(history_files(path), forwards=False)
        scanned = takewhile(lambda record: not truth(until.evaluate(record)), records)
        matching = (record.ad() for record in scanned if truth(wanted.evaluate(record)))
        ads = islice(matching, match if match > 0 else None)
        projected = (Ad((name, ad[name]) for name in names if name in ad) if names else ad for ad in ads)
        return [wrap_ad(ad, self._ad_class) for ad in projected]

    @translated()
    def drainJobs(
        self,
        drain_type: DrainType = DrainType.Graceful,
        on_completion: CompletionType = CompletionType.Nothing,
        check_expr: str | None = None,
        start_expr: str | None = None,
        reason: str | None = None,
    ) -> str:
        """Begin to drain the machine, as condor_drain does. Returns an id for cancelDrainJobs."""
        then = CompletionType(on_completion)
        body = {
            "how": DrainType(drain_type).name.lower(),
            "then": "stay" if then is CompletionType.Nothing else then.name.lower(),
            "check": constraint_of(check_expr),
            "start": constraint_of(start_expr),
            "reason": reason or "",
        }
        return str(self._ask("/v1/drain", body)["id"])

    @translated()
    def cancelDrainJobs(self, request_id: str | None = None) -> None:
        """Take jobs again. With an id, only if the drain is that one."""
        self._ask("/v1/undrain", {"id": request_id})

    @translated()
    def _vacate(self, slot: str | None, how: VacateType | None) -> None:
        self._ask("/v1/vacate", {"fast": how == VacateType.Fast, "slot": slot})

    def _ask(self, route: str, body: Mapping[str, object]) -> Any:
        return connect(current(), "ep", self._location).call("POST", route, body, repeatable=False)
