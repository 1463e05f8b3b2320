"""Running a program inside the namespaces of a job that has some of its own."""

import contextlib
import shutil

from kuntur.ep.core.launch import Command
from kuntur.ep.launchers.base import LaunchError, Recipe
from kuntur.keeper import processes


def entering(recipe: Recipe, plain: Command, pid: int) -> Command:
    """It reads only what /proc shows to anyone, since the job may be another user's."""
    inside = [each for each in processes.family([pid]) if _is_inside(each, recipe)]
    if not inside:
        raise LaunchError("The job has no process in its container yet")
    target = inside[-1]  # the runtime's own processes come first
    command = [shutil.which("nsenter") or "nsenter", f"--target={target}", "--mount", "--root", "--wd"]
    if _shown(target, "uid_map") != _shown("self", "uid_map"):
        command += ["--user", "--preserve-credentials"]
    if _depth(target) != _depth("self"):
        command.append("--pid")
    variables = {name: recipe.inside(value) for name, value in plain.variables.items()}
    return Command([*command, "--", *plain.argv], variables)


def _is_inside(pid: int, recipe: Recipe) -> bool:
    mounts = _shown(pid, "mountinfo")
    return mounts != _shown("self", "mountinfo") and any(line[4] == recipe.scratch_inside for line in mounts)


def _depth(pid: int | str) -> int:
    return next((len(line) for line in _shown(pid, "status") if line[:1] == ["NSpid:"]), 0)


def _shown(pid: int | str, name: str) -> list[list[str]]:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/{name}", errors="replace") as file:
        return [line.split() for line in file]
    return []
