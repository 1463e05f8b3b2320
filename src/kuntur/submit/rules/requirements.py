"""A job's Requirements: the user's, the site's, and a clause for each thing that the job needs of a slot.

A need is left to the user when their own expression mentions the slot's attribute.
"""

from collections.abc import Iterator

from kuntur.classad import UNDEFINED, Expr, evaluate, quote, unparse
from kuntur.model.states import Universe
from kuntur.submit.draft import Draft
from kuntur.submit.kinds import EXPRESSION
from kuntur.submit.rules.policy import deferring_command
from kuntur.submit.rules.program import is_contained
from kuntur.submit.rules.resources import setting_for_universe

_SYSTEM_NAMES = ("opsys", "opsysandver", "opsyslongname", "opsysshortname", "opsysname", "opsyslegacy")
_SAME_FILE_SYSTEM = "(TARGET.FileSystemDomain == MY.FileSystemDomain)"
_REQUEST = "request"
# A true attribute of the job, and what the slot must then offer.
_FEATURES = {
    "EncryptExecuteDirectory": "HasEncryptExecuteDirectory",
    "WantFTOnCheckpoint": "HasSelfCheckpointTransfers",
}


def requirements(job: Draft) -> None:
    own = job.value("requirements")
    if job.macro("MY.Requirements"):
        if own is not None:
            job.warn("requirements", "+Requirements replaces this line")
        return
    appended = job.setting(setting_for_universe(job, "APPEND_REQ_VANILLA", "APPEND_REQUIREMENTS"), EXPRESSION)
    given = [each for each in (own, appended) if each is not None]
    mentioned: set[str] = set()
    for each in given:
        if isinstance(each, Expr):
            mentioned |= each.references.target | each.references.bare
            if "requirements" in each.references.bare | each.references.my:
                raise job.mistake("requirements", "it refers to itself; did you mean $(requirements)?")
    clauses = [f"({unparse(each, old=True)})" for each in given]
    if _is_matched_to_a_slot(job):
        for needs in (_platform, _runtime, _standard_resources, _custom_resources, _files, _features):
            clauses += needs(job, mentioned)
        if job.has("TargetAnnexName"):
            clauses.append("(TARGET.AnnexName =?= MY.TargetAnnexName)")
    job.set("Requirements", job.convert("requirements", EXPRESSION, " && ".join(clauses) or "true"))


def _is_matched_to_a_slot(job: Draft) -> bool:
    if job.get("JobUniverse") == Universe.GRID:
        is_for_a_pool = job.get_text("GridResource").lower().startswith("condor ")
        return is_for_a_pool and bool(job.settings["SUBMIT_GENERATE_CONDOR_C_REQUIREMENTS"])
    return job.get("JobUniverse") not in (Universe.LOCAL, Universe.SCHEDULER)


def _platform(job: Draft, mentioned: set[str]) -> Iterator[str]:
    universe = job.get("JobUniverse")
    if universe == Universe.JAVA:
        return
    if "arch" not in mentioned:
        yield f"(TARGET.Arch == {quote(job.settings['ARCH'])})"
    if mentioned.isdisjoint(_SYSTEM_NAMES) and universe != Universe.VM and not is_contained(job):
        yield f"(TARGET.OpSys == {quote(job.settings['OPSYS'])})"


def _runtime(job: Draft, mentioned: set[str]) -> Iterator[str]:
    if is_contained(job) or job.get("JobUniverse") in (Universe.JAVA, Universe.VM, Universe.STANDARD):
        from kuntur.submit.rules.universes import runtime_clauses

        yield from runtime_clauses(job, mentioned)


def _standard_resources(job: Draft, mentioned: set[str]) -> Iterator[str]:
    if _may_exceed(job, "RequestDisk", 0):
        yield "(TARGET.Disk >= RequestDisk)"
    elif not job.has("RequestDisk") and "disk" not in mentioned:
        yield "(TARGET.Disk >= DiskUsage)"
    if _may_exceed(job, "RequestMemory", 1) and job.get("JobUniverse") != Universe.VM:
        yield "(TARGET.Memory >= RequestMemory)"
    if (
        _may_exceed(job, "RequestCpus", 1)
        and "cpus" not in mentioned
        and job.get("JobUniverse") != Universe.GRID
    ):
        yield "(TARGET.Cpus >= RequestCpus)"


def _may_exceed(job: Draft, attribute: str, always_there: int) -> bool:
    amount = job.get(attribute)
    return amount > always_there if isinstance(amount, int | float) else amount is not None


def _custom_resources(job: Draft, mentioned: set[str]) -> Iterator[str]:
    # The macros name the requests that only later jobs make.
    macros = (key.removeprefix("my.").replace("request_", _REQUEST, 1) for key in job.description.values)
    keys = {key for key in (*job.spellings, *macros) if key.startswith(_REQUEST)} | {"requestgpus"}
    if not job.settings["SUBMIT_GENERATE_CUSTOM_RESOURCE_REQUIREMENTS"]:
        keys = {"requestgpus"}
    for key in sorted(keys - {"requestcpus", "requestmemory", "requestdisk"}):
        tag = key.removeprefix(_REQUEST)
        if not job.has(key) or len(tag) < 2 or tag[0] == "_" or tag in mentioned:
            continue
        request = job.spellings[key]
        tag = request[len(_REQUEST) :]
        amount = evaluate(job, key)
        if isinstance(amount, str):
            if amount:
                yield f"regexp({request}, TARGET.{tag})"
        elif amount is UNDEFINED or (isinstance(amount, int | float) and amount is not True and amount > 0):
            if job.has("Require" + tag):
                yield f"(countMatches(MY.Require{tag}, TARGET.Available{tag}) >= {request})"
            else:
                yield f"(TARGET.{tag} >= {request})"


def _files(job: Draft, mentioned: set[str]) -> Iterator[str]:
    if job.get("JobUniverse") == Universe.GRID:
        return
    should = job.get_text("ShouldTransferFiles").upper()
    may_share = "filesystemdomain" not in mentioned
    if should == "NO":
        if may_share:
            yield _SAME_FILE_SYSTEM
    elif mentioned.isdisjoint(("hasfiletransfer", "hasjobtransferplugins")):
        needs = [
            "TARGET.HasJobTransferPlugins" if job.get_text("TransferPlugins") else "TARGET.HasFileTransfer"
        ]
        if "hasfiletransferpluginmethods" not in mentioned:
            needs += (
                f"stringListIMember({quote(scheme)}, TARGET.HasFileTransferPluginMethods)"
                for scheme in job.get_text("WantTransferPluginMethods").split(",")
                if scheme
            )
        transfer = f"({' && '.join(needs)})"
        yield f"({_SAME_FILE_SYSTEM} || {transfer})" if should != "YES" and may_share else transfer


def _features(job: Draft, mentioned: set[str]) -> Iterator[str]:
    for attribute, feature in _FEATURES.items():
        if job.get(attribute) is True and feature.lower() not in mentioned:
            yield f"TARGET.{feature}"
    if deferring_command(job):
        yield "TARGET.HasJobDeferral"
    if isinstance(job.get("CUDAVersion"), int):
        yield "CUDAVersion <= TARGET.CUDAMaxSupportedVersion"
