"""What an evaluation is handed from outside, and what it has spent."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final, TypeAlias

from kuntur.classad.limits import BRIEF_STEPS_MAX, STEPS_MAX
from kuntur.classad.values import Scope, Stored, Value

if TYPE_CHECKING:
    from random import Random

    from kuntur.classad.expr import Expr

UserMap: TypeAlias = Callable[[str], str | None]
CLOCK: Final = "<clock>"


class OutOfSteps(Exception):
    """Ends the whole evaluation, whose value is then error."""


class CallFailed(Exception):
    """Ends the call of one function, whose value is then error."""


class Context:
    """The time, randomness and user maps of any number of evaluations, one at a time.

    Put a set in `reads` to learn which attributes of MY they look up, and whether they read CLOCK.
    """

    __slots__ = (
        "active",
        "clock_reads",
        "depth",
        "draws",
        "now",
        "overrun",
        "random",
        "reads",
        "shares_steps",
        "steps",
        "user_maps",
    )

    def __init__(
        self, now: float | None, random: Random | None = None, user_maps: Mapping[str, UserMap] | None = None
    ) -> None:
        self.now = now  # None stands for the machine's clock
        self.clock_reads = 0
        self.random = random
        self.draws = 0  # how often randomness has been asked for
        self.user_maps = user_maps
        self.reads: set[str] | None = None
        self.steps = STEPS_MAX
        self.shares_steps = False  # if set, an evaluation goes on with the steps that the last one left
        self.overrun: Expr | None = None  # the first expression that ran out of them
        self.depth = 0
        self.active: set[tuple[int, int]] = set()

    @classmethod
    def brief(cls) -> Context:
        """For reading a job's attribute in passing, by the machine's clock."""
        context = cls(None)
        context.steps, context.shares_steps = BRIEF_STEPS_MAX, True
        return context

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OutOfSteps

    def read_clock(self) -> float:
        self.clock_reads += 1
        if self.reads is not None:
            self.reads.add(CLOCK)
        return time.time() if self.now is None else self.now

    def read_random(self) -> Random:
        self.read_clock()
        self.draws += 1
        if self.random is None:
            from random import Random

            self.random = Random(self.now)
        return self.random


class Recorder:
    """A scope that notes the names looked up in it."""

    __slots__ = ("reads", "scope")

    def __init__(self, scope: Scope, reads: set[str]) -> None:
        self.scope = scope
        self.reads = reads

    def lookup(self, key: str, /) -> Stored | None:
        self.reads.add(key)
        return self.scope.lookup(key)


# A compiled expression: its value, given MY and TARGET.
Code: TypeAlias = Callable[[Scope, Scope | None, Context], Value]
