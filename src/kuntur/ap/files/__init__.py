"""The access point's end of file transfer."""

from kuntur.ap.files.service import JobFiles

__all__ = ["JobFiles"]
