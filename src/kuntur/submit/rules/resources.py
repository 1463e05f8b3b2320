"""What a job asks of a slot."""

import re
from itertools import pairwise

from kuntur.classad import Ad, Expr, Stored, evaluate, unparse
from kuntur.config.lines import split_arguments
from kuntur.model.spelling import closest
from kuntur.model.states import Universe
from kuntur.submit import kinds
from kuntur.submit.commands import BY_NAME, BY_SPELLING
from kuntur.submit.draft import Draft

RETRY_SIZES_MAX = 1000
# Slips for real commands, which must not pass for a site's own resources.
SLIPS = {
    "request_cpu": "request_cpus",
    "request_gpu": "request_gpus",
    "request_gpu_memory": "gpus_minimum_memory",
    "request_gpus_memory": "gpus_minimum_memory",
}
_GPU_BOUNDS = (
    ("Capability", ">=", "GPUsMinCapability"),
    ("Capability", "<=", "GPUsMaxCapability"),
    ("GlobalMemoryMb", ">=", "GPUsMinMemory"),
    ("MaxSupportedVersion", ">=", "GPUsMinRuntime"),
)


def cpus(job: Draft) -> None:
    _request(job, "request_cpus", job.value("request_cpus"))


def memory(job: Draft) -> None:
    if job.has("JobVMMemory") and not job.text("request_memory"):
        job.default("RequestMemory", kinds.expression("MY.JobVMMemory"))
    if job.text("request_memory"):
        job.set("RequestMemoryIsExplicit", True)  # a pool of one user enforces no other
    retries = _sized_request(job, "request_memory") or _increases(job)
    _set_retries(job, "retry_request_memory", "RetryRequestMemory", retries)


def disk(job: Draft) -> None:
    _set_retries(job, "retry_request_disk", "RetryRequestDisk", _sized_request(job, "request_disk"))


def _request(job: Draft, command: str, amount: Stored | None) -> None:
    row = BY_NAME[command]
    # Another batch system has defaults of its own.
    if amount is None and not job.has(row.attribute) and not job.get_text("GridResource").startswith("batch"):
        amount = job.setting(f"JOB_DEFAULT_{row.attribute.upper()}", row.kind)
    if amount is not None and not (isinstance(amount, Expr) and str(amount) == "undefined"):
        job.set(row.attribute, amount)


def _sized_request(job: Draft, command: str) -> list[Stored]:
    """Returns the sizes to retry with."""
    kind = BY_NAME[command].kind
    amounts = _sizes(job, command, kind)
    _request(job, command, amounts[0] if amounts else None)
    if amounts[1:] and re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+\D*|[0-9]+,[0-9]+\D+", job.text(command)):
        raise job.mistake(command, "write a number without commas, and a fraction with a point")
    return amounts[1:] or _sizes(job, "retry_" + command, kind)


def _sizes(job: Draft, command: str, kind: kinds.Kind) -> list[Stored]:
    text = job.text(command)
    parts = [part.strip() for part in (split_arguments(text) if "," in text else [text])]
    amounts = [_size(job, command, kind, part) for part in parts if part]
    numbers = [amount for amount in amounts if isinstance(amount, int)]
    is_retry = command.startswith("retry")
    if any(later <= earlier for earlier, later in pairwise(numbers if is_retry else numbers[1:])):
        raise job.mistake(command, "each size must be larger than the one before")
    return amounts


def _size(job: Draft, command: str, kind: kinds.Kind, text: str) -> Stored:
    policy = job.settings["SUBMIT_REQUEST_MISSING_UNITS"].lower()
    if policy and text.replace(".", "", 1).isdigit():
        advice = "this site wants a unit after the number: K, M, G or T"
        job.object_to(command, advice, "error" if policy == "error" else "warn")
    return job.convert(command, kind, text)


def _increases(job: Draft) -> list[Stored]:
    """The sizes that retry_request_memory_increase and retry_request_memory_max spell out."""
    increase, most = job.value("retry_request_memory_increase"), job.value("retry_request_memory_max")
    if increase is None:
        return [] if most is None else [most]
    size = evaluate(job, "RequestMemory")
    limit = most.evaluate(job) if isinstance(most, Expr) else most
    if not isinstance(size, int | float) or not isinstance(limit, int | float | None):
        raise job.mistake("retry_request_memory_increase", "this needs sizes that are known at submission")
    sizes: list[Stored] = []
    while len(sizes) < RETRY_SIZES_MAX and (not sizes if limit is None else size < limit):
        if isinstance(increase, Expr):
            larger = increase.evaluate(Ad({"RequestMemory": size}))
        else:
            larger = size + increase if isinstance(increase, int) else size
        if not isinstance(larger, int | float) or not size < larger < 2**63:
            raise job.mistake(
                "retry_request_memory_increase", "expected a size, or an expression that raises RequestMemory"
            )
        size = int(larger if limit is None else min(larger, limit))
        sizes.append(size)
    return sizes


def _set_retries(job: Draft, command: str, attribute: str, sizes: list[Stored]) -> None:
    if sizes:
        listed = "{" + ",".join(unparse(size, old=True) for size in sizes) + "}"
        job.set(attribute, job.convert(command, kinds.EXPRESSION, listed))


def gpus(job: Draft) -> None:
    _request(job, "request_gpus", job.value("request_gpus"))
    if job.get("RequestGPUs"):
        for command in ("require_gpus", "gpus_minimum_capability", "gpus_maximum_capability"):
            job.copy(command)
        if text := job.text("gpus_minimum_memory"):
            job.set("GPUsMinMemory", _size(job, "gpus_minimum_memory", kinds.MEBIBYTES, text))
        if text := job.text("gpus_minimum_runtime"):
            coded = _coded_version(text, minor_weight=10)
            job.set("GPUsMinRuntime", coded or job.convert("gpus_minimum_runtime", kinds.EXPRESSION, text))
    if text := job.text("cuda_version"):
        coded = _coded_version(text, minor_weight=1)
        if coded is None:
            raise job.mistake("cuda_version", "expected a version such as 11 or 11.2")
        job.set("CUDAVersion", coded)


def _coded_version(text: str, minor_weight: int) -> int | None:
    version = re.fullmatch(r"([0-9]{1,9})(?:\.([0-9]{1,2}))?", text)
    if not version:
        return None
    major = int(version[1])
    return major if major >= 1000 and not version[2] else major * 1000 + int(version[2] or 0) * minor_weight


def gpu_properties(job: Draft) -> None:
    """Add the bounds to RequireGPUs, but for properties that it tests already."""
    if not job.has("RequestGPUs"):
        return
    own = job.get("RequireGPUs")
    tested = own.references.bare | own.references.my if isinstance(own, Expr) else frozenset()
    clauses = [
        " ".join(bound) for bound in _GPU_BOUNDS if job.has(bound[2]) and bound[0].lower() not in tested
    ]
    if clauses:
        first = [] if own is None else [f"({unparse(own, old=True)})"]
        job.set("RequireGPUs", job.convert("require_gpus", kinds.EXPRESSION, " && ".join(first + clauses)))


def is_custom(key: str) -> bool:
    if not key.startswith("request_") or key in BY_SPELLING or key in SLIPS:
        return False
    return re.fullmatch(r"request_[a-z0-9]\w+", key) is not None


def custom(job: Draft, key: str) -> None:
    if text := job.macro(key):
        name = job.description.definitions[key].name[len("request_") :]
        if near := closest(name, ("cpus", "gpus", "memory", "disk")):
            advice = f"this asks for a resource of the site's named {name}. Did you mean request_{near}?"
            job.object_to(key, advice, "error" if kinds.constant(text) is None else "warn")
        job.set("Request" + name, job.convert(key, kinds.EXPRESSION, text))


def rank(job: Draft) -> None:
    own = job.value("rank", setting_for_universe(job, "DEFAULT_RANK_VANILLA", "DEFAULT_RANK"))
    added = job.setting(setting_for_universe(job, "APPEND_RANK_VANILLA", "APPEND_RANK"), kinds.EXPRESSION)
    terms = [term for term in (own, added) if term is not None] or [0.0]
    if len(terms) > 1:
        total = " + ".join(f"({unparse(term, old=True)})" for term in terms)
        terms = [job.convert("rank", kinds.EXPRESSION, total)]
    job.set("Rank", terms[0])


def setting_for_universe(job: Draft, for_vanilla: str, for_all: str) -> str:
    return (
        for_vanilla if job.settings[for_vanilla] and job.get("JobUniverse") == Universe.VANILLA else for_all
    )
