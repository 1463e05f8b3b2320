"""The HTTP API's page and its OpenAPI description, against a real pool."""

import json
import re

import msgspec
import pytest
from support.components import REPOSITORY

from kuntur.client import Connection
from kuntur.config import load
from kuntur.model.errors import Refused
from kuntur.protocol import openapi

PAGE = (REPOSITORY / "docs/http-api.md").read_text()
BODIES = {
    "POST /v1/jobs": {"id": "a", "cluster": 2, "ad": {"JobUniverse": 5, "JobStatus": 5}, "jobs": [{}]},
    "POST /v1/jobs/edit": {"ids": ["1"], "changes": {"Colour": "red"}},
    "POST /v1/jobs/act": {"ids": ["1"], "action": "remove"},
    "POST /v1/ads": {"ads": [{"MyType": "Generic", "Name": "notice"}]},
    "POST /v1/ads/invalidate": {"type": "Generic", "constraint": "true"},
}


def test_the_description_and_the_page_are_current():
    kept = json.loads((REPOSITORY / "docs/openapi.json").read_text())
    assert kept == openapi.document(), "run: python -m kuntur.protocol.openapi > docs/openapi.json"
    listed = re.findall(r"(?m)^\| (\w+) \| `(\w+ /v1\S+)` \| (\w+) \|", PAGE)
    assert set(listed) == {
        (roles.replace("ap cm", "both"), route, level) for roles, route, level, *_ in openapi.OPERATIONS
    }


def test_each_route_is_served_as_described(pool, monkeypatch):
    pool.script("talk", "echo hello; exec sleep 300")
    pool.submit("executable = talk\noutput = out\nlog = log\nqueue")
    pool.becomes("hello", "condor_tail", 1)
    monkeypatch.setenv("CONDOR_CONFIG", pool.environ["CONDOR_CONFIG"])
    for roles, route, level, _, body, answer in openapi.OPERATIONS:
        method, path = route.replace("{job}", "1.0").split()
        sent = json.dumps(BODIES.get(route, {})).encode() if body else b""
        if body:
            msgspec.json.decode(sent, type=body)
        for role in roles.split():
            connection = Connection(load(), role, start=False)
            assert connection.call("GET", "/v1/routes")[route.replace("/read", "/{service}")] == level
            said = b"".join(connection.request(method, path, sent))
            if answer is bytes:
                assert said == b"hello\n"
            else:
                assert [msgspec.json.decode(line, type=answer) for line in said.splitlines()], route


def test_a_tunnel_refuses_what_it_cannot_serve(pool, monkeypatch):
    pool.script("talk", "echo hello; exec sleep 300")
    pool.submit("executable = talk\noutput = out\nqueue")
    pool.becomes("hello", "condor_tail", 1)
    monkeypatch.setenv("CONDOR_CONFIG", pool.environ["CONDOR_CONFIG"])
    connection = Connection(load(), "ap", start=False)
    for service, body, complaint in (
        ("nothing", b"", "no service"),
        *[("read", b"x" * 3_000_000, "malformed")] * 100,  # each refusal races with the rest of its body
        ("read", b'{"file": "a\\u0000"}', "Cannot read"),
        ("read", b'{"file": "."}', "Not a regular file"),
        ("read", b'{"file": "stderr"}', "not kept"),
    ):
        with pytest.raises(Refused, match=complaint):
            connection.request("POST", f"/v1/jobs/1.0/tunnel/{service}", body)
    assert b"".join(connection.request("POST", "/v1/jobs/1.0/tunnel/read", b'{"offset": %d}' % 10**30)) == b""
    assert "Traceback" not in pool.logs()
