# Schedd.act suspends, continues and evicts a running job, and takes over a hold that was not the user's.
. "$SCENARIO_DIR/prelude.bash"
py <<'END'
import getpass
import htcondor2
from htcondor2 import JobAction, JobEventType as Type, Submit
from checks import becomes, same

schedd = htcondor2.Schedd()
schedd.submit(Submit(executable="/bin/sleep", arguments="600", log="job.log", requirements="NumJobStarts == 0"))
schedd.submit(Submit(executable="/bin/true", hold="true"), count=2)
log = htcondor2.JobEventLog("job.log")
until = lambda kind: next(event for event in log.events(stop_after=60) if event.type == kind)
values = lambda cluster, name: [ad[name] for ad in schedd.query(f"ClusterId == {cluster}", [name])]

until(Type.EXECUTE)
becomes([1], lambda: values(1, "NumJobStarts"))
(user,) = schedd.queryUserAds(projection=["Owner", "Enabled"])
same((getpass.getuser(), True), (user["Owner"], user["Enabled"]))
for action, event, status in (
    (JobAction.Suspend, Type.JOB_SUSPENDED, 7),
    (JobAction.Continue, Type.JOB_UNSUSPENDED, 2),
    (JobAction.Vacate, Type.JOB_EVICTED, 1),
):
    result = schedd.act(action, ["1.0"])
    same((1, 3), (result["TotalSuccess"], result["TotalJobAds"]))
    until(event)
    becomes([status], lambda: values(1, "JobStatus"))

same([15, 15], values(2, "HoldReasonCode"))
same(2, schedd.act(JobAction.Hold, 2)["TotalSuccess"])
same([1, 1], values(2, "HoldReasonCode"))
same(1, schedd.act(JobAction.Hold, "2.0")["TotalAlreadyDone"])
same(1, schedd.act(JobAction.Vacate, "2.0")["TotalBadStatus"])
assert "ServerTime" in schedd.query(limit=1)[0]
END
