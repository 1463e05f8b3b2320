"""Submitting. The commands do it, so a form means just what it would in a terminal."""

import os
import re
import subprocess

from kuntur.config.installation import commands_folder
from kuntur.model.errors import KunturError
from kuntur.web.visit import Done, View, Visit

SUBMITTING_MAX_S = 300
EXAMPLE = """\
executable = /bin/echo
arguments = hello from job $(Process)
output = hello.$(Process).out
error = hello.$(Process).err
request_memory = 100MB
queue 3
"""


def show(visit: Visit) -> View:
    return _form(os.getcwd(), "", EXAMPLE, "")


def submit(visit: Visit) -> View | Done:
    folder, file, description = visit.text("folder"), visit.text("file"), visit.fields.get("description", "")
    is_file = visit.choice("from", ("file", "description"), "description") == "file"
    is_dag = is_file and file.lower().endswith(".dag")
    try:
        if is_file and not file:
            raise KunturError("Name a submit file, or a DAG.")
        command, path = "condor_submit_dag" if is_dag else "condor_submit", os.path.expanduser(file)
        argument = (f"./{path}" if path.startswith("-") else path) if is_file else "-"
        text = "" if is_file else description
        said = _run(command, argument, os.path.expanduser(folder), text, visit.pool.environ)
    except KunturError as error:
        return _form(folder, file, description, str(error))
    clusters = re.findall(r"submitted to cluster (\d+)", said)
    path = f"/dags/{clusters[0]}" if is_dag and clusters else f"/jobs?q={'+'.join(clusters[:20])}"
    return Done(path, said)


def _run(command: str, argument: str, folder: str, text: str, environ: dict[str, str]) -> str:
    if not os.path.isdir(folder):
        raise KunturError(f"There is no folder {folder!r}.")
    try:
        done = subprocess.run(
            [os.path.join(commands_folder(), command), argument],
            env=os.environ | environ,
            cwd=folder,
            input=text,
            capture_output=True,
            errors="replace",
            timeout=SUBMITTING_MAX_S,
        )
    except subprocess.TimeoutExpired:
        raise KunturError(f"{command} was stopped after {SUBMITTING_MAX_S} seconds.") from None
    except (OSError, ValueError) as error:
        raise KunturError(f"{command} could not be run: {error}") from None
    if done.returncode:
        raise KunturError(done.stderr.strip() or done.stdout.strip())
    results = [line for line in done.stdout.splitlines() if "submitted to cluster" in line]
    return (
        "\n".join([*results, done.stderr]).strip() or "No job was submitted: the queue statement makes none."
    )


def _form(folder: str, file: str, description: str, mistake: str) -> View:
    shown = {"folder": folder, "file": file, "description": description, "mistake": mistake}
    return View("submit.html", shown, 422 if mistake else 200)
