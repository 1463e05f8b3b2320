"""What a simulated pool tells whoever watches it. All of it is the truth, whatever the cores believe."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kuntur.ap.core.batch import Batch
    from kuntur.model.ids import AttemptId
    from kuntur.sim.access_point import AccessPoint
    from kuntur.sim.sandboxes import Sandbox


class Observer:
    """This one looks away."""

    checks_cores = False
    """Whether each core recounts its books after every event."""

    def restored(self, access_point: AccessPoint) -> None:
        """An access point has read its store."""

    def decided(self, access_point: AccessPoint, batch: Batch) -> Callable[[], None]:
        """A batch with writes has been taken. What this returns is called if and when it is committed."""
        return lambda: None

    def delivered(self, access_point: AccessPoint, attempt: AttemptId, is_whole: bool) -> None:
        """An attempt's output has been renamed into place."""

    def opened(self, sandbox: Sandbox) -> None:
        """An attempt has reached a machine."""

    def spawned(self, sandbox: Sandbox) -> None:
        """Its program has started, or started again after a checkpoint."""

    def exited(self, sandbox: Sandbox, code: int | None) -> None:
        """Its program is gone: with a code, if that was its own doing."""

    def spoiled(self, sandbox: Sandbox) -> None:
        """Something outside the cores has happened to the attempt, after which its job may have to rerun."""
