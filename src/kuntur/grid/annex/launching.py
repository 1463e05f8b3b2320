"""Making an annex's pilots: their files, their credential and their jobs."""

import hashlib
import json
import os
import shlex
import sys
import tempfile
from importlib.resources import files
from typing import NamedTuple

from kuntur.classad import Ad, Stored, parse, quote, to_stored
from kuntur.client import AccessPoint, CentralManager
from kuntur.config import Config
from kuntur.config.detected import personal_home
from kuntur.grid.annex.bundle import write_bundle
from kuntur.grid.annex.pilot import Terms, closing_s
from kuntur.grid.shell import Shell
from kuntur.grid.terms import UNUSED, Place, TroubleError
from kuntur.identity.membership import Membership
from kuntur.model.arguments import join_quoted
from kuntur.model.errors import KunturError
from kuntur.model.states import Universe

MEMORY_MB_PER_CPU = 2000
OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_AMPLE = 1 << 40
_FEATURES = (
    "HasFileTransfer", "HasJobTransferPlugins", "HasJobDeferral", "HasSelfCheckpointTransfers",
    "HasPerFileEncryption", "HasReconnect",
)  # fmt: skip


class Wish(NamedTuple):
    """What a user asks for. Zero and the empty text leave a thing to the target."""

    name: str
    nodes: int
    nodes_max: int
    lifetime_s: int
    idle_s: int
    cpus: int
    memory_mb: int
    gpus: int
    gpu_type: str
    queue: str
    project: str
    submit_args: str
    setup: str
    python: str
    shared_fs: bool
    settings: str

    @property
    def memory(self) -> int:
        return self.memory_mb or self.cpus * MEMORY_MB_PER_CPU

    @property
    def pythons(self) -> list[str]:
        """Our own kind first, which the libraries that we send were built for."""
        ours = [f"python{OWN_PYTHON}", os.path.realpath(sys.executable)]
        return [self.python] if self.python else [*ours, "python3"]


def python_at(resource: str, wish: Wish, config: Config) -> str:
    """Log in, and return the version of the Python that a pilot would use. Raises the target's own words."""
    setup = "\n".join([config.text("BATCH_SETUP"), wish.setup])
    script = f"set +e -- check {shlex.join(wish.pythons)}\n{_pilot_script()}"
    try:
        return Shell(Place(resource, setup)).output(script).strip().rpartition("\n")[2]
    except TroubleError as error:
        raise KunturError(f"Cannot use {resource}: {error}") from None


def folder_of(name: str, config: Config, access_point: AccessPoint) -> str:
    """It holds the pilots' files. Several pools may share a home."""
    pool = hashlib.blake2b(os.fsencode(access_point.connection.address), digest_size=4).hexdigest()
    return os.path.join(personal_home(config.environ), "annexes", f"{name}.{pool}")


class Launch:
    """All that one `create` or `add` gives its pilots."""

    def __init__(self, wish: Wish, config: Config, access_point: AccessPoint) -> None:
        self._wish, self._config, self._access_point = wish, config, access_point
        parent = folder_of(wish.name, config, access_point)
        os.makedirs(parent, 0o700, exist_ok=True)
        self.folder = tempfile.mkdtemp(dir=parent, prefix="")

    def pack(self) -> None:
        wish, folder = self._wish, self.folder
        membership = Membership(f"{folder}/identity/home")
        body = {"key": membership.public_key()}
        issued = CentralManager(self._config).connection.call("POST", "/v1/annexes", body)
        membership.install(issued["authority"], issued["certificate"])
        self._credential = membership.holder.id
        terms = Terms(self._access_point.status()["address"], self._settings(), wish.lifetime_s, wish.idle_s)
        for name, text in (("pilot.json", json.dumps(terms._asdict())), ("pilot.sh", _pilot_script())):
            with open(f"{folder}/{name}", "w") as file:
                file.write(text)
        write_bundle(f"{folder}/kuntur.tar.gz")

    def submit(self, resource: str) -> int:
        cluster, wish = self._access_point.reserve_cluster(), self._wish
        ids = [f"{cluster}.{proc}" for proc in range(max(wish.nodes, wish.nodes_max))]
        jobs = [{"Arguments": join_quoted([job, *wish.pythons]), "Err": f"{job}.err"} for job in ids]
        return self._access_point.submit(cluster, self._ad(resource), jobs).cluster

    def _settings(self) -> list[str]:
        wish, config = self._wish, self._config
        sizes = {"NUM_CPUS": wish.cpus, "MEMORY": wish.memory}
        return [
            *(f"{name} = {size}" for name, size in sizes.items() if size),
            *["use FEATURE : GPUs"] * bool(wish.gpus),
            *[f"FILESYSTEM_DOMAIN = {config.text('FILESYSTEM_DOMAIN')}"] * wish.shared_fs,
            f"UID_DOMAIN = {config.text('UID_DOMAIN')}",
            wish.settings,
            f"ANNEX_NAME = {wish.name}",
            f"AnnexName = {quote(wish.name)}",
            "STARTD_ATTRS = $(STARTD_ATTRS) AnnexName",
            f"START = ($(START)) && {self._start()}",
        ]

    def _start(self) -> str:
        name = quote(self._wish.name)
        return f"(TARGET.TargetAnnexName ?: {name}) =?= {name}"

    def _ad(self, resource: str) -> dict[str, Stored]:
        wish = self._wish
        asked: dict[str, Stored] = {
            "RequestCpus": wish.cpus,
            "RequestMemory": wish.memory,
            "RequestGPUs": wish.gpus,
            "BatchGpuType": wish.gpu_type,
            "BatchWholeNode": not wish.cpus,
            "BatchQueue": wish.queue,
            "BatchProject": wish.project,
            "BatchExtraSubmitArgs": wish.submit_args,
            "BatchSetup": wish.setup,
            "SshAuthSock": self._config.environ.get("SSH_AUTH_SOCK", ""),
        }
        ad: dict[str, Stored] = {
            "JobUniverse": int(Universe.GRID),
            "GridResource": resource,
            "JobBatchName": f"annex {wish.name}",
            "AnnexName": wish.name,
            "AnnexCredentialId": self._credential,
            "Iwd": self.folder,
            "Cmd": f"{self.folder}/pilot.sh",
            "UserLog": "pilots.log",
            "ShouldTransferFiles": "YES",
            "TransferInput": "kuntur.tar.gz,pilot.json,identity",
            "TransferOutput": "",
            "BatchRuntime": wish.lifetime_s,
            "JobMaxVacateTime": int(closing_s(wish.lifetime_s) / 2) + 30,
            "JobPrio": 0,
            "NumJobStarts": 0,
            "RemoteWallClockTime": 0.0,
            "OnExitHold": parse(f"ExitCode =!= 0 && ExitCode =!= {UNUSED}"),
            "OnExitHoldReason": parse('strcat("The pilot failed; see ", Iwd, "/", Err)'),
        }
        if wish.nodes_max:
            ad["OnExitRemove"] = False
            ad["AnnexOnDemand"] = parse(f"ProcId >= {wish.nodes} || NumJobStarts > 0")
            ad["AnnexSizeIsKnown"] = bool(wish.cpus)
            ad["AnnexSlot"] = to_stored(self._expected_slot())
        return ad | {name: value for name, value in asked.items() if value}

    def _expected_slot(self) -> Ad:
        """What a job must be content with, for a pilot to be started on its account."""
        wish, config, slot = self._wish, self._config, Ad()
        slot.update(dict.fromkeys(_FEATURES, True), AnnexName=wish.name, Requirements=parse(self._start()))
        slot.update(Cpus=wish.cpus or _AMPLE, Memory=wish.memory or _AMPLE, GPUs=wish.gpus, Disk=_AMPLE)
        slot.update(Arch=config.text("ARCH"), OpSys=config.text("OPSYS"))
        slot["FileSystemDomain"] = config.text("FILESYSTEM_DOMAIN") if wish.shared_fs else ""
        slot["HasFileTransferPluginMethods"] = "file,http,https"
        return slot


def _pilot_script() -> str:
    return (files(__package__) / "pilot.sh").read_text()
