"""An ordinary user's pool, with Docker, rootless Podman and Apptainer, on a host with its own registry."""

import subprocess
from pathlib import Path

import pytest
from support import require, wait_until
from support.hosts import Site
from support.jobs import Job

REGISTRY = "127.0.0.1:5000"
PODMAN = "podman --runtime runc --storage-driver vfs"
DOCKER_GID = 62100
TESTED = "until condor_status -af SelfTestsPending | grep -q undefined; do sleep 0.2; done"
SERVE = f"{{version: 0.1, storage: {{filesystem: {{rootdirectory: data}}}}, http: {{addr: '{REGISTRY}'}}}}"
# It stands before the registry, and refuses while the file `throttle` exists.
THROTTLE = """
    import http.server, os
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            refuses = os.path.exists("throttle") and "manifests" in self.path
            self.send_response(429 if refuses else 307)
            self.send_header("Location", "http://127.0.0.1:5000" + self.path)
            self.send_header("Content-Length", "0")
            self.end_headers()
        do_HEAD = do_GET
    http.server.ThreadingHTTPServer(("127.0.0.1", 5001), Handler).serve_forever()
"""


@pytest.fixture(scope="module")
def alice(make_root):
    require("podman")
    with Site() as site:
        alice = site.host("desk", users=("alice",)).alice
        alice.host.root.run("usermod", "--add-subuids=200000-265535", "--add-subgids=200000-265535", "alice")
        settings = f"NUM_CPUS = 4\nCONTAINER_INSECURE_REGISTRIES = {REGISTRY} 127.0.0.1:5001\n"
        alice.environ["KUNTUR_HOME"] = f"{alice.home}/pool"
        alice.settings = settings
        with open(alice.folder / "served", "w") as log:
            servers = [
                subprocess.Popen(alice.command(*command), stdout=log, stderr=log)
                for command in (
                    (require("docker-registry"), "serve", alice.write("registry.yml", SERVE)),
                    (require("system-python"), alice.write("throttle.py", THROTTLE)),
                )
            ]
        wait_until(lambda: "listening" in (alice.folder / "served").read_text())
        for flavour in ("one", "two"):
            make_root(alice.folder / flavour, flavour)
            name = f"{REGISTRY}/{flavour}:V1"
            entry = """--change 'CMD ["/bin/cat", "/etc/flavour"]'"""
            steps = f"tar -C {flavour} -cf image.tar .; {PODMAN} import -q {entry} image.tar {name}"
            alice.run(
                "sh", "-ec", f"{steps}; {PODMAN} push -q --tls-verify=false {name}; {PODMAN} rmi {name}"
            )
        yield alice
        alice.run("kuntur", "pool", "stop", "--fast", status=None)
    for server in servers:
        server.wait(60)


@pytest.fixture(scope="module")
def docker(alice):
    """The command of a daemon that serves this host alone, and ends with it."""
    daemon, root = Path(require("dockerd")), alice.host.root
    programs = daemon.parents[1] / "bin"
    root.run("sh", "-ec", f"groupadd --gid {DOCKER_GID} docker; usermod --append --groups docker alice")
    options = "--storage-driver=vfs --iptables=false --cgroup-parent=. --oom-score-adjust=0"
    root.run("sh", "-c", f"PATH={programs}:$PATH setsid {daemon} {options} >/var/log/docker 2>&1 &")
    wait_until(
        lambda: not alice.run(programs / "docker", "info", status=None).returncode,
        120,
        alice.host.path("/var/log/docker").read_text,
    )
    return str(programs / "docker")


@pytest.fixture(scope="module", params=["Docker", "Podman", "Apptainer"])
def pool(request, alice):
    settings = alice.settings + "DOCKER_IMAGE_CACHE_SIZE = 1\nCONTAINER_IMAGE_CACHE_MB = 1\n"
    alice.engine = request.getfixturevalue("docker") if request.param == "Docker" else PODMAN
    alice.environ["_CONDOR_DOCKER"] = alice.engine if request.param == "Docker" else ""
    if request.param == "Docker":
        settings += "PODMAN =\n"
    elif request.param == "Podman":
        settings += f"PODMAN = {PODMAN}\n"
    else:
        settings += f"PODMAN =\nSINGULARITY = {require('apptainer')}\n"
    (alice.folder / "served").write_text("")
    alice.run("mkdir", "-p", "pool")
    alice.write("pool/condor_config", settings)
    alice.runtime = request.param
    yield alice
    print(alice.run("sh", "-c", "tail -n 20 pool/*/log/* pool/log/*", status=None).stdout)
    alice.run("kuntur", "pool", "stop", "--fast", status=None)


def pulls(pool, name):
    lines = (pool.folder / "served").read_text(errors="replace").splitlines()
    method = "HEAD" if pool.runtime == "Docker" else "GET"
    return sum(f'"{method} /v2/{name}/manifests/V1' in line for line in lines)


def test_an_image_is_pulled_once_and_its_job_runs_as_the_user(pool):
    job = Job(
        pool,
        'cat /etc/flavour; id -u; echo "$WORD" >made; exit 5',
        f"container_image = docker://{REGISTRY}/One:V1",
        "environment = \"WORD='two words'\"",
        "should_transfer_files = yes",
    )
    own = Job(pool, None, "universe = docker", f"docker_image = {REGISTRY}/one:V1")
    assert (job.output(), own.output()) == ("one\n62001", "one")
    assert "return value 5" in job.text("log")
    assert (pool.folder / "made").read_text() == "two words\n"
    before = pulls(pool, "one")
    assert Job(pool, "cat /etc/flavour", f"docker_image = {REGISTRY}/one:V1").output() == "one"
    assert 0 < before == pulls(pool, "one") <= 2  # Apptainer asks twice in one pull


def test_a_throttling_registry_is_waited_for_and_the_cache_stays_bounded(pool):
    throttle = pool.folder / "throttle"
    throttle.touch()
    job = Job(pool, "cat /etc/flavour", "container_image = docker://127.0.0.1:5001/two:V1")
    log = pool.host.path(pool.output("condor_config_val", "LOG"))
    wait_until(lambda: any("Leaving 127.0.0.1:5001 alone" in each.read_text() for each in log.iterdir()), 150)
    assert job.show("Phase") == "pulling an image"
    throttle.unlink()
    assert (job.output(), job.events) == ("two", [0, 1, 5])
    cache = pool.host.path(pool.output("condor_config_val", "CONTAINER_IMAGE_CACHE"))
    assert len(list(cache.glob("*.sif" if pool.runtime == "Apptainer" else f"*.{pool.runtime}"))) == 1


def test_a_docker_that_cannot_reach_the_sandbox_is_passed_over(alice):
    """Podman is often installed under Docker's name, and then maps the user's uid to a stranger's."""
    settings = alice.write("shim.config", f"PODMAN = {PODMAN}\n")
    script = f"{TESTED}; condor_status -af HasDocker DockerOfflineReason"
    command = ("kuntur", "pool", "exec", "-c", settings, "sh", "-c", script)
    said = alice.run(*command, env={"_CONDOR_DOCKER": PODMAN}).stdout
    assert said.startswith("true ") and "write to its sandbox" in said


def test_a_session_is_inside_the_container(pool):
    require("sshd")
    pool.host.root.run("mount", "-t", "devpts", "-o", "gid=5,mode=620,ptmxmode=666", "devpts", "/dev/pts")
    image = f"container_image = docker://{REGISTRY}/one:V1"
    job = Job(
        pool,
        "until [ -e go ]; do sleep 0.1; done; cat go; rm go",
        image,
        "environment = KIND=mint",
        "should_transfer_files = yes",
    )
    typed = "test -t 0 && echo $(cat /etc/flavour) $KIND $(id -u) >seen; exit\n"
    pool.run("condor_ssh_to_job", "-auto-retry", "-ssh", "ssh -tt", job.id, input=typed)
    pool.run("condor_ssh_to_job", job.id, "cat seen >go", status=None)
    assert job.output() == "one mint 62001"
    said = pool.output("condor_submit", "-i", image, input="cat /etc/flavour\n")
    assert said.endswith("\none")
    pool.becomes("", "condor_q", "-af", "ClusterId")


def test_a_missing_image_holds_the_job(pool):
    held = Job(pool, "true", f"container_image = docker://{REGISTRY}/absent:1").hold()
    assert held.startswith("35 0 ") and f"Cannot pull the image docker://{REGISTRY}/absent:1" in held


def test_an_executable_that_the_image_lacks_holds_the_job(pool):
    lines = ["container_image = docker://127.0.0.1:5001/two:V1", "executable = /absent"]
    job = Job(pool, None, *lines, "transfer_executable = false")
    assert "Failed to execute '/absent' in the container" in job.hold()


def test_a_removed_job_gets_its_signal_and_leaves_no_container(pool):
    (pool.folder / "ready").unlink(missing_ok=True)
    body = f"trap 'touch {pool.runtime}.heard; exit' TERM; touch ready; sleep 600 & wait"
    job = Job(pool, body, "container_image = docker://127.0.0.1:5001/two:V1")
    wait_until((pool.folder / "ready").exists)
    job.remove()
    assert (pool.folder / f"{pool.runtime}.heard").exists()
    pool.becomes("", *pool.engine.split(), "ps", "--all", "--quiet")


def test_a_job_that_ignores_its_signal_leaves_no_container(pool):
    (pool.folder / "ready").unlink(missing_ok=True)
    image = "container_image = docker://127.0.0.1:5001/two:V1"
    job = Job(pool, "trap '' TERM; touch ready; sleep 601", image, "job_max_vacate_time = 1")
    wait_until((pool.folder / "ready").exists)
    job.remove()
    pool.becomes("", *pool.engine.split(), "ps", "--all", "--quiet")
    wait_until(lambda: pool.run("pgrep", "-xf", "sleep 601", status=None).returncode)


def test_a_job_over_its_memory_is_held(pool):
    body = "/bin/busybox dd if=/dev/zero of=/dev/null bs=400M count=100000"
    job = Job(pool, body, "container_image = docker://127.0.0.1:5001/two:V1", "request_memory = 128")
    assert job.hold().startswith("34 ")


def test_docker_gives_a_job_its_groups_and_no_swap(alice, docker):
    settings = alice.write("docker.config", f"PODMAN =\n{alice.settings}")
    alice.script("look", "id -G; until [ -e looked ]; do sleep 0.1; done")
    lines = [f"container_image = docker://{REGISTRY}/one:V1", "executable = look", "request_memory = 128"]
    alice.write("look.sub", "\n".join([*lines, "output = look.out", "log = look.log", "queue"]))
    script = f"""condor_submit -terse look.sub; until [ -s look.out ]; do sleep 0.1; done
        {docker} inspect -f '{{{{.HostConfig.Memory}}}} {{{{.HostConfig.MemorySwap}}}}' $({docker} ps -q)
        touch looked; condor_wait look.log >&2"""
    command = ("kuntur", "pool", "exec", "-c", settings, "sh", "-ec", script)
    said = alice.run(*command, env={"_CONDOR_DOCKER": docker}, timeout=200).stdout
    assert said.split()[-2:] == [str(128 << 20)] * 2
    assert (alice.folder / "look.out").read_text() == f"62001 {DOCKER_GID}\n"


def test_a_pool_that_stops_leaves_no_container(pool):
    (pool.folder / "ready").unlink(missing_ok=True)
    job = Job(
        pool, "trap '' TERM; touch ready; sleep 602", "container_image = docker://127.0.0.1:5001/two:V1"
    )
    wait_until((pool.folder / "ready").exists)
    pool.run("condor_qedit", job.id, "Requirements", "false")
    pool.run("kuntur", "pool", "stop", "--fast")
    wait_until(lambda: pool.run("pgrep", "-xf", "sleep 602", status=None).returncode, 20)
    job.remove()


def test_under_rootless_docker_a_jobs_files_are_the_users(alice):
    daemon, folder = Path(require("dockerd")), f"{alice.home}/rootless"
    variables = {"XDG_RUNTIME_DIR": folder, "DOCKER_HOST": f"unix://{folder}/docker.sock"}
    variables |= {"PATH": f"{daemon.parents[1]}/bin:{alice.environ['PATH']}", "_CONDOR_DOCKER": "docker"}
    options = "--storage-driver=vfs --iptables=false --ip-forward=false --bridge=none"
    inside = f"rm -f /run/docker* /run/containerd; exec {daemon} {options}"
    start = f"mkdir {folder}; setsid rootlesskit --copy-up=/run sh -c '{inside}' >rootless.log 2>&1 &"
    alice.run("sh", "-c", start, env=variables)
    wait_until(
        lambda: not alice.run("docker", "info", env=variables, status=None).returncode,
        120,
        (alice.folder / "rootless.log").read_text,
    )
    # With no network of its own, this daemon loses the host's after a container, and cannot pull.
    alice.run("docker", "import", "image.tar", "localhost/here", env=variables)
    lines = ["universe = docker", "docker_image = localhost/here", "docker_network_type = none"]
    lines += ["executable = /bin/touch", "transfer_executable = false", "arguments = touched"]
    alice.write("touch.sub", "\n".join([*lines, "log = touch.log", "queue"]))
    settings = alice.write("rootless.config", "PODMAN =\nSINGULARITY =\n")
    script = f"{TESTED}; ! condor_status -af DockerOfflineReason | grep -v undefined"
    script += " && condor_submit touch.sub && condor_wait -wait 90 touch.log"
    alice.run("kuntur", "pool", "exec", "-c", settings, "sh", "-c", script, env=variables)
    assert (alice.folder / "touched").stat().st_uid == 62001
