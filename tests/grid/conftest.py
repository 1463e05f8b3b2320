import pytest
from support.clusters import Cluster


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    settings = tmp_path_factory.mktemp("slurm") / "more.conf"
    settings.write_text("MessageTimeout=5\nKillWait=5\nPartitionName=shut Nodes=node1 State=DOWN\n")
    with Cluster("slurm", "cluster", "-n", "4", "-c", str(settings)) as cluster:
        cluster.start_sshd()
        yield cluster
