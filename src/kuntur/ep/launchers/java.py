"""The java universe."""

import os
import re
import shutil

from kuntur.config import Config
from kuntur.ep.launchers.base import Attributes, Bench, Launcher, LaunchError, Recipe, Task
from kuntur.ep.launchers.formulas import words_of
from kuntur.model.arguments import split_plain, split_quoted

# Far more is printed than a bench keeps.
_DESCRIBE = (
    r'"$@" -XshowSettings:properties -version 2>&1 | grep -Ei "^ *java\.(spec|vendor |version )|error"'
)
_PROPERTIES = {
    "JavaVendor": "java.vendor",
    "JavaVersion": "java.version",
    "JavaSpecificationVersion": "java.specification.version",
}


class Java(Launcher):
    name = "Java"
    offers = ("HasJava",)

    def __init__(self, config: Config) -> None:
        found = shutil.which(config.text("JAVA"))
        self.program = [found, *words_of(config, "JAVA_EXTRA_ARGUMENTS")] if found else []
        self._argument = config.text("JAVA_CLASSPATH_ARGUMENT")
        self._separator = config.text("JAVA_CLASSPATH_SEPARATOR")
        self._default = config.words("JAVA_CLASSPATH_DEFAULT")

    async def test(self, bench: Bench) -> Attributes:
        said = (await bench.run(["/bin/sh", "-c", _DESCRIBE, "sh", *self.program])).said
        properties = dict(re.findall(r"(java\.\S+) = (.*?)(?= java\.|$)", said))
        if "java.version" not in properties:
            raise LaunchError(f"{self.program[0]} does not start: {said or 'it told no version'}")
        return {"HasJava": True, **{name: properties.get(key, "") for name, key in _PROPERTIES.items()}}

    async def prepare(self, task: Task) -> Recipe:
        job, plan, cwd = task.job, task.site.plan, task.launch.cwd
        names = [each.name if task.transfers else each.source for each in plan.inputs]
        path = [*self._default, cwd]
        for name in names:
            if name.endswith((".jar", ".class")):
                file = os.path.join(cwd, name)
                path.append(file if name.endswith(".jar") else os.path.dirname(file))
        own = split_quoted(job.text("JavaVMArguments")) or split_plain(job.text("JavaVMArgs"))
        # Without this the machine keeps a file in /tmp, and sizes its threads by all the cores that it sees.
        fitting = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:-UsePerfData"]
        fitting.append(f"-XX:ActiveProcessorCount={max(1, task.slot.integer('Cpus'))}")
        runtime = [self.program[0], *fitting, *self.program[1:], *own]
        return Recipe(self.name, runtime, [self._argument, self._separator.join(dict.fromkeys(path))])
