"""What must be true of a pool that has finished all its work, and then been left alone."""

from collections import Counter, defaultdict

from kuntur.ap.core.batch import RecordKind
from kuntur.ap.core.job import COMPLETED
from kuntur.eventlog import EventType
from kuntur.eventlog.records import split_records
from kuntur.model.ids import AttemptId, JobId
from kuntur.sim.access_point import AccessPoint
from kuntur.sim.central_manager import CentralManager
from kuntur.sim.execution_point import ExecutionPoint
from kuntur.sim.referee import Fate, Ledger

_ENDS = (EventType.JOB_TERMINATED, EventType.JOB_ABORTED)


def audit_logs(access_point: AccessPoint, ledger: Ledger) -> None:
    """Every job here has one log."""
    types: defaultdict[JobId, list[EventType]] = defaultdict(list)
    for path, texts in ledger.events.items():
        content = access_point.logs.files[path].content
        assert content == "".join(texts).encode(), f"{path} does not hold each committed event exactly once"
        for record in split_records(content)[0]:
            types[JobId(record.cluster, record.proc)].append(record.type)
    for job, seen in ledger.departed.items():
        log = types[job]
        if seen.is_follower or job.cluster in ledger.delegated.originals:
            assert not log, f"{job} has events of its own"
            continue
        is_sound = log[:1] == [EventType.SUBMIT] and log.count(EventType.SUBMIT) == 1
        is_sound = is_sound and log[-1] in _ENDS and sum(each in _ENDS for each in log) == 1
        assert is_sound, f"{job} has not one first and one last event: {[each.name for each in log]}"
    for cluster in ledger.factories:
        log = [each for job, some in types.items() if job == (cluster, -1) for each in some]
        assert log.count(EventType.CLUSTER_REMOVE) == 1, f"cluster {cluster} has not one end event"


def audit_results(access_point: AccessPoint, ledger: Ledger) -> None:
    query = "SELECT cluster, proc FROM records WHERE kind & ?"
    records = Counter(access_point.store.db.execute(query, [int(RecordKind.DEPARTURE)]))
    assert records == Counter(job for job, seen in ledger.departed.items() if not seen.is_follower), (
        "history does not have each job exactly once"
    )
    for job, seen in ledger.departed.items():
        if seen.status == COMPLETED and seen.epoch:
            _audit_result(access_point, ledger, AttemptId(*job, seen.epoch))


def _audit_result(access_point: AccessPoint, ledger: Ledger, attempt: AttemptId) -> None:
    job, fate = attempt.job, ledger.fates.get(attempt) or ledger.delegated.tasks.get(attempt)
    if fate is None:  # the output is its routed copy's
        assert ledger.delegated.has_result_of_copy(job), f"{job} completed without a result"
        return
    assert fate.is_accepted, f"{job} completed without a result"
    output = access_point.files.outputs.get(str(job))
    is_right = output and output.attempt == attempt and output.is_whole
    has_none = isinstance(fate, Fate) and not fate.sandbox.transfers
    assert is_right or has_none, f"the output of {job} is not its last attempt's"


def audit_access_point(access_point: AccessPoint) -> None:
    core, db = access_point.core, access_point.store.db
    core.check()
    _nothing_left(
        access_point.name,
        claims=[claim for machine in core.machines.by_name.values() for claim in machine.claims],
        absent_machines=[name for name, machine in core.machines.by_name.items() if machine.link is None],
        shapes=core.queue.shapes.by_id,
        grid_sites=list(core.delegation.grid.sites),
        routed_jobs=list(core.delegation.router.originals),
        alarms=len(core.queue.alarms),
        staged_files=[name for name, output in access_point.files.staged.items() if not output.is_orphan],
        **{
            f"stored_{table}": db.execute(f"SELECT * FROM {table}").fetchall()
            for table in ("jobs", "factories", "factory_states", "events")
        },
    )


def audit_machine(machine: ExecutionPoint) -> None:
    # After a power cut, a local one may be back without its keeper, whose listing says what to clear away.
    has_tidied = machine.is_up and machine.keeper.is_up
    _nothing_left(
        machine.name,
        claims=machine.is_up and machine.core.summary()["claims"],
        sandboxes=has_tidied and list(machine.sandboxes.on_disk),
        programs=list(machine.keeper.programs),
    )


def audit_manager(manager: CentralManager, machines: list[ExecutionPoint]) -> None:
    machines = [machine for machine in machines if machine.manager == manager.name]
    ads = [ad for ad in manager.core.ads(manager.host.now()) if ad.text("MyType") == "Machine"]
    assert len(ads) == sum(len(machine.terms.slots) for machine in machines), (
        f"{manager.name} has wrong slots"
    )
    _nothing_left(
        manager.name,
        claimed_slots=[ad.text("Name") for ad in ads if ad.text("State") != "Unclaimed"],
        proposals_or_demand=manager.core.next_step_at(),
    )


def _nothing_left(name: str, **leftovers: object) -> None:
    leaked = {kind: some for kind, some in leftovers.items() if some}
    assert not leaked, f"{name} has leaked {leaked}"
