"""A real throwaway pool, and running commands against it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from support.waiting import wait_until

# The pool lives until this reads the end of its input, so it cannot outlive the tests.
_HOLD_OPEN = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"


def run(*command, status=0, timeout=120, input="", **options):
    """Run a command and return its CompletedProcess. It must exit with `status`, unless that is None."""
    done = subprocess.run(
        [str(word) for word in command],
        input=input,
        capture_output=True,
        errors="surrogateescape",
        timeout=timeout,
        **options,
    )
    said = f"{done.args} exited with {done.returncode}:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    assert status in (None, done.returncode), said
    assert "Traceback (most recent call last)" not in done.stderr, said
    return done


class Pool:
    """Commands run in `folder`, with `environ`, which leads any client to this pool."""

    def __init__(self, folder: Path, config=""):
        self.folder = folder
        self._config = tempfile.NamedTemporaryFile("w", suffix=".config")  # noqa: SIM115 (see `stop`)
        print(textwrap.dedent(config), file=self._config, flush=True)
        self._process = subprocess.Popen(
            ["kuntur", "pool", "exec", "-c", self._config.name, sys.executable, "-c", _HOLD_OPEN],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        line = self._process.stdout.readline()
        assert line, f"the pool did not start (exit status {self._process.wait(60)})"
        self.environ = json.loads(line)

    def stop(self):
        if self._process.returncode is None:
            self._process.communicate(timeout=60)
            self._config.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def run(self, *command, env=None, **options):
        return run(*command, **{"cwd": self.folder, "env": self.environ | (env or {}), **options})

    def output(self, *command, **options):
        return self.run(*command, **options).stdout.strip()

    def script(self, name, body):
        """Write an executable shell script."""
        path = self.folder / name
        path.write_text("#!/bin/sh\n" + textwrap.dedent(body))
        path.chmod(0o755)
        return path

    def submit(self, description, *arguments):
        """Submit a description, and return its cluster."""
        ids = self.output("condor_submit", "-terse", *arguments, input=textwrap.dedent(description))
        return int(ids.partition(".")[0])

    def finish(self, log, *job):
        """Wait for the jobs in an event log to end."""
        self.run("condor_wait", "-wait", 90, log, *job)

    def becomes(self, expected, *command, timeout=60):
        """Wait until a command prints `expected`."""

        def printed():
            return self.output(*command, status=None)

        wait_until(
            lambda: printed() == expected,
            timeout,
            lambda: f"{command} printed {printed()!r}, not {expected!r}",
        )

    def events(self, log):
        """The numbers of the events in a text log, less the routine 006 and 040."""
        numbers = re.findall(r"(?m)^(\d{3}) \(", (self.folder / log).read_text(errors="replace"))
        return [int(number) for number in numbers if number not in ("006", "040")]

    def roles(self):
        """[{"name": "ap", "pid": 123}, ...]"""
        return json.loads(self.output("kuntur", "pool", "status", "--json"))["roles"]

    def pid(self, name):
        """The process id of a role, once it runs."""
        return wait_until(lambda: next((role["pid"] for role in self.roles() if role["name"] == name), None))

    def kill(self, name, signal=9):
        """Kill a role, and wait for the master to start it again."""
        old = self.pid(name)
        os.kill(old, signal)
        wait_until(lambda: self.pid(name) != old)

    def reconfigure(self, config):
        with open(self.environ["CONDOR_CONFIG"], "a") as file:
            file.write(f"\n{textwrap.dedent(config)}\n")
        self.run("condor_reconfig")

    def logs(self):
        """The end of each role's log."""
        folder = Path(self.output("condor_config_val", "LOG"))
        files = sorted(path for path in folder.iterdir() if path.is_file())
        return "".join(f"--- {path.name}\n{path.read_text(errors='replace')[-3000:]}" for path in files)
