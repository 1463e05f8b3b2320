# A DAG of layers fails, is rescued in Python, and runs again only what was not done.
. "$SCENARIO_DIR/prelude.bash"
script step <<END
echo "\$1" >>"$PWD/ran"
[[ \$1 != sum1 || -e "$PWD/mended" ]]
END
py <<'END'
import os, pathlib
import htcondor2
from htcondor2 import dags
from checks import same

here = pathlib.Path.cwd()
step = htcondor2.Submit(executable=str(here / "step"), arguments="$(name)")
named = lambda stem, count: [{"name": f"{stem}{n}"} for n in range(count)]
dag = dags.DAG(dagman_config={"DAGMAN_MAX_JOBS_IDLE": 10})
parts = dag.layer(name="part", submit_description=step, vars=named("part", 4))
sums = parts.child_layer(name="sum", submit_description=step, vars=named("sum", 2), edge=dags.Grouper(2, 1))
plots = sums.child_layer(name="plot", submit_description=step, vars=named("plot", 2), edge=dags.OneToOne())
same((["part"], ["plot"]), ([node.name for node in dag.roots], [node.name for node in dag.leaves]))

def run(folder):
    (here / "ran").write_text("")
    path = dags.write_dag(dag, here / folder)
    os.chdir(path.parent)
    htcondor2.Schedd().submit(htcondor2.Submit.from_dag(str(path), {"force": 1}))
    events = htcondor2.JobEventLog(f"{path}.dagman.log").events(stop_after=100)
    code = next(e for e in events if e.type == htcondor2.JobEventType.JOB_TERMINATED)["ReturnValue"]
    return code, sorted((here / "ran").read_text().split())

same((1, "part0 part1 part2 part3 plot0 sum0 sum1".split()), run("first"))
(here / "mended").touch()
dags.rescue(dag, dags.find_rescue_file(here / "first"))
same((0, ["plot1", "sum1"]), run("second"))
END
