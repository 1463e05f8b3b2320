"""Python loads this in each process of a pool under test. Files in the folder $FAULTS say what goes wrong.

crash   names a step, at which the process that reaches it deletes the file and dies
clock   holds the seconds that are added to the time of day
"""

import os
import signal
import sys
import time

FOLDER = os.environ["FAULTS"]
real_time = time.time


def told(name):
    try:
        descriptor = os.open(f"{FOLDER}/{name}", os.O_RDONLY)
    except FileNotFoundError:
        return ""
    try:
        return os.read(descriptor, 100).decode()
    finally:
        os.close(descriptor)


def reach(step):
    if told("crash") == step:
        os.unlink(f"{FOLDER}/crash")
        os.kill(os.getpid(), signal.SIGKILL)


def steps_of(writes, written):
    attempts = b"".join(row.attempt or b"" for row in writes.jobs)
    if writes.departed:
        yield "committing the completion"
    elif b'"outcome"' in attempts:
        yield "committing the winner"
    elif b'"moves"' in attempts:
        yield "committing the list of files"
    elif attempts:
        yield "committing the epoch"
    if written and ENDED:
        yield "forgetting the event"


ENDED = []


def in_access_point():
    from kuntur.ap import committer
    from kuntur.ap.store import Store

    committer.HUNG_AFTER_S = float(told("hung") or committer.HUNG_AFTER_S)
    commit = Store.commit

    def commit_or_crash(store, writes, marks, written):
        steps = list(steps_of(writes, written))
        for step in steps:
            reach(f"before {step}")
        chunks = commit(store, writes, marks, written)
        for step in steps:
            reach(f"after {step}")
        ENDED[:] = writes.departed or ([] if writes.clusters else ENDED)
        return chunks

    def hear(event, arguments):
        if event == "os.rename" and str(arguments[1]).endswith(".second"):
            reach("between renaming the outputs")

    Store.commit = commit_or_crash
    sys.addaudithook(hear)


def in_execution_point():
    from kuntur.ep.core.point import ExecutionPoint
    from kuntur.protocol import claims

    handle = ExecutionPoint.handle

    def handle_or_crash(core, event, now):
        if any(isinstance(message, claims.Release) for message in getattr(event, "messages", ())):
            reach("before releasing the sandbox")
        actions = handle(core, event, now)
        if any(getattr(getattr(action, "message", None), "outcome", None) for action in actions):
            reach("before reporting the outcome")
        return actions

    ExecutionPoint.handle = handle_or_crash


time.time = lambda: real_time() + float(told("clock") or 0)
if "kuntur.ap" in sys.orig_argv:
    in_access_point()
if "kuntur.ep" in sys.orig_argv:
    in_execution_point()
