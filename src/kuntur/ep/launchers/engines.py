"""Containers by Podman or Docker, which take the same commands and run images from a registry."""

import os
import re
import shutil
import time
from abc import abstractmethod
from typing import NamedTuple

from kuntur.classad import Expr
from kuntur.config import Config
from kuntur.ep.core.launch import Command
from kuntur.ep.launchers import chores, images
from kuntur.ep.launchers.base import Attributes, Bench, Launcher, LaunchError, Recipe, Task
from kuntur.ep.launchers.formulas import holds, words_of
from kuntur.ep.launchers.images import DOCKER, ImageRules, Mount
from kuntur.ep.launchers.pulling import CACHE, PULL_S, entry_of, fresh_since
from kuntur.model.holds import MEMORY_SUBCODE, HoldCode
from kuntur.model.service import service_uid
from kuntur.protocol.claims import Exited
from kuntur.transfer.chores.scratch import remove_all
from kuntur.transfer.folders import write_file

# The starts of the variables that steer the engine's own command.
_ITS_OWN = ["PATH", "HOME", "TMPDIR", "XDG_", "DBUS_", "DOCKER_", "PODMAN_", "CONTAINER", "REGISTRY_", "SSL_"]
_ITS_OWN += ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"]
_STEERING = (*_ITS_OWN, "LD_", "_CONTAINERS", "STORAGE_", "GODEBUG")
_INIT_FAILED = re.compile(r"failed to exec pid1|\[FATAL tini")
_CPU_SHARES_MAX = 262_144


class Volume(NamedTuple):
    mount: Mount
    condition: Expr | None


class Engine(Launcher):
    offers = ("HasDockerURL",)

    def __init__(self, config: Config) -> None:
        self.program = words_of(config, self.name.upper())
        if self.program:
            self.program[0] = shutil.which(self.program[0]) or self.program[0]
        self._rules = ImageRules(config)
        self._extra = words_of(config, "DOCKER_EXTRA_ARGUMENTS")
        self._drops_capabilities = config.expression("DOCKER_DROP_ALL_CAPABILITIES")
        self._shared_memory = config.expression("DOCKER_SHM_SIZE")
        self._networks = config.words("DOCKER_NETWORKS")
        self._insecure = config.words("CONTAINER_INSECURE_REGISTRIES")
        self._cache_size = config.integer("DOCKER_IMAGE_CACHE_SIZE")
        self._init_choices = [["--init"], []] if config.boolean("DOCKER_RUN_UNDER_INIT") else [[]]
        self._init: list[str] = []
        self._volume_names = config.words("DOCKER_VOLUMES")
        self._volumes = [_volume(config, name) for name in config.words("DOCKER_MOUNT_VOLUMES")]

    @abstractmethod
    def _user_options(self) -> list[str]:
        """Those under which a container has the rights of our own account, and no more."""

    @abstractmethod
    def _slot_options(self, task: Task) -> list[str]:
        """Its network, its GPUs and its limits."""

    @abstractmethod
    def _pull_command(self, name: str) -> list[str]: ...

    async def test(self, bench: Bench) -> Attributes:
        version = (await bench.run([*self.program, "--version"])).check("It does not start")
        self._init = await self._first_that_works(bench, self._init_choices)
        return {
            **dict.fromkeys(("HasContainer", "HasDocker", "HasDockerURL"), True),
            **{f"HasDockerVolume{name}": True for name in self._volume_names},
            "DockerVersion": version,
            "DockerNetworks": ",".join(self._networks),
        }

    async def _first_that_works(self, bench: Bench, choices: list[list[str]]) -> list[str]:
        borrowed = await bench.lane.run(chores.make_empty_image, f"{bench.folder}/empty")
        image = f"localhost/kuntur-self-test:{os.urandom(6).hex()}"
        (await bench.run(["tar", "-C", "empty", "-cf", "empty.tar", "."])).check("Cannot make an image")
        (await bench.run([*self.program, "import", "empty.tar", image])).check("It cannot import an image")
        mounts = [Mount(bench.folder, bench.folder), *(Mount(folder, folder, "ro") for folder in borrowed)]
        common = ["--rm", "--network=none", *self._access_options(mounts), *self._extra]
        # An engine that maps users, or runs on another machine, starts containers that have no sandbox.
        probe = [image, "/bin/touch", bench.folder]
        try:
            for options in choices:
                ran = await bench.run([*self.program, "run", *common, *options, *probe])
                if not ran.status:
                    break
        finally:
            await bench.run([*self.program, "rmi", image])
        ran.check(f"{self.program[0]} cannot start a container that can write to its sandbox")
        return options

    def _access_options(self, mounts: list[Mount]) -> list[str]:
        """SELinux would bar every volume that was not relabelled, and users' folders must not be."""
        volumes = [f"--volume={each}" for each in mounts]
        return [*self._user_options(), "--security-opt=label=disable", *volumes]

    async def prepare(self, task: Task) -> Recipe:
        job, slot = task.job, task.slot
        name = self._rules.image_of(job, slot) or ""
        if not re.fullmatch(rf"{DOCKER}\w[\w./:@-]*", name):
            raise LaunchError(f"{name} is not the name of an image", HoldCode.InvalidDockerImage)
        marker = await self._fetch(task, name)
        view = await images.view_of(task, "")
        mounts = [Mount(task.site.scratch, view.scratch), *view.mounts]
        mounts += [
            each.mount for each in self._volumes if not each.condition or holds(each.condition, slot, job)
        ]
        handle = f"kuntur-{task.site.attempt}-{os.urandom(4).hex()}"
        options = ["--interactive", "--pull=never", "--log-driver=none", f"--workdir={view.cwd}", *self._init]
        options += [*self._access_options(mounts), *self._slot_options(task)]
        if holds(self._drops_capabilities, slot, job):
            options += ["--cap-drop=all", "--security-opt=no-new-privileges"]
        if self._shared_memory and isinstance(size := self._shared_memory.evaluate(slot, job), int):
            options.append(f"--shm-size={size}")
        program = [_qualified(name), *filter(None, [view.executable])]
        is_docker_job = job.lookup("wantdocker") is True
        if view.executable and job.boolean("DockerOverrideEntrypoint", not is_docker_job):
            options.append(f"--entrypoint={program.pop()}")
        runtime = [*self.program, "run", f"--name={handle}", *options, *self._extra]
        variables = await task.site.lane.run(chores.own_variables, _ITS_OWN)
        recipe = Recipe(
            self.name, runtime, program, variables, task.site.scratch, view.scratch, handle, marker
        )
        if ids := images.gpus_of(slot).ids:  # it has only these, so their numbers start again from 0
            visible = [str(place) if each.isdigit() else each for place, each in enumerate(ids)]
            recipe.overrides = {"CUDA_VISIBLE_DEVICES": ",".join(visible)}
        return recipe

    def command(self, recipe: Recipe, plain: Command) -> Command:
        options, variables = _passing_in(recipe, plain)
        return Command([*recipe.runtime, *options, *recipe.program, *plain.argv[1:]], variables)

    def beside(self, recipe: Recipe, plain: Command, pid: int, has_terminal: bool) -> Command:
        options, variables = _passing_in(recipe, plain)
        options += ["--interactive", *["--tty"] * has_terminal]
        return Command([*self.program, "exec", *options, recipe.handle, *plain.argv], variables)

    async def conclude(self, task: Task, recipe: Recipe, exited: Exited) -> None:
        if not exited.code:
            return
        form = "--format={{.State.OOMKilled}} {{.State.Status}} {{.State.Error}}"
        ran = await task.bench.run([*self.program, "inspect", form, recipe.handle])
        if ran.said.startswith("true "):
            limit = f"its memory limit of {task.slot.integer('Memory')} MB"
            raise LaunchError(f"Job has gone over {limit}", HoldCode.JobOutOfResources, MEMORY_SUBCODE)
        said = await task.last_words()
        if ran.said.startswith(("false exited", "false stopped")) and not _INIT_FAILED.search(said):
            return
        await self._first_that_works(task.bench, [self._init])
        why = said or f"exit status {exited.code}"
        reason = f"Failed to execute '{task.job.text('Cmd')}' in the container: {why}"
        raise LaunchError(reason, HoldCode.FailedToCreateProcess)

    async def tidy(self, bench: Bench, recipe: Recipe) -> None:
        await bench.run([*self.program, "rm", "--force", "--volumes", recipe.handle])

    async def _fetch(self, task: Task, name: str) -> str:
        """The engine keeps the image. The cache has a file that names it, and tells when it was used."""
        bench = task.bench

        async def fetch(path: str) -> None:
            try:
                await CACHE.pull(name, lambda: bench.run(self._pull_command(name), limit_s=PULL_S))
            except LaunchError:
                await self._first_that_works(bench, [self._init])
                raise
            await bench.lane.run(write_file, *os.path.split(path), _qualified(name).encode(), 0o600)

        marker, not_before = entry_of(task, name, f".{self.name}"), fresh_since(task, name)
        asked_at = time.time()
        if (await bench.run([*self.program, "image", "inspect", _qualified(name)])).status:
            not_before = asked_at
        elif not not_before and not await bench.lane.run(chores.existing, [marker]):
            return ""  # someone else put it there, so it is not ours to remove
        await CACHE.provide(task, marker, not_before, fetch)
        for old in await CACHE.overflow(task, marker, self._cache_size, 1 << 30):
            await bench.run([*self.program, "rmi", await bench.lane.run(chores.read_text, old)])
            await bench.lane.run(remove_all, [old])
        return marker

    def _network(self, task: Task, otherwise: str) -> list[str]:
        asked = task.job.text("DockerNetworkType")
        if asked not in ("", "nat", "host", "none", *self._networks):
            raise LaunchError(f"DOCKER_NETWORKS does not list {asked}")
        chosen = asked or otherwise
        return [] if chosen == "nat" else [f"--network={chosen}"]


class Podman(Engine):
    name = "Podman"
    overhead_mb = 64
    forks = True

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        # As root it would change the machine's own cgroups, storage and firewall, so that must be asked for.
        if os.geteuid() == 0 and not config.is_set("PODMAN"):
            self.program = []

    def _user_options(self) -> list[str]:
        return ["--userns=keep-id", "--group-add=keep-groups"] if os.geteuid() else []

    def _slot_options(self, task: Task) -> list[str]:
        devices = [f"--device=nvidia.com/gpu={each}" for each in images.gpus_of(task.slot).ids]
        return [*self._network(task, "host"), *devices]

    def _pull_command(self, name: str) -> list[str]:
        plainly = ["--tls-verify=false"] * (images.registry_of(name) in self._insecure)
        return [*self.program, "pull", "--quiet", *plainly, _qualified(name)]


class Docker(Engine):
    name = "Docker"
    _is_rootless = False

    async def test(self, bench: Bench) -> Attributes:
        if service_uid() is not None:
            raise LaunchError("A shared pool does not use Docker, since whoever may use its daemon is root")
        asked = await bench.run([*self.program, "info", "--format={{.SecurityOptions}}"])
        self._is_rootless = "name=rootless" in asked.said
        return await super().test(bench)

    def _user_options(self) -> list[str]:
        if self._is_rootless:  # its root is our own account, and any other uid a stranger
            return ["--user=0:0"]
        return [f"--user={os.getuid()}:{os.getgid()}", *(f"--group-add={each}" for each in os.getgroups())]

    def _slot_options(self, task: Task) -> list[str]:
        """The job's processes are the daemon's, and so outside any cgroup of ours."""
        shares = min(1024 * max(1, task.slot.integer("Cpus")), _CPU_SHARES_MAX)
        options = [*self._network(task, "nat"), f"--cpu-shares={shares}"]
        if (limits := task.launch.limits) and limits.memory_mb:
            size = f"{limits.memory_mb}m"
            options += [f"--memory={size}", f"--memory-swap={-1 if limits.may_swap else size}"]  # both in all
        if ids := images.gpus_of(task.slot).ids:
            options.append(f'--gpus="device={",".join(ids)}"')
        return options

    def _pull_command(self, name: str) -> list[str]:
        return [*self.program, "pull", "--quiet", _qualified(name)]


def _volume(config: Config, name: str) -> Volume:
    setting = f"DOCKER_VOLUME_DIR_{name}"
    if not config.text(setting).startswith("/"):
        raise config.error("DOCKER_MOUNT_VOLUMES", f"lists {name}, but {setting} is not an absolute path")
    return Volume(Mount.of(config.text(setting)), config.expression(f"{setting}_MOUNT_IF"))


def _qualified(name: str) -> str:
    """Podman would ask which registry a short name is in."""
    reference, registry = name.removeprefix(DOCKER), images.registry_of(name)
    return f"{registry}/{reference.removeprefix(f'{registry}/')}"


def _passing_in(recipe: Recipe, plain: Command) -> tuple[list[str], dict[str, str]]:
    """Anyone can read a command line, so values go by the environment, unless they would steer the engine."""
    options, variables = [], dict(recipe.variables)
    for name, value in (plain.variables | recipe.overrides | {"HOME": recipe.scratch}).items():
        is_steering = name.upper().startswith(_STEERING)
        inside = recipe.inside(value)
        options.append(f"--env={name}={inside}" if is_steering or inside != value else f"--env={name}")
        if not is_steering:
            variables[name] = value
    return options, variables
