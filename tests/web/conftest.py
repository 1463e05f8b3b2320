import pytest
from support import Pool
from support.components import REPOSITORY

SETTINGS = f"""
NUM_CPUS = 4
MEMORY = 4096
MACHINE_RESOURCE_INVENTORY_GPUs = /bin/sh {REPOSITORY}/conformance/scenarios/machines/gpus.inventory
GROUP_NAMES = optics
GROUP_QUOTA_optics = 1
DAEMON_LIST = $(DAEMON_LIST) JOB_ROUTER
JOB_ROUTER_ROUTE_NAMES = Here
JOB_ROUTER_ROUTE_Here @=end
  REQUIREMENTS ProjectName =!= undefined
  UNIVERSE vanilla
@end
"""


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """One for each module."""
    with Pool(tmp_path_factory.mktemp("pool"), SETTINGS) as pool:
        yield pool
