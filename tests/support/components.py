"""The one way to skip a test: for want of root, or of a real component that is not installed."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]

_HTCONDOR = Path(os.environ.get("HTCONDOR_REFERENCE_HOME", "/var/tmp/htcondor-reference"))
_SLURM = Path(os.environ.get("SLURM_REFERENCE_HOME", "/var/tmp/slurm-reference"))
_CLIENTS = Path(os.environ.get("CLIENTS", "/var/tmp/htcondor-clients"))
_SEAWEEDFS = Path(os.environ.get("SEAWEEDFS_HOME", "/var/tmp/kuntur-seaweedfs"))
_MONITORS = Path(os.environ.get("MONITORS_HOME", "/var/tmp/kuntur-monitors"))
_LAUNCHERS = Path(os.environ.get("LAUNCHERS_HOME", "/var/tmp/kuntur-launchers"))

# Each component's program, and the file that shows it to be installed. See scripts/install-components.
_COMPONENTS = {
    "htcondor": (REPOSITORY / "reference/htcondor", _HTCONDOR / "ready"),
    "seaweedfs": (_SEAWEEDFS / "bin/weed", _SEAWEEDFS / "bin/weed"),
    "clients": (_CLIENTS / "bin/python", _CLIENTS / "pins"),
    "apptainer": (_CLIENTS / "apptainer/bin/apptainer", _CLIENTS / "apptainer/ready"),
    "criu": (_LAUNCHERS / "criu/usr/sbin/criu", _LAUNCHERS / "criu/ready"),
    "dockerd": (_LAUNCHERS / "docker/usr/sbin/dockerd", _LAUNCHERS / "docker/ready"),
    "kernel": (_LAUNCHERS / "kernel", _LAUNCHERS / "kernel/ready"),
    **{
        name: (Path("/usr/bin", name), Path("/usr/bin", name))
        for name in ("busybox", "chromium", "podman", "docker-registry", "javac", "qemu-system-x86_64")
    },
    "opensearch": (_MONITORS / "opensearch/bin/opensearch", _MONITORS / "opensearch/ready"),
    **{name: (_MONITORS / f"usr/bin/{name}",) * 2 for name in ("prometheus", "promtool")},
    "slurm": (REPOSITORY / "reference/slurm", _SLURM / "ready"),
    "nftables": (Path("/usr/sbin/nft"), Path("/usr/sbin/nft")),
    "sshd": (Path("/usr/sbin/sshd"), Path("/usr/sbin/sshd")),
    "nss-wrapper": (Path("/usr/share/doc/libnss-wrapper"), Path("/usr/share/doc/libnss-wrapper")),
    "rsync": (Path("/usr/bin/rsync"), Path("/usr/bin/rsync")),
    "mpich": (Path("/usr/bin/mpicc.mpich"), Path("/usr/share/doc/libmpich-dev")),
    "curl": (Path("/usr/bin/curl"), Path("/usr/bin/curl")),
    "cc": (Path("/usr/bin/gcc"), Path("/usr/bin/gcc")),
    "jq": (Path("/usr/bin/jq"), Path("/usr/bin/jq")),
    "system-python": (Path("/usr/bin/python3"), Path("/usr/bin/python3")),
}


def skip(reason):
    """Skip the test, or fail it under `make test-full`, which allows no skip."""
    if os.environ.get("KUNTUR_TEST_FULL"):
        pytest.fail(f"make test-full allows no skip: {reason}")
    pytest.skip(reason)


def require_root():
    if os.geteuid() != 0:
        skip("needs root")


def require(component):
    """The path of a component's program, if the test can use it."""
    program, proof = _COMPONENTS[component]
    if not proof.exists():
        skip(f"needs {component}, which `make test-full` installs")
    if component == "htcondor":
        require_root()  # to become the user that real HTCondor runs as
    return str(program)
