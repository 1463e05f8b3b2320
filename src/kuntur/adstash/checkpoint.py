"""How far each history has been exported, in a file that a kill at any moment leaves whole."""

import fcntl
import json
import os
import threading
from contextlib import suppress

from kuntur.model.errors import KunturError
from kuntur.model.files import replace_file, sync_folder
from kuntur.model.formats import refuse_if_newer

FORMAT = 1


class Checkpoint:
    """One process at a time holds it, until `close`."""

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        self._saving = threading.Lock()
        self._lock = open(f"{path}.lock", "a")  # noqa: SIM115
        self.cursors: dict[str, str] = {}
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._recover()
        except BaseException as error:
            self.close()
            if isinstance(error, BlockingIOError):
                raise KunturError(f"Another condor_adstash is using {path}") from None
            raise

    def close(self) -> None:
        self._lock.close()

    def advance(self, source: str, cursor: str, rename: tuple[str, str] | None = None) -> None:
        """`rename` publishes a file. It happens only if the cursor moves, at worst on the next start."""
        with self._saving:
            cursors = self.cursors | {source: cursor}
            text = json.dumps({"format": FORMAT, "cursors": cursors, "rename": rename}, indent=1)
            replace_file(self.path, text.encode())
            self.cursors = cursors
            if rename:
                rename_synced(*rename)

    def _recover(self) -> None:
        try:
            with open(self.path, "rb") as file:
                saved = json.load(file)
            refuse_if_newer(self.path, int(saved["format"]), FORMAT)
            self.cursors = {str(source): str(cursor) for source, cursor in saved["cursors"].items()}
            if saved["rename"]:
                with suppress(FileNotFoundError):
                    rename_synced(*saved["rename"])
        except FileNotFoundError:
            return
        except (ValueError, KeyError, TypeError, AttributeError):
            raise KunturError(
                f"{self.path} is damaged, or is HTCondor's. Delete it to export all history afresh"
            ) from None


def rename_synced(old: str, new: str) -> None:
    os.replace(old, new)
    sync_folder(os.path.dirname(new))
