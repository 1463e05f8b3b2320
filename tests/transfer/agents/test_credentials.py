"""Tokens and proxies reach their owner's jobs and URL transfers, stay fresh, and show nowhere else."""

import json
import subprocess
import sys

from support import wait_until

ECHO_AUTHORIZATION = """
import http.server

class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.headers.get("Authorization", "none").encode())

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        with open("uploaded", "w") as file:
            file.write(f"{self.headers['Authorization']} {body}")
        self.send_response(201)
        self.end_headers()

server = http.server.HTTPServer(("127.0.0.1", 8080), Echo)
print(flush=True)
for _ in range(3):
    server.handle_request()
"""


def store(user, service, token, *options):
    user.run("kuntur", "wallet", "add", "-", "--service", service, *options, input=token)


def stored(user):
    return [each["name"] for each in json.loads(user.output("kuntur", "credential", "list", "--json"))]


def start(user, body, commands):
    user.script("creds.sh", body)
    (user.folder / "creds.log").unlink(missing_ok=True)
    return user.submit(f"executable = creds.sh\noutput = creds.out\nlog = creds.log\n{commands}\nqueue")


def printed(user):
    user.finish("creds.log")
    return (user.folder / "creds.out").read_text()


def test_a_job_gets_its_owners_tokens_and_proxy_and_their_renewals(head):
    alice = head.alice
    store(alice, "vault", "first-sesame\n")
    store(alice, "vault", "other-sesame\n", "--handle", "other")
    store(head.bob, "vault", "bobs\n")
    alice.write("proxy", "old-sesame\n", 0o600)
    job = start(
        alice,
        """
        ls $_CONDOR_CREDS; stat -c '%U %a' $_CONDOR_CREDS $_CONDOR_CREDS/vault.use $X509_USER_PROXY
        cat $_CONDOR_CREDS/vault.use $X509_USER_PROXY
        touch /srv/home/alice/has-read
        until grep -q second $_CONDOR_CREDS/vault.use && grep -q new $X509_USER_PROXY; do sleep 0.1; done
        """,
        "use_oauth_services = vault\nx509userproxy = proxy\nshould_transfer_files = yes",
    )
    wait_until((alice.folder / "has-read").exists)
    for role in ("ap", "ep"):
        head.root.kill(role)
    store(alice, "vault", "second-sesame\n")
    alice.write("proxy", "new-sesame\n", 0o600)
    assert printed(alice) == "vault.use\nalice 700\nalice 600\nalice 600\nfirst-sesame\nold-sesame\n"
    assert (alice.folder / "proxy").read_text() == "new-sesame\n"
    assert not (alice.folder / ".condor_creds").exists()

    alice.becomes("4", "condor_history", job, "-af", "JobStatus")
    wallet = "/var/lib/kuntur/spool/wallets/alice"
    wait_until(
        lambda: (
            sorted(head.root.output("grep", "-rl", "sesame", "/var/lib/kuntur").split())
            == [f"{wallet}/vault.use", f"{wallet}/vault_other.use"]
        )
    )
    for user in (alice, head.bob):
        assert "Permission denied" in user.run("cat", f"{wallet}/vault.use", status=1).stderr
    assert (stored(alice), stored(head.bob)) == (["vault", "vault_other"], ["vault"])
    alice.run("kuntur", "wallet", "remove", "oauth2")
    assert (stored(alice), stored(head.bob)) == ([], ["vault"])


def test_a_job_that_lacks_its_token_is_held_until_there_is_one(head):
    bob = head.bob
    store(head.alice, "box", "alices", "--handle", "work")
    commands = "use_oauth_services = box\nbox_oauth_permissions_work = read\nshould_transfer_files = no"
    job = start(bob, "cat $_CONDOR_CREDS/box_work.use", commands)
    bob.becomes("5", "condor_q", job, "-af", "JobStatus")
    assert "bob's wallet has no credential named box_work" in bob.output("condor_q", job, "-af", "HoldReason")
    bob.run("htcondor", "credential", "add", "oauth2", bob.write("box_work.token", "bobs"))
    bob.run("condor_release", job)
    assert printed(bob) == "bobs"


def test_only_urls_that_name_a_token_are_sent_it(head):
    alice, url = head.alice, "http://127.0.0.1:8080"
    store(alice, "store", '\ufeff{"access_token": "abc"}\r\n')
    command = alice.command(sys.executable, "-c", ECHO_AUTHORIZATION)
    with subprocess.Popen(["timeout", "100", *command], stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        start(
            alice,
            "cat with without; printf up > result",
            f"use_oauth_services = store\ntransfer_input_files = store+{url}/with, {url}/without\n"
            f'transfer_output_remaps = "result = store+{url}/result"',
        )
        assert printed(alice) == "Bearer abcnone"
    assert (alice.folder / "uploaded").read_text() == "Bearer abc up"


def test_a_dag_nodes_job_gets_the_tokens_of_the_dags_owner(head):
    bob = head.bob
    store(bob, "flow", "bobs")
    bob.script("node.sh", "cat $_CONDOR_CREDS/flow.use; id -un")
    bob.write("node.sub", "executable = node.sh\noutput = node.out\nuse_oauth_services = flow\nqueue\n")
    bob.write("flow.dag", "JOB A node.sub\n")
    bob.run("condor_submit_dag", "flow.dag")
    bob.finish("flow.dag.dagman.log")
    assert (bob.folder / "node.out").read_text() == "bobsbob\n"


def test_bad_credentials_are_refused(head):
    for service, token, why in [
        ("../alice/vault", "x", "cannot name a credential"),
        ("empty", "", "is empty"),
        ("huge", "x" * 300_000, "at most 256 KB"),
    ]:
        said = head.bob.run("kuntur", "wallet", "add", "-", "--service", service, input=token, status=1)
        assert why in said.stderr
    assert "no credential named" in head.bob.run("kuntur", "wallet", "remove", "absent", status=1).stderr
