"""Launchers in a shared pool, where jobs and their chores run as their users, each on a disk of its own."""

import pytest
from support import require, wait_until
from support.hosts import Site
from support.jobs import Job

# A /dev of the host's own, with two stand-ins for cards.
DEVICES = """
    mkdir /srv/dev; mount -t tmpfs -o mode=755 none /srv/dev; cd /srv/dev
    cp -a /dev/null /dev/zero /dev/random /dev/urandom /dev/tty /dev/full /dev/loop* /dev/fd /dev/std* .
    mkdir pts shm; mount --bind /dev/pts pts
    for name in nvidia0 nvidia1 nvidiactl; do mknod -m 666 $name c 1 5; done
    mount --rbind /srv/dev /dev
"""
TRANSFER = "should_transfer_files = yes"
INVENTORY = """
    echo 'DetectedGPUs="GPU-0a0a0a0a, GPU-1b1b1b1b"'
    echo 'GPU_0a0a0a0a=[ id="GPU-0a0a0a0a"; Capability=6.1; DeviceFiles="/dev/nvidia0"; ]'
    echo 'GPU_1b1b1b1b=[ id="GPU-1b1b1b1b"; Capability=8.0; DeviceFiles="/dev/nvidia1"; ]'
"""
SEEN = 'for it in /dev/nvidia[01]; do [ -c $it ] && echo $it; done; echo "$(id -u) $CUDA_VISIBLE_DEVICES"'


@pytest.fixture(scope="module")
def head(make_root):
    with Site() as site:
        head = site.host("head")
        head.root.run("sh", "-ec", DEVICES)
        head.image = f"{head.alice.home}/root"
        make_root(head.alice.folder / "root", "hers")
        head.configure(f"""
            NUM_CPUS = 4
            STARTD_ENFORCE_DISK_LIMITS = True
            JOB_DEFAULT_REQUESTDISK = 100000
            SINGULARITY = {require("apptainer")}
            CRIU = {require("criu")}
            PODMAN =
            MACHINE_RESOURCE_INVENTORY_GPUs = {head.root.script("gpus", INVENTORY)}
        """)
        head.init()
        assert (
            head.alice.output("condor_status", "-af", "HasSIF", "SingularityOfflineReason")
            == "true undefined"
        )
        yield head


def test_a_container_has_its_own_gpus_and_no_others(head):
    image = f"container_image = {head.image}"
    with_one = Job(head.alice, SEEN, image, "request_gpus = 1", "require_gpus = Capability > 7")
    without = Job(head.alice, SEEN, image)
    assert with_one.output() == "/dev/nvidia1\n62001 GPU-1b1b1b1b"
    assert "/dev" not in without.output()


def test_a_slots_bare_uid_can_run_a_container(head):
    job = Job(head.alice, "cat /etc/flavour", "container_image = root", "run_as_owner = false", TRANSFER)
    assert job.output() == "hers"


def test_a_session_has_the_slots_bare_uid_and_the_jobs_cgroup(head):
    require("sshd"), require("nss-wrapper")
    job = Job(head.alice, "id -u; until [ -e go ]; do sleep 0.1; done", "run_as_owner = false", TRANSFER)
    asked = "id -u; cmp /proc/self/cgroup /proc/$_CONDOR_JOB_PIDS/cgroup"
    uid = head.alice.output("condor_ssh_to_job", "-auto-retry", job.id, asked)
    head.alice.run("condor_ssh_to_job", job.id, "touch go", status=None)
    assert job.output() == uid != "62001"


def test_a_checkpoint_needs_no_root(head):
    body = "word=$(od -An -N4 -tx /dev/urandom); echo $word\n"
    body += f"until [ -e {head.alice.home}/resumed ]; do sleep 0.1; done"
    job = Job(head.alice, f"echo >>{head.alice.home}/starts; {body}; echo $word", "universe = standard")
    wait_until((head.alice.folder / "starts").exists, describe=lambda: job.show("PhaseReason"))
    head.alice.run("condor_vacate_job", job.id)
    wait_until(lambda: job.events.count(1) == 2)
    head.alice.write("resumed", "")
    first, second = job.output().split()
    assert (first, (head.alice.folder / "starts").read_text()) == (second, "\n")
