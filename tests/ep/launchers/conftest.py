import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import Pool, require


@pytest.fixture(scope="module")
def module_pool(tmp_path_factory):
    """module_pool(config) starts one pool for all of a file's tests."""
    with ExitStack() as stack:
        yield lambda config: stack.enter_context(Pool(tmp_path_factory.mktemp("work"), config))


@pytest.fixture(scope="session")
def make_root():
    """make_root(folder, flavour) makes the content of an image, whose /etc/flavour tells it from others."""
    busybox = Path(require("busybox")).read_bytes()

    def make(folder, flavour):
        for name in ("bin", "etc", "dev", "proc", "sys", "srv", "tmp", "var/tmp"):
            (folder / name).mkdir(parents=True)
        (folder / "bin/busybox").write_bytes(busybox)
        (folder / "bin/busybox").chmod(0o755)
        for tool in ("sh", "cat", "ls", "id", "sleep", "touch"):
            (folder / "bin" / tool).symlink_to("busybox")
        (folder / "etc/flavour").write_text(flavour + "\n")
        for name in ("passwd", "group"):
            (folder / "etc" / name).touch()
        return folder

    return make


@pytest.fixture
def outside_tmp():
    """A standard universe job has its sandbox in the place of /tmp."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)
