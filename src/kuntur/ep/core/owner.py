"""All that the machine decides on its own account, in the order in which one thing leads to another."""

from collections.abc import Callable
from typing import Any

from kuntur.ep.core import events
from kuntur.ep.core.backfill import reckon_conflicts
from kuntur.ep.core.claims import Claims
from kuntur.ep.core.draining import Drains
from kuntur.ep.core.gauges import Gauges
from kuntur.ep.core.lifecycle import Lifecycle
from kuntur.ep.core.policy import Policy
from kuntur.ep.core.preemption import Preemptions
from kuntur.ep.core.turn import Turn

ROUNDS_MAX = 20
"""Far more than any chain of consequences needs, unless slots' attributes chase each other."""


class Owner:
    def __init__(self, turn: Turn, claims: Claims, lifecycle: Lifecycle) -> None:
        self._turn, self._claims, self._adverts = turn, claims, claims.adverts
        self.policy = Policy(turn, claims, lifecycle)
        self.preemptions = Preemptions(turn, claims)
        self._drains = Drains(turn, claims)
        self._gauges = Gauges(turn, claims, lifecycle)
        self._gauges.withhold()
        self.handlers: dict[type[events.Event], Callable[[Any], None]] = {
            events.Configured: self._on_configured,
            events.Sensed: self._on_sensed,
            events.Published: lambda event: self._adverts.post(event.source, event.bulletins, event.is_news),
            events.Gauged: self._gauges.gauged,
            events.GpusRead: self._gauges.gpus_read,
            events.Drain: self._drains.begin,
            events.CancelDrain: self._drains.cancel,
        }

    def settle(self) -> None:
        """Draw the consequences of a turn. One in which claims only went from job to job has none."""
        turn, adverts = self._turn, self._adverts
        if turn.terms.shared_attributes:
            adverts.share_attributes()
        for _ in range(ROUNDS_MAX):
            if not turn.is_unsettled:
                return
            turn.is_unsettled = False
            self.preemptions.advance()
            self._drains.advance()
            reckon_conflicts(self._claims, turn)
            if turn.is_stirred or adverts.draining or self.policy.is_dormant:
                turn.is_stirred = False
                self._claims.ask_owner()
                self.policy.review()
            if turn.terms.shared_attributes and not turn.is_unsettled:
                adverts.share_attributes()

    def _on_configured(self, event: events.Configured) -> None:
        self._turn.terms, self._turn.context.user_maps = event.terms, event.terms.user_maps
        self._claims.reconfigure()
        self._gauges.withhold()

    def _on_sensed(self, event: events.Sensed) -> None:
        self._drains.estimate()
        self._adverts.sense(event)
