"""Against real pools. The scenarios in conformance/ cover what HTCondor's own bindings do too."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import wait_until

from kuntur import classad2, htcondor1, htcondor2
from kuntur.htcondor2 import DaemonType, HTCondorException, JobEventLog, JobEventType, QueryOpt, Submit
from kuntur.htcondor2.personal import PersonalPool

HELD = {"executable": "/bin/true", "hold": "true"}


def until(log, kind):
    return next(event for event in JobEventLog(log).events(60) if event.type == kind)


@pytest.fixture
def restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(8) as threads:
        yield threads
    sys.setswitchinterval(usual)


def test_threads_share_a_schedd_a_description_an_ad_and_the_settings(schedd, restless_threads):
    job = Submit(HELD | {"arguments": "$(n)", "log": "log", "+Tag": '"t$(n)"'})
    ad = classad2.ClassAd({"Tail": classad2.ExprTree(r'regexps("t(.+)", TARGET.Tag, "\\1")')})

    def work(n):
        htcondor2.param[f"THREAD_{n}"] = str(n)
        cluster = schedd.submit(job, count=2, itemdata=[{"n": n}]).cluster()
        assert schedd.edit(cluster, "Seen", htcondor2.param[f"THREAD_{n}"]) == 2
        found = schedd.query(f"ClusterId == {cluster}")
        return [(each["Args"], each["Seen"], ad.lookup("Tail").eval(ad, each)) for each in found]

    assert list(restless_threads.map(work, range(24))) == [[(str(n), n, str(n))] * 2 for n in range(24)]
    log = JobEventLog("log").events(0)
    shares = restless_threads.map(lambda _: [(event.cluster, event.proc) for event in log], range(8))
    jobs = [job for share in shares for job in share]
    assert len(jobs) == len(set(jobs)) == 48


def test_a_log_goes_on_after_pickling_and_closing_ends_a_wait(schedd, restless_threads):
    schedd.submit(Submit(HELD, log="log", log_xml="true"), count=3)
    log = JobEventLog("log")
    assert next(log).proc == 0
    copy = pickle.loads(pickle.dumps(log))
    assert [event.proc for event in copy.events(0)] == [1, 2]
    waiting = restless_threads.submit(list, copy.events(None))
    copy.close()
    assert waiting.result(60) == []


def test_jobs_are_counted_by_group_and_by_user(schedd):
    cluster = schedd.submit(Submit(HELD | {"+Odd": "$(Process) % 2 == 1"}), count=3).cluster()
    mine = f"ClusterId == {cluster}"
    groups = schedd.query(mine, ["Odd"], opts=QueryOpt.GroupBy)
    assert [(ad["Odd"], ad["JobCount"]) for ad in groups] == [(False, 2), (True, 1)]
    assert schedd.queryUserAds("Enabled", ["NumHeld"], callback=dict) == [{"NumHeld": 3}]
    assert schedd.queryUserAds('Owner == "no such user"') == []


def test_mistakes_change_nothing(schedd):
    cluster = schedd.submit(Submit(HELD)).cluster()
    with pytest.raises(ValueError, match=r"use classad2\.quote"):
        schedd.edit(cluster, "Note", "two words")
    with pytest.raises(ValueError, match="no jobs were named"):
        schedd.act(htcondor2.JobAction.Remove, " ")
    assert schedd.act(htcondor2.JobAction.Remove, [])["TotalSuccess"] == 0
    assert [dict(ad) for ad in schedd.query(f"ClusterId == {cluster}", ["JobStatus", "Note"])] == [
        {"JobStatus": 5}
    ]


def test_a_transaction_that_raises_queues_nothing(schedd):
    old, job = htcondor1.Schedd(), htcondor1.Submit(HELD)
    with pytest.raises(ZeroDivisionError), old.transaction() as transaction:
        job.queue(transaction, 1 // (job.queue(transaction) * 0))
    with old.transaction() as transaction:
        cluster = job.queue(transaction, 2)
        assert job.queue(transaction) == cluster
    assert [(ad["ClusterId"], ad["ProcId"]) for ad in old.query("JobStatus == 5")] == [
        (cluster, proc) for proc in range(3)
    ]


def test_a_machine_evicts_and_remembers_its_job(schedd):
    job = Submit(executable="/bin/sleep", arguments=600, log="log", requirements="NumJobStarts == 0")
    mine = f"ClusterId == {schedd.submit(job).cluster()}"
    startd = htcondor2.Startd(htcondor2.Collector().locate(DaemonType.Startd))
    startd.vacateSlot(until("log", JobEventType.EXECUTE)["SlotName"], htcondor2.VacateType.Fast)
    until("log", JobEventType.JOB_EVICTED)
    for history in startd.history, schedd.jobEpochHistory:
        ads = wait_until(lambda history=history: history(mine, ["Cmd"]))
        assert [ad["Cmd"] for ad in ads] == ["/bin/sleep"]


def test_a_machine_drains_until_that_is_cancelled(schedd):
    collector = htcondor2.Collector()
    startd = htcondor2.Startd(collector.locate(DaemonType.Startd))
    with pytest.raises(htcondor2.HTCondorException, match="check is not true"):
        startd.drainJobs(check_expr="Cpus < 0")
    request = startd.drainJobs(htcondor2.DrainType.Fast, reason="tests")
    wait_until(
        lambda: collector.query(constraint=f'DrainingRequestId == "{request}" && DrainReason == "tests"')
    )
    startd.cancelDrainJobs(request)
    wait_until(lambda: not collector.query(constraint="Draining"))


def test_tokens_are_stored_listed_and_deleted(schedd):
    credd, oauth, wanted = htcondor2.Credd(), htcondor2.CredType.OAuth, [classad2.ClassAd({"Service": "box"})]
    credd.add_user_service_cred(oauth, b"secret", "box")
    assert credd.query_user_service_cred(oauth, "box").startswith("'box.use' = ")
    assert credd.check_user_service_creds(oauth, wanted)
    credd.delete_user_service_cred(oauth, "box")
    assert "no token for box" in credd.check_user_service_creds(oauth, wanted).error


def test_a_dag_is_throttled_and_halted(schedd):
    Path("a.dag").write_text("JOB a {\nexecutable = /bin/true\nhold = true\n}\n")
    dag = htcondor2.DAGMan(schedd.submit(Submit.from_dag("a.dag")).cluster())

    def shown(name):
        return schedd.query(f"ClusterId == {dag.dag_id}", [name])[0].get(name)

    wait_until(lambda: shown("DAG_JobsSubmitted") == 1)
    assert dag.throttle(max_nodes=7)[0] and shown("DAGMan_MaxJobs") == 7
    assert dag.throttle(max_pre=-1) == (False, "Give at least one limit, and none below 0")
    assert dag.resume() == (False, f"DAG {dag.dag_id} is not halted")
    assert dag.halt("disk full") == (True, f"Halted DAG {dag.dag_id}")
    wait_until(lambda: shown("DAG_Status") == 6)
    assert htcondor2.DAGMan(10**6).halt() == (False, "No DAG found for ID 1000000")


def test_a_job_reaches_its_ad_and_files_with_chirp(schedd):
    Path("job.py").write_text(
        "from htcondor2.htchirp import HTChirp\n"
        "with HTChirp() as chirp:\n"
        "    chirp.write(chirp.get_job_attr('Scale').encode(), 'scale', 'wct')\n"
        "    try: chirp.fetch('absent', 'copy')\n"
        "    except chirp.DoesntExist: print(chirp.stat('scale')['size'])\n"
    )
    job = {"executable": sys.executable, "arguments": "job.py", "+Scale": 250, "output": "out", "log": "log"}
    schedd.submit(Submit(job, want_io_proxy="true", getenv="PYTHONPATH", should_transfer_files="NO"))
    assert until("log", JobEventType.JOB_TERMINATED)["ReturnValue"] == 0
    assert (Path("scale").read_text(), Path("out").read_text()) == ("250", "3\n")


def test_a_program_has_a_pool_of_its_own(tmp_path):
    with PersonalPool(tmp_path / "pool", {"NUM_CPUS": 3}) as pool:
        assert sum(ad["Cpus"] for ad in pool.collector.query(htcondor2.AdType.Startd)) == 3
        htcondor2.Schedd().submit(Submit(HELD))
        assert pool.run_command(["condor_q", "-af", "JobStatus"]).stdout == "5"
        master = pool.collector.locate(DaemonType.Master)
        assert htcondor2.ping(master, "ADMINISTRATOR")["AuthorizationSucceeded"]
        assert htcondor2.RemoteParam(master)["NUM_CPUS"] == "3"
        htcondor2.send_command(master, htcondor2.DaemonCommand.DaemonOff, "STARTD")
        wait_until(lambda: "STARTD" not in pool.who())
    assert len(pool.who()) == 0
    with pytest.raises(HTCondorException):
        pool.schedd.query()
