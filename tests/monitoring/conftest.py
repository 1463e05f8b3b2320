import pytest
from support import Pool


@pytest.fixture(scope="package")
def used_pool(tmp_path_factory):
    """Seven jobs have completed, of which the last took two attempts, and one is held."""
    folder = tmp_path_factory.mktemp("used")
    (folder / "config").write_text("NUM_CPUS = 2\nMEMORY = 1024\n")
    pool = Pool(folder, folder / "config")
    try:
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
    finally:
        pool.stop()
