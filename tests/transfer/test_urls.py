import contextlib
import os
import socket
import subprocess
import sys

import pytest
from support import require, wait_until


def test_http_in_and_out_with_a_passing_fault(pool, start, web, tmp_path):
    web.files["/in?v=%2F"], web.failures = b"data" * 1_000_000, [503]
    start(
        pool,
        "cp in 'a b'; echo said",
        f"transfer_input_files = {web.url}/in?v=%2F",
        f"output_destination = {web.url}/to",
    )
    pool.finish("log")
    assert pool.events("log") == [0, 1, 5]
    assert web.files["/to/a%20b"] == web.files["/in?v=%2F"]
    assert sorted(web.files) == ["/in?v=%2F", "/to/a%20b"]
    assert (tmp_path / "out").read_text() == "said\n"


def test_a_fault_that_lasts_sends_the_job_back_to_the_queue(pool, start, web):
    web.files["/in"], web.failures = b"data", [503, 503]
    start(pool, "true", f"transfer_input_files = {web.url}/in")
    pool.finish("log")
    assert 12 not in pool.events("log")
    assert "The server answered 503" in (pool.folder / "log").read_text()


def test_a_missing_url_holds_and_shows_no_secret(pool, start, held, web):
    code, subcode, reason = held(
        pool, start(pool, "true", f"transfer_input_files = {web.url}/absent?key=hush")
    )
    assert (code, subcode) == (13, 2)
    assert f"{web.url}/absent" in reason
    assert "hush" not in reason


def test_stdout_comes_back_when_an_upload_fails(pool, start, held, tmp_path):
    job = start(pool, "echo said; touch a", f"output_destination = file://{tmp_path}/work/under")
    assert held(pool, job)[0] == 12
    pool.becomes("said", "cat", "out")


def test_a_jobs_plugin_that_fails(pool, start, held):
    pool.script("plugin", "echo out of order >&2; exit 4")
    job = start(pool, "true", "transfer_plugins = odd=plugin", "transfer_input_files = odd://host/a")
    code, subcode, reason = held(pool, job)
    assert (code, subcode) == (13, 4)
    assert reason.endswith("downloading odd://host/a: the plugin exited with status 4: out of order")


def test_a_sites_plugin_stores_checkpoints_and_its_cleaner_deletes_them(make_pool, start, held, tmp_path):
    plugin, cleaner = tmp_path / "plugin", tmp_path / "cleaner"
    plugin.write_text("""#!/bin/sh
        [ $1 = -classad ] && exec echo 'SupportedMethods = "vault"'
        [ $1 = vault:///slow ] && exec sleep 100
        install -D "${1#vault://}" "${2#vault://}"
    """)
    cleaner.write_text('#!/bin/sh\nrm "${3#vault://}/$5"')
    for program in (plugin, cleaner):
        program.chmod(0o755)
    (tmp_path / "map").write_text(f"* vault:// {cleaner},-quiet\n")
    pool = make_pool(f"""
        FILETRANSFER_PLUGINS = {plugin}, /absent
        CHECKPOINT_DESTINATION_MAPFILE = {tmp_path}/map
        MAX_FILE_TRANSFER_PLUGIN_LIFETIME = 3
    """)
    lines = "checkpoint_exit_code = 85", f"checkpoint_destination = vault://{tmp_path}/store"
    start(pool, f"[ -e state ] && exec find {tmp_path}/store -name state; touch state; exit 85", *lines)
    pool.finish("log")
    assert (tmp_path / "out").read_text().endswith("/state\n")
    wait_until(lambda: not any(names for _, _, names in os.walk(tmp_path / "store")))
    assert held(pool, start(pool, "true", "transfer_input_files = vault:///slow"))[:2] == (13, 62)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@pytest.fixture
def s3(tmp_path_factory):
    """A real S3 server with the bucket `lab`, and a client of it."""
    weed = require("seaweedfs")
    import s3fs

    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(names))
    keys = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "right", "AWS_EC2_METADATA_DISABLED": "true"}
    command = [
        weed,
        "server",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3",
        "-master.telemetry=false",
    ]
    command += ["-master.volumeSizeLimitMB=64", "-s3.port.iceberg=0"]
    command += [f"-{name}={port}" for name, port in zip(names, ports, strict=True)]
    folder = tmp_path_factory.mktemp("s3")
    with subprocess.Popen(command, cwd=folder, env=os.environ | keys, stderr=sys.stderr) as server:
        try:
            client = s3fs.S3FileSystem(
                key="id",
                secret="right",
                endpoint_url=f"http://127.0.0.1:{ports[0]}",
                use_listings_cache=False,
            )

            def make_bucket():
                assert server.poll() is None
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", ports[0])):
                    client.mkdir("lab")
                    client.pipe("lab/ready", b"")
                    return True

            wait_until(make_bucket, 120)
            yield client, f"s3://127.0.0.1:{ports[0]}/lab"
        finally:
            server.kill()


def test_s3(pool, start, held, s3, tmp_path):
    client, bucket = s3
    data = os.urandom(40 << 20)
    client.pipe("lab/sets/in [1]", data)
    for name, key in {"id": "\ufeffid\r\n", "right": "right\n", "wrong": "wrong\n"}.items():
        (tmp_path / name).write_text(key)
    lines = [f"transfer_input_files = {bucket}/sets/in [1]", "aws_access_key_id_file = id"]
    refused = start(pool, "true", *lines, "aws_secret_access_key_file = wrong")
    assert held(pool, refused)[:2] == (13, 13)
    lines += ["aws_secret_access_key_file = right", f"output_destination = {bucket}/results"]
    lines += ["checkpoint_exit_code = 85", f"checkpoint_destination = {bucket}/checkpoints"]
    pool.finish("log", start(pool, "[ -e state ] && exec cp in* copy; touch state; exit 85", *lines))
    assert client.cat("lab/results/copy") == data
    wait_until(lambda: not client.find("lab/checkpoints"))
