"""What the keeper is asked to start, and what it means for the job when it cannot."""

import errno

from kuntur.classad import Ad, Context, Expr
from kuntur.ep.core.attempt import Attempt
from kuntur.ep.core.launch import Command, Launch
from kuntur.ep.core.terms import Terms
from kuntur.keeper.messages import Spawn, SpawnFailed, Step
from kuntur.model.arguments import arguments_of, environment_of
from kuntur.model.holds import HoldCode
from kuntur.model.posix import strerror
from kuntur.model.states import Universe
from kuntur.protocol.claims import Failed

_FAILURES = {
    Step.USER: (HoldCode.FailedToCreateProcess, "Cannot become the user who is to run '{}'"),
    Step.CWD: (HoldCode.IwdError, "Cannot access initial working directory '{}'"),
    Step.STDIN: (HoldCode.UnableToOpenInput, "Failed to open '{}' as standard input"),
    Step.STDOUT: (HoldCode.UnableToOpenOutput, "Failed to open '{}' as standard output"),
    Step.STDERR: (HoldCode.UnableToOpenOutput, "Failed to open '{}' as standard error"),
    Step.EXEC: (HoldCode.FailedToCreateProcess, "Failed to execute '{}'"),
    Step.FORK: (None, "The machine could not make a process for '{}'"),
}
_LIKELY_CAUSES = {
    errno.ENOENT: "It is missing, or its #! line names a missing program or ends in a carriage return.",
    errno.ENOEXEC: "It is a script with no #! line, or a program for another kind of machine.",
    errno.EACCES: "It may lack the permission to execute: see chmod +x.",
}
_PASSING_ERRORS = (errno.ENOMEM, errno.EAGAIN, errno.EMFILE, errno.ENFILE)


def spawn_request(attempt: Attempt, terms: Terms, context: Context) -> Spawn:
    """Raises ValueError if the job's arguments or environment make no sense."""
    job, launch = attempt.job, attempt.launch
    assert launch
    scheduler = job.lookup("jobuniverse") == Universe.SCHEDULER
    append = launch.append or scheduler or attempt.started_at is not None
    nice = terms.renice.evaluate(job, None, context) if isinstance(terms.renice, Expr) else terms.renice
    variables = environment(attempt, launch, terms)
    argv = [launch.executable, *arguments_of(job)]
    if launch.wrap:
        argv, variables = launch.wrap(Command(argv, variables))
    command = [*filter(None, [terms.wrapper]), *argv]
    return Spawn(
        key=attempt.key,
        executable=_bytes(command[0]),
        argv=_encoded(command),
        env=_encoded(list(map("=".join, variables.items()))),
        cwd=_bytes(launch.cwd),
        stdin=_bytes(launch.stdin),
        stdout=_bytes(launch.stdout),
        stderr=_bytes(launch.stderr),
        append_stdout=append,
        append_stderr=append,
        nice=min(max(nice, 0), 19) if isinstance(nice, int) else 0,
        core_bytes=_limit(job, "coresize") or 0,
        stack_bytes=_limit(job, "stacksize"),
        uid=launch.account.uid if launch.account else None,
        exclusive=bool(launch.account and launch.account.is_slots),
        limits=launch.limits,
        forks=launch.forks,
        note=attempt.note(),
        lease="" if attempt.lease_s is None else attempt.peer.address,
        lease_seconds=attempt.lease_s or 0.0,
    )


def _limit(job: Ad, key: str) -> int | None:
    value = None if job.lookup(key) is None else job.evaluate(key, None, Context.brief())
    return int(value) if isinstance(value, int) else None


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _encoded(words: list[str]) -> list[bytes]:
    """In one call, which is several times quicker than one for each. No word holds a NUL."""
    return _bytes("\0".join(words)).split(b"\0")


def environment(attempt: Attempt, launch: Launch, terms: Terms) -> dict[str, str]:
    slot = attempt.claim.slot if attempt.claim else None
    threads = dict.fromkeys(terms.thread_variables, str(max(1, slot.amounts["Cpus"]))) if slot else {}
    variables = {
        **threads,
        **terms.environment,
        **_own_environment(attempt),
        **launch.environment,
        **(attempt.claim.variables if attempt.claim else {}),
        "BATCH_SYSTEM": "HTCondor",
        "APPTAINER_CACHEDIR": attempt.scratch,
        "SINGULARITY_CACHEDIR": attempt.scratch,
        "_CONDOR_SLOT": slot.short_name if slot else "",
    }
    if terms.sets_home:
        account = launch.account
        variables.setdefault("HOME", (account and account.home) or attempt.scratch)
    if attempt.job.lookup("jobuniverse") == Universe.SCHEDULER:
        variables["CONDOR_ID"] = str(attempt.id.job)
    return variables


def _own_environment(attempt: Attempt) -> dict[str, str]:
    job, cluster = attempt.job, attempt.cluster
    assert cluster
    for key in ("environment", "env", "envdelim"):
        stored = job.lookup(key)
        if stored is not cluster.ad.lookup(key) or isinstance(stored, Expr):
            return environment_of(job)
    if cluster.environment is None:
        cluster.environment = environment_of(job)
    return cluster.environment


def spawn_failure(attempt: Attempt, failure: SpawnFailed) -> Failed:
    hold_code, template = _FAILURES[failure.step]
    reason = template.format(failure.path.decode(errors="surrogateescape"))
    if failure.step is Step.EXEC and (arguments := " ".join(arguments_of(attempt.job))):
        reason += f" with arguments {arguments:.200}"
    reason += f": (errno={failure.errno}: '{strerror(failure.errno)}')"
    if failure.step is Step.EXEC and failure.errno in _LIKELY_CAUSES:
        reason += f". {_LIKELY_CAUSES[failure.errno]}"
    return failure_at(attempt, reason, None if failure.errno in _PASSING_ERRORS else hold_code, failure.errno)


def failure_at(attempt: Attempt, reason: str, hold_code: int | None, subcode: int = 0) -> Failed:
    """A failure whose reason says where it happened."""
    assert attempt.slot is not None
    return Failed(f"Error from {attempt.slot.text('Name')}: {reason}", hold_code, subcode)
