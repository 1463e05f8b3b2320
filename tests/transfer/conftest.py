"""One pool for the tests that need no configuration of their own, and a web server on loopback."""

import contextlib
import http.server
import threading

import pytest
from support import Pool


@pytest.fixture(scope="module")
def module_pool(tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("pool"), "NUM_CPUS = 4\nURL_TRANSFER_RETRIES = 1") as pool:
        yield pool


@pytest.fixture
def pool(module_pool, tmp_path):
    module_pool.folder = tmp_path
    yield module_pool
    module_pool.run("condor_rm", "-all", status=None)


@pytest.fixture
def start():
    """start(pool, script, *lines of a submit file) submits a job that transfers files."""

    def start(pool, script, *lines, queue="queue", options=()):
        pool.script("work", script)
        usual = [
            "executable = work",
            "should_transfer_files = YES",
            "output = out",
            "error = err",
            "log = log",
        ]
        return pool.submit("\n".join([*usual, *lines, queue]), *options)

    return start


@pytest.fixture
def held():
    """held(pool, job) waits for a hold, and returns its code, subcode and reason."""

    def held(pool, job):
        pool.becomes("5", "condor_q", job, "-af", "JobStatus")
        answer = pool.output("condor_q", job, "-af", "HoldReasonCode", "HoldReasonSubCode", "HoldReason")
        code, subcode, reason = answer.split(" ", 2)
        return int(code), int(subcode), reason

    return held


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.gate.wait()
        if self.server.failures:
            self._answer(self.server.failures.pop())
        else:
            self._answer(
                200 if self.path in self.server.files else 404, self.server.files.get(self.path, b"")
            )

    def do_PUT(self):
        self.server.files[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self._answer(201)

    def do_DELETE(self):
        self._answer(404 if self.server.files.pop(self.path, None) is None else 204)

    def _answer(self, status, body=b""):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    """Serves and stores `files`. GETs wait for `gate`, and answer with the statuses in `failures` first."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.failures, server.asked, server.gate = {}, [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.gate.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.gate.set()
        server.shutdown()
