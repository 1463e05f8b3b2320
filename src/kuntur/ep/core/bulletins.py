"""Attributes that a program of the site's has printed."""

from typing import NamedTuple

from kuntur.classad import Ad, Context, Expr, truth
from kuntur.ep.core.terms import Attributes


class Bulletin(NamedTuple):
    attributes: Attributes
    audience: Expr | None = None
    """Which slots it is for, with the slot as TARGET. None is all."""

    def is_for(self, slot: Ad, context: Context) -> bool:
        return self.audience is None or truth(self.audience.evaluate(Ad(), slot, context)) is True
