"""The concurrency limits that a job counts against. The access point and the central manager must agree."""

import contextlib
import functools
import math

from kuntur.classad import Context, Scope, evaluate
from kuntur.model.wording import as_utf8

Limits = tuple[tuple[str, float], ...]
"""Names in lower case and in order, each with its amount."""


def limits_of(ad: Scope, slot: Scope | None, context: Context) -> Limits:
    listed = evaluate(ad, "ConcurrencyLimits", slot, context)
    return _parse(listed) if isinstance(listed, str) else ()


def spell(limits: Limits) -> str:
    return ",".join(name if amount == 1 else f"{name}:{amount:.15g}" for name, amount in limits)


@functools.lru_cache(256)
def _parse(listed: str) -> Limits:
    """As in HTCondor, an amount that is not a positive number counts as 1."""
    amounts: dict[str, float] = {}
    for word in as_utf8(listed).lower().replace(",", " ").split():
        name, _, text = word.partition(":")
        amount = 1.0
        with contextlib.suppress(ValueError):
            amount = float(text) if 0 < float(text) < math.inf else amount
        amounts[name] = amounts.get(name, 0.0) + amount
    return tuple(sorted(amounts.items()))
