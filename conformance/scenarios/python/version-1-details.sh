# The older modules build expressions with operators, give lists for keys, and print event types by name.
. "$SCENARIO_DIR/prelude.bash"
py <<'END'
import classad, classad2, htcondor
from checks import same

slot = classad.ClassAd({"Name": "slot1@north", "Memory": 2048, "Half": classad.ExprTree("Memory / 2")})
same(1024, slot["Half"].eval())
same(True, (classad.Attribute("Memory") > 1024).and_(classad.Function("regexp", "^slot[0-9]+@", classad.Attribute("Name"))).eval(slot))
same("north", classad2.ExprTree(r'regexps("@(.+)", "slot1@north", "\\1")').eval())

job = htcondor.Submit("executable = /bin/echo\narguments = $(Item)\nhold = true\nlog = log\nqueue in (a b)")
same(["a", "b"], list(job.itemdata()))
same(["arguments", "executable", "hold", "log"], sorted(job.keys() + []))
same(2, htcondor.Schedd().submit(job, itemdata=job.itemdata()).num_procs())
same(["a", "b"], sorted(ad["Args"] for ad in htcondor.Schedd().xquery(projection=["Args"])))
event = next(htcondor.JobEventLog("log").events(60))
same(("SUBMIT", htcondor.JobEventType.names["SUBMIT"]), (str(event.type), htcondor.JobEventType.values[0]))
assert "SubmitHost" in event.keys()[:]
END
