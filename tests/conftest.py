"""Fixtures for every test."""

import os
import sys
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

from support import Pool, run  # noqa: E402
from support.personal import PersonalPool  # noqa: E402

# `make fuzz` chooses the second. Tests give no settings of their own, so that it reaches them all.
settings.register_profile(
    "quick",
    max_examples=200,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "fuzz",
    settings.get_profile("quick"),
    derandomize=False,
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "20000")),
    deadline=timedelta(seconds=20),  # no input may hang
    print_blob=True,
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep the tests away from the user's own pool and configuration, and put this Kuntur on PATH."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith(("_CONDOR_", "CONDOR_")):
                patch.delenv(name)
        patch.setenv("_CONDOR_DOCKER", "")  # or each pool's self-test would use this machine's own daemon
        patch.setenv("HOME", str(home))
        patch.setenv("KUNTUR_HOME", str(home / "kuntur"))
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield home
        if (home / "kuntur").exists():  # some command started the personal pool
            run("kuntur", "pool", "stop", status=None)


@pytest.fixture
def make_pool(tmp_path):
    """make_pool("NUM_CPUS = 4") starts a real pool, whose commands run in tmp_path."""
    with ExitStack() as stack:

        def make(config=""):
            pool = stack.enter_context(Pool(tmp_path, config))
            stack.callback(lambda: print(pool.logs()))  # pytest shows it if the test failed
            return pool

        yield make


@pytest.fixture
def pool(make_pool):
    return make_pool()


@pytest.fixture
def personal(tmp_path):
    pool = PersonalPool(tmp_path)
    yield pool
    pool.run("kuntur", "pool", "stop", "--fast", status=None)


@pytest.fixture(scope="module")
def used_pool(tmp_path_factory):
    """Seven jobs have completed, of which the last took two attempts, and one is held."""
    with Pool(tmp_path_factory.mktemp("used"), "NUM_CPUS = 2\nMEMORY = 1024") as pool:
        pool.submit("""
            executable = /bin/true
            log = log
            environment = "KEY=hunter2"
            +Source = "https://example.org/data?signature=hunter2"
            +Mixed = $(value)
            queue value from (
                1
                2.5
                "text"
                [a = 1]
                true
                real("NaN")
            )
        """)
        pool.submit("executable = /bin/false\nmax_retries = 1\nlog = log\nqueue")
        pool.finish("log")
        pool.submit("executable = /bin/true\nhold = true\nqueue")
        pool.becomes("\n".join(["Job"] * 8), "condor_history", "-startd", "-af", "MyType")
        yield pool
