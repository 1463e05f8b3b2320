"""Jobs from a pool's history, and machines from its slots' ads."""

import re
from collections.abc import Iterable

from kuntur.classad import Ad, Expr, Special, to_stored, to_wire
from kuntur.model.states import UNMATCHED_UNIVERSES
from kuntur.simulate.study import Job, Machine, Source

_ALWAYS_KEPT = re.compile(
    r"request(?!edchroot)\w+|requirements|rank|jobprio|accountinggroup|acctgroup(user)?|concurrencylimits"
    r"|jobcategory|maxwalltime|allowed(job|execute)duration"
)
# What a job has only because it has run, or because of where it was submitted.
_NEVER_KEPT = re.compile(
    r"(job)?(status|universe|leaseduration|runcount)|\w*(date|usage|provisioned|time\d*|holdreason\w*)"
    r"|(num|last|exit|remote|periodic|onexit|transfer|cumulative|machineattr|deferral|cron)\w*"
    r"|entered\w+|(resident|image)\w*size\w*|filesystemdomain|cmd|args|arguments|iwd|in|out|err|userlog"
    r"|env|environment|procid|mytype|leavejobinqueue|shouldtransferfiles|whentotransferoutput"
)
# What the simulated machine says for itself.
_ITS_OWN = re.compile(
    r"name|machine|filesystemdomain|uiddomain|state|activity|start|requirements|rank|currentrank|isowner"
    r"|cpus|memory|disk|gpus|my\w+|(slot|total|child|consumption|remote|assigned|available|entered)\w*"
    r"|\w*slot|\w*loadavg|machineresources|withinresourcelimits|numdynamicslots"
)
_POLICIES = ("Start", "Rank")
_USUAL_RESOURCES = ("Cpus", "Memory", "Disk", "Swap")


def jobs_of(history: Iterable[Ad], words: set[str]) -> list[Job]:
    """Those that ran on a slot. `words` are those of the configurations, any of which may be an attribute."""
    jobs = []
    for ad in history:
        runtime_s = ad.real("CommittedTime") or ad.real("RemoteWallClockTime")
        has_run = runtime_s > 0 or ad.integer("NumJobStarts") > 0
        if has_run and "QDate" in ad and ad.integer("JobUniverse") not in UNMATCHED_UNIVERSES:
            kept = {ad.spelling(key): to_wire(ad[key]) for key in _bearing_on_matches(ad, words)}
            jobs.append(Job(ad.real("QDate"), ad.text("Owner", "nobody"), max(0.0, runtime_s), "", kept))
    start = min((job.at_s for job in jobs), default=0)
    return sorted((job._replace(at_s=job.at_s - start) for job in jobs), key=lambda job: job.at_s)


def source_of(jobs: list[Job]) -> Source:
    return Source(lambda: iter(jobs))


def machines_of(slots: Iterable[Ad], words: set[str]) -> list[Machine]:
    """Each has its old resources, in one partitionable slot or in equal static ones."""
    by_host: dict[str, list[Ad]] = {}
    for ad in slots:
        if not ad.boolean("DynamicSlot") and ad.text("MyType", "Machine") in ("Machine", "Slot"):
            by_host.setdefault(ad.text("Name").partition("@")[2] or ad.text("Machine"), []).append(ad)
    return [_machine(host, ads, words) for host, ads in by_host.items() if re.fullmatch(r"[\w.@-]+", host)]


def words_in(texts: Iterable[str]) -> set[str]:
    return {word for text in set(texts) for word in re.findall(r"\w+", text.lower())}


def asked_by_jobs(jobs: Iterable[Job]) -> set[str]:
    return words_in(
        each["expr"] for job in jobs for each in job.attributes.values() if isinstance(each, dict)
    )


def asked_by_slots(slots: Iterable[Ad]) -> set[str]:
    return words_in(str(ad.get(name)) for ad in slots for name in _POLICIES)


def _bearing_on_matches(ad: Ad, words: set[str]) -> list[str]:
    keys = [name.lower() for name in ad]
    pending = [key for key in keys if _ALWAYS_KEPT.fullmatch(key) or key in words]
    found: dict[str, None] = {}
    while pending:
        key = pending.pop()
        if key not in found and key in ad and (_ALWAYS_KEPT.fullmatch(key) or not _NEVER_KEPT.fullmatch(key)):
            found[key] = None
            if isinstance(value := ad[key], Expr):
                pending += sorted(value.references.my | value.references.bare)
    return list(found)


def _machine(host: str, ads: list[Ad], words: set[str]) -> Machine:
    first = ads[0]

    def total(resource: str) -> int:
        return first.integer(f"Total{resource}") or sum(ad.integer(resource) for ad in ads)

    name, _, host = host.rpartition("@")
    lines = [f"NUM_CPUS = {total('Cpus')}", f"MEMORY = {total('Memory')}", f"STARTD_NAME = {name}"]
    if disk_kb := total("Disk"):
        lines.append(f"DISK = {disk_kb}")
    others = [each for each in first.text("MachineResources").split() if each not in _USUAL_RESOURCES]
    lines += [
        f"MACHINE_RESOURCE_{each} = {total(each)}" for each in others if each.isidentifier() and total(each)
    ]
    if not any(ad.boolean("PartitionableSlot") for ad in ads):
        lines.append(f"NUM_SLOTS = {len(ads)}")
    named = [each for each in first if each.lower() in words and not _ITS_OWN.fullmatch(each.lower())]
    values = {each: first.evaluate(each) for each in named}
    attributes = {each: to_stored(value) for each, value in values.items() if not isinstance(value, Special)}
    attributes |= {each: first[each] for each in _POLICIES if each in first}
    return Machine(host, f"{total('Cpus')} cores", "\n".join(lines), attributes)
