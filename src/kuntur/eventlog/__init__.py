"""Job event logs in HTCondor's three formats, and its history files."""

from typing import TYPE_CHECKING

from kuntur.eventlog.event import Event, EventType
from kuntur.eventlog.style import Format, Style

if TYPE_CHECKING:
    from kuntur.eventlog.codec import render
else:

    def __getattr__(name):
        """Load the codec, and ClassAds with it, on first use: condor_wait needs neither."""
        if name != "render":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from kuntur.eventlog.codec import render

        return render


__all__ = ["Event", "EventType", "Format", "Style", "render"]
