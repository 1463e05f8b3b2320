# Like Galaxy: the old runner searches the event log's text, and the new one polls it with htcondor2.
printf '%s\n' 'getenv = true' 'universe = vanilla' 'notification = NEVER' 'executable = /bin/true' 'log = old.log' queue >old.sub
matches 'submitted to cluster 1\.' "$(condor_submit old.sub)"
finish old.log
same 2 "$(grep -cE '^00[15] \(001\.' old.log)"

"${CLIENTS:-/var/tmp/htcondor-clients}/bin/python" - <<'END'
import time
import htcondor2
from htcondor2 import JobEventType as Type

def run(name, lines):
    open(f"{name}.log", "w").close()
    log = htcondor2.JobEventLog(f"{name}.log")
    cluster = htcondor2.Schedd().submit(htcondor2.Submit(f"{lines}\nlog = {name}.log\nqueue")).cluster()
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        for event in log.events(stop_after=0):
            assert event.cluster == cluster and event.type != Type.SHADOW_EXCEPTION, event
            if event.type in (Type.JOB_TERMINATED, Type.JOB_HELD):
                return event
        time.sleep(0.1)

assert run("failing", "executable = /bin/false")["ReturnValue"] == 1
held = run("held", 'executable = /bin/true\non_exit_hold = true\non_exit_hold_reason = "too large"')
assert (held["HoldReasonCode"], held["HoldReason"]) == (3, "too large"), dict(held)
assert htcondor2.Schedd().act(htcondor2.JobAction.Remove, f"ClusterId == {held.cluster}")["TotalSuccess"] == 1
END
