import pytest
from support.ep_rig import AP, Rig, config_of, terms_of

from kuntur.config import ConfigError
from kuntur.ep.attributes import unused_slot_settings
from kuntur.ep.core import actions, events
from kuntur.protocol import claims
from kuntur.protocol.matching import Slots

DISK = 1 << 20
TYPE = "NUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1 = "


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", [(True, 4, 4096, DISK)]),
        ("RESERVED_MEMORY = 96\nRESERVED_DISK = 24", [(True, 4, 4000, DISK - 24576)]),
        ("DISK = 5000", [(True, 4, 4096, 5000)]),
        ("NUM_SLOTS = 2", [(False, 2, 2048, DISK // 2)] * 2),
        ("use FEATURE : StaticSlots", [(False, 1, 1024, DISK // 4)] * 4),
        ("use FEATURE : PartitionableSlot", [(True, 4, 4096, DISK)]),
        (TYPE + "1/4", [(False, 1, 1024, DISK // 4)] * 2),
        (TYPE + "12.5 %", [(False, 1, 512, DISK // 8)] * 2),
        (TYPE + "c = 1,\tRAM=1 / 2, swap=10%, gpus=100%", [(False, 1, 2048, DISK // 2)] * 2),
        (TYPE + "cpus=1 mem=1.5 GB d=2M", [(False, 1, 1536, 2048)] * 2),
        (TYPE + "cpus=2, disk=auto, 25%,", [(False, 2, 1024, DISK // 2)] * 2),
        (
            TYPE + "cpus=1, memory=48\nNUM_SLOTS_TYPE_7 = 1\nSLOT_TYPE_7_PARTITIONABLE = true",
            [(False, 1, 48, DISK // 3)] * 2 + [(True, 2, 4000, DISK // 3)],
        ),
        ("NUM_CPUS = 0", []),
    ],
)
def test_layouts(tmp_path, config, expected):
    plans = terms_of(tmp_path, f"STARTD_DETECT_GPUS = false\n{config}").slots
    assert [(plan.partitionable, *plan.amounts.values()) for plan in plans] == expected
    assert [plan.id for plan in plans] == list(range(1, len(plans) + 1))


@pytest.mark.parametrize(
    ("config", "line", "words"),
    [
        (TYPE + "cpus=3", 5, "6 cores, and there are only 4"),
        (TYPE + "memory=60%", 5, "MiB of memory"),
        (TYPE + "cpus=two", 5, "cpus=two"),
        (TYPE + "1/0", 5, "1/0"),
        (TYPE + "2", 5, "write cpus=2"),
        (TYPE + "cogs=2", 5, "cogs"),
        ("NUM_SLOTS = 5", 4, "5 cores"),
        ("NUM_SLOTS = -1", 4, "negative"),
        ("RESERVED_MEMORY = 5000", 4, "no memory"),
        ("START = (true", 4, "START is not"),
        ("SLOT1_START = &&", 4, "SLOT1_START is not"),
        ("Site = UW Madison\nSTARTD_ATTRS = Site", 4, "double quotes"),
        ("STARTER_JOB_ENVIRONMENT = NOVALUE", 4, "NAME=value"),
    ],
)
def test_mistakes_name_their_line(tmp_path, config, line, words):
    with pytest.raises(ConfigError, match=rf"ep\.config, line {line}\b.*{words}"):
        terms_of(tmp_path, config)


def test_a_slot_overrides_its_type_which_overrides_the_machine(tmp_path):
    rig = Rig(
        tmp_path,
        """
        NUM_SLOTS_TYPE_1 = 1
        NUM_SLOTS_TYPE_2 = 2
        STARTD_ATTRS = Rack Unset
        Rack = "machine"
        SLOT_TYPE_2_Rack = "type"
        SLOT3_Rack = "slot"
        SLOT_TYPE_2_STARTD_ATTRS = Fast
        Fast = true
        Picked = Fast ?: false
        STARTD_EXPRS = Picked
        SLOT_TYPE_2_START = TARGET.Project =?= "comets"
        """,
    )
    assert rig.slots("Rack", "Picked") == {
        "slot1": ("machine", False),
        "slot2": ("type", True),
        "slot3": ("slot", True),
    }
    assert rig.match("slot2") is None
    assert rig.match("slot2", Project="comets")
    assert rig.match("slot1")
    assert rig.match("slot1") is None


def test_a_setting_for_one_slot_that_nothing_reads_is_named(tmp_path):
    text = "SLOT1_STARTD_ATTRS = Rack\nSLOT1_Rack = 1\nSLOT2_START = true\nSLOT_TYPE_1_EXECUTE = /x"
    (warning,) = unused_slot_settings(config_of(tmp_path, text))
    assert "line 7: SLOT_TYPE_1_EXECUTE has no effect" in warning


def test_dynamic_slots_are_rounded_up_and_given_back(tmp_path):
    rig = Rig(tmp_path)
    first, _ = rig.match(), rig.match(RequestCpus=2, RequestMemory=300)
    assert rig.slots("SlotType", "State", "Cpus", "Memory") == {
        "slot1": ("Partitionable", "Unclaimed", 1, 3584),
        "slot1_1": ("Dynamic", "Claimed", 1, 128),
        "slot1_2": ("Dynamic", "Claimed", 2, 384),
    }
    assert rig.slots("NumDynamicSlots", "ChildMemory")["slot1"] == (2, [128, 384])
    rig.say(claims.ReleaseClaim(first))
    assert rig.slots("Cpus") == {"slot1": (2,), "slot1_2": (2,)}


def test_a_request_is_modified_from_the_jobs_side(tmp_path):
    config = 'MODIFY_REQUEST_EXPR_REQUESTMEMORY = MY.RequestCpus * TARGET.TotalMemory / 4 + size("my.")'
    rig = Rig(tmp_path, config)
    rig.match(RequestCpus=2)
    assert rig.slots("Memory")["slot1_1"] == (2051,)


@pytest.mark.parametrize(
    "job",
    [{"RequestCpus": 5}, {"RequestMemory": -1e9}, {"RequestMemory": "much"}, {"Requirements": "=Cpus > 4"}],
)
def test_a_match_is_only_a_proposal(tmp_path, job):
    rig = Rig(tmp_path, "MODIFY_REQUEST_EXPR_REQUESTMEMORY = RequestMemory")
    assert rig.match(**job) is None
    assert len(rig.take(Slots)[-1].refused) == 1
    assert rig.slots("Cpus") == {"slot1": (4,)}


def test_the_owner_comes_and_goes_by_the_clock(tmp_path):
    rig = Rig(tmp_path, "IS_OWNER = time() < 1800001100")
    rig.wait(1)
    assert rig.slots("State") == {"slot1": ("Owner",)}
    assert rig.match() is None
    rig.wait(110)
    assert rig.match()


def test_a_claim_that_cannot_be_offered_is_given_up_and_the_link_after_it(tmp_path):
    rig = Rig(tmp_path)
    rig.match(address="/elsewhere")
    assert rig.take(actions.Dial) == [actions.Dial(AP), actions.Dial("/elsewhere")]
    rig.wait(9)
    assert len(rig.slots()) == 2
    rig.wait(2)
    assert rig.slots("Cpus") == {"slot1": (4,)}
    rig.wait(600)
    assert rig.take(actions.HangUp) == [actions.HangUp("/elsewhere")]


def test_only_idle_claims_are_lost_when_the_access_point_is_away(tmp_path):
    rig = Rig(tmp_path)
    rig.run()
    rig.match()
    rig.send(events.Unlinked(AP))
    rig.wait(11)
    assert set(rig.slots()) == {"slot1", "slot1_1"}


def test_a_busy_claim_is_advertised_a_few_times_a_second(tmp_path):
    rig = Rig(tmp_path, "STARTD_JOB_ATTRS = Sample")
    claim = rig.match()
    for _ in range(1000):
        attempt = rig.run(claim)
        rig.exit(attempt)
        rig.say(claims.Release(attempt))
        rig.wait(0.005)
    last = rig.run(claim, Sample="m31")
    rig.wait(0.3)
    assert len(rig.take(Slots)) < 50
    assert rig.slots("Activity", "JobId", "Sample")["slot1_1"] == ("Busy", str(last.job), "m31")


def test_a_reconfig_changes_policy_at_once_and_the_layout_when_idle(tmp_path):
    rig = Rig(tmp_path)
    claim = rig.match()
    attempt = rig.run(claim)
    rig.reconfigure("NUM_SLOTS = 2\nSTARTD_ATTRS = Telescope\nTelescope = true")
    assert rig.slots("Telescope") == {"slot1": (True,), "slot1_1": (True,)}
    assert rig.outcome(attempt) is None
    rig.exit(attempt)
    rig.say(claims.Release(attempt), claims.ReleaseClaim(claim))
    assert rig.slots("SlotType", "Cpus") == {"slot1": ("Static", 2), "slot2": ("Static", 2)}


def test_a_partitionable_slot_keeps_working_until_the_layout_changes(tmp_path):
    rig = Rig(tmp_path)
    rig.run()
    rig.reconfigure("NUM_SLOTS = 2")
    assert rig.match()
