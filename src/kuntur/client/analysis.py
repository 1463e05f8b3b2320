"""Why an ad does or does not match others. The answers are data, for any command to render."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

from kuntur.classad import Ad, Expr, Value, accepts, parse, truth, unparse
from kuntur.classad.syntax import Chain, Name, Select

_MIRRORED = {"==": "==", "is": "is", ">=": "<=", ">": "<", "<=": ">=", "<": ">"}
_INLINED_DEPTH_MAX = 4


class Condition(NamedTuple):
    """One of the clauses that Requirements joins with &&."""

    expr: Expr
    matched: int
    alternatives: tuple[Expr, ...]
    """What it joins with ||, where it has several and none matches."""


class Suggestion(NamedTuple):
    condition: int
    replacement: str | None
    """A condition to use instead. None means that it should go."""
    setting: tuple[str, str] | None = None
    """An attribute and a value for it, where setting that has the same effect."""


class Requirements(NamedTuple):
    """How the Requirements of one ad fare against some candidates. Numbers are indexes of `conditions`."""

    conditions: list[Condition]
    conflicts: list[list[int]]
    """Smallest sets of conditions that each match something, but match nothing together."""
    suggestions: list[Suggestion]


class Verdicts(NamedTuple):
    """Every slot, under the first reason that it has not to run a job."""

    rejected: list[Ad]
    """By the job's Requirements."""
    rejecting: list[Ad]
    """By their own."""
    available: list[Ad]
    busy: list[Ad]
    """They match, but other jobs hold what this one needs."""


def emptied(slot: Ad) -> Ad:
    """A partitionable slot as it would be with no job on it."""
    if not slot.boolean("PartitionableSlot"):
        return slot
    totals = ((name[len("TotalSlot") :], slot[name]) for name in slot if name.lower().startswith("totalslot"))
    return Ad(((name, total) for name, total in totals if name in slot), parent=slot)


def judge(job: Ad, slots: Iterable[Ad]) -> Verdicts:
    verdicts = Verdicts([], [], [], [])
    for slot in slots:
        whole = emptied(slot)
        if accepts(job, slot) and accepts(slot, job):
            (verdicts.busy if slot.text("State") == "Claimed" else verdicts.available).append(slot)
        elif not accepts(job, whole):
            verdicts.rejected.append(slot)
        else:
            (verdicts.busy if accepts(whole, job) else verdicts.rejecting).append(slot)
    return verdicts


def examine(ad: Ad, candidates: Sequence[Ad]) -> Requirements:
    clauses = conditions_of(ad)
    matches = [
        frozenset(at for at, candidate in enumerate(candidates) if truth(clause.evaluate(ad, candidate)))
        for clause in clauses
    ]
    conditions = []
    for clause, matched in zip(clauses, matches, strict=True):
        alternatives = () if matched else tuple(clause.clauses("||"))
        conditions.append(Condition(clause, len(matched), alternatives if len(alternatives) > 1 else ()))
    conflicts = _conflicts(matches)
    blamed = [at for at, matched in enumerate(matches) if not matched] + [each[-1] for each in conflicts]
    # A suggestion looks only at candidates that meet the blameless conditions and the earlier suggestions.
    hopeful = [
        candidate
        for number, candidate in enumerate(candidates)
        if all(number in matched for at, matched in enumerate(matches) if at not in blamed)
    ]
    suggestions = []
    for at in sorted(blamed) if hopeful else ():
        tries = (_suggest(at, each, ad, hopeful) for each in clauses[at].clauses("||"))
        suggestion = next((each for each in tries if each.replacement), Suggestion(at, None))
        suggestions.append(suggestion)
        if suggestion.replacement is not None:
            replacement = parse(suggestion.replacement)
            hopeful = [each for each in hopeful if truth(replacement.evaluate(ad, each))] or hopeful
    return Requirements(conditions, conflicts, suggestions)


def conditions_of(ad: Ad) -> list[Expr]:
    """The clauses of Requirements, with those of the ad's own expressions that it names, such as START."""
    requirements = ad.get("Requirements")
    if requirements is None:
        return []
    clauses = (requirements if isinstance(requirements, Expr) else parse(unparse(requirements))).clauses()
    for _ in range(_INLINED_DEPTH_MAX):
        named = [(clause, ad.get(_own_name(clause) or "")) for clause in dict.fromkeys(clauses)]
        clauses = [
            part
            for clause, stored in named
            for part in (stored.clauses() if isinstance(stored, Expr) else [clause])
        ]
    return list(dict.fromkeys(clauses))


def attributes_behind(exprs: Iterable[Expr], ad: Ad) -> tuple[list[str], list[str]]:
    """The lower-case names that expressions read, directly or not, of `ad` and of its target."""
    own: set[str] = set()
    theirs: set[str] = set()
    pending = list(exprs)
    while pending:
        references = pending.pop().references
        theirs |= references.target | {name for name in references.bare if name not in ad}
        for name in (references.my | references.bare) - own:
            if name in ad:
                own.add(name)
                if isinstance(stored := ad[name], Expr):
                    pending.append(stored)
    return sorted(own), sorted(theirs)


def _conflicts(matches: list[frozenset[int]]) -> list[list[int]]:
    def impossible(members: list[int]) -> bool:
        return len(members) > 1 and not reduce(and_, (matches[at] for at in members))

    conflicts = []
    remaining = [at for at, matched in enumerate(matches) if matched]
    while impossible(remaining):
        conflict = remaining
        for spared in reversed(remaining):
            if impossible(without := [at for at in conflict if at != spared]):
                conflict = without
        conflicts.append(conflict)
        remaining = [at for at in remaining if at != conflict[-1]]
    return conflicts


def _own_name(expr: Expr) -> str | None:
    node = expr.node
    if isinstance(node, Name) or (isinstance(node, Select) and node.scope_name == "my"):
        return node.name
    return None


def _suggest(at: int, clause: Expr, ad: Ad, candidates: Sequence[Ad]) -> Suggestion:
    """A comparison of something of theirs with something of ours gets the nearest value on offer."""
    node = clause.node
    if not (isinstance(node, Chain) and len(node.operators) == 1 and node.operators[0] in _MIRRORED):
        return Suggestion(at, None)
    theirs, ours, operator = Expr(node.children[0]), Expr(node.children[1]), node.operators[0]
    if not attributes_behind([theirs], ad)[1]:
        theirs, ours, operator = ours, theirs, _MIRRORED[operator]
    offered: list[Value] = [theirs.evaluate(ad, candidate) for candidate in candidates]
    numbers = [value for value in offered if isinstance(value, (int, float))]
    scalars = [value for value in offered if isinstance(value, (int, float, str))]
    if not attributes_behind([theirs], ad)[1]:
        return Suggestion(at, None)
    if operator[0] in "<>" and numbers:
        best = unparse(max(numbers) if operator[0] == ">" else min(numbers), old=True)
        relaxed = operator[0] + "="
    elif operator[0] not in "<>" and scalars:
        best, relaxed = unparse(Counter(scalars).most_common(1)[0][0]), operator
    else:
        return Suggestion(at, None)
    name = _own_name(ours)
    return Suggestion(
        at, f"{theirs} {relaxed} {best}", (name, best) if name and relaxed == operator else None
    )
