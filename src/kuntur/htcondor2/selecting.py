"""The forms in which a program names jobs, constraints and attributes."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeAlias

from kuntur.classad import Ad, ParseError, parse, truth
from kuntur.classad2 import ExprTree
from kuntur.client import Selection
from kuntur.config.errors import excerpt
from kuntur.htcondor2.errors import HTCondorValueError
from kuntur.model.ids import parse_selector

Constraint: TypeAlias = str | ExprTree | bool | None
JobSpec: TypeAlias = int | str | ExprTree | Iterable[str]
Since: TypeAlias = int | str | ExprTree | None


def constraint_of(constraint: Constraint) -> str | None:
    """None for one that every ad meets."""
    if not isinstance(constraint, str | ExprTree | bool | None):
        raise TypeError("a constraint must be a string or an ExprTree")
    text = repr(constraint) if isinstance(constraint, ExprTree | bool) else (constraint or "").strip()
    if text.lower() in ("", "true"):
        return None
    try:
        parse(text)
    except ParseError as error:
        raise HTCondorValueError(f"invalid constraint {excerpt(text)}: {error}") from None
    return text


def selection_of(job_spec: JobSpec) -> Selection | None:
    """None for an empty list, which names no job."""
    if isinstance(job_spec, str) and not job_spec.strip():
        raise HTCondorValueError('no jobs were named; the constraint "true" names all')
    if type(job_spec) is int or (isinstance(job_spec, str) and parse_selector(job_spec.strip())):
        job_spec = [str(job_spec)]
    if isinstance(job_spec, str | ExprTree | bool):
        return Selection(constraint=constraint_of(job_spec) or "true")
    if not isinstance(job_spec, Iterable):
        raise TypeError("job_spec must be an id, a list of ids or a constraint")
    ids = [each.strip() for each in _strings(job_spec, "job_spec")]
    for each in ids:
        if not parse_selector(each):
            raise HTCondorValueError(f"{excerpt(each)} is not a job id of the form CLUSTER or CLUSTER.PROC")
    return Selection(ids) if ids else None


def projection_of(projection: Iterable[str] | None) -> list[str] | None:
    """None for whole ads."""
    return _strings(projection or (), "projection") or None


def until_of(since: Since) -> str | None:
    """The expression at which a scan of history stops."""
    if since is None or (isinstance(since, str) and not since.strip()):
        return None
    if isinstance(since, int):
        return f"ClusterId == {since:d}"
    match parse_selector(since) if isinstance(since, str) else None:
        case cluster, None:
            return f"ClusterId == {cluster}"
        case cluster, proc:
            return f"ClusterId == {cluster} && ProcId == {proc}"
    return constraint_of(since) or "true"


def sifted(
    ads: Iterable[Ad], constraint: Constraint, projection: Iterable[str] | None, most: int | None
) -> Iterator[Ad]:
    """What a role does for a query, for ads that come from none."""
    wanted, names = parse(constraint_of(constraint) or "true"), projection_of(projection)
    found = islice((ad for ad in ads if truth(wanted.evaluate(ad))), most)
    return (Ad((name, ad[name]) for name in names if name in ad) if names else ad for ad in found)


def _strings(items: Iterable[object], role: str) -> list[str]:
    listed = list(items)
    if isinstance(items, str) or not all(isinstance(item, str) for item in listed):
        raise TypeError(f"{role} must be a list of strings")
    return [str(item) for item in listed]
