"""Keeping one user's expressions from stalling a role. Cores read no clock, so work is counted in steps."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from kuntur.classad import Context
from kuntur.classad.limits import STEPS_MAX
from kuntur.model.errors import Refused

Item = TypeVar("Item")

# Other work gets a turn after so many jobs or ads, or so many steps.
SLICE_ITEMS = 1000
SLICE_STEPS = 50_000
# A request may take a slice's steps for each ad, and run over by this much before it is refused.
OVERDRAFT_STEPS = 2 * STEPS_MAX
# Costly work rests about four times as long as it took.
REST_S_PER_STEP = 5e-6


class Tab:
    """Within it, evaluations share one budget of steps. An inner tab joins the outer one."""

    __slots__ = ("_allowed", "_context", "_is_outer", "spent")

    def __init__(self, context: Context, steps: int = STEPS_MAX) -> None:
        self._context, self._allowed = context, steps
        self._is_outer = not context.shares_steps
        self.spent = 0

    def __enter__(self) -> "Tab":
        if self._is_outer:
            context = self._context
            context.steps, context.shares_steps, context.overrun = self._allowed, True, None
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_outer:
            self._context.shares_steps = False
            self.spent = self._allowed - max(self._context.steps, 0)


def sliced(
    deal_with: Callable[[Item], object], items: Iterable[Item], context: Context, may_refuse: bool = False
) -> Iterator[None]:
    """Deal with each item, and yield between slices. Each item has at least one evaluation's budget."""
    pending, debt = iter(items), 0
    while True:
        count = 0
        with Tab(context, STEPS_MAX + SLICE_STEPS) as tab:
            for count, item in enumerate(pending, 1):
                deal_with(item)
                if count == SLICE_ITEMS or context.steps < STEPS_MAX:
                    break
            else:
                return
        debt = max(0, debt + tab.spent - count * SLICE_STEPS)
        if may_refuse and debt > OVERDRAFT_STEPS:
            raise Refused(
                f"The request was broken off: its expressions keep taking more than {SLICE_STEPS:,} steps"
                " to evaluate for one ad",
                422,
            )
        yield
