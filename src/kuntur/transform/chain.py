"""Transforms in order, for the jobs of one cluster."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from kuntur.classad import Context
from kuntur.config import ConfigError
from kuntur.transform.drafts import Draft, Memo
from kuntur.transform.rules import Transform

# What reading a transform's lines costs, in an evaluation's steps, so that a role's slices stay short.
_STEPS_PER_TRANSFORM = 100

_Macros = tuple[tuple[str, type, str], ...]


class _Outcome(NamedTuple):
    macros: _Macros
    warnings: tuple[str, ...]


class Chain:
    """Each transform sees the macros that earlier ones set, and runs again only if what it read differs.

    `check` is shown the draft after each one, and raises ConfigError if that has gone too far.
    """

    def __init__(
        self, transforms: Iterable[Transform], context: Context, check: Callable[[Draft], None]
    ) -> None:
        self._links = [(transform, Memo[_Outcome]()) for transform in transforms]
        self._context, self._check = context, check

    def apply(self, draft: Draft) -> list[str]:
        """Returns what was passed over. That, and the ConfigError of one that fails, name the transform."""
        macros: _Macros = ()
        warnings: list[str] = []
        for transform, memo in self._links:
            work = functools.partial(self._apply, transform, macros)
            macros, more = memo.recall(draft, self._context, work, macros)
            warnings += more
        return warnings

    def _apply(self, transform: Transform, given: _Macros, draft: Draft) -> _Outcome:
        context, macros, passed_over = self._context, {key: text for key, _, text in given}, list[str]()
        context.steps -= _STEPS_PER_TRANSFORM
        try:
            transform.apply(draft, context, passed_over.append, macros=macros)
            if context.overrun:
                raise ConfigError("the job's expressions take too many steps to evaluate")
            self._check(draft)
        except ConfigError as error:
            raise ConfigError(f"The job transform {transform.name} failed: {error}") from None
        return _Outcome(
            tuple((key, type(text), text) for key, text in macros.items()),
            tuple(f"The job transform {transform.name} was applied in part: {why}" for why in passed_over),
        )
