"""Real hosts on a private network: each has its own network, name, processes, /etc, /var/lib, /run and homes.

Nothing of them touches this machine, and all of it ends with the process that made it.
"""

import ctypes
import json
import os
import socket
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.components import REPOSITORY, require, require_root, skip
from support.pool import Pool, run

USERS = {"alice": 62001, "bob": 62002, "carol": 62003}
PORT = 9618
_PATH = f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin"

# Process 1 of a host. It reaps orphans, and lives until its input ends.
_BOOT = """
set -e
hostname "$1"
mount -t tmpfs -o mode=755 none /srv
cp -a /etc /srv/etc && mount --bind /srv/etc /etc
rm -rf /etc/kuntur /etc/condor
for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 none $folder; done
[ -z "$2" ] || mount -t tmpfs none /tmp
mkdir /srv/home
ip link set lo up
echo up
read -r _ || true
"""


class Account(Pool):
    """One account on one host, with the helpers of a Pool. `folder` is its home, as tests reach it."""

    def __init__(self, host, name):
        self.host, self.name = host, name
        self.home = f"/srv/home/{name}"
        self.folder = host.path(self.home)
        self.environ = {"PATH": _PATH, "HOME": self.home, "LANG": "C.UTF-8", "_CONDOR_DOCKER": ""}

    def command(self, *command):
        ids = [f"--reuid={self.name}", f"--regid={self.name}", "--init-groups"]
        return [*self.host.enter, "setpriv", *ids, "env", f"--chdir={self.home}", *map(str, command)]

    def run(self, *command, env=None, **options):
        return run(*self.command(*command), env=self.environ | (env or {}), **options)

    def write(self, name, text, mode=0o644):
        path = self.folder / name
        path.write_text(textwrap.dedent(text))
        path.chmod(mode)
        os.chown(path, USERS.get(self.name, 0), USERS.get(self.name, 0))
        return f"{self.home}/{name}"

    def script(self, name, body):
        return self.write(name, "#!/bin/sh\n" + textwrap.dedent(body), 0o755)

    def kill(self, name, signal=9):
        self.run("sh", "-c", f"kill -{signal} {self.pid(name)}")

    def reconfigure(self, config):
        self.host.configure(config)
        self.run("condor_reconfig")


class Host:
    """host.root, host.alice and host.bob run commands there. carol has an account only where `users` says."""

    def __init__(self, name, users=()):
        self.name, self.address = name, None
        hides_tmp = not any(Path(each).is_relative_to("/tmp") for each in (REPOSITORY, sys.prefix))
        private = ["--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self._process = subprocess.Popen(
            ["unshare", *private, "bash", "-c", _BOOT, "boot", name, "yes" * hides_tmp],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": _PATH},
        )
        if not self._process.stdout.readline():
            skip("needs the right to make namespaces")
        self.pid = int(run("pgrep", "-P", self._process.pid).stdout)
        self.enter = ["nsenter", "--target", str(self.pid), "--net", "--uts", "--mount", "--pid"]
        self.path("/srv/home/root").mkdir()
        self.root = Account(self, "root")
        for user in users:
            options = f"--no-log-init --uid {USERS[user]} --gid {user} --create-home --base-dir /srv/home"
            self.root.run("sh", "-ec", f"groupadd --gid {USERS[user]} {user}; useradd {options} {user}")
            self.path(f"/srv/home/{user}").chmod(0o700)
            setattr(self, user, Account(self, user))

    def path(self, inside):
        return Path(f"/proc/{self.pid}/root{inside}")

    def configure(self, text):
        """Add to the shared pool's settings, before or after it is made."""
        self.path("/etc/kuntur/config.d").mkdir(parents=True, exist_ok=True)
        with self.path("/etc/kuntur/config.d/test").open("a") as file:
            file.write(f"{textwrap.dedent(text)}\n")

    def init(self, *options):
        self.root.run("kuntur", "pool", "init", "--listen", f"{self.address}:{PORT}", *options)
        return self

    def invite(self, role, *options):
        return self.root.output("kuntur", "pool", "invite", "--role", role, *options)

    def join(self, head, role, *options):
        self.root.run("kuntur", "pool", "join", head.invite(role), *options)
        return self

    def firewall(self, rules):
        """Replace the host's nftables chains."""
        self.root.run("nft", "-f", "-", input=f"flush ruleset\ntable inet test {{\n{rules}\n}}\n")

    def block_inbound(self):
        allowed = "iif lo accept; ct state established,related accept"
        self.firewall(f"chain in {{ type filter hook input priority 0; policy drop; {allowed}; }}")

    def dial(self, other, port=PORT):
        """A TCP connection from this host, for the test itself to use."""

        def make():  # a socket stays in the namespace that its thread was in
            with open(f"/proc/{self.pid}/ns/net") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
            return socket.create_connection((other.address, port), 60)

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(make).result()

    def token(self, identity, *scopes, lifetime=-1):
        limits = [word for scope in scopes for word in ("-authz", scope)]
        return self.root.output("condor_token_create", "-identity", identity, "-lifetime", lifetime, *limits)

    def audit(self, role):
        text = self.path(f"/var/lib/kuntur/log/{role}-audit.log").read_text()
        return [json.loads(line) for line in text.splitlines()]

    def logs(self):
        files = sorted(
            [
                *self.path("/var/lib").glob("kuntur/log/*"),
                *self.path("/srv").glob("home/*/.local/state/kuntur/*/log/*"),
            ]
        )
        return "".join(
            f"--- {self.name} {it.name}\n{it.read_text(errors='replace')[-2000:]}"
            for it in files
            if it.stat().st_size
        )

    def stop(self):
        self._process.communicate(timeout=60)


class Site:
    """`with Site() as site: head = site.host("head").init()` makes a shared pool."""

    def __init__(self):
        require_root()
        require("nftables")
        as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        if run(*as_nobody, sys.executable, "-c", "import kuntur", status=None).returncode:
            skip("needs a checkout and a Python that other accounts can read")
        self.hosts = []
        self._switch = Host("switch")
        self._switch.root.run("sh", "-ec", "ip link add lan type bridge; ip link set lan up")

    def host(self, name, config="", users=("alice", "bob")):
        host = Host(name, users)
        self.hosts.append(host)
        host.address = f"10.77.0.{len(self.hosts)}"
        cable = f"ip link add {name} master lan up type veth peer name eth0 netns {host.pid}"
        run("nsenter", "--target", self._switch.pid, "--net", *cable.split())
        host.root.run("sh", "-ec", f"ip address add {host.address}/24 dev eth0; ip link set eth0 up")
        if config:
            host.configure(config)
        return host

    def cut_off(self, host):
        """Its packets vanish, both ways, and neither end is told."""
        self._switch.root.run("ip", "link", "set", host.name, "nomaster")

    def heal(self, host):
        self._switch.root.run("ip", "link", "set", host.name, "master", "lan")

    def logs(self):
        return "".join(host.logs() for host in self.hosts)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(self.logs())  # pytest shows it if a test failed
        for host in (*self.hosts, self._switch):
            host.stop()
