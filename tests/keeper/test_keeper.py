"""A real keeper, driven through the client that roles use."""

import asyncio
import errno
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
from support import require_root, skip

from kuntur.keeper import cgroups, marks, processes
from kuntur.keeper.client import KeeperClient
from kuntur.keeper.messages import (
    Cause,
    Continue,
    Exited,
    Forget,
    Limits,
    Listing,
    Measure,
    Measured,
    Renew,
    SetLease,
    SetNote,
    Signal,
    Spawn,
    SpawnFailed,
    Started,
    Step,
    Stop,
    Suspend,
    boot_time,
)

# A niced job is started by a plain fork, any other by posix_spawn.
both_ways = pytest.mark.parametrize("nice", [0, 3])

# Leaves a child in its own session, and a daemon with no parent and no environment.
SCATTER = """
setsid sleep 600 & echo $! >>{name}.pids
(env -i setsid /bin/sleep 600 & echo $! >>{name}.pids)
echo $$ >>{name}.pids
until [ -e {name}.go ]; do sleep 0.02; done
"""


class Role:
    def __init__(self, socket_path, folder):
        self.socket_path, self.folder = socket_path, folder
        self.loop = asyncio.new_event_loop()
        self.events = []
        self.start_keeper()
        self.connect()

    def start_keeper(self):
        # The keeper is given what must not reach its jobs: an ignored signal and an open descriptor.
        line = 'trap "" HUP USR1; exec 7</dev/null; exec "$0" -m kuntur.keeper "$1"'
        self.keeper = subprocess.Popen(["sh", "-c", line, sys.executable, self.socket_path])

    def connect(self):
        self.client = KeeperClient(self.socket_path, self.events.extend)
        self.task = self.loop.create_task(self.client.run())
        return self.expect(Listing)

    def disconnect(self):
        self.task.cancel()
        with suppress(asyncio.CancelledError):
            self.loop.run_until_complete(self.task)

    def send(self, *requests):
        async def send():
            for request in requests:
                self.client.send(request)

        self.loop.run_until_complete(send())

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not (found := condition()):
            assert time.monotonic() < deadline, self.events
            self.loop.run_until_complete(asyncio.sleep(0.002))
        return found

    def seen(self, kind, key=None):
        return [e for e in self.events if isinstance(e, kind) and key in (None, getattr(e, "key", None))]

    def expect(self, kind, key=None):
        event = self.until(lambda: self.seen(kind, key))[0]
        self.events.remove(event)
        return event

    def request(self, key, script="", **fields):
        argv = [b"sh", b"-c", script.encode()]
        usual = {"executable": b"/bin/sh", "argv": argv, "env": [b"PATH=/usr/bin:/bin"]}
        return Spawn(key, **{**usual, "cwd": bytes(self.folder), **fields})

    def start(self, key, script, **fields):
        self.send(self.request(key, script, **fields))
        return self.expect(Started, key).pid

    def run(self, script, **fields):
        self.start("run", script, **fields)
        return self.expect(Exited, "run")

    def lines(self, name, count):
        path = self.folder / name
        self.until(lambda: path.exists() and path.read_text().count("\n") >= count)
        return path.read_text().splitlines()

    def scatter(self, name, **fields):
        self.start(name, SCATTER.format(name=name), **fields)
        return [int(pid) for pid in self.lines(f"{name}.pids", 3)]

    def listing(self):
        self.disconnect()
        self.events.clear()
        return {entry.key: entry for entry in self.connect().entries}


@pytest.fixture
def role(tmp_path):
    with tempfile.TemporaryDirectory() as sockets:
        role = Role(f"{sockets}/keeper", tmp_path)
        yield role
        role.disconnect()
        role.loop.run_until_complete(asyncio.sleep(0))
        role.loop.close()
        role.keeper.terminate()
        assert role.keeper.wait(30) == 0


def living(pids):
    return [pid for pid in pids if processes.is_running(pid)]


def is_stopped(pid):
    with open(f"/proc/{pid}/status") as status:
        return "T (stopped)" in status.read()


@both_ways
def test_a_job_gets_what_was_asked_for(role, nice):
    (role.folder / "in").write_text("from stdin\n")
    (role.folder / "out").write_text("old, and longer than all that replaces it\n" * 99)
    (role.folder / "err").write_text("kept\n")
    exited = role.run(
        'cat; pwd; echo "$A"; umask; ulimit -c; nice; echo oops >&2; exit 7',
        env=[b"PATH=/usr/bin:/bin", b"A=b=\xff"],
        stdin=b"in",
        stdout=b"out",
        stderr=b"err",
        append_stderr=True,
        umask=0o027,
        core_bytes=0,
        nice=nice,
    )
    assert (exited.code, exited.signal, exited.cause) == (7, None, Cause.OWN)
    said = (role.folder / "out").read_bytes().splitlines()
    assert said == [b"from stdin", bytes(role.folder), b"b=\xff", b"0027", b"0", b"%d" % (os.nice(0) + nice)]
    assert (role.folder / "err").read_text() == "kept\noops\n"


def test_a_stack_limit_is_the_jobs_alone(role):
    role.run("ulimit -s", stdout=b"sizes", append_stdout=True)
    role.run("ulimit -s", stdout=b"sizes", append_stdout=True, stack_bytes=1 << 20)
    role.run("ulimit -s", stdout=b"sizes", append_stdout=True)
    before, chosen, after = role.lines("sizes", 3)
    assert (chosen, after) == ("1024", before)


@both_ways
def test_one_file_takes_both_streams(role, nice):
    role.run("echo 1; echo 2 >&2; echo 3", stdout=b"both", stderr=b"both", nice=nice)
    assert role.lines("both", 3) == ["1", "2", "3"]


@both_ways
def test_a_job_inherits_no_signal_state_and_no_descriptor(role, nice):
    pid = role.start("job", "", executable=b"/bin/sleep", argv=[b"sleep", b"600"], nice=nice)
    role.until(lambda: sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2"])
    with open(f"/proc/{pid}/status") as file:
        status = dict(line.split(":", 1) for line in file)
    assert int(status["SigBlk"], 16) == 0
    assert [n for n in signal.valid_signals() if int(status["SigIgn"], 16) >> n - 1 & 1] == []
    assert os.getsid(pid) == pid


@both_ways
@pytest.mark.parametrize(
    ("field", "path", "step", "number"),
    [
        ("cwd", b"/no/such/folder", Step.CWD, errno.ENOENT),
        ("stdin", b"absent", Step.STDIN, errno.ENOENT),
        ("stdin", b"/dev/null\0x", Step.STDIN, errno.EINVAL),
        ("stdout", b"/dev/null/out", Step.STDOUT, errno.ENOTDIR),
        ("stderr", b"/", Step.STDERR, errno.EISDIR),
        ("executable", b"sh", Step.EXEC, errno.ENOENT),
        ("executable", b"/etc/passwd", Step.EXEC, errno.EACCES),
    ],
)
def test_a_failed_spawn_names_its_step(role, nice, field, path, step, number):
    role.send(role.request("job", nice=nice, **{field: path}))
    failure = role.expect(SpawnFailed)
    assert failure == SpawnFailed("job", step, number, path)
    assert role.run("exit 127").code == 127
    assert role.events == []
    assert role.listing()["job"].ended == failure


def test_a_running_key_starts_once_and_an_ended_one_again(role):
    request = role.request("job", "echo $$ >>starts; exec sleep 600")
    role.send(request, request)
    first = role.expect(Started).pid
    role.send(request)
    assert role.expect(Started).pid == first
    role.lines("starts", 1)
    role.send(Signal("job", signal.SIGUSR1))
    assert role.expect(Exited).signal == signal.SIGUSR1
    role.send(request)
    second = role.expect(Started).pid
    assert role.lines("starts", 2) == [str(first), str(second)]


def test_a_restarted_role_finds_its_jobs_notes_and_exits(role):
    running = role.start("running", "exec sleep 600", note=b"old")
    ending = role.start("ending", "until [ -e go ]; do sleep 0.02; done; exit 3", note=b"\0\xff")
    role.send(SetNote("running", b"new"))
    role.disconnect()
    (role.folder / "go").touch()
    role.until(lambda: not os.path.exists(f"/proc/{ending}"))
    entries = {entry.key: entry for entry in role.connect().entries}
    assert (entries["running"].note, entries["running"].started.pid) == (b"new", running)
    assert (entries["ending"].note, entries["ending"].ended.code) == (b"\0\xff", 3)
    role.send(Forget("ending"), Forget("running"))
    role.until(lambda: not living([running]))
    assert role.events == []
    assert role.listing() == {}


def test_stop_warns_and_kills_after_the_grace_with_no_role_there(role):
    role.start("polite", "trap 'exit 5' USR1; echo >ready; while :; do sleep 0.02; done")
    role.lines("ready", 1)
    role.send(Suspend("polite"), Stop("polite", signal.SIGUSR1, 600))
    exited = role.expect(Exited)
    assert (exited.code, exited.cause) == (5, Cause.STOPPED)

    pid = role.start("stubborn", "trap '' TERM; echo >>ready; exec sleep 600")
    role.lines("ready", 2)
    role.send(Stop("stubborn", signal.SIGTERM, 0.2), Stop("stubborn", signal.SIGTERM, 600))
    role.disconnect()
    role.until(lambda: not os.path.exists(f"/proc/{pid}"))
    exited = role.connect().entries[-1].ended
    assert (exited.signal, exited.cause) == (signal.SIGKILL, Cause.KILLED)


@both_ways
def test_a_job_takes_its_orphans_with_it_and_nobody_elses(role, nice):
    first, second = role.scatter("first", nice=nice), role.scatter("second", nice=nice)
    (role.folder / "first.go").touch()
    assert role.expect(Exited, "first").code == 0
    assert (living(first), living(second)) == ([], second)
    role.send(Stop("second"))
    role.expect(Exited, "second")
    assert living(second) == []


def test_an_orphan_that_shed_its_mark_ends_with_the_last_job_that_may_own_it(role):
    shed = "(ulimit -S -x unlimited; setsid sh -c 'echo $$ >shed; exec sleep 600' &); exec sleep 600"
    role.start("owner", "", executable=b"/bin/bash", argv=[b"bash", b"-c", shed.encode()])
    pids = [int(pid) for pid in role.lines("shed", 1)]
    role.run("true")
    assert living(pids) == pids
    role.send(Stop("owner"))
    role.until(lambda: not living(pids))


def test_suspend_reaches_the_whole_family(role):
    pids = role.scatter("job")[:2]
    role.send(Suspend("job"))
    role.until(lambda: all(map(is_stopped, pids)))
    assert role.listing()["job"].suspended
    role.send(Continue("job"))
    role.until(lambda: not any(map(is_stopped, pids)))


def test_measure_counts_orphans_and_the_exit_keeps_the_peak(role):
    hog = "import time; b = b'x' * (80 << 20); sum(range(3000000)); print(flush=True); time.sleep(600)"
    role.start("job", f'(setsid {sys.executable} -c "{hog}" >ready &); exec sleep 600')
    role.lines("ready", 1)
    role.send(Measure(["job", "unknown"]))
    (usage,) = role.expect(Measured).usage.values()
    assert usage.processes == 2
    assert 80 << 10 < usage.resident_kib <= usage.peak_resident_kib <= usage.peak_image_kib
    assert usage.user_seconds > 0
    role.send(Stop("job"))
    final = role.expect(Exited).usage
    assert final.peak_resident_kib >= usage.resident_kib
    assert final.user_seconds >= usage.user_seconds


def test_an_unmeasured_job_has_its_own_peak_and_not_the_keepers(role):
    assert role.run("true").usage.peak_resident_kib == 0
    assert role.run(f"{sys.executable} -c \"b'x' * (300 << 20)\"").usage.peak_resident_kib > 300 << 10


def test_only_jobs_whose_lease_ran_out_are_killed(role):
    role.send(Renew("ap", boot_time() - 100), Renew("renewed", boot_time() - 100))
    kept = [
        role.start("no lease", "exec sleep 600"),
        role.start("long", "exec sleep 600", lease="ap", lease_seconds=2400),
        role.start("renewed", "exec sleep 600", lease="renewed", lease_seconds=2400),
    ]
    pids = role.scatter("short", lease="ap", lease_seconds=2400)
    role.send(Renew("renewed", boot_time()), Renew("renewed", boot_time() - 999))
    role.send(SetLease("renewed", "renewed", 90), SetLease("short", "ap", 90))
    exited = role.expect(Exited)
    assert (exited.key, exited.cause) == ("short", Cause.LEASE_EXPIRED)
    role.send(role.request("timed", "exec sleep 600", lease="never renewed", lease_seconds=0.1))
    assert role.expect(Exited, "timed").cause is Cause.LEASE_EXPIRED
    assert (living(pids), living(kept)) == ([], kept)


@both_ways
def test_a_path_that_blocks_stalls_no_other_job(role, nice):
    for name in ("fed", "starved", "broken"):
        os.mkfifo(role.folder / name)
    role.send(
        role.request("fed", "cat", stdin=b"fed", stdout=b"out", nice=nice),
        role.request("starved", "cat", stdin=b"starved", nice=nice),
    )
    assert role.run("exit 4").code == 4
    assert role.listing()["fed"].started is None
    role.send(Stop("starved", signal.SIGTERM, 600))
    assert role.expect(Exited, "starved").cause is Cause.KILLED
    (role.folder / "fed").write_text("at last\n")
    assert role.expect(Exited, "fed").code == 0
    assert role.lines("out", 1) == ["at last"]
    assert [event.key for event in role.events] == ["fed"]

    role.send(role.request("stuck", "cat", stdin=b"broken", nice=nice))
    assert role.run("exit 4").code == 4
    role.send(Stop("stuck"))
    assert role.expect(Exited, "stuck").cause is Cause.KILLED


def test_the_jobs_of_a_killed_keeper_do_not_run_on(role):
    *escaped, first = role.scatter("job")
    role.keeper.kill()
    role.keeper.wait()
    role.until(lambda: not living([first]))
    role.start_keeper()
    assert role.expect(Listing).entries == []
    assert living(escaped) == []


def test_ending_one_keepers_jobs_spares_anothers(role):
    pids = role.scatter("job")
    marks.end_jobs(role.socket_path + "2")
    assert living(pids) == pids


def test_a_second_keeper_leaves_the_first_alone(role):
    pid = role.start("job", "exec sleep 600")
    line = [sys.executable, "-m", "kuntur.keeper", role.socket_path]
    second = subprocess.run(line, capture_output=True, text=True, timeout=30)
    assert (second.returncode, second.stderr) == (1, f"Another keeper is serving {role.socket_path}.\n")
    assert role.listing()["job"].started.pid == pid
    assert living([pid])


def test_a_listing_larger_than_the_socket_arrives_whole(role):
    role.send(*(role.request(str(n), f"exit {n}", note=bytes([n]) * 20_000) for n in range(100)))
    role.until(lambda: len(role.seen(Exited)) == 100)
    listed = [(entry.ended.code, entry.note) for entry in role.listing().values()]
    assert listed == [(n, bytes([n]) * 20_000) for n in range(100)]


def test_children_are_found_where_the_kernel_does_not_list_them(role, monkeypatch):
    role.scatter("job")
    listed = processes.children(role.keeper.pid)
    monkeypatch.setattr(processes, "KERNEL_LISTS_CHILDREN", False)
    assert sorted(processes.children(role.keeper.pid)) == sorted(listed) != []


def test_a_brief_job_leaves_its_cgroup_to_the_next_and_a_large_one_does_not(role):
    require_root()
    if (home := cgroups.find_home()) is None or home.is_v2:
        skip("needs cgroup v1; v2 is tested in a virtual machine")

    def run(memory_mb, script=""):
        script = f"sed -n 's/.*:memory:.*\\///p' /proc/self/cgroup >name; {script}"
        exited = role.run(script, limits=Limits(memory_mb, 1, "reuse-test"))
        return (role.folder / "name").read_text().strip(), exited

    def cpu_seconds(exited):
        return exited.usage.user_seconds + exited.usage.system_seconds

    def reuse():
        """A slow machine may leave the first unused for too long."""
        first, busy = run(40, "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done")
        second, idle = run(40)
        return first == second and (first, busy, idle)

    name, busy, idle = role.until(reuse)
    assert name.startswith("reuse-test-") and cpu_seconds(idle) < cpu_seconds(busy)
    assert run(41)[0] != name
    name, over = run(40, "dd if=/dev/zero of=/dev/null bs=60M count=1")
    other, within = run(40)
    assert (over.cause, within.cause) == (Cause.OVER_MEMORY, Cause.OWN) and other != name
    threads = Path(f"/proc/{role.keeper.pid}/task").iterdir()
    assert not any("reuse-test" in (thread / "cgroup").read_text() for thread in threads)
    role.until(lambda: not list(Path(home.folders["memory"]).glob("reuse-test-*")))
