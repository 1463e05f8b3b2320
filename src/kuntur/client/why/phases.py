"""What a job is doing, phase by phase."""

import shlex
import time
from collections.abc import Callable

from kuntur.client.job_facts import is_dag
from kuntur.client.left_output import stderr_end
from kuntur.client.why import endings, holds, waiting
from kuntur.client.why.case import START_NOW, Answer, Case, Fix, State
from kuntur.model import wording
from kuntur.model.states import Phase


def answer(case: Case) -> Answer:
    phase = Phase(case.ad.text("Phase"))
    found = PHASES[phase](case)
    return found._replace(
        cause=found.cause or phase.name.lower(), details=[*found.details, *_past(case, phase)]
    )


def _past(case: Case, phase: Phase) -> list[str]:
    """Why a job that is under way is not on its first try."""
    ad = case.ad
    if phase in (Phase.HELD, Phase.REMOVED, Phase.COMPLETED, Phase.BACKING_OFF):
        return []
    said = []
    if vacates := ad.integer("NumVacates"):
        times = "once" if vacates == 1 else f"{vacates} times, last"
        said.append(f"It was interrupted {times} because: {ad.text('VacateReason').rstrip('.')}.")
    if ad.integer("NumJobCompletions") and "RequeueReason" in ad and phase is not Phase.DELIVERING:
        said.append(f"Its last try {endings.ending(ad)}, and its policy has it run again.")
    return said


def _where(case: Case) -> str:
    ad = case.ad
    if routed := ad.text("RoutedToJobId"):
        return f"as the routed job {routed}"
    return f"on {ad.text('RemoteHost') or ad.text('GridResource') or 'the access point'}"


def _since(case: Case, attribute: str) -> str:
    return wording.span(case.now - case.ad.integer(attribute, int(case.now)))


def _start_time(case: Case) -> str:
    starts_at = min(max(case.ad.integer("DeferralTime"), 0), 2**37)
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(starts_at))
    return f"{when}, in {wording.span(starts_at - case.now)}"


def _running(text: str, *details: str) -> Answer:
    return Answer(State.RUNNING, "", text, details)


def _elsewhere(case: Case) -> Answer:
    """Its PhaseReason has the other system's own words."""
    ad = case.ad
    fix = Fix("To see how that system is doing", "condor_status -grid")
    if routed := ad.text("RoutedToJobId"):
        fix = Fix("To ask about that job", f"kuntur job why {shlex.quote(routed)}")
    elif annex := ad.text("AnnexName"):
        fix = Fix("To see its annex", f"kuntur annex status {shlex.quote(annex)}")
    return Answer(State.WAITING, "", f"is waiting: {ad.text('PhaseReason').rstrip('.')}", fixes=[fix])


def _unavailable(case: Case) -> Answer:
    since = f"That has been so for {_since(case, 'GridResourceUnavailableTime')}."
    return _elsewhere(case)._replace(details=[since, "The access point keeps trying."])


def _scheduled(case: Case) -> Answer:
    if "DeferralTime" not in case.ad:  # an annex's pilot that starts on demand
        return _elsewhere(case)
    fix = Fix(f"To run {case.it} now", f"condor_qedit {case.selector()} {START_NOW}")
    return Answer(State.WAITING, "", f"is waiting for its start time, {_start_time(case)}", fixes=[fix])


def _deferred(case: Case) -> Answer:
    return Answer(State.WAITING, "", f"is ready {_where(case)}, and starts at {_start_time(case)}")


def _backing_off(case: Case) -> Answer:
    rest_s = max(case.standing.resumes_in_s, case.ad.integer("JobCoolDownExpiration") - case.now)
    again = f"It is tried again in {wording.span(rest_s)}."
    fix = Fix("To stop trying", f"condor_hold {case.selector()}")
    text = f"is waiting: {case.ad.text('PhaseReason').rstrip('.')}"
    return Answer(State.WAITING, "", text, [again], [fix], stderr=stderr_end(case.ad))


def _start_delay(case: Case) -> Answer:
    text = f"has a slot, and starts in {wording.span(case.standing.resumes_in_s)}"
    return Answer(State.WAITING, "", f"{text}: {case.ad.text('PhaseReason')}")


def _transfer_queue(case: Case) -> Answer:
    place = case.standing.transfer_place
    is_output = case.ad.boolean("TransferringOutput")
    what = "to send its output" if is_output else "to get its input"
    setting = "MAX_CONCURRENT_DOWNLOADS" if is_output else "MAX_CONCURRENT_UPLOADS"
    return Answer(
        State.WAITING,
        "",
        f"is {wording.ordinal(place) if place else 'waiting'} in the transfer queue, {what}",
        [f"{setting} and FILE_TRANSFER_DISK_LOAD_THROTTLE limit how many transfers go at once."],
        facts={"place": place} if place else {},
    )


def _receiving(case: Case) -> Answer:
    megabytes = case.ad.integer("TransferInputSizeMB")
    how_much = f" ({wording.size(megabytes * wording.MB)})" * (megabytes > 1)
    return _running(f"has been getting its input{how_much} {_where(case)} for {_since(case, 'ShadowBday')}")


def _pulling(case: Case) -> Answer:
    image = case.ad.text("DockerImage") or case.ad.text("ContainerImage") or case.ad.text("SingularityImage")
    return _running(f"is waiting {_where(case)} for the image {image} to be fetched, which is done only once")


def _executing(case: Case) -> Answer:
    ad = case.ad
    running = _running(f"has been running {_where(case)} for {_since(case, 'JobCurrentStartExecutingDate')}")
    if is_dag(ad):
        return running._replace(fixes=[Fix("To see its nodes", f"kuntur dag status {case.cluster}")])
    details = []
    if (used := ad.integer("MemoryUsage")) and (asked := ad.integer("RequestMemory")):
        memory = f"{wording.amount('Memory', used)} of the {wording.amount('Memory', asked)}"
        details.append(f"It has used up to {memory} of memory that it asked for.")
    fixes = [Fix("To watch its output", f"kuntur job out -f {case.id}")] * (ad.text("Out") != "/dev/null")
    return running._replace(details=details, fixes=fixes)


def _suspended(case: Case) -> Answer:
    reason, text = case.ad.text("PhaseReason"), f"has been suspended for {_since(case, 'LastSuspensionTime')}"
    if "SUSPEND" in reason:
        later = "It goes on when the machine's CONTINUE is true, or runs elsewhere if PREEMPT is first."
        return Answer(State.WAITING, "", f"{text}, {reason}", [later])
    fix = Fix(f"To let {case.it} go on", f"condor_continue {case.selector()}")
    return Answer(State.STUCK, "", f"{text}, by condor_suspend", fixes=[fix])


def _stopping(case: Case) -> Answer:
    reason = case.ad.text("PhaseReason").rstrip(".")
    why = "the machine wants its slot back" if reason.startswith("on ") else reason
    return _running(f"is being stopped {_where(case)}: {why}", "It is killed if it does not exit in time.")


def _disconnected(case: Case) -> Answer:
    lease = wording.span(case.ad.integer("JobLeaseDuration"))
    later = f"If the machine stays away for the job's lease of {lease}, the job runs elsewhere."
    return Answer(State.RUNNING, "", f"is cut off: {case.ad.text('PhaseReason')}", [later])


PHASES: dict[Phase, Callable[[Case], Answer]] = {
    Phase.MATCHING: waiting.waiting,
    Phase.SCHEDULED: _scheduled,
    Phase.BACKING_OFF: _backing_off,
    Phase.START_DELAY: _start_delay,
    Phase.STARTING: lambda case: _running(f"is starting {_where(case)}"),
    Phase.TRANSFER_QUEUE: _transfer_queue,
    Phase.RECEIVING_INPUT: _receiving,
    Phase.PULLING_IMAGE: _pulling,
    Phase.DEFERRED: _deferred,
    Phase.EXECUTING: _executing,
    Phase.SUSPENDED: _suspended,
    Phase.CHECKPOINTING: lambda case: _running(f"is saving a checkpoint {_where(case)}, and then goes on"),
    Phase.STOPPING: _stopping,
    Phase.SENDING_OUTPUT: lambda case: _running(f"has ended {_where(case)}, and is sending its output"),
    Phase.DELIVERING: lambda _: _running("has ended, and its output is being put in place"),
    Phase.DISCONNECTED: _disconnected,
    Phase.TO_BE_SENT: _elsewhere,
    Phase.UNAVAILABLE: _unavailable,
    Phase.QUEUED_ELSEWHERE: _elsewhere,
    Phase.HELD: holds.held,
    Phase.REMOVED: endings.removed,
    Phase.COMPLETED: endings.completed,
}
