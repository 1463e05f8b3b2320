"""What the parts of the core share while they handle one event."""

import math
from random import Random

from kuntur.classad import Context
from kuntur.ep.core.actions import Action
from kuntur.ep.core.terms import Terms
from kuntur.model.clock import Now


class Turn:
    def __init__(self, terms: Terms, random: Random, now: Now) -> None:
        self.terms = terms
        self.random = random
        self.wall, self.steady = now
        self.context = Context(now.wall, random, terms.user_maps)
        self.actions: list[Action] = []
        self.due = math.inf
        self.is_unsettled = False
        """Claims have come or gone, or the turn was stirred."""
        self.is_stirred = False

    def begin(self, now: Now) -> None:
        self.wall, self.steady = now
        self.context.now = now.wall
        self.actions = []

    def stir(self) -> None:
        """Something has changed that the owner's policy may read."""
        self.is_unsettled = self.is_stirred = True

    def wake_at(self, steady: float) -> None:
        """Ask for a tick. Each tick forgets all such requests, so those that still stand are made again."""
        self.due = min(self.due, steady)

    def reached(self, steady: float) -> bool:
        """Whether a time has come. If not, there will be a tick when it does."""
        if steady > self.steady:
            self.wake_at(steady)
        return steady <= self.steady
