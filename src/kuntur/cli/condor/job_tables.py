"""The columns of the tables that list single jobs."""

import os
import time
from collections.abc import Callable

from kuntur.classad import Ad
from kuntur.cli.condor import cells
from kuntur.cli.condor.table import Cell, Column
from kuntur.client.job_facts import host_of, id_of
from kuntur.model.states import ACTIVE, JobStatus, Universe

_LETTERS = dict(enumerate("IRXCH>S", JobStatus.IDLE))
_STATUS_NAMES = {status.value: status.name for status in JobStatus}
_UNIVERSES = {universe.value: universe.name.capitalize() for universe in Universe}
_RUN_TIMES = (
    "JobStatus", "ServerTime", "ShadowBday", "JobCurrentStartDate", "RemoteWallClockTime",
    "LastRemoteWallClockTime",
)  # fmt: skip
_TRANSFER_FLAGS = ("TransferringInput", "TransferringOutput", "TransferQueued")


def batch_name(ad: Ad) -> str:
    return ad.text("JobBatchName") or f"ID: {ad.integer('ClusterId')}"


def _padded_id(ad: Ad) -> str:
    return f"{ad.integer('ClusterId'):4}.{ad.integer('ProcId') if 'ProcId' in ad else '':<3}"


def _status(ad: Ad) -> str:
    status = ad.integer("JobStatus")
    if status in (JobStatus.RUNNING, JobStatus.TRANSFERRING_OUTPUT):
        queued = "q" * ad.boolean("TransferQueued")
        if ad.boolean("TransferringOutput"):
            return queued + ">"
        if ad.boolean("TransferringInput"):
            return "<" + queued
    return _LETTERS.get(status, "?")


def _current_run_seconds(ad: Ad) -> float | None:
    started = ad.integer("ShadowBday") or ad.integer("JobCurrentStartDate")
    if ad.integer("JobStatus") not in ACTIVE or not started:
        return None
    return (ad.integer("ServerTime") or time.time()) - started


def _latest_run(ad: Ad) -> str:
    seconds = _current_run_seconds(ad)
    if seconds is None:
        seconds = ad.integer("LastRemoteWallClockTime", ad.integer("RemoteWallClockTime"))
    return cells.duration(seconds)


def _total_seconds(ad: Ad) -> float:
    return ad.integer("RemoteWallClockTime") + (_current_run_seconds(ad) or 0)


def _size_mb(ad: Ad) -> str:
    return f"{ad.real('MemoryUsage', ad.real('ImageSize') / 1024):.1f}"


def _with_arguments(program: str, ad: Ad) -> str:
    return f"{program} {ad.text('Arguments') or ad.text('Args')}".rstrip()


def _description(ad: Ad) -> str:
    description = ad.text("MATCH_EXP_JobDescription") or ad.text("JobDescription")
    return f"({description})" if description else _with_arguments(os.path.basename(ad.text("Cmd")), ad)


def _hold_code(ad: Ad) -> str:
    subcode = ad.integer("HoldReasonSubCode")
    return f"{ad.integer('HoldReasonCode'):4}" + (f"/{subcode}" if subcode else "")


def _ratio(
    numerator: Callable[[Ad], float], denominator: Callable[[Ad], float], unit: str
) -> Callable[[Ad], str]:
    def text(ad: Ad) -> str:
        whole = denominator(ad)
        return f"{numerator(ad) / whole:.1f}{unit}" if whole > 0 else "[?????]"

    return text


def _bytes_moved(ad: Ad) -> float:
    return ad.real("BytesSent") + ad.real("BytesRecvd")


def _transfer_rate(ad: Ad) -> str:
    seconds = _total_seconds(ad)
    return cells.size(_bytes_moved(ad) / seconds) + "/s" if seconds > 0 else ""


def _transfer_state(ad: Ad) -> str:
    states = [
        word for word, flag in zip(("in", "out", "queued"), _TRANSFER_FLAGS, strict=True) if ad.boolean(flag)
    ]
    return f"transfer={','.join(states)}" if states else ""


def _grid_status(ad: Ad) -> str:
    return ad.text("GridJobStatus") or _STATUS_NAMES.get(ad.integer("JobStatus"), "?")


def _grid_place(ad: Ad) -> tuple[str, str]:
    """From `batch SYSTEM [LOGIN]` or `condor AP POOL`: what runs the job, and where."""
    kind, first, second, *_ = *ad.text("GridResource").split(), "", "", ""
    return (
        (f"{kind}->{first}", second or "local") if kind.lower() == "batch" else (f"{kind}->{second}", first)
    )


def universe_name(number: float) -> str:
    return _UNIVERSES.get(int(number), "Unknown")


def factory_mode(paused: float) -> str:
    return {-1: "Errs", 0: "Norm", 1: "Held", 2: "Done", 3: "Rmvd"}.get(int(paused), "Unk")


_COMMAND = ("Cmd", "Arguments", "Args")
_MOVED = (*_RUN_TIMES, "BytesSent", "BytesRecvd")
JOB_ID = Cell(("ClusterId", "ProcId"), id_of)
STATUS = Cell(("JobStatus", *_TRANSFER_FLAGS), _status)
SIZE_MB = Cell(("MemoryUsage", "ImageSize"), _size_mb)
COMMAND = Cell(_COMMAND, lambda ad: _with_arguments(ad.text("Cmd"), ad))
DESCRIPTION = Cell((*_COMMAND, "JobDescription", "MATCH_EXP_JobDescription"), _description)
HOST = Cell(("JobUniverse", "GlobalJobId", "RemoteHost", "RemoteHosts", "GridResource"), host_of)
TRANSFER_STATE = Cell(_TRANSFER_FLAGS, _transfer_state)
CPU_UTILIZATION = Cell(
    ("RemoteUserCpu", "CommittedTime"),
    _ratio(lambda ad: 100 * ad.real("RemoteUserCpu"), lambda ad: ad.real("CommittedTime"), "%"),
)
_GOODPUT = Cell(
    (*_RUN_TIMES, "CommittedTime"),
    _ratio(lambda ad: 100 * ad.real("CommittedTime"), lambda ad: ad.real("RemoteWallClockTime"), "%"),
)

ID = Column(" ID", -8, Cell(JOB_ID.reads, _padded_id))
OWNER = Column("OWNER", -14, cells.attribute("Owner", "???"))
SUBMITTED = Column("SUBMITTED", 11, cells.numeric("QDate", cells.date))
RUN_TIME = Column("RUN_TIME", 12, Cell(_RUN_TIMES, _latest_run))
TOTAL_RUN_TIME = Column("RUN_TIME", 12, Cell(_RUN_TIMES, lambda ad: cells.duration(_total_seconds(ad))))
CPU_TIME = Column("CPU_TIME", 12, cells.numeric("RemoteUserCpu", cells.duration, cells.duration(0)))
_HELD_SINCE = Column("HELD_SINCE", -11, cells.numeric("EnteredCurrentStatus", cells.date))
HOLD_CODE = Column("CODE/SUB", -8, Cell(("HoldReasonCode", "HoldReasonSubCode"), _hold_code))
_HOLD_REASON = Column("HOLD_REASON", 0, cells.attribute("HoldReason"))
_ST = Column("ST", -2, STATUS)
_CMD = Column("CMD", 0, DESCRIPTION)

JOBS = (
    ID,
    OWNER,
    SUBMITTED,
    RUN_TIME,
    _ST,
    Column("PRI", -3, cells.attribute("JobPrio", "0")),
    Column("SIZE", 4, SIZE_MB),
    _CMD,
)
HELD = (ID, OWNER, _HELD_SINCE, HOLD_CODE, _HOLD_REASON)
HOLD_CODES = (
    OWNER,
    HOLD_CODE,
    Column("COUNT", 8, cells.attribute("JobCount")),
    Column("OLDEST_JOB_ID", 0, JOB_ID),
    _HELD_SINCE,
    _HOLD_REASON,
)
RUNNING = (ID, OWNER, SUBMITTED, RUN_TIME, Column("HOST(S)", 0, HOST))
IDLE = (
    ID,
    OWNER,
    Column("UNIVERSE", -9, cells.numeric("JobUniverse", universe_name)),
    Column("CPUS", 4, cells.attribute("RequestCpus", "undefined")),
    Column("MEMORY", 6, cells.attribute("RequestMemory", "undefined")),
    Column("STARTS", 6, cells.attribute("NumJobStarts", "0")),
    Column("LAST_HOST", 0, cells.attribute("LastRemoteHost", "undefined")),
)
IO = (
    ID,
    OWNER,
    Column("RUNS", 4, cells.attribute("NumJobStarts", "0")),
    _ST,
    Column("INPUT", 9, cells.numeric("BytesRecvd", cells.size)),
    Column("OUTPUT", 9, cells.numeric("BytesSent", cells.size)),
    Column("RATE", 11, Cell(_MOVED, _transfer_rate)),
    Column("MISC", 0, TRANSFER_STATE),
)
GOODPUT = (
    ID,
    OWNER,
    SUBMITTED,
    RUN_TIME,
    Column("GOODPUT", 8, _GOODPUT),
    Column("CPU_UTIL", 9, CPU_UTILIZATION),
    Column("Mb/s", 7, Cell(_MOVED, _ratio(lambda ad: _bytes_moved(ad) * 8 / 2**20, _total_seconds, ""))),
)
GRID = (
    ID,
    OWNER,
    Column("STATUS", -10, Cell(("GridJobStatus", "JobStatus"), _grid_status)),
    Column("GRID->MANAGER", -16, Cell(("GridResource",), lambda ad: _grid_place(ad)[0])),
    Column("HOST", -20, Cell(("GridResource",), lambda ad: _grid_place(ad)[1])),
    Column("GRID_JOB_ID", 0, Cell(("GridJobId",), lambda ad: ad.text("GridJobId").rpartition(" ")[2])),
)
FACTORIES = (
    ID,
    OWNER,
    SUBMITTED,
    Column("LIMIT", 6, cells.attribute("JobMaterializeLimit")),
    Column("PRESNT", 6, cells.attribute("JobsPresent")),
    Column("RUN", 6, cells.attribute("JobsRunning")),
    Column("IDLE", 6, cells.attribute("JobsIdle")),
    Column("HOLD", 6, cells.attribute("JobsHeld")),
    Column("NEXTID", 6, cells.attribute("JobMaterializeNextProcId")),
    Column("MODE", 0, cells.numeric("JobMaterializePaused", factory_mode, factory_mode(0))),
    Column("DIGEST", 0, cells.attribute("JobMaterializeDigestFile")),
)
JOB_SETS = (
    Column("JOBSETID", 8, cells.attribute("JobSetId")),
    Column("NAME", 0, cells.attribute("JobSetName")),
    Column("OWNER", -6, OWNER.cell),
    Column("COMPLETE", 8, cells.attribute("NumCompleted")),
    *(
        Column(state.upper(), 7, cells.attribute(f"Num{state}"))
        for state in ("Removed", "Idle", "Running", "Held")
    ),
)
HISTORY = (
    Column(" ID", -12, JOB_ID),
    OWNER,
    SUBMITTED,
    Column("RUN_TIME  ", 12, cells.numeric("RemoteWallClockTime", cells.duration, cells.duration(0))),
    Column("ST", -2, Cell(("JobStatus",), lambda ad: _LETTERS.get(ad.integer("JobStatus"), "?"))),
    Column("COMPLETED", 11, cells.numeric("CompletionDate", lambda at: cells.date(at) if at > 0 else "")),
    _CMD,
)
