"""Running a program inside the namespaces of a job that has some of its own."""

import contextlib
import shutil

from kuntur.ep.core.launch import Command
from kuntur.ep.launchers.base import LaunchError, Recipe
from kuntur.keeper import processes


def entering(recipe: Recipe, plain: Command, pid: int) -> Command:
    """It reads only what /proc shows to anyone, since the job may be another user's."""
    views = {each: (_shown(each, "mountinfo"), _numbers(each)) for each in processes.family([pid])}
    inside = [each for each, (mounts, numbers) in views.items() if numbers and _is_inside(mounts, recipe)]
    if not inside:
        raise LaunchError("The job has no process in its container yet")
    # The runtime's own processes come first, and the last may be gone in a moment.
    mounts, numbers = views[inside[-1]]
    alike = (each for each in inside if views[each][0] == mounts and len(views[each][1]) == len(numbers))
    target = next((each for each in alike if views[each][1][-1] != "1"), inside[-1])
    command = [shutil.which("nsenter") or "nsenter", f"--target={target}", "--mount", "--root", "--wd"]
    if _shown(target, "uid_map") != _shown("self", "uid_map"):
        command += ["--user", "--preserve-credentials"]
    if len(numbers) != len(_numbers("self")):
        command.append("--pid")
    variables = {name: recipe.inside(value) for name, value in plain.variables.items()}
    return Command([*command, "--", *plain.argv], variables)


def _is_inside(mounts: list[list[str]], recipe: Recipe) -> bool:
    return mounts != _shown("self", "mountinfo") and any(line[4] == recipe.scratch_inside for line in mounts)


def _numbers(pid: int | str) -> list[str]:
    """Its pid in each namespace, the innermost last."""
    return next((line[1:] for line in _shown(pid, "status") if line[:1] == ["NSpid:"]), [])


def _shown(pid: int | str, name: str) -> list[list[str]]:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/{name}", errors="replace") as file:
        return [line.split() for line in file]
    return []
