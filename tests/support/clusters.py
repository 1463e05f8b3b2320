"""Real Slurm and real HTCondor, each in namespaces of its own, with a user's Kuntur and an sshd inside."""

import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import psutil

from support.components import require, require_root, skip
from support.pool import Pool, run
from support.waiting import wait_until

SSH_PORT = 2222
_HOLD_OPEN = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"
_USERS = {"slurm": "slurmref", "htcondor": "htcref"}


class Login(Pool):
    """An account inside a cluster's namespaces. Its commands run in `folder`, and find its personal pool."""

    def __init__(self, cluster, user, folder):
        self.cluster, self.user, self.folder = cluster, user, folder
        self.environ = cluster.environ | {"KUNTUR_HOME": str(folder / "kuntur")}
        self.environ.pop("CONDOR_CONFIG", None)
        (folder / "kuntur").mkdir(parents=True)
        for each in (folder, folder / "kuntur"):
            shutil.chown(each, user)

    def run(self, *command, env=None, **options):
        ids = [f"--reuid={self.user}", f"--regid={self.user}", "--init-groups"]
        inside = [*self.cluster.enter, "setpriv", *ids, "env", f"--chdir={self.folder}", *command]
        return run(*inside, env=self.environ | (env or {}), **options)

    def configure(self, text):
        with (self.folder / "kuntur/condor_config").open("a") as file:
            file.write(f"{textwrap.dedent(text)}\n")
        shutil.chown(file.name, self.user)

    def kill(self, name, signal=9):
        old = self.pid(name)
        self.run("sh", "-c", f"kill -{signal} {old}")
        wait_until(lambda: self.pid(name) != old)

    def logs(self):
        files = sorted([*self.folder.glob("kuntur/**/log/*"), *self.folder.glob("kuntur/annexes/**/*.err")])
        return "".join(
            f"--- {it}\n{it.read_text(errors='replace')[-2000:]}" for it in files if it.stat().st_size
        )

    def stop(self):
        print(self.logs())  # pytest shows it if the test failed
        self.run("kuntur", "pool", "stop", "--fast", status=None)


class Cluster:
    """`with Cluster("slurm", "cluster", "-n", "4") as slurm`. All that is started inside ends with it."""

    def __init__(self, component, *arguments):
        require_root()
        self.user, program = _USERS[component], require(component)
        as_user = ["setpriv", f"--reuid={self.user}", f"--regid={self.user}", "--clear-groups"]
        if run(*as_user, sys.executable, "-c", "import kuntur", status=None, cwd="/").returncode:
            skip("needs a checkout and a Python that other accounts can read")
        self.home = Path(tempfile.mkdtemp(dir="/var/tmp", prefix="kuntur-test-"))
        self.home.chmod(0o755)
        shutil.chown(self.home, self.user)
        self._process = subprocess.Popen(
            [program, *arguments, sys.executable, "-c", _HOLD_OPEN],
            cwd=self.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.environ = json.loads(self._process.stdout.readline())
        self.environ["PATH"] = f"{Path(sys.executable).parent}:{self.environ['PATH']}"
        inside = psutil.Process(self._process.pid).children(recursive=True)
        pid = next(each.pid for each in inside if each.name().startswith("python"))
        self.enter = ["nsenter", "--target", str(pid), "--net", "--mount", "--pid"]
        run(*self.enter, "mount", "--bind", self.home, pwd.getpwnam(self.user).pw_dir)
        self._logins = 0

    def login(self, config="", user=None):
        self._logins += 1
        login = Login(self, user or self.user, self.home / f"work{self._logins}")
        login.configure(config)
        return login

    def start_sshd(self):
        """The cluster's user can then log in at 127.0.0.1:SSH_PORT, and nobody else can."""
        folder, sshd = self.home / ".ssh", require("sshd")
        script = f"""
            mkdir -m 700 {folder}; cd {folder}
            ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f id_ed25519
            echo "[127.0.0.1]:{SSH_PORT} $(cat host.pub)" >known_hosts
            {sshd} -f /dev/null -h $PWD/host -o ListenAddress=127.0.0.1:{SSH_PORT} \\
                -o PidFile=none -o UsePAM=no -o StrictModes=no -o PasswordAuthentication=no \\
                -o AuthorizedKeysFile=$PWD/id_ed25519.pub
        """
        login = self.login()
        login.run("sh", "-ec", script)
        wait_until(lambda: login.output("ss", "-Hltn", f"sport = {SSH_PORT}"))

    def leftovers(self):
        """The folders of tasks."""
        top = self.home / ".kuntur-grid"
        return sorted(os.listdir(top)) if top.exists() else []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate(timeout=60)
        shutil.rmtree(self.home)
