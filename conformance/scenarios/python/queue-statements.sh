# A Submit object keeps its queue statement, and count, queue and itemdata override it.
. "$SCENARIO_DIR/prelude.bash"
py <<'END'
import htcondor2
from checks import refused, same

schedd = htcondor2.Schedd()
job = htcondor2.Submit("""
    executable = /bin/echo
    hold = true
    stem = tile
    output = $(stem).out
    arguments = $(colour)
    +Survey = "deep"
    queue 2 colour in (red, blue)
""")
same(["executable", "hold", "MY.Survey", "output"], sorted(set(job) - {"stem", "arguments"}, key=str.lower))
same(("$(stem).out", "tile.out"), (job["OUTPUT"], job.expand("output")))
same("2 colour in (red, blue)", job.getQArgs())
same([{"colour": "red"}, {"colour": "blue"}], list(job.itemdata()))

def queued(**options):
    ads = schedd.query(f"ClusterId == {schedd.submit(job, **options).cluster()}", ["ProcId", "Args"])
    return [ad.get("Args") for ad in sorted(ads, key=lambda ad: ad["ProcId"])]

same(["red", "red", "blue", "blue"], queued())
same(["red", "blue"], queued(count=1))
same(["green"], queued(queue="colour in (green)"))
same(["red", "blue"], queued(itemdata=job.itemdata()))
same(["grey"] * 3, queued(count=3, itemdata=iter([{"colour": "grey"}])))
same(1, len(queued(itemdata=None)))
refused(ValueError, queued, count=2, queue="3")
refused(ValueError, schedd.spool, schedd.submit(job))
END
