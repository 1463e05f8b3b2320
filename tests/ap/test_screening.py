import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.desk import Desk

from kuntur.classad import UNDEFINED, Ad, Context, parse_stored
from kuntur.config import ConfigError
from kuntur.model.errors import Refused
from kuntur.transform import Transform


def transforms(**rules):
    bodies = (f"JOB_TRANSFORM_{name} @=end\n{text}\n@end\n" for name, text in rules.items())
    return f"JOB_TRANSFORM_NAMES = {' '.join(rules)}\n" + "".join(bodies)


def requirements(**conditions):
    lines = (f"SUBMIT_REQUIREMENT_{name} = {text}\n" for name, text in conditions.items())
    return f"SUBMIT_REQUIREMENT_NAMES = {' '.join(n for n in conditions if '_' not in n)}\n" + "".join(lines)


def column(desk, name, cluster=1):
    jobs = desk.core.queue.clusters[cluster].jobs
    return [desk.show(name, job=f"{cluster}.{proc}") for proc in jobs]


@pytest.fixture
def runs(monkeypatch):
    """The name of each transform, as it is run."""
    names, apply = [], Transform.apply
    monkeypatch.setattr(Transform, "apply", lambda it, *a, **k: names.append(it.name) or apply(it, *a, **k))
    return names


def test_jobs_that_read_alike_are_transformed_once_and_store_nothing_more(tmp_path, runs):
    desk = Desk(tmp_path, transforms(Stamp="EVALSET At time()\nSET Lane 1", Twice="EVALSET Twice Size * 2"))
    desk.submit(jobs=[{"Args": n} for n in range(50)], Size=4)
    assert runs == ["Stamp", "Twice"]
    assert [job.own for job in desk.core.queue.clusters[1].jobs.values()] == [{"args": n} for n in range(50)]
    runs.clear()
    desk.submit(jobs=[{"Size": n % 3} for n in range(50)])
    assert runs == ["Stamp", "Twice", "Twice", "Twice"]
    assert column(desk, "Twice", 2)[:4] == [0, 2, 4, 0]


def test_chance_and_a_jobs_number_are_its_own(tmp_path):
    rules = {"A": "EVALSET R random(1000000)", "B": "SET S $RANDOM_INTEGER(1, 1000000)", "C": "COPY ProcId P"}
    desk = Desk(tmp_path, transforms(**rules))
    desk.submit(5)
    assert len(set(column(desk, "R"))) == len(set(column(desk, "S"))) == 5
    assert column(desk, "P") == [0, 1, 2, 3, 4]


RULES = (
    "REQUIREMENTS A =?= 1\nSET B 7\nDELETE C",
    "DEFAULT A 1",
    "RENAME /^(A|C)$/ Old\\1",
    "EVALSET C (A ?: 0) + (B ?: 0)",
    'EVALMACRO m B ?: "none"',
    'SET D "$(m)"',
    "REQUIREMENTS B =?= 1.0\nRENAME B A",
    'EVALSET D eval("A")',
)


@pytest.fixture(scope="module")
def shared_desk(tmp_path_factory):
    return Desk(tmp_path_factory.mktemp("desk"))


VALUES = st.dictionaries(st.sampled_from("ABC"), st.sampled_from(["1", "1.0", "true", "2", "B"]))


@given(st.lists(st.sampled_from(RULES), min_size=1, max_size=4), VALUES, st.lists(VALUES, min_size=1))
def test_a_cluster_comes_out_as_if_each_job_were_transformed_alone(shared_desk, rules, common, jobs):
    desk = shared_desk
    desk.reconfigure(transforms(**{f"T{n}": text for n, text in enumerate(rules)}))
    cluster = desk.submit(jobs=jobs, **common)
    for proc, own in enumerate(jobs):
        alone, macros = Ad({name: parse_stored(text) for name, text in (common | own).items()}), {}
        for transform in desk.settings.transforms:
            transform.apply(alone, Context(0), macros=macros)
        job = desk.job(f"{cluster}.{proc}")
        for key in ("a", "b", "c", "d", "olda", "oldc"):
            assert repr(job.lookup(key)) == repr(alone.lookup(key))
    desk.act("remove", str(cluster))


def test_a_transform_can_hold_a_job(tmp_path):
    desk = Desk(
        tmp_path, transforms(Vet='REQUIREMENTS ProcId == 0\nSET JobStatus 5\nSET HoldReason "vetting"')
    )
    desk.submit(2)
    desk.restart()
    assert column(desk, "JobStatus") == [5, 1]
    assert column(desk, "HoldReason") == ["vetting", UNDEFINED]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("error : no way", r"The job transform Mine failed: .*desk.config, line 2.*no way"),
        ('SET Owner "bob"', "Mine failed: Owner is the access point's to set"),
        ("DELETE /Id$/", "Mine failed: ClusterId is the access point's"),
        ("SET JobStatus 2", "Mine failed: a new job's JobStatus"),
        ("EVALSET X Costly", "Mine failed: the job's expressions take too many steps"),
        ("SET JobUniverse 2", "universe is not supported"),
    ],
)
def test_a_transform_that_fails_names_itself_and_nothing_is_queued(tmp_path, rule, message):
    desk = Desk(tmp_path, transforms(Mine=rule))
    with pytest.raises(Refused, match=message):
        desk.submit(Costly=" + ".join(['size(userHome("nobody", "/"))'] * 60))
    desk.restart()
    assert not desk.core.queue.clusters
    assert desk.log == ""


def test_a_command_that_makes_no_sense_is_passed_over_aloud(tmp_path):
    desk = Desk(tmp_path, transforms(Mine="SET X $(MY.Absent) && true\nSET Y 1"))
    desk.submit(3)
    assert desk.show("X", "Y") == (UNDEFINED, 1)
    (warning,) = desk.warnings
    assert warning.startswith("The job transform Mine was applied in part")
    assert "'&& true' is not a ClassAd expression" in warning


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"Few": "RequestCpus < 1"}, "The submit requirement Few is not met: RequestCpus < 1"),
        ({"Few": "Absent"}, "The submit requirement Few is undefined, not true: Absent"),
        ({"Few": "false", "Few_REASON": '"Too many"'}, "Too many (submit requirement Few)"),
        ({"Few": "false", "Few_REASON": "Far too many"}, "Far too many (submit requirement Few)"),
        ({"Few": '"a" > 1', "Few_REASON": '"No"'}, "No (submit requirement Few is error, not true)"),
        (
            {
                "A": "3",
                "B": "0",
                "B_REASON": "strcat(JOB.Owner, SCHEDD.MyType, MY.TotalJobAds, Top)",
                "C": "0",
            },
            "annScheduler09 (submit requirement B)",
        ),
    ],
)
def test_the_first_requirement_that_fails_names_itself(tmp_path, conditions, message):
    desk = Desk(tmp_path, requirements(**conditions) + "SCHEDD_ATTRS = Top\nTop = 9")
    with pytest.raises(Refused) as refusal:
        desk.submit()
    assert str(refusal.value) == message


def test_warnings_reach_the_user_once_and_each_job_that_earned_one(tmp_path):
    desk = Desk(tmp_path, requirements(Big="Size < 2", Big_REASON='strcat(Size, "!")', Big_IS_WARNING="true"))
    desk.submit(jobs=[{"Size": size} for size in (1, 2, 2, 3)])
    assert desk.warnings == ["2! (submit requirement Big)", "3! (submit requirement Big)"]
    assert ["WARNING" in event for event in desk.log.split("...\n")[:-1]] == [False, True, True, True]
    desk.submit(jobs=[{"Size": size} for size in range(100)])
    assert len(desk.warnings) == 10


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (requirements(Few="1 +"), "line 2: SUBMIT_REQUIREMENT_Few is not a ClassAd expression"),
        (transforms(Mine="SETT A 1"), "line 2, in JOB_TRANSFORM_Mine, line 1: 'SETT A 1' is neither"),
        ("EXTENDED_SUBMIT_COMMANDS = A = (", "line 1: EXTENDED_SUBMIT_COMMANDS is not a ClassAd"),
    ],
)
def test_a_malformed_policy_is_refused_when_it_is_loaded(tmp_path, config, message):
    with pytest.raises(ConfigError, match=message):
        Desk(tmp_path, config)


def test_several_clusters_are_queued_or_refused_together(tmp_path):
    desk = Desk(tmp_path, requirements(Few="RequestCpus < 4"), MAX_JOBS_PER_SUBMISSION=5)
    second = ("queue 2", "executable = /bin/false", "request_cpus = $(n)")
    with pytest.raises(Refused, match=r"^Job 2\.1: The submit requirement Few"):
        desk.submit_file(*second, "queue n in 1 9")
    with pytest.raises(Refused, match="The submission has 6 jobs"):
        desk.submit_file(*second, "queue n in 1 1 1 1")
    assert (desk.core.queue.clusters, desk.log) == ({}, "")
    desk.submit_file(*second, "queue n in 1 2")
    desk.restart()
    assert sorted(desk.core.queue.clusters) == [5, 6]


def test_jobs_that_are_made_late_are_screened_as_they_were_submitted(tmp_path):
    more = "REQUIREMENTS RequestMemory < 300\nEVALSET RequestMemory RequestMemory + 1\nEVALSET Small true"
    desk = Desk(tmp_path, transforms(More=more) + requirements(Fits="RequestMemory < 500"))
    lines = ("max_materialize = 1", "request_memory = $(m)")
    with pytest.raises(Refused, match="Fits"):
        desk.submit_file(*lines, "queue m in 900 100")
    desk.submit_file(*lines, "queue m in 100 100 200 400 900")
    seen = []
    for proc in range(4):
        seen.append(desk.show("RequestMemory", "Small", job=f"2.{proc}"))
        desk.restart()
        desk.act("remove", f"2.{proc}")
    assert seen == [(101, True), (101, True), (201, True), (400, UNDEFINED)]
    assert not desk.core.queue.clusters[2].jobs
    assert "Job 2.4 cannot be made: The submit requirement Fits is not met" in desk.log
    desk.reconfigure("")
    desk.act("release", "2")
    assert desk.show("RequestMemory", "Small", job="2.4") == (900, UNDEFINED)


@pytest.mark.parametrize("setting", ["MAX_JOBS_PER_OWNER", "MAX_JOBS_SUBMITTED"])
def test_jobs_that_are_made_late_wait_for_room_under_a_limit(tmp_path, setting):
    desk = Desk(tmp_path, f"{setting} = 3")
    desk.submit(3)
    with pytest.raises(Refused, match=f"4 jobs, and {setting} is 3"):
        desk.submit()
    desk.submit_file("max_idle = 100", "queue 10")
    made = desk.core.queue.clusters[3].jobs
    assert len(made) == 0
    desk.act("remove", "1.0", "1.1")
    assert len(made) == 2
    desk.reconfigure("")
    assert len(made) == 10


def test_attributes_that_the_site_guards(tmp_path):
    config = "IMMUTABLE_JOB_ATTRS = Im\nPROTECTED_JOB_ATTRS = Pr\nSECURE_JOB_ATTRS = Se, Vetted\n"
    desk = Desk(tmp_path, config + transforms(Vet="DEFAULT Vetted false"), QUEUE_SUPER_USERS="boss")
    desk.submit(jobs=[{}, {"Se": 2}], Pr=1, Se=1, Vetted="true")
    assert desk.show("Pr", "Se", "Vetted", job="1.1") == (1, UNDEFINED, False)
    for user, name in [("ann", "im"), ("boss", "IM"), ("boss", "Se"), ("ann", "Pr")]:
        with pytest.raises(Refused, match=f"{name} (cannot be changed|is protected)"):
            desk.edit("1", user=user, Note=1, **{name: 2})
    assert desk.edit("1", user="boss", Pr=2) == 2
    assert desk.show("Pr", "Note") == (2, UNDEFINED)


def test_maps_serve_periodic_policy_and_follow_a_reconfiguration(tmp_path):
    config = (
        'SYSTEM_PERIODIC_HOLD = userMap("Banned", Owner) =?= "yes"\nSCHEDD_CLASSAD_USER_MAP_NAMES = Banned\n'
    )
    desk = Desk(tmp_path, config + "CLASSAD_USER_MAPDATA_Banned = * bob yes")
    desk.submit()
    assert desk.show("JobStatus") == 1
    desk.reconfigure(config + "CLASSAD_USER_MAPDATA_Banned = * ann yes")
    assert desk.show("JobStatus") == 5


def test_the_help_file_is_read_by_the_access_point(desk, tmp_path):
    (tmp_path / "help").write_bytes(b"\xef\xbb\xbfAsk us.\r\nReally.\r\n")
    desk.reconfigure(f"EXTENDED_SUBMIT_HELPFILE = {tmp_path}/help")
    assert desk.settings.submit_help == "Ask us.\nReally."
    desk.reconfigure(f"EXTENDED_SUBMIT_HELPFILE = {tmp_path}/absent")
    assert "EXTENDED_SUBMIT_HELPFILE cannot be read" in desk.config.notices[0]


def test_htcondors_templates_that_look_users_up(tmp_path):
    (tmp_path / "map").write_text("* ann theory,optics\n")
    uses = f"AssignAccountingGroup({tmp_path}/map), SetJobAttrFromUserMap(Team, Owner, Teams, {tmp_path}/map)"
    desk = Desk(tmp_path, f"use FEATURE : {uses}")
    desk.submit(jobs=[{}, {"AcctGroup": '"optics"', "Team": '"optics"'}])
    assert column(desk, "AccountingGroup") == ["theory.ann", "optics.ann"]
    assert column(desk, "Team") == ["theory", "optics"]
    with pytest.raises(Refused, match="ann is not a member of the accounting group fluids"):
        desk.submit(AcctGroup='"fluids"')
    with pytest.raises(Refused, match="bob belongs to no accounting group"):
        desk.submit(user="bob")


def test_htcondors_templates_for_checkpoint_destinations(tmp_path):
    (tmp_path / "map").write_text("* s3://ours/ cleanup\n")
    config = f"""
        CHECKPOINT_DESTINATION_MAPFILE = {tmp_path}/map
        DEFAULT_CHECKPOINT_DESTINATION_PREFIX = s3://ours
        use FEATURE : DefaultCheckpointDestination
        use POLICY : OnlyRegisteredCheckpointDestinations
    """
    desk = Desk(tmp_path, config)
    desk.submit_file("checkpoint_exit_code = 85", "queue")
    assert desk.show("CheckpointDestination") == "s3://ours/ann"
    with pytest.raises(Refused, match="has not registered that checkpoint_destination"):
        desk.submit_file("checkpoint_exit_code = 85", "checkpoint_storage = s3://theirs/", "queue")


def test_each_user_has_only_so_many_scheduler_jobs_running(tmp_path):
    desk = Desk(tmp_path, MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER=2)
    desk.attach(local=True)
    desk.submit(3, JobUniverse=7)
    desk.submit(1, user="bob", JobUniverse=7)
    assert (column(desk, "JobStatus"), column(desk, "JobStatus", 2)) == ([2, 2, 1], [2])
    assert "MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER of 2" in desk.show("PhaseReason", job="1.2")
    desk.end(run=0)
    assert desk.show("JobStatus", job="1.2") == 2
