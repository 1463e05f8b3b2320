"""Which launchers work on this machine, and which of them a job needs."""

import asyncio
import logging
import shutil
from collections.abc import Callable, Iterator

from kuntur.classad import Ad
from kuntur.config import Config
from kuntur.ep.launchers import chores
from kuntur.ep.launchers.apptainer import Apptainer
from kuntur.ep.launchers.base import Attributes, Bench, Launcher, LaunchError
from kuntur.ep.launchers.engines import Docker, Podman
from kuntur.ep.launchers.images import ImageRules, feature_for
from kuntur.ep.launchers.java import Java
from kuntur.ep.launchers.qemu import Qemu
from kuntur.ep.launchers.standard import Standard
from kuntur.model.states import Universe
from kuntur.model.wording import as_utf8
from kuntur.net.tasks import background
from kuntur.transfer.agents.base import CHORE_ERRORS, FileAgent, Lane
from kuntur.transfer.folders import remove_tree

KINDS: tuple[type[Launcher], ...] = (Docker, Podman, Apptainer, Java, Qemu, Standard)
"""Where several can run a job, the first does."""
FIRST_TEST_S = 1.0
"""How long after the start the self-tests begin, unless a job needs one sooner."""
RETEST_FIRST_S, RETEST_MAX_S = 30.0, 3600.0
"""For a launcher that did work, and then broke."""

_FEATURES: dict[object, str] = {
    Universe.JAVA: "HasJava",
    Universe.VM: "HasVM",
    Universe.STANDARD: "HasCheckpointing",
}


class Trial:
    """One launcher, and what its self-test found."""

    def __init__(self, launcher: Launcher) -> None:
        self.launcher = launcher
        self.is_installed = bool(launcher.program and shutil.which(launcher.program[0]))
        self.found: Attributes | None = None if self.is_installed else {}
        """None until it has been tested."""
        self.complaint = ""
        self.test: asyncio.Task[None] | None = None
        self.retest: asyncio.TimerHandle | None = None
        self.retest_after_s = 0.0


class Setup:
    """What a configuration says, all of which is checked here. Raises ConfigError."""

    def __init__(self, config: Config) -> None:
        self.rules = ImageRules(config)
        self.trials = {kind.name: Trial(kind(config)) for kind in KINDS}
        for name, trial in self.trials.items():
            if config.is_set(name) and not trial.is_installed:
                trial.complaint = f"{config.text(name)} is not a program here"
                logging.warning("%s: %s", config.origin(name), trial.complaint)


class Launchers:
    def __init__(self, config: Config, agent: FileAgent, prefix: str) -> None:
        """Self-tests work in folders whose paths start with `prefix`. Raises ConfigError."""
        self.on_change: Callable[[], None] = lambda: None
        self._agent, self._prefix = agent, prefix
        self._trials: dict[str, Trial] = {}
        self._first_tests: asyncio.TimerHandle | None = None
        self.reconfigure(Setup(config))

    def reconfigure(self, setup: Setup) -> None:
        """What was advertised stands until the new tests have ended, so that no match is lost."""
        self._standing = {name: trial.found or {} for name, trial in self._trials.items()}
        self.close()
        self._rules, self._trials = setup.rules, setup.trials
        if self._first_tests:
            self.start(0.0)

    def start(self, after_s: float = FIRST_TEST_S) -> None:
        self._first_tests = asyncio.get_running_loop().call_later(after_s, self._test_all)

    def close(self) -> None:
        for trial in self._trials.values():
            for pending in (self._first_tests, trial.test, trial.retest):
                if pending:
                    pending.cancel()

    def attributes(self) -> Attributes:
        attributes: Attributes = {}
        for name, trial in reversed(self._trials.items()):
            attributes |= self._standing.get(name, {}) if trial.found is None else trial.found
            if trial.complaint:
                attributes[f"{name}OfflineReason"] = trial.complaint
        if any(trial.found is None for trial in self._trials.values()):
            attributes["SelfTestsPending"] = True
        return attributes

    def named(self, name: str) -> Launcher:
        return self._trials[name].launcher

    async def tested(self, name: str) -> Launcher:
        while self._trials[name].found is None:
            await asyncio.wait([self._test(self._trials[name])])
        return self.named(name)

    def need_of(self, job: Ad, slot: Ad) -> str:
        """The attribute that a launcher must offer to run the job. Empty for a plain program."""
        if feature := _FEATURES.get(job.lookup("jobuniverse")):
            return feature
        image = self._rules.image_of(job, slot)
        return "" if image is None else feature_for(image)

    async def offering(self, feature: str) -> Launcher:
        """Raises LaunchError if none does."""
        complaints = []
        while trial := next(self._candidates(feature), None):
            if trial.found is not None:
                return trial.launcher
            await asyncio.wait([self._test(trial)])
        for name, trial in self._trials.items():
            if trial.complaint and feature in trial.launcher.offers:
                complaints.append(f"{name}: {trial.complaint}")
        raise LaunchError(
            f"The job needs {feature}, which this machine lacks. {'. '.join(complaints)}".strip()
        )

    async def doubt(self, launcher: Launcher) -> None:
        """It has failed a job. Test it again, and stop advertising it if it is broken."""
        trial = self._trials[launcher.name]
        if trial.launcher is launcher and trial.found:
            trial.retest_after_s = RETEST_FIRST_S
            await asyncio.wait([self._test(trial)])

    def _candidates(self, feature: str) -> Iterator[Trial]:
        for trial in self._trials.values():
            if feature in (trial.launcher.offers if trial.found is None else trial.found):
                yield trial

    def _test_all(self) -> None:
        for trial in self._trials.values():
            if trial.found is None:
                self._test(trial)

    def _test(self, trial: Trial) -> asyncio.Task[None]:
        if trial.test is None or trial.test.done():
            trial.test = background(self._run_test(trial))
        return trial.test

    async def _run_test(self, trial: Trial) -> None:
        name = trial.launcher.name
        bench = Bench(Lane(self._agent), f"{self._prefix}test_{name}_{id(trial):x}")
        try:
            await bench.lane.run(chores.make_folders, [bench.folder])
            trial.found, trial.complaint = await trial.launcher.test(bench), ""
            logging.info("%s has passed its self-test", name)
        except (LaunchError, *CHORE_ERRORS) as error:
            trial.found, trial.complaint = {}, as_utf8(str(error))
            logging.warning("%s has failed its self-test, and is not advertised: %s", name, error)
            if trial.retest_after_s:
                trial.retest = asyncio.get_running_loop().call_later(trial.retest_after_s, self._test, trial)
                trial.retest_after_s = min(2 * trial.retest_after_s, RETEST_MAX_S)
        finally:
            bench.lane.then(remove_tree, bench.folder)
        self.on_change()
