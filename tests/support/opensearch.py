"""A real OpenSearch on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from opensearchpy import OpenSearch

from support.components import require
from support.waiting import wait_until

NOBODY = 65534


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running_opensearch():
    """Yields its HOST:PORT and a client. It refuses to run as root."""
    program = Path(require("opensearch"))
    home, is_root = program.parents[1], os.geteuid() == 0
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder, port = Path(name), free_port()
        shutil.copytree(home / "libexec/opensearch/config", folder / "config")
        options = (folder / "config/jvm.options").read_text().replace("logs/", f"{folder}/")
        (folder / "config/jvm.options").write_text(options)
        for path in [folder, *folder.rglob("*")] if is_root else []:
            os.chown(path, NOBODY, NOBODY)
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": free_port(),
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        environ = {
            "PATH": "/usr/bin:/bin",
            "OPENSEARCH_JAVA_HOME": str(home / "lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": "-Xms384m -Xmx384m -XX:TieredStopAtLevel=1",
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            "OPENSEARCH_TMPDIR": name,
        }
        user = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] * is_root
        command = [
            "setpriv",
            *user,
            "--pdeathsig=KILL",
            program,
            *(f"-E{k}={v}" for k, v in settings.items()),
        ]
        with subprocess.Popen(command, env=environ, cwd=folder) as server:
            try:
                client = OpenSearch([f"127.0.0.1:{port}"], timeout=60)
                wait_until(lambda: server.poll() is not None or client.ping(), 240)
                client.cluster.health(wait_for_status="yellow")
                yield f"127.0.0.1:{port}", client
            finally:
                server.kill()
