"""Jobs in real Apptainer containers."""

import functools
import http.server
import os
import threading
from pathlib import Path

import pytest
from support import require, run, wait_until
from support.jobs import Job

from kuntur.ep.core.launch import Command
from kuntur.ep.launchers import namespaces
from kuntur.ep.launchers.base import Recipe

TRANSFER = "should_transfer_files = yes"


@pytest.fixture(scope="module")
def pool(module_pool, make_root, tmp_path_factory):
    """Its Apptainer can be broken, by making a file."""
    apptainer, tools = Path(require("apptainer")), tmp_path_factory.mktemp("tools")
    (tools / "apptainer").write_text(
        f'#!/bin/sh\n[ -e {tools}/broken ] && {{ echo "out of order" >&2; exit 1; }}\n'
        f'PATH={apptainer.parent}:$PATH exec {apptainer} "$@"\n'
    )
    (tools / "apptainer").chmod(0o755)
    pool = module_pool(f"""
        NUM_CPUS = 4
        PODMAN =
        DOCKER =
        SINGULARITY = {tools}/apptainer
        SINGULARITY_BIND_EXPR = "{tools}:/srv:ro, /nowhere"
        USE_DEFAULT_CONTAINER = TARGET.Stranger =?= true
        DEFAULT_CONTAINER_IMAGE = {make_root(tools / "default", "default")}
        SINGULARITY_JOB = TARGET.SingularityImage =!= undefined
    """)
    pool.tools = tools
    run(tools / "apptainer", "-q", "build", pool.folder / "my.sif", make_root(pool.folder / "root", "mine"))
    return pool


def test_the_first_question_gets_what_the_self_test_found(pool):
    features = ("HasContainer", "HasSingularity", "HasSIF", "HasSandboxImage", "HasDockerURL")
    assert pool.output("condor_status", "-af", *features) == "true true true true true"


def test_each_kind_of_image_runs_with_and_without_transfers(pool):
    jobs = [
        Job(pool, "cat /etc/flavour", f"container_image = {image}", mode)
        for image in ("my.sif", "root/")
        for mode in (TRANSFER, "")
    ]
    assert [job.output() for job in jobs] == ["mine"] * 4


def test_the_site_chooses_the_image_of_a_job_that_has_none(pool):
    body = "cat /etc/flavour 2>/dev/null || echo none"
    jobs = [
        Job(pool, body, line)
        for line in ("+Stranger = true", f'+SingularityImage = "{pool.folder}/my.sif"', "")
    ]
    assert [job.output() for job in jobs] == ["default", "mine", "none"]


def test_a_job_has_its_words_and_variables_intact_and_cannot_steer_the_runtime(pool):
    job = Job(
        pool,
        'echo "$1|$ODD|$PWD|$_CONDOR_SCRATCH_DIR"; ls /srv/apptainer; ls /usr\n'
        "touch /tmp/left; echo x >made; exit 3",
        "container_image = my.sif",
        "container_target_dir = /work",
        "arguments = \"'two `id` words'\"",
        "environment = \"ODD='a,b `id`' APPTAINER_BIND=/usr\"",
        TRANSFER,
    )
    assert job.output() == "two `id` words|a,b `id`|/work|/work\n/srv/apptainer"
    assert "return value 3" in job.text("log") and "left behind" not in job.text("log")
    assert (pool.folder / "made").exists()


def test_an_image_at_a_url_is_fetched_once(pool):
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            super().do_GET()

    handler = functools.partial(Handler, directory=pool.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        job = Job(pool, "cat /etc/flavour", f"container_image = {url}/my.sif", "queue 2")
        pool.finish(f"{job.name}.log")
        assert (job.output(), asked) == ("mine", ["/my.sif"])
        assert "absent.sif" in Job(pool, "true", f"container_image = {url}/absent.sif").hold()
        server.shutdown()


def test_a_bad_image_holds_the_job(pool):
    (pool.folder / "bad.sif").write_text("no image")
    held = Job(pool, "true", "container_image = bad.sif", TRANSFER).hold()
    assert held.startswith("45 0 ") and "The image bad.sif cannot be run" in held
    assert pool.output("condor_status", "-af", "HasSIF").startswith("true")


def test_a_job_outlives_its_execution_point_and_can_be_entered(pool):
    job = Job(pool, "touch ready; until [ -e go ]; do sleep 0.1; done; echo done", "container_image = my.sif")
    wait_until((pool.folder / "ready").exists)
    pool.kill("ep")
    pid = int(run("pgrep", "-P", pool.pid("keeper")).stdout.split()[0])
    scratch = job.text("log").partition('CondorScratchDir = "')[2].partition('"')[0]
    recipe = Recipe("Singularity", [], scratch=scratch, scratch_inside=scratch)
    command = namespaces.entering(recipe, Command(["/bin/sh", "-c", "cat /etc/flavour; touch go"], {}), pid)
    assert run(*command.argv, env={"PATH": os.defpath}).stdout == "mine\n"
    assert (job.output(), job.events.count(1)) == ("done", 1)


def test_a_broken_runtime_holds_no_job_and_is_no_longer_advertised(pool):
    pool.output("condor_status", "-af", "HasSIF")
    (pool.tools / "broken").touch()
    job = Job(pool, "cat /etc/flavour", "container_image = my.sif")
    imposed = Job(pool, "cat /etc/flavour", "+Stranger = true")
    wait_until(lambda: 4 in job.events or 4 in imposed.events)
    shown = ("condor_status", "-const", "PartitionableSlot", "-af", "HasSIF", "SingularityOfflineReason")
    pool.becomes("undefined It does not start: out of order", *shown)
    (pool.tools / "broken").unlink()
    pool.run("condor_reconfig")
    assert (job.output(), imposed.output()) == ("mine", "default")
