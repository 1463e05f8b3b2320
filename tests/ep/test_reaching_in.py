"""Live output and curl, in a shared pool whose execution point takes no connections."""

import json

from support import manual, require
from support.hosts import Site


def test_only_its_owner_reads_a_job_behind_a_firewall_and_curl_gets_in_with_a_token():
    require("curl"), require("jq")
    with Site() as site:
        head, machine = site.host("head").init("--no-ep"), site.host("ep", "NUM_CPUS = 1")
        machine.block_inbound()
        machine.join(head, "ep")
        head.alice.script("talk", "id -un; exec sleep 300")
        head.alice.submit("executable = talk\noutput = out\nshould_transfer_files = yes\nqueue")
        head.alice.becomes("alice", "condor_tail", 1)
        assert "not bob's" in head.bob.run("condor_tail", 1, status=1).stderr
        example = manual.example("docs/http-api.md", "condor_token_fetch")
        assert json.loads(head.alice.output("bash", "-ec", example))["identity"].startswith("alice@")
