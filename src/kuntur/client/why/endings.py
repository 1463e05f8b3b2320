"""How a job ended."""

import os
import re
import shlex
import signal
from collections.abc import Iterator
from contextlib import suppress

from kuntur.classad import Ad
from kuntur.client.job_facts import has_failed, is_dag
from kuntur.client.left_output import stderr_end
from kuntur.client.why.case import Answer, Case, Fix, State
from kuntur.model import wording
from kuntur.model.arguments import environment_of

_NOT_FOUND, _BY_SHELL = 127, 128
_CODES = {
    126: "A shell exits so when a command is not executable.",
    _NOT_FOUND: "A shell exits so when a command is not found.",
}
_SIGNALS: dict[int, str] = {
    signal.SIGKILL: "That often means that the machine ran out of memory.",
    signal.SIGSEGV: "The program crashed by using memory that was not its own.",
    signal.SIGABRT: "The program gave up, as after a failed assertion.",
    signal.SIGILL: "The program may have been built for a newer processor than that machine's.",
    signal.SIGBUS: "A file that the program had mapped may have been changed, or a disk may be full.",
    signal.SIGFPE: "The program crashed in arithmetic, as by dividing an integer by zero.",
}


def ending(ad: Ad) -> str:
    if ad.boolean("ExitBySignal"):
        return f"was killed by {_signal_name(ad.integer('ExitSignal'))}"
    return f"exited with {ad.integer('ExitCode')}"


def completed(case: Case) -> Answer:
    ad = case.ad
    text = f"it {ending(ad)}"
    if ad.integer("NumJobStarts"):
        seconds = ad.integer("LastRemoteWallClockTime")
        text += f" after {wording.span(seconds)}" if seconds > 1 else " almost at once"
    if ad.boolean("DataflowJobSkipped"):
        text = "skip_if_dataflow passed it over, since its outputs are newer than its inputs"
    if not has_failed(ad):
        is_spooled = "SUBMIT_Iwd" in ad and ad.boolean("LeaveJobInQueue")
        fixes = [Fix("To fetch the output", f"condor_transfer_data {case.selector()}")] * is_spooled
        return Answer(State.SUCCEEDED, "succeeded", f"succeeded: {text}", fixes=fixes)
    by_signal, code = ad.boolean("ExitBySignal"), ad.integer("ExitCode")
    details = [_SIGNALS.get(ad.integer("ExitSignal"), "") if by_signal else _CODES.get(code, "")]
    if not by_signal and code - _BY_SHELL in _SIGNALS:
        number = code - _BY_SHELL
        details = [
            f"A shell exits so when its command is killed by {_signal_name(number)}. {_SIGNALS[number]}"
        ]
    if (tries := ad.integer("NumJobCompletions")) > 1:
        details.append(f"That was the last of {tries} tries.")
    stderr = stderr_end(ad)
    details += _left_behind(ad, "\n".join(stderr))
    if ad.text("Err") in ("", os.devnull):
        details.append("Its stderr was not kept: for that, add `error = FILE` to the submit file.")
    return Answer(
        State.FAILED,
        "signal" if by_signal else "exit_code",
        f"failed: {text}",
        list(filter(None, details)),
        [_again(case)],
        {"signal": ad.integer("ExitSignal")} if by_signal else {"exit_code": code},
        stderr,
    )


def removed(case: Case) -> Answer:
    ad = case.ad
    reason = ad.text("RemoveReason").rstrip(".")
    found = re.fullmatch(r"(?s)(.*) \(by user (.*)\)", reason)
    text = f"was removed: {reason}"
    if found:
        text = f"was removed by {found[2]}" + f": {found[1]}" * (found[1] != "via condor_rm")
    details = [f"It was last held because: {ad.text('LastHoldReason')}"] * ("LastHoldReason" in ad)
    return Answer(State.REMOVED, "removed", text, details)


def _left_behind(ad: Ad, stderr: str) -> Iterator[str]:
    """Why a program that works in its owner's shell may not as a job."""
    if ad.integer("ExitCode") == _NOT_FOUND or "ModuleNotFoundError" in stderr:
        with suppress(ValueError):
            if "PATH" not in environment_of(ad):
                yield "A job has your PATH, and so your virtual environment, only with `getenv = PATH`."
    if "JobCurrentStartTransferInputDate" in ad and "No such file" in stderr:
        machine = ad.text("LastRemoteHost").rpartition("@")[2]
        yield f"It ran in a scratch folder on {machine}, so name the files it reads in transfer_input_files."


def _again(case: Case) -> Fix:
    ad = case.ad
    if is_dag(ad):
        return Fix("To see which of its nodes failed", f"kuntur dag status {case.cluster}")
    if "DAGManJobId" in ad:
        node, dag = shlex.quote(ad.text("DAGNodeName")), ad.integer("DAGManJobId")
        return Fix(f"It is the node {node} of a DAG. To see how that fares", f"kuntur dag status {dag}")
    return Fix(f"To run {case.it} again", f"kuntur job retry {case.ids}")


def _signal_name(number: int) -> str:
    names = {each.value: f" ({each.name})" for each in signal.Signals}
    return f"signal {number}{names.get(number, '')}"
