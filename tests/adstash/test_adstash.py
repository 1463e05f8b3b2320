"""condor_adstash, on a real pool and a real OpenSearch."""

import itertools
import json
import os
import signal
import sys
from collections import Counter

import pytest
from support import wait_until
from support.opensearch import free_port, running_opensearch

from kuntur.adstash.checkpoint import Checkpoint
from kuntur.adstash.export import Round
from kuntur.adstash.settings import read_settings
from kuntur.classad import Ad
from kuntur.config import load
from kuntur.ep.history_feed import read_on
from kuntur.eventlog.history import HistoryFile

ALL = ("--schedd_history", "--schedd_job_epoch_history", "--startd_history")
EVERYTHING = {"schedd": 7, "epoch": 8, "startd": 8}


@pytest.fixture(scope="module")
def engine():
    with running_opensearch() as running:
        yield running


def export(pool, folder, *options, status=0):
    words = ["--standalone", f"--checkpoint_file={folder}/saved", f"--json_dir={folder}/out"]
    return pool.run("condor_adstash", *words, "--interface=jsonfile", *options, status=status).stderr


def take(folder):
    """As a log shipper does: read the files that can be seen, and delete them."""
    documents = []
    for path in sorted(folder.glob("out/[!.]*")):
        documents += map(json.loads, path.read_text().splitlines())
        path.unlink()
    return documents


def kinds(documents):
    assert len({each["_id"] for each in documents}) == len(documents)
    return Counter(each["metadata"]["condor_history_source"] for each in documents)


def indexed(client, index):
    client.indices.refresh(index=index)
    return [
        hit["_source"] | {"_id": hit["_id"]} for hit in client.search(index=index, size=99)["hits"]["hits"]
    ]


def round_killed_at(step, pool, folder, **settings):
    """Whether a round got to its end before its n-th opening, renaming or connection."""
    settings |= {"CHECKPOINT_FILE": folder / "saved", "JSON_DIR": folder / "out", "SE_BUNCH_SIZE": 4}
    settings |= dict.fromkeys(("SCHEDD_HISTORY", "SCHEDD_JOB_EPOCH_HISTORY", "STARTD_HISTORY"), True)
    config = load(environ=pool.environ | {f"_CONDOR_ADSTASH_{k}": str(v) for k, v in settings.items()})
    made, steps = Round(config, read_settings(config)), itertools.count(1)

    def watch(event, about):
        is_step = event in ("os.rename", "socket.connect") or (
            event == "open" and str(folder) in str(about[0])
        )
        if is_step and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            sys.addaudithook(watch)
            made.run()
            print(*made.troubles, flush=True)
            os._exit(bool(made.troubles))
        finally:
            os._exit(2)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status == 0


def test_each_record_goes_to_a_file_once_and_without_secrets(used_pool, tmp_path):
    assert "Exported 7 records of the schedd history" in export(used_pool, tmp_path, *ALL, "--threads=3")
    documents = take(tmp_path)
    assert kinds(documents) == EVERYTHING and "hunter2" not in str(documents)
    last = [each for each in documents if each["metadata"]["condor_history_source"] == "schedd"][-1]
    assert last["_id"] == f"{last['GlobalJobId']}#{last['CompletionDate']}"
    shown = [last[name] for name in ("Status", "Universe", "ExitCode", "NumJobStarts", "RecordTime")]
    assert shown == ["Completed", "Vanilla", 1, 2, last["CompletionDate"]]
    assert "TARGET" in last["Requirements_EXPR"] and last["StartdSlot"].startswith("slot1")
    assert export(used_pool, tmp_path, *ALL) == "" and take(tmp_path) == []


def test_a_limit_only_puts_records_off(used_pool, tmp_path):
    options = ("--schedd_history", "--schedd_history_max_ads=5", "--schedd_history_projection=exitcode")
    export(used_pool, tmp_path, *options, "--interface=null")
    rounds = [export(used_pool, tmp_path, *options) and take(tmp_path) for _ in range(2)]
    assert [len(each) for each in rounds] == [5, 2]
    assert "ExitCode" in rounds[0][0] and "Cmd" not in rounds[0][0]


def test_a_kill_at_any_step_leaves_no_gap_or_double_in_files(used_pool, tmp_path):
    for step in itertools.count(1):
        folder = tmp_path / str(step)
        has_ended = round_killed_at(step, used_pool, folder, INTERFACE="jsonfile")
        documents = take(folder)
        assert round_killed_at(0, used_pool, folder, INTERFACE="jsonfile")
        assert kinds(documents + take(folder)) == EVERYTHING and not os.listdir(folder / "out")
        if has_ended:
            break
    assert step > 40


def test_kills_leave_no_gap_or_double_in_opensearch(used_pool, tmp_path, engine):
    host, client = engine
    rounds = (
        round_killed_at(n, used_pool, tmp_path, SE_HOST=host, SE_INDEX_NAME="kills") for n in range(1, 99)
    )
    assert list(itertools.takewhile(lambda has_ended: not has_ended, rounds))
    documents = indexed(client, "kills")
    assert kinds(documents) == EVERYTHING

    # One attribute has had six types, and no job is lost for it.
    jobs = sorted((each for each in documents if each["_id"].count("#") == 3), key=lambda each: each["_id"])
    mixed = [each.get("Mixed", each.get("Mixed_STRING")) for each in jobs[:6]]
    assert mixed == [1, 2.5, "text", '{"a": 1}', "true", 'real("NaN")']
    recent = [{"range": {"RecordTime": {"gte": "now-1h"}}}, {"range": {"ExitCode": {"gt": 0}}}]
    query = {"bool": {"filter": [*recent, {"term": {"metadata.condor_history_source": "schedd"}}]}}
    assert client.count(index="kills", body={"query": query})["count"] == 1


def test_an_index_that_takes_nothing_costs_no_record(used_pool, tmp_path, engine):
    host, client = engine
    options = ("--schedd_history", "--interface=opensearch", "--se_index_name=tight")
    said = export(used_pool, tmp_path, *options, f"--se_host=127.0.0.1:{free_port()}", status=1)
    assert "cannot be used" in said
    export(used_pool, tmp_path, *options, f"--se_host={host}", "--schedd_history_max_ads=1")
    client.indices.put_settings(index="tight", body={"blocks.write": True})
    assert "blocked" in export(used_pool, tmp_path, *options, f"--se_host={host}", status=1)

    # With no room for another field, a job that has one is stored as one text.
    settings = client.indices.get_mapping(index="tight")["tight"]["mappings"]
    fields = str(settings["properties"]).count("'type'") + str(settings["properties"]).count("'properties'")
    client.indices.put_settings(
        index="tight", body={"blocks.write": False, "mapping.total_fields.limit": fields}
    )
    export(used_pool, tmp_path, *options, f"--se_host={host}")
    documents = {(each["ClusterId"], each["ProcId"]): each for each in indexed(client, "tight")}
    assert len(documents) == 7 and json.loads(documents[2, 0]["ClassAd_STRING"])["JobMaxRetries"] == 1


def test_attempts_can_be_asked_for_as_of_condor_history(used_pool, tmp_path):
    export(used_pool, tmp_path, "-epoch")
    assert set(kinds(take(tmp_path))) == {"epoch"}


def test_mistakes_get_one_line(used_pool, tmp_path):
    assert "Choose --schedd_history" in export(used_pool, tmp_path, status=1)
    assert "must be one of" in export(used_pool, tmp_path, *ALL, "--interface=csv", status=1)
    assert "schedd history of nowhere" in export(used_pool, tmp_path, ALL[0], "--schedds=nowhere", status=1)
    held = Checkpoint(str(tmp_path / "saved"))
    assert "Another condor_adstash" in export(used_pool, tmp_path, *ALL, status=1)
    held.close()
    (tmp_path / "saved").write_text('{"some.schedd": {"ClusterId": 1}}')
    assert "is damaged, or is HTCondor's" in export(used_pool, tmp_path, *ALL, status=1)


def test_a_history_file_and_settings_under_another_name(used_pool, tmp_path):
    history = used_pool.output("condor_config_val", "STARTD_HISTORY")
    names = {"_CONDOR_FOO_INTERFACE": "jsonfile", "FOO_JSON_DIR": f"{tmp_path}/out", "FOO_AD_FILE": history}
    used_pool.run("condor_adstash", "--process_name=FOO", env=names)
    documents = take(tmp_path)
    assert len(documents) == 8 and "hunter2" not in str(documents)


def test_the_master_runs_it_through_pruning_and_a_new_queue(make_pool, tmp_path):
    pool = make_pool(f"""
        use FEATURE : Adstash
        ADSTASH_INTERFACE = jsonfile
        ADSTASH_JSON_DIR = {tmp_path}/out
        ADSTASH_SAMPLE_INTERVAL = 1
    """)
    documents = []

    def exported(count):
        wait_until(lambda: documents.extend(take(tmp_path)) or len(documents) >= count)
        return kinds(documents)["schedd"]

    pool.submit("executable = /bin/true\nqueue 3")
    assert exported(3) == 3
    pool.kill("adstash")
    spool = pool.output("condor_config_val", "SPOOL")
    pool.run("condor_off", "-schedd")
    wait_until(lambda: "ap" not in [role["name"] for role in pool.roles()])
    os.rename(spool, f"{spool}.before")
    pool.run("condor_on", "-schedd")
    pool.submit("executable = /bin/sleep\narguments = 1\nqueue 2")
    assert exported(5) == 5 and "Records may be missing" in pool.logs()

    pool.reconfigure("ADSTASH_SCHEDD_HISTORY = false\nMAX_HISTORY_RECORDS = 2")
    pool.submit("executable = /bin/true\nqueue 4")
    pool.becomes("2\n2", "condor_history", "-af", "ClusterId")
    pool.becomes("", "condor_q", "-af", "ClusterId")
    wait_until(lambda: not pool.output("condor_history", "2.0", "-af", "ProcId"))
    pool.reconfigure("ADSTASH_SCHEDD_HISTORY = true")
    assert exported(7) == 7 and pool.logs().count("Records may be missing") == 2


def test_an_execution_points_history_is_followed_through_rotations(tmp_path):
    path, numbers = str(tmp_path / "history"), itertools.count(1)
    file, cursor = HistoryFile(path, 300, 2), ()

    def write(count):
        for number in itertools.islice(numbers, count):
            file.append([Ad({"ClusterId": number, "ProcId": 0})], 1_800_000_000 + number)

    def read(limit=99):
        nonlocal cursor
        ads, cursor, has_gap = read_on(path, cursor, limit)
        return [ad["ClusterId"] for ad in ads], has_gap

    write(3)
    assert read(1) == ([1], False)
    write(2)
    assert read() == ([2, 3, 4, 5], False) and read() == ([], False)
    os.truncate(path, os.path.getsize(path) - 9)  # as a power cut may
    write(1)
    assert read() == ([6], True)
    write(10)
    found, has_gap = read()
    assert has_gap and found == list(range(found[0], 17)) and found[0] > 7
