"""A personal pool, which starts with its first command and keeps its queue when it stops."""

import json
import os
from pathlib import Path

from kuntur.config import load
from support.pool import Pool
from support.waiting import wait_until

GATE = 'echo $$ >>"$1/starts"; until [ -e "$1/go" ]; do sleep 0.05; done\n'


class PersonalPool(Pool):
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.environ = os.environ | {"KUNTUR_HOME": str(self.home)}

    def configure(self, text):
        self.home.mkdir(exist_ok=True)
        (self.home / "condor_config").write_text(text + "\n")

    def setting(self, name):
        return Path(load(environ=self.environ).text(name))

    def status(self):
        return json.loads(self.output("kuntur", "pool", "status", "--json", status=None))

    def pids(self):
        return {role["name"]: role["pid"] for role in self.status()["roles"]}

    def start_job(self):
        """The pid of a job that runs until the file `go` exists."""
        self.script("gate", GATE)
        self.submit(f"executable = gate\narguments = {self.folder}\nlog = log\nqueue")
        return wait_until(self.starts)[0]

    def starts(self):
        path = self.folder / "starts"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    def finish_job(self):
        (self.folder / "go").touch()
        self.finish("log")
