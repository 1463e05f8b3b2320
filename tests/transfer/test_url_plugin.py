"""What the built-in plugin relies on in fsspec and aiohttp, against a server that behaves as storage does."""

import http.server
import threading

import pytest

from kuntur.classad import Ad
from kuntur.classad.formats import read_ads, to_new
from kuntur.transfer import url_plugin

CONTENT = b"result" * 500_000


class Storage(http.server.BaseHTTPRequestHandler):
    """/STATUS/PATH redirects to /PATH with that status."""

    def do_PUT(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        _, first, *rest = self.path.split("/")
        if first.isdigit():
            self.send_response(int(first))
            if rest:
                self.send_header("Location", "/" + "/".join(rest))
        else:
            self.server.seen.append((self.command, self.path, self.headers["Authorization"], body))
            self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_DELETE = do_PUT


@pytest.fixture
def storage():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Storage) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def upload(tmp_path, monkeypatch):
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))

    def upload(url, mode="-upload"):
        (tmp_path / "output").write_bytes(CONTENT)
        (tmp_path / "in").write_text(to_new(Ad({"Url": url, "LocalFileName": str(tmp_path / "output")})))
        url_plugin.main(["-infile", str(tmp_path / "in"), "-outfile", str(tmp_path / "out"), mode])
        (result,) = read_ads((tmp_path / "out").read_text())
        return result

    return upload


@pytest.mark.parametrize("status", [302, 307])
def test_an_upload_follows_a_redirector_to_its_disk_server(storage, upload, status):
    assert upload(f"{storage.url}/{status}/disk/a%2Fb").text("TransferError") == ""
    assert storage.seen == [("PUT", "/disk/a%2Fb", None, CONTENT)]


@pytest.mark.parametrize("path", ["303/login", "307"])
def test_an_upload_that_no_server_took_has_failed(storage, upload, path):
    result = upload(f"{storage.url}/{path}")
    assert result["TransferSuccess"] is False
    assert f"answered {path[:3]}" in result["TransferError"]


@pytest.mark.parametrize(("prefix", "sent"), [("", None), ("store+", "Bearer secret")])
def test_the_machines_netrc_is_neither_lent_nor_in_the_way(
    storage, upload, tmp_path, monkeypatch, prefix, sent
):
    (tmp_path / "netrc").write_text("default login owner password private\n")
    (tmp_path / "store.use").write_text("secret")
    monkeypatch.setenv("_CONDOR_CREDS", str(tmp_path))
    assert upload(f"{prefix}{storage.url}/file").text("TransferError") == ""
    assert upload(f"{prefix}{storage.url}/file", "-delete").text("TransferError") == ""
    assert [each[:3] for each in storage.seen] == [("PUT", "/file", sent), ("DELETE", "/file", sent)]
