"""The files of a DAG's run, which are named after its first DAG file."""

import fcntl
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from kuntur.config import Config
from kuntur.dagman.options import Options
from kuntur.model.errors import KunturError
from kuntur.model.files import replace_file


class Paths:
    """As the user would name them, from `directory`."""

    def __init__(self, files: Sequence[str], options: Options, directory: str) -> None:
        self.directory = directory
        self.primary = primary = files[0]
        self.submit = f"{primary}.condor.sub"
        self.output, self.error = f"{primary}.lib.out", f"{primary}.lib.err"
        self.log = f"{primary}.dagman.log"
        self.metrics = f"{primary}.metrics"
        self.halt = f"{primary}.halt"
        self.lock = options.text("Lockfile") or f"{primary}.lock"
        folder = options.text("outfile_dir")
        self.diary = (os.path.join(folder, os.path.basename(primary)) if folder else primary) + ".dagman.out"
        self.rescue_stem = f"{primary}_multi.rescue" if len(files) > 1 else f"{primary}.rescue"

    def whole(self, path: str) -> str:
        return os.path.join(self.directory, path)

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            os.remove(self.whole(path))

    def nodes_log(self, config: Config, cluster: int = 0, node_name: str = "") -> str:
        path = config.text("DAGMAN_DEFAULT_NODE_LOG") or f"{self.primary}.nodes.log"
        for name, value in (
            ("DAG_DIR", os.path.dirname(self.primary) or "."),
            ("DAG_FILE", os.path.basename(self.primary)),
            ("CLUSTER", str(cluster)),
            ("OWNER", config.text("USERNAME")),
            ("NODE_NAME", node_name or "undef"),
        ):
            path = path.replace(f"@({name})", value)
        return self.whole(path.removeprefix("./"))


class Lock:
    """Keeps a second DAGMan off the same files. Its text outlives a DAGMan that did not finish."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._file = open(path, "a+", encoding="utf-8")  # noqa: SIM115 (held until `close`)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise KunturError(f"this DAG is running already: another DAGMan holds {path}") from None
        except OSError:
            pass  # some cluster file systems have no locks, and a DAG must still run there

    def read(self) -> str:
        self._file.seek(0)
        return self._file.read()

    def write(self, text: str) -> None:
        self._file.truncate(0)
        self._file.write(text)
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(self._path)
        self.close()


def replace(path: str, pieces: Iterable[str], *, is_durable: bool = False) -> None:
    """With text whose file names need not be UTF-8."""
    replace_file(path, "".join(pieces).encode(errors="surrogateescape"), is_durable=is_durable)
