"""What the options of qsub mean in the submit language."""

import os
import re
import shutil
import sys
from datetime import datetime, timedelta

from kuntur.classad import quote
from kuntur.cli.condor.options import Given, Option, UsageError, unsupported
from kuntur.model.arguments import join_environment
from kuntur.submit.writing import arguments_text, in_double_quotes, lines_of

OPTIONS = (
    Option("N", "NAME", "the job's name; by default, the script's"),
    Option("o", "PATH", "where standard output goes; by default, NAME.oCLUSTER"),
    Option("e", "PATH", "where standard error goes; by default, NAME.eCLUSTER"),
    Option("j", "oe|eo|y|n", "send both to one file"),
    Option("i", "FILE", "standard input"),
    Option("d wd", "FOLDER", "run there"),
    Option("cwd", "", "run here, as by default"),
    Option(
        "l",
        "NAME=VALUE,...",
        "mem, file, procs, ncpus, ngpus, nodes=1:ppn=N:gpus=N, walltime, host, arch, opsys",
    ),
    Option("t J", "RANGES", "an array of jobs, as 1-10, 1-10:2 or 1,5,7-9%2"),
    Option("v", "NAME[=VALUE],...", "set or pass on these variables"),
    Option("V", "", "pass on all variables"),
    Option("h", "", "submit on hold"),
    Option("hold_jid", "CLUSTER,...", "wait for these to end"),
    Option(
        "W", "NAME=VALUE", "depend=afterok:CLUSTER (or afternotok, afterany), stagein=FILES or stageout=FILES"
    ),
    Option("a", "TIME", "start no sooner than [[[[CC]YY]MM]DD]hhmm[.SS]"),
    Option("p", "NUMBER", "the priority among your jobs"),
    Option("A", "GROUP", "the accounting group"),
    Option("q", "QUEUE", "there are no queues, so this only earns a warning"),
    Option("m", "LETTERS", "mail on a: abort, b: beginning, e: end, or n: never"),
    Option("M", "ADDRESS", "where mail goes"),
    Option("r", "y|n", "whether the job may run again after an eviction"),
    Option("S", "SHELL", "run the script with this"),
    Option("b", "y|n", "the file is a program, not a script"),
    Option("f", "FILE", "take the #PBS and #$ lines from this file"),
    Option("terse", "", "print only the cluster"),
    Option("print", "", "print the submit description"),
    Option("test", "", "submit nothing"),
    *unsupported("condor-keep-files", "I", "pe"),
)
TASKS_MAX = 1_000_000
_AS_GIVEN = {"i": "input", "p": "priority", "A": "accounting_group", "M": "notify_user"}
_SIZES = {
    "mem": "request_memory",
    "vmem": "request_memory",
    "h_vmem": "request_memory",
    "file": "request_disk",
}
_COUNTS = dict.fromkeys(("procs", "ncpus", "ppn"), "request_cpus") | dict.fromkeys(
    ("gpus", "ngpus"), "request_gpus"
)
_MACHINE = {"host": "Machine", "arch": "Arch", "opsys": "OpSys"}
_STAGES = {"stagein": "transfer_input_files", "stageout": "transfer_output_files"}
_NEVER_TOO_LATE_S = 100 * 365 * 86400
# They stand for macros in values whose own dollar signs must stay text.
_CLUSTER, _TASK = "\0c", "\0t"


class Terms:
    """Later options override earlier ones."""

    def __init__(self, script: str, words: list[str], interpreter: list[str] | None) -> None:
        """A program has no interpreter."""
        self.name = os.path.basename(script)
        self.dependencies: list[str] = []
        self._script, self._words, self._interpreter = script, words, interpreter
        self._commands = {"should_transfer_files": "NO"}
        self._given: dict[str, str] = {}
        self._variables = {"PBS_O_WORKDIR": os.getcwd(), "SGE_O_WORKDIR": os.getcwd()}
        self._machine: dict[str, str] = {}
        self._tasks: list[range] = []

    def take(self, given: Given) -> None:
        option, value = given.name, "".join(given.values[:1])
        self._given[option] = value
        handlers = {"l": self._ask_for, "t": self._make_array, "v": self._set, "W": self._extend}
        if option in handlers:
            handlers[option](value)
        elif option in _AS_GIVEN:
            self._commands[_AS_GIVEN[option]] = _without_host(value) if option == "i" else value
        elif option == "N":
            self.name = value
        elif option == "S":
            self._interpreter = [value]
        elif option == "hold_jid":
            self._depend("hold_jid", value.split(","))
        elif option == "a":
            self._commands |= {"deferral_time": _start_time(value), "deferral_window": str(_NEVER_TOO_LATE_S)}
        elif option == "m":
            self._commands["notification"] = _notification(value)
        elif option == "q":
            print(f"WARNING: there are no queues, so -q {value} has no effect", file=sys.stderr)
        elif option in ("j", "r", "b") and value not in (
            "y",
            "yes",
            "n",
            "no",
            *["oe", "eo"] * (option == "j"),
        ):
            raise UsageError(f"-{option} takes {'oe, eo, ' * (option == 'j')}y or n, not {value!r}")

    def description(self) -> str:
        given = self._given
        if "h" in given and self.dependencies:
            raise UsageError("-h cannot go with a dependency, whose end would release the job")
        commands = self._commands | self._program() | self._streams()
        commands |= {
            "batch_name": self.name,
            "initialdir": given.get("d", ""),
            "getenv": "true" * ("V" in given),
            "hold": "true" * ("h" in given or bool(self.dependencies)),
            "environment": in_double_quotes(join_environment(self._environment())),
            "requirements": " && ".join(
                f"TARGET.{name} == {quote(value)}" for name, value in self._machine.items()
            ),
        }
        if given.get("r") in ("n", "no"):
            commands["periodic_remove"] = "JobStatus == 1 && NumJobStarts > 0"
        tasks = " ".join(str(task) for each in self._tasks for task in each)
        text = lines_of(commands).replace(_CLUSTER, "$(Cluster)").replace(_TASK, "$(task)")
        return text + (f"queue task in ({tasks})\n" if tasks else "queue\n")

    def _program(self) -> dict[str, str]:
        if self._interpreter is None:
            return {
                "executable": os.path.abspath(shutil.which(self._script) or self._script),
                "arguments": arguments_text(self._words),
            }
        (shell, *options), script, moved = self._interpreter, os.path.abspath(self._script), {}
        if self._commands["should_transfer_files"] == "YES":
            inputs = [script, *filter(None, [self._commands.get(_STAGES["stagein"])])]
            script, moved = (
                os.path.basename(script),
                {_STAGES["stagein"]: ",".join(inputs), "transfer_executable": "false"},
            )
        return {
            "executable": shutil.which(shell) or shell,
            "arguments": arguments_text([*options, script, *self._words]),
        } | moved

    def _streams(self) -> dict[str, str]:
        paths = {}
        for letter in "oe":
            usual = f"{self.name}.{letter}{_CLUSTER}" + f".{_TASK}" * bool(self._tasks)
            path = _without_host(self._given.get(letter, ""))
            path = re.sub(r"\$(PBS_JOBID|JOB_ID)\b", _CLUSTER, path)
            path = re.sub(r"\$(PBS_JOBNAME|JOB_NAME)\b", lambda _: self.name, path)
            path = re.sub(r"\$(PBS_ARRAYID|TASK_ID)\b", _TASK, path) if self._tasks else path
            if not path or path.endswith("/") or os.path.isdir(os.path.join(self._given.get("d", ""), path)):
                path = os.path.join(path, usual)
            elif self._tasks and _TASK not in path and path != os.devnull:
                path += f".{_TASK}"
            paths[letter] = path
        if self._given.get("j", "n") not in ("n", "no"):
            paths = dict.fromkeys("oe", paths["e" if "e" in self._given and "o" not in self._given else "o"])
        return {"output": paths["o"], "error": paths["e"]}

    def _environment(self) -> dict[str, str]:
        cpus = self._commands.get("request_cpus", "1")
        variables = {
            "PBS_JOBID": _CLUSTER,
            "JOB_ID": _CLUSTER,
            "PBS_JOBNAME": self.name,
            "JOB_NAME": self.name,
        }
        variables |= dict.fromkeys(("PBS_NP", "PBS_NUM_PPN", "NSLOTS"), cpus)
        if self._tasks:
            first, last = self._tasks[0], self._tasks[-1]
            variables |= dict.fromkeys(("PBS_ARRAYID", "PBS_ARRAY_INDEX", "SGE_TASK_ID"), _TASK)
            variables |= {
                "SGE_TASK_FIRST": str(first[0]),
                "SGE_TASK_LAST": str(last[-1]),
                "SGE_TASK_STEPSIZE": str(first.step),
            }
        return variables | self._variables

    def _set(self, text: str) -> None:
        for name, equals, value in (each.partition("=") for each in text.split(",")):
            if not name.isidentifier():
                raise UsageError(f"-v needs names of variables, not {name!r}")
            if equals or name in os.environ:
                self._variables[name] = value if equals else os.environ[name]

    def _ask_for(self, text: str) -> None:
        for name, _, value in (each.partition("=") for each in text.split(",")):
            if name in ("nodes", "select"):
                count, *properties = value.split(":")
                if count.isdecimal() and count != "1":
                    raise UsageError(f"-l {name}={count}: a job runs on one machine; ppn=N asks for N cores")
                for each in [*[f"host={count}"] * (count != "1"), *properties]:
                    self._ask_for(each)
            elif name in _SIZES:
                self._commands[_SIZES[name]] = _size(value)
            elif name in _COUNTS and value.isdecimal():
                self._commands[_COUNTS[name]] = value
            elif name in _MACHINE:
                self._machine[_MACHINE[name]] = value.strip('"')
            elif name in ("walltime", "h_rt") and re.fullmatch(r"([0-9]{1,9}:){0,3}[0-9]{1,9}", value):
                parts = zip(reversed(value.split(":")), (1, 60, 3600, 86400), strict=False)
                self._commands["allowed_execute_duration"] = str(
                    sum(int(part) * unit for part, unit in parts)
                )
            else:
                raise UsageError(
                    f"-l {name}{'=' * bool(value)}{value} is not supported; -help lists the resources"
                )

    def _make_array(self, text: str) -> None:
        ranges, _, limit = text.partition("%")
        self._tasks = []
        for each in ranges.split(","):
            found = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?", each)
            tasks = range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)) if found else None
            if not tasks:
                raise UsageError(f"-t needs ranges such as 1-10 or 1-10:2, not {each!r}")
            self._tasks.append(tasks)
        if sum(map(len, self._tasks)) > TASKS_MAX:
            raise UsageError(f"an array may have at most {TASKS_MAX:,} jobs")
        self._commands["max_materialize"] = limit

    def _extend(self, text: str) -> None:
        for name, _, value in (each.partition("=") for each in re.split(r",(?=\w+=)", text)):
            if name in _STAGES:
                files = ",".join(each.rpartition(":")[2] for each in value.split(","))
                self._commands |= {_STAGES[name]: files, "should_transfer_files": "YES"}
            elif name == "depend":
                for condition, *jobs in (each.split(":") for each in value.split(",")):
                    if (condition := condition.removesuffix("array")) not in (
                        "afterok",
                        "afternotok",
                        "afterany",
                    ):
                        raise UsageError(
                            f"depend={condition} is not supported; afterok, afternotok and afterany are"
                        )
                    self._depend(condition, jobs or [""])
            else:
                raise UsageError(f"-W {name} is not supported; depend, stagein and stageout are")

    def _depend(self, condition: str, jobs: list[str]) -> None:
        for job in jobs:
            if not (found := re.fullmatch(r"([0-9]{1,9})(\[\])?(\..*)?", job)):
                raise UsageError(f"a dependency needs a cluster's number, not {job!r}; -terse prints one")
            self.dependencies.append(f"{condition}:{int(found[1])}")


def _without_host(path: str) -> str:
    return re.sub(r"^[\w.-]*:", "", path)


def _size(text: str) -> str:
    found = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]{1,9})?)([kmgt]?)b?", text.lower())
    if not found:
        raise UsageError(f"{text!r} is not a size, such as 512mb or 4gb")
    return f"{found[1]}{found[2].upper()}B" if found[2] else f"{-(-int(float(found[1])) // 1024)}KB"


def _notification(letters: str) -> str:
    if not re.fullmatch("n|[abe]+", letters):
        raise UsageError(f"-m takes n, or any of a, b and e, not {letters!r}")
    if "b" in letters:
        return "Start" if letters == "b" else "Always"
    return "Complete" if "e" in letters else "Error" if "a" in letters else "Never"


def _start_time(text: str) -> str:
    """A time of day that has passed is tomorrow's."""
    now = datetime.now()
    digits, _, seconds = text.partition(".")
    try:
        if not re.fullmatch(r"([0-9]{2}){2,6}(\.[0-9]{2})?", text):
            raise ValueError
        moment = datetime.strptime(
            f"{now:%Y%m%d}"[: 12 - len(digits)] + digits + (seconds or "00"), "%Y%m%d%H%M%S"
        )
    except ValueError:
        raise UsageError(f"-a needs a time as [[[[CC]YY]MM]DD]hhmm[.SS], not {text!r}") from None
    return str(int((moment + timedelta(days=len(digits) == 4 and moment < now)).timestamp()))
