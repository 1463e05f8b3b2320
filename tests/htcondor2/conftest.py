import os

import pytest
from support.pool import Pool

from kuntur import htcondor2


@pytest.fixture(autouse=True)
def fresh_configuration(tmp_path):
    """The API keeps a configuration for the whole process, which must not pass from test to test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        patch.setenv("CONDOR_CONFIG", os.devnull)
        htcondor2.set_subsystem("TOOL")
        yield patch


@pytest.fixture(scope="package")
def shared_pool(tmp_path_factory):
    with Pool(
        tmp_path_factory.mktemp("pool"), "NUM_CPUS = 2\nSTARTD_HISTORY = $(LOG)/startd_history"
    ) as pool:
        yield pool


@pytest.fixture
def schedd(shared_pool, fresh_configuration):
    """That of a pool which the tests share, and leave empty."""
    for name, value in shared_pool.environ.items():
        fresh_configuration.setenv(name, value)
    htcondor2.reload_config()
    schedd = htcondor2.Schedd()
    yield schedd
    schedd.act(htcondor2.JobAction.Remove, "true")
