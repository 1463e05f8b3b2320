import json

from kuntur.client import Connection
from kuntur.config import load


def test_the_events_of_a_job_that_was_long_quiet_include_its_end(pool, monkeypatch):
    pool.submit("executable = /bin/sleep\narguments = 8\nlog = log\nqueue")
    monkeypatch.setenv("CONDOR_CONFIG", pool.environ["CONDOR_CONFIG"])
    said = b"".join(Connection(load(), "ap", start=False).request("GET", "/v1/jobs/1.0/events"))
    assert json.loads(said.splitlines()[-1])[-1]["MyType"] == "JobTerminatedEvent"
