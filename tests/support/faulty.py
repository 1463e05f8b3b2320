"""A personal pool in which things can be made to go wrong."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from support.components import REPOSITORY, require_root
from support.personal import PersonalPool

# The mounts are this shell's namespace's alone. It thaws them when its input ends, as when tests are killed.
_MOUNTER = """
for disk in "$@"; do
  mkdir "$disk"; truncate -s 8M "$disk.img"; mkfs.ext4 -q -m0 -O ^has_journal "$disk.img"
  mount -o loop "$disk.img" "$disk"; rmdir "$disk/lost+found"
done
echo ready; cat
for disk in "$@"; do fsfreeze --unfreeze "$disk" 2>/dev/null || true; done
"""


class FaultyPool(PersonalPool):
    """Each of `disks` is a file system of 8 MB, mounted under that name in the pool's folder."""

    def __init__(self, folder, config="", disks=()):
        super().__init__(folder)
        self.configure(f"NUM_CPUS = 4\nMASTER_BACKOFF_CEILING = 1\n{config}")
        self._faults, self._mounter, self._enter = folder / "faults", None, []
        self._faults.mkdir()
        self.environ |= {
            "FAULTS": str(self._faults),
            "PYTHONPATH": str(REPOSITORY / "tests/faults/injection"),
        }
        if disks:
            require_root()
            command = ["unshare", "--mount", "sh", "-ec", _MOUNTER, "sh", *disks]
            self._mounter = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            assert self._mounter.stdout.readline() == b"ready\n"
            self._enter = ["nsenter", f"--target={self._mounter.pid}", "--mount", "--wd"]
            self.folder = Path(f"/proc/{self._mounter.pid}/root{folder}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.run("kuntur", "pool", "stop", "--fast", status=None)
        finally:
            if self._mounter:
                self._mounter.communicate(timeout=60)

    def run(self, *command, **options):
        return super().run(*self._enter, *command, **options)

    def inject(self, fault, text):
        """See tests/faults/injection. The file that is returned can be watched."""
        (self._faults / "new").write_text(str(text))
        return (self._faults / "new").rename(self._faults / fault)

    @contextmanager
    def full(self, disk):
        filler = self.folder / disk / "filler"
        with open(filler, "wb", buffering=0) as file:
            for size in (1 << 16, 1 << 10):
                with suppress(OSError):
                    while file.write(bytes(size)):
                        os.fsync(file)
        try:
            yield
        finally:
            filler.unlink()

    @contextmanager
    def hung(self, disk):
        """Whoever writes there waits, and cannot even be killed."""
        self.run("fsfreeze", "--freeze", disk)
        try:
            yield
        finally:
            self.run("fsfreeze", "--unfreeze", disk)

    def start_gated(self, name, more=""):
        """Submit a job that notes starts in NAME.starts and ends once NAME.go exists. Logs to NAME.log."""
        base = f"{self.home.parent}/{name}"
        self.script(
            name, f"echo $$ >>{base}.starts\nuntil [ -e {base}.go ]; do sleep 0.05; done\necho done\n"
        )
        cluster = self.submit(f"executable = {name}\nlog = {name}.log\noutput = {name}.out\n{more}\nqueue")
        self.becomes("1", "condor_q", cluster, "-af", "NumJobStarts")
        return cluster

    def starts_of(self, name):
        return [int(pid) for pid in (self.folder / f"{name}.starts").read_text().split()]

    def let_end(self, name):
        (self.folder / f"{name}.go").touch()

    def ends_once(self, name, starts=1):
        self.let_end(name)
        self.finish(f"{name}.log")
        assert [self.events(f"{name}.log").count(number) for number in (0, 5)] == [1, 1]
        assert (self.folder / f"{name}.out").read_text() == "done\n"
        assert len(self.starts_of(name)) == starts
