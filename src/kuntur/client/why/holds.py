"""Why a job is held."""

import errno
import re
from collections.abc import Callable

from kuntur.client.job_facts import has_failed
from kuntur.client.left_output import stderr_end
from kuntur.client.usage import roomier
from kuntur.client.why import endings
from kuntur.client.why.case import START_NOW, Answer, Case, Fix, State
from kuntur.model import wording
from kuntur.model.holds import DISK_SUBCODE, HoldCode

_TRANSFER = r"(?s)Transfer \w+ files failure at (access|execution) point .*?\. Details: (.*)"
_FILE_FAULT = r"(?s)(?:reading from|writing to) file (.*): \(errno \d+\) (.*)"
_EXEC_FIXES = {
    errno.ENOENT: "Check the script's first line; dos2unix mends Windows line ends. Then",
    errno.ENOEXEC: "If it is a script, give it a first line such as #!/bin/sh. Then",
    errno.EACCES: "Make it executable with chmod +x. Then",
}


def held(case: Case) -> Answer:
    number, subcode = case.ad.integer("HoldReasonCode"), case.ad.integer("HoldReasonSubCode")
    code = HoldCode(number) if number in HOLDS else HoldCode.Unspecified
    answer = HOLDS[code](case)
    details = list(answer.details)
    if (holds := case.ad.integer("NumHolds")) > 1:
        details.append(f"It has been held {holds} times.")
    facts = {"code": number, "subcode": subcode, "reason": case.ad.text("HoldReason"), **answer.facts}
    return answer._replace(cause=code.name, details=details, facts=facts)


def _reason(case: Case) -> str:
    """To follow a colon."""
    reason = case.ad.text("HoldReason").strip().rstrip(".") or "no reason was recorded"
    reason = re.sub(r"^Error from \S+: ", "", reason)
    return reason[0].lower() + reason[1:] if re.match(r"[A-Z][a-z]* ", reason) else reason


def _held(text: str, *fixes: Fix) -> Answer:
    return Answer(State.HELD, "", f"is held: {text}", fixes=fixes)


def _release(case: Case, advice: str) -> Fix:
    return Fix(advice, f"condor_release {case.selector()}")


def _edit(case: Case, advice: str, changes: str) -> Fix:
    jobs = case.selector()
    return Fix(advice, f"condor_qedit {jobs} {changes} && condor_release {jobs}")


def _mend(advice: str) -> Callable[[Case], Answer]:
    """For a hold whose reason says it all."""
    return lambda case: _held(_reason(case), _release(case, advice))


def _resubmit(advice: str) -> Callable[[Case], Answer]:
    return lambda case: _held(_reason(case), _start_over(case, advice))


def _start_over(case: Case, advice: str) -> Fix:
    return Fix(f"{advice}, and submit again after", f"condor_rm {case.selector()}")


def _by_user(case: Case) -> Answer:
    found = re.fullmatch(r"(?s)(.*) \(by user (.*)\)", case.ad.text("HoldReason"))
    text = _reason(case)
    if found:
        text = f"{found[2]} put it on hold" + f', saying "{found[1]}"' * (found[1] != "via condor_hold")
    return _held(text, _release(case, f"To let {case.it} run"))


def _on_submission(case: Case) -> Answer:
    return _held("it was submitted with hold = true", _release(case, f"To let {case.it} run"))


def _spooling(case: Case) -> Answer:
    text = "its input is still being copied to the access point, and it is released when that is done"
    return _held(text, _start_over(case, "If the condor_submit -spool that copies it has stopped, give up"))


def _own_policy(case: Case) -> Answer:
    ad = case.ad
    is_on_exit = "PeriodicHold" not in ad.text("HoldReason") and ad.boolean("OnExitHold")
    name, command = ("OnExitHold", "on_exit_hold") if is_on_exit else ("PeriodicHold", "periodic_hold")
    text = f"its own {command} became true"
    is_custom = not ad.text("HoldReason").startswith("The job attribute ")
    answer = _held(
        f"{text}: {_reason(case)}" if is_custom else text,
        Fix(f"To run {case.it} again", f"kuntur job retry {case.ids}")
        if is_on_exit
        else _edit(case, f"To run {case.it} without that rule", f"{name} false"),
    )
    details = [f"The rule is: {ad[name]}"] if name in ad else []
    if not is_on_exit:
        return answer._replace(details=details)
    return answer._replace(details=[*details, f"It {endings.ending(ad)}."], stderr=stderr_end(ad))


def _not_started(case: Case) -> Answer:
    advice = _EXEC_FIXES.get(case.ad.integer("HoldReasonSubCode"), "Once that is mended")
    text = _reason(case)
    return _held(text, _release(case, advice if "execute" in text else "Once that is mended"))


def _transfer(case: Case) -> Answer:
    is_input = case.ad.integer("HoldReasonCode") == HoldCode.TransferInputError
    side = "input" if is_input else "output"
    found = re.search(_TRANSFER, case.ad.text("HoldReason"))
    place, detail = found.groups() if found else ("", _reason(case))
    fault = re.fullmatch(_FILE_FAULT, detail)
    is_missing = case.ad.integer("HoldReasonSubCode") == errno.ENOENT
    if fault and is_missing and not is_input and place == "execution":
        return _not_made(case, fault[1])
    if fault and is_missing and is_input:
        return _held(f"its input {fault[1]} does not exist", _release(case, "Put the file there. Then"))
    if fault:
        doing = "read" if detail.startswith("reading") else "written"
        detail = f"{fault[1]} could not be {doing} on the {place} point ({fault[2]})"
    return _held(f"its {side} could not be transferred: {detail}", _release(case, "Once that is mended"))


def _not_made(case: Case, path: str) -> Answer:
    ad = case.ad
    names = [name.strip() for name in ad.text("TransferOutput").split(",")]
    name = next((each for each in names if each and path.rstrip("/").endswith(each.rstrip("/"))), path)
    text = f"it {endings.ending(ad)} without making {name}, which transfer_output_files lists"
    if has_failed(ad):
        fix = Fix("The program failed first. Once that is mended", f"kuntur job retry {case.ids}")
    else:
        fix = _start_over(case, "Make that line and the program agree on the name")
    return _held(text, fix)._replace(stderr=stderr_end(ad), facts={"file": name})


def _too_much_transfer(side: str) -> Callable[[Case], Answer]:
    def explain(case: Case) -> Answer:
        return _held(_reason(case), _edit(case, "To lift the limit", f"MaxTransfer{side}MB -1"))

    return explain


def _out_of_resources(case: Case) -> Answer:
    ad = case.ad
    resource = "Disk" if ad.integer("HoldReasonSubCode") == DISK_SUBCODE else "Memory"
    asked, said = ad.integer(f"Request{resource}"), re.search(r"used (\d+) [MK]B", ad.text("HoldReason"))
    used = int(said[1]) if said else ad.integer(f"{resource}Usage")
    text = f"it needed more {resource.lower()} than the {wording.amount(resource, asked)} that it asked for"
    details = [f"It had reached {wording.amount(resource, used)} when it was stopped."] * (used > asked)
    more = wording.amount(resource, roomier(resource, max(2 * asked, used))).replace(" ", "").replace(",", "")
    fix = Fix(f"To run {case.it} with more", f"kuntur job retry {case.ids} --{resource.lower()} {more}")
    return _held(text, fix)._replace(
        details=details, facts={"resource": resource, "wanted": asked, "used": used}
    )


def _out_of_time(attribute: str, command: str) -> Callable[[Case], Answer]:
    def explain(case: Case) -> Answer:
        allowed_s = case.ad.integer(attribute)
        text = f"it ran for longer than its {command} of {wording.span(allowed_s)}"
        return _held(text, _edit(case, "To allow twice that", f"{attribute} {2 * allowed_s}"))

    return explain


def _missed(case: Case) -> Answer:
    text = _reason(case).replace("job missed deferred execution time", "it missed its deferral_time")
    return _held(text, _edit(case, f"To run {case.it} now", START_NOW))


def _by(whose: str, advice: str) -> Callable[[Case], Answer]:
    return lambda case: _held(f"{whose} stopped it: {_reason(case)}", _release(case, advice))


HOLDS: dict[int, Callable[[Case], Answer]] = {
    HoldCode.Unspecified: _mend("Once that is mended"),
    HoldCode.UserRequest: _by_user,
    HoldCode.JobPolicy: _own_policy,
    HoldCode.CorruptedCredential: _mend(
        "Add the credential with `kuntur wallet add`, or renew the proxy. Then"
    ),
    HoldCode.JobPolicyUndefined: _resubmit("Simplify that expression"),
    HoldCode.FailedToCreateProcess: _not_started,
    HoldCode.UnableToOpenOutput: _mend("See that its folder exists and that you may write there. Then"),
    HoldCode.UnableToOpenInput: _mend("Put the file there. Then"),
    HoldCode.UnableToOpenOutputStream: _transfer,
    HoldCode.TransferOutputError: _transfer,
    HoldCode.TransferInputError: _transfer,
    HoldCode.IwdError: _mend("Make that folder again. Then"),
    HoldCode.SubmittedOnHold: _on_submission,
    HoldCode.SpoolingInput: _spooling,
    HoldCode.MissedDeferredExecutionTime: _missed,
    HoldCode.StartdHeldJob: _by("the policy of the machine that ran it", "To try again"),
    HoldCode.UnableToInitUserLog: _mend("See that you may write its log. Then"),
    HoldCode.InvalidCronSettings: _resubmit("Mend the cron_ lines"),
    HoldCode.SystemPolicy: _by("the access point's policy", "Once that no longer applies"),
    HoldCode.MaxTransferInputSizeExceeded: _too_much_transfer("Input"),
    HoldCode.MaxTransferOutputSizeExceeded: _too_much_transfer("Output"),
    HoldCode.JobOutOfResources: _out_of_resources,
    HoldCode.InvalidDockerImage: _resubmit("Check the image's name and tag"),
    HoldCode.FailedToCheckpoint: _mend("See that it writes all of transfer_checkpoint_files. Then"),
    HoldCode.SingularityTestFailed: _resubmit("Check the image"),
    HoldCode.JobDurationExceeded: _out_of_time("AllowedJobDuration", "allowed_job_duration"),
    HoldCode.JobExecuteExceeded: _out_of_time("AllowedExecuteDuration", "allowed_execute_duration"),
}
