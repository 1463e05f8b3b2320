"""Who gets through to each route, and what bad input does. One shared pool serves all of it."""

import json
import re
import socket
import ssl
import sys
from pathlib import Path

import pytest
from support import wait_until
from support.hosts import Site
from support.wire import UPGRADE, ask, linked, say_on_link, secure, send

from kuntur.client.tokens import claims_of
from kuntur.master.routes import Routes
from kuntur.model.identity import Level


def read_routes():
    routes = {role: {} for role in ("cm", "ap", "ep", "envoy", "master")}
    lines = Path(__file__).with_name("routes.txt").read_text().splitlines()
    for named, method, path, need in (line.split() for line in lines if line and not line.startswith("#")):
        for role in routes.keys() - {"master"} if named == "*" else [named]:
            routes[role][f"{method} {path}"] = need
    return routes


ROUTES = read_routes()
MACHINES = {"ADVERTISE_MASTER", "ADVERTISE_STARTD", "ADVERTISE_SCHEDD", "VOUCH"}
OPENS = {level: {level, "READ"} for level in ("READ", "WRITE", *MACHINES)} | {
    "ADMINISTRATOR": {"ADMINISTRATOR", "WRITE", "READ"},
    "DAEMON": {"DAEMON", "WRITE", "READ", *MACHINES},
}
CONFIG = """
NUM_CPUS = 1
ALLOW_ADMINISTRATOR = root@* carol@head
ALLOW_DAEMON = condor@* carol@head *@anywhere
DENY_WRITE = dave@*
DENY_READ = erin@*/10.77.0.0/24
SEC_TOKEN_REVOCATION_EXPR = sub == "frank@head"
SITE_PASSWORD = hunter2
"""
# Prints the status and the answer of each request, made on a role's socket.
ON_SOCKET = """
import json, sys
from kuntur.client import Connection
from kuntur.config import load
from kuntur.model.errors import Refused
for role, method, path in json.load(sys.stdin):
    try:
        print(json.dumps([200, b"".join(Connection(load(), role).request(method, path)).decode()]))
    except Refused as refusal:
        print(json.dumps([refusal.status, str(refusal)]))
"""


@pytest.fixture(scope="module")
def head():
    with Site() as site:
        yield site.host("head", CONFIG, users=("alice", "bob", "carol")).init()


def concrete(route):
    return re.sub(r"{[^}]+}", "9.9", route.replace("{attempt}", "9.9.9"))


def on_socket(account, requests):
    printed = account.output(sys.executable, "-c", ON_SOCKET, input=json.dumps(requests))
    return [json.loads(line) for line in printed.splitlines()]


def is_barred(status, text):
    return status == 401 or (status == 403 and ("lacks the level" in text or "Only root may" in text))


def served(account, *roles):
    answers = on_socket(account, [[role, "GET", "/v1/routes"] for role in roles])
    return {role: json.loads(text) for role, (_, text) in zip(roles, answers, strict=True)}


def test_the_table_has_every_route_of_a_personal_pool_and_every_scope(pool):
    for role, routes in served(pool, "cm", "ap", "ep").items():
        missing = routes.items() - ROUTES[role].items()
        assert not missing, f"add these routes of the {role} to routes.txt"
    assert Routes(None, None).table().keys() == ROUTES["master"].keys()
    assert OPENS.keys() == set(Level)


def test_the_table_has_just_the_routes_of_a_shared_pool(head):
    for role, routes in served(head.root, "cm", "ap", "ep", "envoy").items():
        assert routes == ROUTES[role]


@pytest.mark.parametrize("caller", ["no one", "another user", *sorted(OPENS)])
def test_each_route_over_tls(head, caller):
    if caller in OPENS:
        token, opened = head.token("carol@head", caller), OPENS[caller]
    else:
        token, opened = (None, set()) if caller == "no one" else (head.token("bob@head"), {"READ", "WRITE"})
    for role in ("cm", "ap"):
        for route, need in ROUTES[role].items():
            status, text = ask(head, role, concrete(route), token)
            assert is_barred(status, text) == (need not in {*opened, "nothing"}), (role, route, status, text)
            assert status < 500


def test_each_route_on_the_sockets_as_another_user(head):
    table = [(role, route, need) for role, routes in ROUTES.items() for route, need in routes.items()]
    answers = on_socket(head.bob, [[role, *concrete(route).split()] for role, route, _ in table])
    for (role, route, need), answer in zip(table, answers, strict=True):
        assert is_barred(*answer) == (need not in ("READ", "WRITE", "nothing")), (role, route, answer)


def test_nobody_changes_fetches_or_reads_the_secrets_of_anothers_job(head):
    job = head.alice.submit("""
        executable = /bin/true
        environment = "KEY=sesame"
        transfer_input_files = https://data.example/a?signature=sesame
        hold = true
        +Owner = "bob"
        queue
    """)
    bob, lent = head.token("bob@head"), head.token("kuntur@head", "READ")
    for tool in ("condor_rm", "condor_release"):
        head.bob.run(tool, f"{job}.0", status=1)
    head.bob.run("condor_qedit", job, "Args", '"x"', status=None)
    for route, need in ROUTES["ap"].items():
        for token in (bob, lent) if "{job}" in route else ():
            status, text = ask(head, "ap", concrete(route.replace("{job}", f"{job}.0")), token)
            assert status == 403 or (need == "READ" and "sesame" not in text), route
    assert ask(head, "ap", "POST /v1/jobs/act", bob, {"action": "remove", "constraint": "true"})[0] == 200
    assert (
        head.alice.output("condor_q", job, "-af", "Owner", "JobStatus", "Environment") == "alice 5 KEY=sesame"
    )

    guess = 'regexp("sesame", strcat(Environment ?: "", TransferInput))'
    assert "sesame" not in head.bob.output("condor_q", job, "-long")
    assert "sesame" not in ask(head, "ap", "POST /v1/jobs/query", lent, {})[1]
    for viewer, found in ((head.alice, "1"), (head.bob, "0")):
        assert f"query: {found} jobs" in viewer.output("condor_q", "-allusers", "-constraint", guess)
    summary = ask(head, "ap", "POST /v1/jobs/summary", bob, {"group_by": ["Environment", "TransferInput"]})
    assert "data.example" in summary[1] and "sesame" not in summary[1]
    acted = ask(
        head, "ap", "POST /v1/jobs/act", bob, {"action": "hold", "ids": [f"{job}.0"], "constraint": guess}
    )
    assert "denied" not in json.loads(acted[1])["results"].values()

    head.root.reconfigure("QUEUE_SUPER_USERS = carol")
    head.carol.run("condor_rm", job)
    head.bob.becomes("alice", "condor_history", job, "-af", "Owner")
    assert "sesame" not in head.bob.output("condor_history", job, "-long")
    removal = [line for line in head.audit("ap") if line.get("identity") == "carol@head"][-1]
    assert removal["detail"].startswith(f"remove {job}")
    assert head.bob.run("condor_config_val", "-schedd", "SITE_PASSWORD", status=1).stdout == ""


@pytest.mark.parametrize(
    ("identity", "route", "why"),
    [
        ("dave@head", "POST /v1/clusters", "DENY_WRITE names it"),
        ("erin@head", "GET /v1/status", "DENY_READ names it"),
        ("frank@head", "GET /v1/status", "has been revoked"),
        ("alice@elsewhere", "POST /v1/clusters", "not of this access point's UID_DOMAIN"),
        ("root@head", "POST /v1/clusters", "runs no job as root"),
        ("grace@head", "POST /v1/clusters", "has no account"),
    ],
)
def test_identities_that_are_refused(head, identity, route, why):
    status, text = ask(head, "ap", route, head.token(identity))
    assert status in (401, 403) and why in text


def test_a_token_begets_no_more_than_it_holds_and_dies_with_its_parent(head):
    parent = head.token("carol@head", "WRITE", lifetime=600)
    for body in ({"scopes": ["ADMINISTRATOR"]}, {"identity": "alice@head"}):
        assert ask(head, "cm", "POST /v1/tokens", parent, body)[0] == 403
    assert ask(head, "cm", "POST /v1/certificates", parent, {"key": "", "name": "x"})[0] == 403
    child = json.loads(ask(head, "cm", "POST /v1/tokens", parent, {"lifetime": 9999})[1])["token"]
    assert [claims_of(child)[1][name] for name in ("scope", "exp")] == [
        "condor:/WRITE",
        claims_of(parent)[1]["exp"],
    ]
    assert ask(head, "ap", "GET /v1/ping", child)[0] == 200
    head.root.run("kuntur", "pool", "revoke", parent)
    assert ask(head, "ap", "GET /v1/ping", child) == (401, '{"error":"The token has been revoked"}')


def test_so_does_an_administrators(head):
    parent = head.token("carol@head", "ADMINISTRATOR", lifetime=600)
    assert (
        ask(head, "cm", "POST /v1/tokens", parent, {"identity": "condor@x", "scopes": ["DAEMON"]})[0] == 403
    )
    child = json.loads(ask(head, "cm", "POST /v1/tokens", parent, {"identity": "alice"})[1])["token"]
    assert claims_of(child)[1]["exp"] == claims_of(parent)[1]["exp"]
    invited = json.loads(ask(head, "cm", "POST /v1/invitations", parent, {"role": "ep", "lifetime": 9})[1])
    head.root.run("kuntur", "pool", "revoke", parent)
    assert ask(head, "ap", "GET /v1/ping", child)[0] == 401
    join = {"invitation": invited["invitation"].rpartition("/")[2], "user": "root"}
    assert "revoked" in ask(head, "cm", "POST /v1/join", body=join)[1]


def test_a_wildcard_for_daemons_lets_no_user_speak_for_another(head):
    objections = json.loads(ask(head, "cm", "GET /v1/ping", head.token("heidi@anywhere"))[1])["objections"]
    assert objections.keys() == {"VOUCH", "ADMINISTRATOR"}


def test_wrong_tokens(head):
    good, brief = head.token("alice@head"), head.token("alice@head", lifetime=1)
    header, claims, signature = good.split(".")
    unsigned = f"eyJhbGciOiJub25lIn0.{claims}."
    spliced = f"{header}.{head.token('root@head').split('.')[1]}.{signature}"
    for token in ("nonsense", good[:-4], unsigned, spliced, head.invite("ep").rpartition("/")[2]):
        status, text = ask(head, "cm", "GET /v1/ping", token)
        assert status == 401 and "damaged" in text
    assert ask(head, "cm", "POST /v1/join", body={"invitation": good, "user": "alice"})[0] == 401
    wait_until(lambda: "has expired" in ask(head, "cm", "GET /v1/ping", brief)[1])
    ask(head, "cm", "GET /v1/ping", f"{good}\x01")
    assert signature not in head.logs()


def test_token_commands(head):
    head.alice.run("condor_token_fetch", "-authz", "read", "-lifetime", 60, "-token", "mine")
    listed = head.alice.output("condor_token_list")
    assert '"scope":"condor:/READ","sub":"alice@head"} File: /srv/home/alice/.condor/tokens.d/mine' in listed
    assert (head.alice.folder / ".condor/tokens.d/mine").stat().st_mode & 0o077 == 0
    assert (
        "Only an administrator" in head.alice.run("condor_token_create", "-identity", "bob", status=1).stderr
    )
    pinged = head.alice.run("condor_ping", "-table", "WRITE", "ADMINISTRATOR", status=1).stdout
    assert [line.split()[-2:] for line in pinged.splitlines()[1:]] == [
        ["ALLOW", "alice@head"],
        ["DENY", "alice@head"],
    ]


def test_bad_requests_get_a_refusal(head):
    token, huge = head.token("alice@head"), {"Content-Length": str(1 << 40)}
    assert ask(head, "ap", "POST /v1/jobs", headers=huge)[0] == 401
    assert ask(head, "ap", "POST /v1/jobs", token, headers=huge)[0] == 413
    assert ask(head, "cm", "POST /v1/join", body=b" " * 20_000)[0] == 413
    for body in (b"{", b"[" * 10_000, b'{"invitation": "\xff", "user": ""}'):
        assert ask(head, "cm", "POST /v1/join", body=body)[0] == 400
    assert ask(head, "cm", "GET /v1/ping", headers={"X": "x" * 10_000})[0] == 400
    assert [ask(head, "cm", "GET /v1/nowhere", each)[0] for each in (None, token)] == [401, 404]
    with head.dial(head) as plain:
        plain.sendall(b"GET /v1/status HTTP/1.1\r\nHost: x\r\n\r\n")
        assert b"HTTP" not in plain.recv(1000)


def test_clients_that_stall_are_dropped_and_delay_nobody(head):
    stalled = [head.dial(head), secure(head, "ap"), secure(head, "cm"), secure(head, "cm")]
    stalled[2].sendall(b"GET /v1/status HTTP/1.1\r\nHost:")
    stalled[3].sendall(b"POST /v1/join HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{")
    assert ask(head, "cm", "GET /v1/ping", head.token("alice@head"))[0] == 200
    for connection in stalled:
        with connection:
            try:
                assert connection.recv(1000) == b""
            except (ConnectionError, ssl.SSLError) as error:
                assert not isinstance(error, socket.timeout)


def test_one_users_unfinished_requests_are_bounded_and_delay_nobody_else(head):
    head.root.reconfigure("MAX_REQUESTS_PER_USER = 2")
    alice, bob = head.token("alice@head"), head.token("bob@head")
    unfinished = f"POST /v1/jobs/query HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {alice}\r\n"
    with secure(head, "ap") as first, secure(head, "ap") as second:
        for connection in (first, second):
            connection.sendall(f"{unfinished}Content-Length: 9\r\n\r\n{{".encode())
        wait_until(lambda: ask(head, "ap", "GET /v1/ping", alice)[0] == 429)
        assert ask(head, "ap", "GET /v1/ping", bob)[0] == 200
    wait_until(lambda: ask(head, "ap", "GET /v1/ping", alice)[0] == 200)
    head.root.reconfigure("MAX_REQUESTS_PER_USER = 256")


def test_a_peer_that_hangs_loses_its_link(head):
    head.root.reconfigure("LINK_HEARTBEAT_INTERVAL = 1")
    say_on_link(head, "cm", "/v1/links/slots", head.token("condor@hung", "DAEMON"))
    head.root.reconfigure("LINK_HEARTBEAT_INTERVAL = 600")
    assert head.audit("cm")[-2]["detail"] == "the link of peer@condor@hung has ended"


def test_an_access_point_elsewhere_passes_for_nothing_else(head):
    ads = [
        {"MyType": "Scheduler", "Name": "head", "MyAddress": "/tmp/socket"},
        {"MyType": "Machine", "Name": "slot1@head", "MyAddress": "there:1"},
        {"MyType": "Scheduler", "Name": "head", "MyAddress": "there:1", "myaddress": "/tmp/socket"},
    ]
    batch, token = [{"type": "Advertise", "ads": ads}], head.token("condor@guest", "ADVERTISE_SCHEDD")
    with linked(head, "cm", "/v1/links/demand", token, batch):
        theirs = 'MyAddress == "there:1" || MyAddress == "/tmp/socket"'
        shown = ("condor_status", "-any", "-constraint", theirs, "-af", "MyType", "Name", "MyAddress")
        head.root.becomes("Scheduler peer@condor@guest there:1", *shown)


def test_a_newer_command_hears_whom_to_upgrade(head):
    for route, body in (("POST /v1/jobs/query", {"novelty": 1}), ("GET /v1/novelty", None)):
        assert (
            "if yours is newer, upgrade it there" in ask(head, "ap", route, head.token("bob@head"), body)[1]
        )


def test_a_malformed_message_drops_its_link_and_nothing_else(head):
    token, before, bad = head.token("condor@peer", "DAEMON"), head.root.roles(), {"A": {"expr": "1 +"}}
    attach = {"type": "Attach", "home": "", "machine": {}, "claims": [], "reports": []}
    claim = {"type": "Claim", "id": "c", "secret": "s", "submitter": "x", "slot": bad}
    report = {"type": "Report", "attempt": [1, 0, 1], "phase": "executing", "started_at": float("nan")}
    shape = {"id": 1, "submitter": "x", "priority": 0, "job": bad}
    for role, link, batch in [
        ("cm", "slots", [{"type": "Slots", "changed": {"slot1": bad}}]),
        ("cm", "slots", b"\xc1"),
        ("cm", "slots", [{"type": "Renew", "stamp": 1.0}]),
        ("cm", "demand", [{"type": "Demand", "shapes": [shape]}]),
        ("cm", "demand", [{"type": "Demand", "waiting": {1: -1}}]),
        ("cm", "demand", [{"type": "Advertise", "ads": [{"": 1}]}]),
        ("cm", "member", [{"type": "Hello", "ad": bad}]),
        ("ap", "claims", [attach | {"machine": bad}]),
        ("ap", "claims", [attach, claim]),
        ("ap", "claims", [attach, report]),
        ("ap", "direct", b"\x91" * 100_000),
    ]:
        say_on_link(head, role, f"/v1/links/{link}", token, batch)
    assert head.root.roles() == before


@pytest.mark.parametrize(
    ("versions", "behind"),
    [
        ("protocol=0", "peer@condor@new"),
        ("protocol=900&oldest=800", "the machine that it dialled"),
        ("protocol=900&oldest=1", None),
    ],
)
def test_peers_of_other_versions_work_or_hear_whom_to_upgrade(head, versions, behind):
    token = head.token("condor@new", "DAEMON")
    connection, response = send(
        head, "cm", f"GET /v1/links/slots?name=peer&{versions}", token, headers=UPGRADE
    )
    assert response.status == (426 if behind else 101)
    assert not behind or f"upgrade Kuntur on {behind}" in response.getheader("Kuntur-Refusal")
    connection.close()
