"""HTCondor's history files: each ad in long form with a banner line after it, rotated by size."""

import os
import re
import time
from collections.abc import Iterable, Mapping

from kuntur.classad import Ad, Stored, unparse
from kuntur.classad.formats import each_to_long

_SUFFIX_FORMAT = "%Y%m%dT%H%M%S"
_BANNER_BYTES_MAX = 4096


def history_files(path: str) -> list[str]:
    """The parts of a history that exist, oldest first."""
    folder, name = os.path.split(path)
    part = re.compile(re.escape(name) + r"\.\d{8}T\d{6}")
    names = sorted(filter(part.fullmatch, os.listdir(folder or ".")))
    return [os.path.join(folder, each) for each in names] + ([path] if os.path.exists(path) else [])


class HistoryFile:
    """A HISTORY or STARTD_HISTORY file. It blocks on the disk, and expects to be the only writer.

    It grows to `max_bytes`, or without limit if that is 0. Then it is renamed for the time, and the
    newest `rotations` such files are kept.
    """

    def __init__(self, path: str, max_bytes: int, rotations: int) -> None:
        self.path = path
        self._max_bytes = max_bytes
        self._rotations = rotations

    def append(self, ads: Iterable[Mapping[str, Stored]], now: float) -> None:
        """Add some ads, in one write unless the file fills. Raises OSError."""
        size, banner_at = self._tail()
        pending, ads = bytearray(), list(ads)
        for ad, printed in zip(ads, each_to_long(ads), strict=True):
            text = printed.encode(errors="surrogateescape")
            banner = self._banner(ad, now, banner_at).encode(errors="surrogateescape")
            if size and 0 < self._max_bytes < size + len(text) + len(banner):
                self._write(pending)
                self._rotate(now)
                pending, size, banner_at = bytearray(), 0, 0
                banner = self._banner(ad, now, banner_at).encode(errors="surrogateescape")
            pending += text + banner
            banner_at = size + len(text)
            size = banner_at + len(banner)
        self._write(pending)

    def _banner(self, ad: Mapping[str, Stored], now: float, previous_banner_at: int) -> str:
        return (
            f"*** Offset = {previous_banner_at} ClusterId = {ad.get('ClusterId', -1)}"
            f" ProcId = {ad.get('ProcId', -1)} Owner = {unparse(ad.get('Owner', '?'))}"
            f" CompletionDate = {ad.get('CompletionDate', -1)} CurrentTime = {int(now)}\n"
        )

    def _tail(self) -> tuple[int, int]:
        """The file's size and where its last banner starts, once any entry that a crash tore is cut off."""
        with open(self.path, "a+b") as file:
            size = file.seek(0, os.SEEK_END)
            window = _BANNER_BYTES_MAX
            while True:
                start = file.seek(max(0, size - window))
                tail = file.read()
                banners = list(re.finditer(rb"\n(\*\*\* .*\n)", tail))
                if banners or start == 0:
                    break
                window *= 16
            if not banners:
                is_torn_entry = re.fullmatch(rb"(?:\w+ = .*\n)*.*", tail)
                return file.truncate(0) if is_torn_entry else size, 0
            banner_at, end = banners[-1].span(1)
            if start + end < size:
                file.truncate(start + end)
            return start + end, start + banner_at

    def _write(self, data: bytearray) -> None:
        with open(self.path, "ab") as file:
            file.write(data)

    def _rotate(self, now: float) -> None:
        older = history_files(self.path)[:-1]
        if older:
            # Names must keep their order, even when several files fill within a second.
            now = max(now, time.mktime(time.strptime(older[-1].rpartition(".")[2], _SUFFIX_FORMAT)) + 1)
        rotated = f"{self.path}.{time.strftime(_SUFFIX_FORMAT, time.localtime(now))}"
        os.rename(self.path, rotated)
        for name in [*older, rotated][: -max(1, self._rotations)]:
            os.remove(name)


class EpochFile(HistoryFile):
    """A JOB_EPOCH_HISTORY file: a job's ad at the end of each attempt, which NumShadowStarts counts."""

    def append(self, ads: Iterable[Mapping[str, Stored]], now: float) -> None:
        super().append((Ad({**ad, "EpochWriteDate": int(now)}) for ad in ads), now)

    def _banner(self, ad: Mapping[str, Stored], now: float, previous_banner_at: int) -> str:
        starts = ad.get("NumShadowStarts")
        return (
            f"*** EPOCH ClusterId={ad.get('ClusterId', -1)} ProcId={ad.get('ProcId', -1)}"
            f" RunInstanceId={starts - 1 if isinstance(starts, int) else 0}"
            f" Owner={unparse(ad.get('Owner', '?'))} CurrentTime={int(now)}\n"
        )
