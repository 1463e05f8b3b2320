"""Limits on memory and disk: by polling, by a real cgroup, and by a real loop device."""

import glob
import sys
from pathlib import Path

import pytest
from support import require_root, skip, wait_until
from support.hosts import Site
from support.jobs import Job

from kuntur.keeper import cgroups

GROW = "{python} -c 'import os, time; x = b\"x\" * ({mb} << 20); {then}'"


def growing(mb, then="time.sleep(600)"):
    return GROW.format(python=sys.executable, mb=mb, then=then)


def memory_cgroup():
    require_root()
    home = cgroups.find_home()
    if home is None or home.is_v2:
        skip("needs cgroup v1; v2 is tested in a virtual machine")
    return home.folders["memory"]


def test_without_cgroups_only_a_request_that_was_made_is_enforced_by_polling(make_pool):
    pool = make_pool("NUM_CPUS = 4\nBASE_CGROUP =\nPOLLING_INTERVAL = 1")
    until_go = '[time.sleep(0.1) for _ in iter(lambda: os.path.exists("go"), True)]'
    silent = Job(pool, growing(200, until_go))
    forking = Job(pool, growing(80, f"os.fork(); os.fork(); {until_go}"), "request_memory = 128")
    wait_until(lambda: all("MemoryUsage of job" in job.text("log") for job in (silent, forking)))
    held = Job(pool, growing(200), "request_memory = 100").hold()
    assert held.startswith("34 102 ") and "it asked for 100 MB, was given 128 MB and used " in held
    (pool.folder / "go").touch()
    assert (silent.output(), forking.output()) == ("", "")


def test_a_cgroup_holds_a_job_that_is_over_and_reruns_one_that_is_not(make_pool):
    own = memory_cgroup()
    pool = make_pool("NUM_CPUS = 4\nBASE_CGROUP = limits-test\nPOLLING_INTERVAL = 1")
    held = Job(pool, growing(300, "pass") + "; exit 0", "request_memory = 100").hold()
    assert held.startswith("34 102 ") and "it asked for 100 MB, was given 128 MB and used 1" in held
    assert Job(pool, growing(200, "print(1)"), "request_memory = 100, 400").output() == "1"

    # The machine runs short: here, a cgroup above the job's does.
    body = "[ -e tried ] && exit; sed -n 's/.*:memory:.*\\///p' /proc/self/cgroup >name; touch tried\n"
    body += f"until [ -e go ]; do sleep 0.05; done; {growing(100)}"
    job = Job(pool, body, "request_memory = 1000")
    wait_until((pool.folder / "tried").exists)
    cgroup = Path(own, (pool.folder / "name").read_text().strip())
    assert (cgroup / "memory.limit_in_bytes").read_text() == f"{1024 << 20}\n"
    (cgroup / "memory.limit_in_bytes").write_text(str(50 << 20))
    (pool.folder / "go").touch()
    job.output()
    assert job.events == [0, 1, 4, 1, 5] and "ran out of memory" in job.text("log")

    stuck = Job(pool, "sleep 600", "request_memory = 100")
    wait_until(lambda: 1 in stuck.events)
    pool.kill("keeper")
    stuck.remove()
    wait_until(lambda: not glob.glob("/sys/fs/cgroup/*/limits-test-*") + glob.glob(f"{own}/limits-test-*"))


@pytest.fixture(scope="module")
def head():
    with Site() as site:
        settings = "NUM_CPUS = 4\nSTARTD_ENFORCE_DISK_LIMITS = True\nPOLLING_INTERVAL = 1"
        yield site.host("head", settings).init()


def volumes(head):
    return [line for line in head.root.output("cat", "/proc/mounts").splitlines() if "/volumes_" in line]


def test_a_shared_pool_enforces_the_default_request_too(head):
    memory_cgroup()
    assert head.alice.output("condor_status", "-af", "IsEnforcingDiskUsage") == "true"
    assert Job(head.alice, growing(300)).hold().startswith("34 102 ")


def test_a_job_fills_only_its_own_disk_and_is_held(head):
    lines = ("request_disk = 20MB", "should_transfer_files = yes")
    fits = Job(head.alice, "head -c 19M /dev/zero >big && rm big && id -un", *lines)
    full = Job(head.alice, "head -c 500M /dev/zero >big", *lines)
    assert fits.output() == "alice"
    held = full.hold()
    assert held.startswith("34 104 ") and "it asked for 20480 KB" in held
    assert 20480 < int(held.split()[-2]) < 26000
    wait_until(lambda: not volumes(head))


def test_a_volume_outlives_a_restart_and_not_a_crash_of_its_job(head):
    alice = head.alice
    job = Job(
        alice, 'until [ -e go ]; do sleep 0.1; done; touch "$TMPDIR/x" && echo kept', "request_disk = 5MB"
    )
    wait_until(lambda: 1 in job.events)
    before = volumes(head)
    head.root.kill("ep")
    head.root.run("sh", "-c", f"kill -9 {head.root.pid('keeper')} {head.root.pid('ep')}")
    wait_until(lambda: job.events.count(1) == 2)
    after = volumes(head)
    assert len(before) == len(after) == 1 and before[0].split()[1] != after[0].split()[1]
    head.root.kill("ep")
    alice.write("go", "")
    assert (job.output(), job.events.count(1)) == ("kept", 2)
    wait_until(lambda: not volumes(head))
