"""Which image a job runs in, and what of the machine it sees there."""

import os
import re
from typing import NamedTuple

from kuntur.classad import Ad
from kuntur.config import Config
from kuntur.config.lines import split_words
from kuntur.ep.launchers import chores
from kuntur.ep.launchers.base import LaunchError, Task
from kuntur.ep.launchers.formulas import Formula, holds
from kuntur.model.holds import HoldCode
from kuntur.model.states import Universe

DOCKER = "docker://"
_SYSTEM_FOLDERS = ("/bin/", "/sbin/", "/usr/", "/lib/")


class ImageRules:
    def __init__(self, config: Config) -> None:
        self._imposes = config.expression("SINGULARITY_JOB") if config.is_set("SINGULARITY_JOB") else None
        self._imposed = Formula(config, "SINGULARITY_IMAGE_EXPR")
        self._has_default = None
        if config.is_set("USE_DEFAULT_CONTAINER"):
            self._has_default = config.expression("USE_DEFAULT_CONTAINER")
        self._default = config.text("DEFAULT_CONTAINER_IMAGE").strip('"')

    def image_of(self, job: Ad, slot: Ad) -> str | None:
        """A URL or a path. None for a job that runs in none, and empty for one that should name one."""
        if job.lookup("wantcontainer") is True or job.lookup("wantdocker") is True:
            if name := job.text("DockerImage"):
                return _reference(name.removeprefix(DOCKER))
            return _reference_or_path(job.text("ContainerImageFullPath") or job.text("ContainerImage"))
        if self._imposes is None and self._has_default is None:
            return None
        if job.lookup("jobuniverse") in (Universe.LOCAL, Universe.SCHEDULER):
            return None
        if holds(self._imposes, slot, job):
            return _reference_or_path(self._imposed.text(slot, job) or self._default)
        return _reference_or_path(self._default) if holds(self._has_default, slot, job) else None


def _reference_or_path(image: str) -> str:
    return _reference(image.removeprefix("docker:").lstrip("/")) if image.startswith("docker:") else image


def _reference(name: str) -> str:
    """Registries know only lower-case names, though a tag may have capitals."""
    folder, slash, last = name.rpartition("/")
    repository, colon, tag = last.partition(":")
    return DOCKER + f"{folder}{slash}{repository}".lower() + colon + tag


def feature_for(image: str) -> str:
    if image.startswith(DOCKER):
        return "HasDockerURL"
    return "HasSIF" if image.endswith(".sif") or "://" in image else "HasSandboxImage"


def is_in_registry(image: str) -> bool:
    return image.startswith((DOCKER, "oras://"))


def registry_of(image: str) -> str:
    host, slash, _ = image.partition("://")[2].partition("/")
    return host if slash and re.search(r"[.:]|^localhost$", host) else "docker.io"


class Mount(NamedTuple):
    source: str
    target: str
    options: str = ""

    def __str__(self) -> str:
        if re.search("[:,]", self.source + self.target):
            why = f"A container cannot be given {self.source}, whose path has a colon or a comma"
            raise LaunchError(why, HoldCode.FailedToCreateProcess)
        return ":".join(filter(None, self))

    @classmethod
    def of(cls, text: str) -> "Mount":
        """From source[:target[:options]]."""
        source, _, rest = text.partition(":")
        target, _, options = rest.partition(":")
        return cls(source, target or source, options)


class View(NamedTuple):
    """What a job has of the machine inside its container."""

    scratch: str
    cwd: str
    executable: str
    """Empty for the image's own."""
    mounts: list[Mount]
    """Those other than the sandbox."""


async def view_of(task: Task, target: str) -> View:
    job, launch, scratch = task.job, task.launch, task.site.scratch
    inside = (job.text("ContainerTargetDir") or target or scratch).rstrip("/")
    private = [f"/{each.strip('/')}" for each in split_words(job.text("MountUnderScratch"))]
    mounts = [Mount(f"{task.bench.folder}/mount{index}", path) for index, path in enumerate(private)]
    await task.site.lane.run(chores.make_folders, [mount.source for mount in mounts])
    cwd = launch.cwd.replace(scratch, inside)
    if launch.cwd != scratch:
        mounts.append(Mount(cwd, cwd))
    executable = launch.executable.replace(scratch, inside)
    if not task.site.plan.executable:
        executable = job.text("Cmd")
    elif not executable.startswith((f"{cwd}/", *_SYSTEM_FOLDERS)):  # it would have been transferred
        mounts.append(Mount(executable, executable, "ro"))
    return View(inside, cwd, executable, mounts)


def path_of(task: Task, image: str) -> str:
    """Where an image is that is no URL."""
    if task.transfers and task.job.text("ContainerImageSource") == "cedar":
        return task.site.path(task.job.text("ContainerImage"))
    return os.path.join(task.site.plan.iwd, image)


class Gpus(NamedTuple):
    ids: list[str]
    """As container engines know them: whole UUIDs, or else NVML's numbers."""
    files: list[str]
    """Empty unless each device's are known."""


def gpus_of(slot: Ad) -> Gpus:
    ids = [*dict.fromkeys(split_words(slot.text("AssignedGPUs")))]
    listed = slot.evaluate("AvailableGPUs")
    ads = {ad.text("Id"): ad for ad in listed if isinstance(ad, Ad)} if isinstance(listed, list) else {}
    devices = [ads.get(each, Ad()) for each in ids]
    files = [split_words(device.text("DeviceFiles")) for device in devices]
    whole = [_whole_id(each, device.text("DeviceUuid")) for each, device in zip(ids, devices, strict=True)]
    return Gpus(whole, sorted({path for each in files for path in each}) if all(files) else [])


def _whole_id(assigned: str, uuid: str) -> str:
    kind = "MIG-" if assigned.startswith("MIG-") else "GPU-"
    return kind + uuid.removeprefix(kind) if uuid else assigned.removeprefix("CUDA")
