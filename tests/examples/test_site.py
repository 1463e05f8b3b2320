"""The two forms of examples/site must behave alike."""

import grp
import os
import pwd

import pytest
from support.components import REPOSITORY
from support.desk import Desk

from kuntur.classad import UNDEFINED, Ad, evaluate, truth
from kuntur.config import load
from kuntur.ep.launchers.images import ImageRules
from kuntur.model.errors import Refused

SITE = REPOSITORY / "examples/site"
SHORT, EL9 = "JobCategory = short", "UseOS = el9"


@pytest.fixture(params=["short.conf", "by-hand.conf"])
def policy(request):
    return f"include : {SITE}/shares.conf\ninclude : {SITE}/{request.param}\n"


@pytest.fixture
def desk(policy, tmp_path):
    (tmp_path / "groups").write_text("* ann theory,optics\n* bob fluids\n")
    return Desk(
        tmp_path, policy, CLASSAD_USER_MAPFILE_UnixGroups=tmp_path / "groups", QUEUE_SUPER_USERS="boss"
    )


def read_as(subsystem, text, folder):
    (folder / "config").write_text(text)
    return load(subsystem, environ={"CONDOR_CONFIG": str(folder / "config")})


def test_what_jobs_become(desk):
    el9 = "/images/alma9.sif"
    for lines, expected in [
        ((SHORT, EL9), (14400, el9, "ann")),
        (('+JobCategory = "Long"', '+UseOS = "EL8"'), (172800, "/images/alma8.sif", "ann")),
        (("JobCategory = long", "MaxWallTime = 96 * 3600", EL9), (345600, el9, "ann")),
        ((SHORT, '+SingularityImage = "/mine"'), (14400, "/mine", "ann")),
        ((SHORT, EL9, "accounting_group = theory"), (14400, el9, "ann")),
        (
            (SHORT, EL9, "accounting_group = optics", "accounting_group_user = bob"),
            (14400, el9, "optics.ann"),
        ),
        ((SHORT, EL9, '+AccountingGroup = "fluids.bob"'), (14400, el9, "ann")),
        ((SHORT, EL9, "max_idle = 5"), (14400, el9, "ann")),
        (("universe = scheduler", "accounting_group = optics"), (UNDEFINED, UNDEFINED, "optics.ann")),
    ]:
        job = f"{desk.submit_file(*lines, 'queue 2')}.1"
        assert desk.show("MaxWallTime", "SingularityImage", "AccountingGroup", job=job) == expected
        assert desk.warnings == []


def test_what_is_refused(desk):
    category = "Set JobCategory to one of: express short medium long (submit requirement JobCategory)"
    time = (
        "MaxWallTime must be from 1 to 14400 seconds in the category short (submit requirement MaxWallTime)"
    )
    image = "Give an image of your own, or set UseOS to one of: el8 el9 (submit requirement OsImage)"
    both = "Give either UseOS or an image of your own, not both (submit requirement OneImage)"
    group = "accounting_group must be one of your Unix groups: theory,optics (submit requirement UnixGroup)"
    for lines, message in [
        ((EL9,), category),
        (("JobCategory = month", EL9), category),
        (("+JobCategory = 5", EL9), category),
        ((SHORT, EL9, "MaxWallTime = 14401"), time),
        ((SHORT, EL9, "MaxWallTime = 0"), time),
        ((SHORT, EL9, '+MaxWallTime = "all day"'), time),
        ((SHORT,), image),
        ((SHORT, "UseOS = el7"), image),
        ((SHORT, "+UseOS = 9"), image),
        ((SHORT, EL9, '+SingularityImage = "/mine"'), both),
        ((SHORT, EL9, "accounting_group = fluids"), group),
    ]:
        with pytest.raises(Refused) as refusal:
            desk.submit_file(*lines, "queue")
        assert str(refusal.value) == message


def test_a_wall_time_is_kept_to_and_only_an_administrator_extends_it(desk):
    desk.submit_file(SHORT, EL9, "+MaxWallTime = Wish", "+Wish = 50", "+Requirements = true", "queue")
    desk.edit("1", Wish=10**6)
    for name in ("MaxWallTime", "JobCategory", "JobCurrentStartDate", "AccountingGroup", "AcctGroup"):
        with pytest.raises(Refused):
            desk.edit("1", **{name: 1})
    assert desk.show("MaxWallTime") == 50
    desk.edit("1", user="boss", MaxWallTime=100)
    desk.offer()
    assert desk.runs == []
    desk.offer(HasSingularity="true")
    desk.start()
    desk.wait(99)
    assert desk.show("JobStatus") == 2
    desk.wait(3)
    assert desk.show("JobStatus", "HoldReason") == (5, "The job ran past its MaxWallTime of 100 seconds")


def test_others_borrow_a_machine_for_short_jobs_only(policy, tmp_path):
    config = read_as("STARTD", "PAID_FOR_BY = optics, lasers\n" + policy, tmp_path)
    slot = Ad({name: config.expression(name) for name in ("START", "RANK", "MaxJobRetirementTime")})
    for job, starts, is_preferred in [
        ({"AcctGroup": "lasers", "MaxWallTime": 345600}, True, True),
        ({"AcctGroup": "fluids", "MaxWallTime": 14400}, True, False),
        ({"AcctGroup": "fluids", "MaxWallTime": 14401}, False, False),
        ({"MaxWallTime": 600}, True, False),
        ({}, False, False),
    ]:
        assert [truth(evaluate(slot, name, Ad(job))) for name in ("START", "RANK")] == [starts, is_preferred]
    assert slot.integer("MaxJobRetirementTime") > 14400


def test_machines_run_a_job_in_its_image(policy, tmp_path):
    rules = ImageRules(read_as("STARTD", policy, tmp_path))
    assert rules.image_of(Ad({"SingularityImage": "/images/alma9.sif"}), Ad()) == "/images/alma9.sif"


def test_a_plain_express_job_may_use_the_express_machine(desk):
    desk.submit_file("JobCategory = express", EL9, "queue")
    desk.submit_file(SHORT, EL9, "queue")
    constraint = desk.config.expression("EXPRESS.NEGOTIATOR_JOB_CONSTRAINT")
    assert [constraint.evaluate(desk.job(job)) for job in ("1.0", "2.0")] == [True, False]


def test_the_short_forms_defaults_and_the_systems_own_groups(tmp_path):
    me = pwd.getpwuid(os.getuid())
    mine = grp.getgrgid(me.pw_gid).gr_name
    defaults = f"JOB_CATEGORY_DEFAULT = medium\nOS_IMAGE_DEFAULT = el8\nGROUP_NAMES = {mine}"
    desk = Desk(tmp_path, f"include : {SITE}/short.conf\n{defaults}")
    desk.submit_file(f"accounting_group = {mine}", "queue", user=me.pw_name)
    assert desk.show("MaxWallTime", "SingularityImage") == (86400, "/images/alma8.sif")
    assert desk.show("AccountingGroup") == f"{mine}.{me.pw_name}"
    with pytest.raises(Refused, match="Unix groups: you have none"):
        desk.submit_file(f"accounting_group = {mine}", "queue", user="no-such-user")


def test_the_access_point_warns_as_it_starts_of_a_rule_that_is_not_defined(make_pool):
    assert "SUBMIT_REQUIREMENT_Typo is not set" in make_pool("SUBMIT_REQUIREMENT_NAMES = Typo").logs()
