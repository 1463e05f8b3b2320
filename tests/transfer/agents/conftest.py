import pytest
from support.hosts import Site

SETTINGS = """
    NUM_CPUS = 6
    SEC_CREDENTIAL_REFRESH = 1
    FILE_AGENT_IDLE_TIMEOUT = 600
    SLOT1_USER = carol
    STARTER_ALLOW_RUNAS_OWNER = TARGET.Stranger =!= true
"""


@pytest.fixture(scope="module")
def shared_host():
    with Site() as site:
        host = site.host("head", SETTINGS, users=("alice", "bob", "carol"))
        host.root.run("sh", "-ec", "groupadd --gid 62100 lab; usermod -aG lab alice")
        yield host.init()


@pytest.fixture
def head(shared_host):
    """One shared pool for all these tests. carol is its slot account."""
    yield shared_host
    print(shared_host.logs())
    shared_host.root.run("condor_rm", "-all", status=None)
