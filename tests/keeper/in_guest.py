"""What test_cgroup_v2.py runs as root in its virtual machine. It prints what it saw as one line of JSON."""

import ctypes
import json
import os
import socket
import subprocess
from pathlib import Path

import msgspec

from kuntur.keeper import messages
from kuntur.keeper.server import Keeper

USER = 1000
DELEGATED = Path("/sys/fs/cgroup/delegated")
SHOW = "cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); cat memory.max cpu.weight memory.oom.group"
GROW = "sleep 600 & dd if=/dev/zero of=/dev/null bs={}M count=1; wait"
HOG = "until [ -e taken ]; do sleep 0.1; done; dd if=/dev/zero bs=60M count=1 | sleep 60"

(DELEGATED.parent / "cgroup.subtree_control").write_text("+memory +cpu")
DELEGATED.mkdir()
(DELEGATED / "memory.max").write_text("150M")
(DELEGATED / "cgroup.procs").write_text("0")
for name in ("", "cgroup.procs", "cgroup.subtree_control"):
    os.chown(DELEGATED / name, USER, USER)
os.setuid(USER)
ctypes.CDLL(None).prctl(4, 1, 0, 0, 0)  # to be dumpable again, as if started by that user

if not os.fork():
    Keeper("/run/keeper").run()
link, received = socket.socket(socket.AF_UNIX), bytearray()
while link.connect_ex("/run/keeper"):
    subprocess.run(["sleep", "0.05"])


def run(key, script, memory_mb, once_started=lambda: None):
    limits = messages.Limits(memory_mb, 3, "kuntur")
    argv, env = [b"sh", b"-c", script.encode()], [b"PATH=/usr/bin:/bin"]
    spawn = messages.Spawn(key, b"/bin/sh", argv, env, b"/run", stdout=key.encode(), limits=limits)
    link.sendall(messages.frame([spawn]))
    while True:
        received.extend(link.recv(65536))
        for body in messages.take_frames(received):
            for event in msgspec.msgpack.decode(body, type=list[messages.Event]):
                if isinstance(event, messages.Started):
                    once_started()
                if isinstance(event, messages.Started | messages.Measured):
                    link.sendall(messages.frame([messages.Measure([key])]))
                if isinstance(event, messages.Exited):
                    used_cpu = event.usage.user_seconds + event.usage.system_seconds > 0
                    return [event.cause.value, used_cpu, *Path("/run", key).read_text().split()]


def take_the_controller_away():
    (DELEGATED / "cgroup.subtree_control").write_text("-memory")
    Path("/run/taken").touch()


def cgroups_left():
    """The one of a brief job stays for a moment, in case another comes."""
    for _ in range(200):
        if len(names := sorted(path.name for path in DELEGATED.iterdir() if path.is_dir())) == 1:
            break
        subprocess.run(["sleep", "0.05"])
    return names


seen = {
    "within": run("within", f"{SHOW}; setsid sleep 600 &", 40),
    "over": run("over", GROW.format(60), 40),
    "short": run("short", GROW.format(250), 400),
    "bereft": run("bereft", HOG, 40, take_the_controller_away),
    "left": cgroups_left(),
}
print("SEEN", json.dumps(seen), flush=True)
