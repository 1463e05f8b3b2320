"""Containers by Apptainer or Singularity, which can run every kind of image."""

import itertools
import os
import re
import shlex
import shutil
from collections import OrderedDict

from kuntur.classad import Ad
from kuntur.config import Config
from kuntur.config.lines import split_words
from kuntur.ep.core.launch import Command
from kuntur.ep.launchers import chores, images, namespaces
from kuntur.ep.launchers.base import Attributes, Bench, Launcher, LaunchError, Recipe, Task
from kuntur.ep.launchers.formulas import Formula, words_of
from kuntur.ep.launchers.images import ImageRules, Mount
from kuntur.ep.launchers.pulling import CACHE, PULL_S, entry_of, fresh_since
from kuntur.model.arguments import environment_of
from kuntur.model.holds import HoldCode
from kuntur.protocol.claims import Exited
from kuntur.transfer.chores.scratch import remove_all
from kuntur.transfer.folders import write_file

VOUCHED_MAX = FILES_MAX = 1000

_ISOLATION = ["--contain", "--ipc", "--cleanenv", "--no-eval"]
_FAILED = 255
_TRUE = "/bin/true"
_PASSED_IN = ("APPTAINERENV_", "SINGULARITYENV_")
_LOGINS = [
    f"{each}_DOCKER_{part}" for each in ("APPTAINER", "SINGULARITY") for part in ("USERNAME", "PASSWORD")
]


class Apptainer(Launcher):
    name = "Singularity"
    offers = ("HasSandboxImage", "HasSIF", "HasDockerURL")
    overhead_mb = 64

    def __init__(self, config: Config) -> None:
        found = shutil.which(config.text("SINGULARITY") or "apptainer")
        if not config.is_set("SINGULARITY"):
            found = found or shutil.which("singularity")
        self.program = [found, *words_of(config, "SINGULARITY_VERBOSITY")] if found else []
        # It looks for mksquashfs and the like on PATH, and an installation without root has them beside it.
        self._path = os.pathsep.join([os.path.dirname(found or ""), os.environ.get("PATH", os.defpath)])
        self._rules = ImageRules(config)
        self._extra = Formula(config, "SINGULARITY_EXTRA_ARGUMENTS")
        self._binds = Formula(config, "SINGULARITY_BIND_EXPR")
        self._target = config.text("SINGULARITY_TARGET_DIR").strip('"')
        self._skips_missing_targets = config.boolean("SINGULARITY_IGNORE_MISSING_BIND_TARGET")
        self._tests_images = config.boolean("SINGULARITY_RUN_TEST_BEFORE_JOB")
        self._test_s = config.integer("SINGULARITY_TEST_TIMEOUT")
        self._gpu_options = ["--nv", *["--rocm"] * config.boolean("SINGULARITY_ADD_ROCM_FLAG")]
        self._allowed = [*_LOGINS, *config.words("SINGULARITY_ALLOWED_JOB_ENV_VARS")]
        self._insecure = config.words("CONTAINER_INSECURE_REGISTRIES")
        self._cache_bytes = config.integer("CONTAINER_IMAGE_CACHE_MB") << 20
        self._pid_choices = [["--pid"], []]
        if config.text("SINGULARITY_USE_PID_NAMESPACES").lower() not in ("", "auto"):
            self._pid_choices = [["--pid"] * config.boolean("SINGULARITY_USE_PID_NAMESPACES")]
        self._options: list[str] = []
        """This and the next are what the self-test found to work."""
        self._sif_options: list[str] = []
        self._vouched: OrderedDict[tuple[object, ...], None] = OrderedDict()

    async def test(self, bench: Bench) -> Attributes:
        version = (await bench.run([self.program[0], "--version"])).check("It does not start")
        choices = [pid + user for pid, user in itertools.product(self._pid_choices, ([], ["--userns"]))]
        self._options = await self._first_that_works(bench, "empty", choices)
        found: Attributes = {"HasSingularity": True, "SingularityVersion": version}
        found |= {"HasContainer": True, "HasSandboxImage": True}
        try:
            build = [*await self._runtime(bench), "build", "empty.sif", "empty"]
            (await bench.run(build, self._variables(bench))).check("It cannot build a .sif file")
            choices = [self._options, [*self._options, "--unsquash"]]
            self._sif_options = await self._first_that_works(bench, "empty.sif", choices)
        except LaunchError as error:
            return found | {"SIFOfflineReason": str(error)}
        return found | {"HasSIF": True, "HasDockerURL": True, "HasDocker": True}

    async def _first_that_works(self, bench: Bench, image: str, choices: list[list[str]]) -> list[str]:
        borrowed = ",".join(await bench.lane.run(chores.make_empty_image, f"{bench.folder}/empty"))
        common = [*_ISOLATION, "--home", bench.folder, "--bind", borrowed, *self._extra_options(Ad(), Ad())]
        for options in choices:
            command = [*await self._runtime(bench), "exec", *common, *options, image, _TRUE]
            if not (ran := await bench.run(command, self._variables(bench))).status:
                break
        ran.check(f"{self.program[0]} cannot start a container")
        return options

    async def prepare(self, task: Task) -> Recipe:
        job, bench = task.job, task.bench
        name = self._rules.image_of(job, task.slot)
        if not name:
            why = "The job must run in a container here, but names no image (SINGULARITY_IMAGE_EXPR)"
            raise LaunchError(why, HoldCode.SingularityTestFailed)
        image = await self._fetch(task, name) if "://" in name else images.path_of(task, name)
        view = await images.view_of(task, self._target)
        sandbox = Mount(task.site.scratch, view.scratch)
        options = [
            *_ISOLATION,
            *(self._options if images.feature_for(name) == "HasSandboxImage" else self._sif_options),
            # As a mere home, a sandbox under /tmp would be covered by the container's own.
            *(f"--home={sandbox}", "--no-mount=home", f"--bind={sandbox}", f"--pwd={view.cwd}"),
            *("--workdir", bench.folder),  # for /tmp and /var/tmp
            *await self._device_options(task),
            *(f"--bind={mount}" for mount in (*await self._site_mounts(task, image), *view.mounts)),
            *self._extra_options(task.slot, job),
        ]
        variables = self._variables(bench) | self._allowed_variables(job)
        runtime = await self._runtime(bench)
        await self._vouch(task, name, [*runtime, "exec", *options, image, _TRUE], variables)
        has_entry_point = job.lookup("wantdocker") is True and not job.boolean("DockerOverrideEntrypoint")
        verb = "run" if has_entry_point or not view.executable else "exec"
        program = [image, *filter(None, [view.executable])]
        runtime += [verb, *options]
        return Recipe(self.name, runtime, program, variables, task.site.scratch, view.scratch, image=image)

    def command(self, recipe: Recipe, plain: Command) -> Command:
        """The job's variables go in by a prefix, so that none of them can steer the runtime itself."""
        inside: dict[str, str] = {}
        for name, value in plain.variables.items():
            if name.startswith(_PASSED_IN):
                inside[name.partition("_")[2]] = value
            elif name != "HOME" and not name.startswith(("APPTAINER_", "SINGULARITY_")):
                inside.setdefault(name, recipe.inside(value))
        variables = {prefix + name: value for prefix in _PASSED_IN for name, value in inside.items()}
        # USER_JOB_WRAPPER runs outside, and reads these.
        variables |= {name: value for name, value in plain.variables.items() if name.startswith("_CONDOR_")}
        return super().command(recipe, Command(plain.argv, variables | recipe.variables))

    def beside(self, recipe: Recipe, plain: Command, pid: int, has_terminal: bool) -> Command:
        return namespaces.entering(recipe, plain, pid)

    async def conclude(self, task: Task, recipe: Recipe, exited: Exited) -> None:
        if exited.code:
            await self._check_runtime(task)
        if exited.code == _FAILED:
            said = (await task.last_words()).rpartition("FATAL: ")[2]
            if re.match(rf'(stat |exec |"){re.escape(recipe.program[-1])}\W', said):
                why = f"Failed to execute '{recipe.program[-1]}' in the container: {said}"
                raise LaunchError(why, HoldCode.FailedToCreateProcess)

    async def _check_runtime(self, task: Task) -> None:
        await task.site.lane.run(remove_all, [f"{task.bench.folder}/empty"])
        await self._first_that_works(task.bench, "empty", [self._options])

    async def _vouch(self, task: Task, name: str, probe: list[str], variables: dict[str, str]) -> None:
        """Try the image once for each cluster. If that fails, an empty one shows whose fault it is."""
        key = task.job.text("GlobalJobId").partition("#")[0], task.site.attempt.cluster, name
        if key in self._vouched or not self._tests_images:
            return
        # Unpacking a large image takes as long as it takes.
        ran = await task.bench.run(probe, variables, PULL_S if "--unsquash" in probe else self._test_s)
        if ran.status and f"stat {_TRUE}: " not in ran.said:  # to find that missing, it had to get inside
            await self._check_runtime(task)
            ran.check(f"The image {name} cannot be run", HoldCode.SingularityTestFailed)
        self._vouched[key] = None
        if len(self._vouched) > VOUCHED_MAX:
            self._vouched.popitem(last=False)

    async def _fetch(self, task: Task, name: str) -> str:
        async def fetch(path: str) -> None:
            if not images.is_in_registry(name):
                return await task.download(name, path)
            bench = Bench(task.site.lane, os.path.dirname(path))
            plainly = ["--no-https"] * (images.registry_of(name) in self._insecure)
            command = [*await self._runtime(bench), "pull", "--force", *plainly, path, name]
            variables = self._variables(bench) | self._allowed_variables(task.job)
            try:
                await CACHE.pull(name, lambda: bench.run(command, variables, PULL_S))
            except LaunchError:
                await self._check_runtime(task)
                raise

        path = entry_of(task, name, ".sif")
        await CACHE.provide(task, path, fresh_since(task, name), fetch)
        await task.site.lane.run(remove_all, await CACHE.overflow(task, path, FILES_MAX, self._cache_bytes))
        return path

    async def _site_mounts(self, task: Task, image: str) -> list[Mount]:
        """A source that this machine lacks is left out, so that one configuration can serve many."""
        lane = task.site.lane
        mounts = list(map(Mount.of, split_words(self._binds.text(task.slot, task.job))))
        paths = [image + "/", *(each for mount in mounts for each in (mount.source, image + mount.target))]
        there = await lane.run(chores.existing, paths)
        needs_target = self._skips_missing_targets and image + "/" in there
        return [
            mount
            for mount in mounts
            if mount.source in there and (image + mount.target in there or not needs_target)
        ]

    async def _device_options(self, task: Task) -> list[str]:
        """--contain leaves out every GPU, and --nv brings them all back, so the others' are covered up."""
        gpus, bench = images.gpus_of(task.slot), task.bench
        if not gpus.ids:
            return []
        others = set(await bench.lane.run(chores.matching, "/dev/nvidia[0-9]*")) - set(gpus.files)
        await bench.lane.run(write_file, bench.folder, "hidden", b"", 0)
        mounts = [Mount(path, path) for path in await bench.lane.run(chores.existing, gpus.files)]
        mounts += [Mount(f"{bench.folder}/hidden", path, "ro") for path in sorted(others) if gpus.files]
        return [*self._gpu_options, *(f"--bind={mount}" for mount in mounts)]

    async def _runtime(self, bench: Bench) -> list[str]:
        """It refuses a uid that has no name, as a slot's may be, but takes the root of a user namespace."""
        if await bench.lane.run(chores.is_nameless):
            return [shutil.which("unshare") or "unshare", "--map-root-user", *self.program]
        return [*self.program]

    def _extra_options(self, slot: Ad, job: Ad) -> list[str]:
        try:
            return shlex.split(self._extra.text(slot, job))
        except ValueError as error:
            raise LaunchError(f"SINGULARITY_EXTRA_ARGUMENTS is not a command line: {error}") from None

    def _allowed_variables(self, job: Ad) -> dict[str, str]:
        return {name: value for name, value in environment_of(job).items() if name in self._allowed}

    def _variables(self, bench: Bench) -> dict[str, str]:
        kept = (
            f"{each}_{part}DIR"
            for each in ("APPTAINER", "SINGULARITY")
            for part in ("TMP", "CACHE", "CONFIG")
        )
        return {"PATH": self._path, "HOME": bench.folder, **dict.fromkeys(kept, bench.folder)}
