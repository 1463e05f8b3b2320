"""What one attempt's transfers work with."""

import os
from typing import NamedTuple

from kuntur.ep.files.cache import InputCache, Shelf
from kuntur.ep.files.courier import Courier
from kuntur.ep.files.settings import Settings
from kuntur.model.ids import AttemptId
from kuntur.transfer.agents.base import Lane
from kuntur.transfer.plan import Plan


class Site(NamedTuple):
    attempt: AttemptId
    plan: Plan
    scratch: str
    lane: Lane
    courier: Courier
    settings: Settings
    cache: InputCache
    shelf: Shelf | None
    """None under a slot account, which passes from user to user."""

    def path(self, name: str) -> str:
        return os.path.join(self.scratch, name)
