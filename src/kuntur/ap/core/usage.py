"""What an attempt used, as attributes of its job and as fields of events."""

from kuntur.ap.core.job import Attempt, Job
from kuntur.classad import Ad, Context, Stored, evaluate, parse
from kuntur.eventlog import events
from kuntur.model.transfers import Direction, TransferStep

BUILT_IN = ("Cpus", "Memory", "Disk")
_MEMORY_USAGE = parse("((ResidentSetSize + 1023) / 1024)")
TRANSFER_DATES = {
    (Direction.INPUT, TransferStep.QUEUED): ("TransferInQueued",),
    (Direction.INPUT, TransferStep.STARTED): ("TransferInStarted", "JobCurrentStartTransferInputDate"),
    (Direction.INPUT, TransferStep.FINISHED): ("TransferInFinished", "JobCurrentFinishTransferInputDate"),
    (Direction.OUTPUT, TransferStep.QUEUED): ("TransferOutQueued",),
    (Direction.OUTPUT, TransferStep.STARTED): ("TransferOutStarted", "JobCurrentStartTransferOutputDate"),
    (Direction.OUTPUT, TransferStep.FINISHED): ("TransferOutFinished", "JobCurrentFinishTransferOutputDate"),
}


def measured(attempt: Attempt, now: float) -> dict[str, Stored]:
    """HTCondor rounds sizes up, and keeps the exact ones as NAME_RAW. Here both are exact."""
    usage = attempt.usage
    changes: dict[str, Stored] = {"RemoteUserCpu": usage.user_cpu_s, "RemoteSysCpu": usage.system_cpu_s}
    changes["CpusUsage"] = _cpus_used(attempt, now)
    if usage.resident_kb:
        changes["ResidentSetSize"] = changes["ResidentSetSize_RAW"] = usage.resident_kb
        changes["ImageSize"] = changes["ImageSize_RAW"] = max(usage.image_kb, usage.resident_kb)
        changes["MemoryUsage"] = _MEMORY_USAGE
    if usage.disk_kb:
        changes["DiskUsage"] = changes["DiskUsage_RAW"] = usage.disk_kb
    return changes


def _cpus_used(attempt: Attempt, now: float) -> float:
    cpu_s = attempt.usage.user_cpu_s + attempt.usage.system_cpu_s
    return round(cpu_s / max(1.0, now - (attempt.started_at or now)), 2)


def site_resources(resources: list[str], slot: Ad) -> dict[str, Stored | None]:
    """Which resources beyond the built-in ones the job is given, and their ids."""
    names = [name for name in resources if name not in BUILT_IN]
    ids: dict[str, Stored | None] = {
        f"Assigned{name}": slot.text(f"Assigned{name}") or None for name in names
    }
    return ids | {"ProvisionedResources": " ".join(resources)}


def totals(job: Job, attempt: Attempt, now: float, context: Context) -> dict[str, Stored | None]:
    """What changes in the job's ad when an attempt ends, however it does."""
    wall_s = float(max(0, int(now) - int(attempt.began_at)))
    added = {
        "RemoteWallClockTime": wall_s,
        "CumulativeSlotTime": wall_s * job.number("CpusProvisioned", context, 1),
        "CumulativeRemoteUserCpu": attempt.usage.user_cpu_s,
        "CumulativeRemoteSysCpu": attempt.usage.system_cpu_s,
        "BytesRecvd": float(attempt.input_bytes),
        "BytesSent": float(attempt.output_bytes),
    }
    changes: dict[str, Stored | None] = {
        name: job.number(name, context) + more for name, more in added.items()
    }
    changes |= {"LastRemoteWallClockTime": wall_s, "CurrentHosts": 0, "RemoteHost": None, "ShadowBday": None}
    if attempt.disconnected:
        changes["JobDisconnectedDate"] = None
    if attempt.runs_as == "slot":
        changes["LastRemoteHost"] = attempt.slot
    if job.lookup("transferqueued") is not None:
        changes |= {"TransferQueued": None, "TransferringInput": None, "TransferringOutput": None}
    return changes


def goodput(job: Job, attempt: Attempt, now: float, context: Context) -> dict[str, Stored]:
    """Count the attempt's time up to now as well spent. What is never counted so is badput."""
    good_s = max(0, int(now) - int(attempt.committed_until or attempt.began_at))
    attempt.committed_until = now
    slot_s = float(good_s * job.number("CpusProvisioned", context, 1))
    return {
        "CommittedTime": job.integer("CommittedTime", context) + good_s,
        "CommittedSlotTime": job.number("CommittedSlotTime", context) + slot_s,
    }


def of_run(attempt: Attempt) -> events.Usage:
    cpu = attempt.usage
    return events.Usage(cpu.user_cpu_s, cpu.system_cpu_s, attempt.output_bytes, attempt.input_bytes)


def of_job(job: Job, context: Context) -> events.Usage:
    names = ("CumulativeRemoteUserCpu", "CumulativeRemoteSysCpu", "BytesSent", "BytesRecvd")
    return events.Usage(*(job.number(name, context) for name in names))


def resource_table(job: Job, attempt: Attempt, now: float, context: Context) -> dict[str, Stored]:
    """What the job used, asked for and was given of each resource."""
    if attempt.runs_as != "slot":
        return {}
    usage, table = attempt.usage, dict[str, Stored]()
    memory_mb = (usage.resident_kb + 1023) // 1024
    used = {"Cpus": _cpus_used(attempt, now), "Disk": usage.disk_kb, "Memory": memory_mb}
    table |= {f"{name}Usage": amount for name, amount in used.items()}
    others = (
        []
        if job.lookup("provisionedresources") is None
        else job.text("ProvisionedResources", context).split()
    )
    others = [name for name in others if name not in used and job.number(f"{name}Provisioned", context)]
    for name in others:
        cells = {f"Assigned{name}": f"Assigned{name}", f"{name}Usage": f"{name}AverageUsage"}
        for column, attribute in (cells | {f"{name}MemoryUsage": f"{name}MemoryUsage"}).items():
            if isinstance(value := evaluate(job, attribute, None, context), str | float):
                table[column] = value
    for name in (*used, *others):
        for column, attribute in ((f"Request{name}", f"Request{name}"), (name, f"{name}Provisioned")):
            value = evaluate(job, attribute, None, context)
            if isinstance(value, int | float) and abs(value) < 2**62:  # which leaves out NaN too
                table[column] = int(value)
    return table
