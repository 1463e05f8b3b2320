"""The site's own resources, devices and backfill slots, on the core."""

import pytest
from support.ep_rig import Rig, config_of, terms_of

from kuntur.classad import UNDEFINED, Ad, parse
from kuntur.config import ConfigError
from kuntur.ep.core import events
from kuntur.ep.core.bulletins import Bulletin
from kuntur.ep.hardware import processor_attributes
from kuntur.ep.inventory import Inventories
from kuntur.gpus.readings import Reading, Tenant
from kuntur.keeper import messages as keeper
from kuntur.protocol import claims

MIXED = "MACHINE_RESOURCE_INVENTORY_GPUs = condor_gpu_discovery -simulate:3,1,4,2 -properties -by-index\n"
TWO = "MACHINE_RESOURCE_GPUs = a b\n"
BACKFILL = """
NUM_CPUS = 10
use FEATURE : PartitionableSlot(1)
use FEATURE : PartitionableSlot(2)
SLOT_TYPE_2_BACKFILL = true
SLOT_TYPE_2_PREEMPT = size(ResourceConflict ?: "") > 0
"""


def variables(rig):
    return dict(each.decode().split("=", 1) for each in rig.take(keeper.Spawn)[-1].env)


def given(rig, slot="slot1", **job):
    """The GPUs that a job is told of, or None if it is not matched."""
    claim = rig.match(slot, **job)
    return claim and rig.run(claim, **job) and variables(rig)["CUDA_VISIBLE_DEVICES"]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (TWO + "NUM_SLOTS = 4", [("a",), ("b",), (), ()]),
        ('machine_resource_gpus = "a, b"\nNUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1 = gpus=1', [("a",), ("b",)]),
        (TWO + "NUM_SLOTS_TYPE_1 = 4\nSLOT_TYPE_1 = 1/4", [()] * 4),
        (
            TWO + 'NUM_SLOTS_TYPE_1 = 1\nNUM_SLOTS_TYPE_2 = 1\nSLOT_TYPE_2 = GPUs = 1 : "a", cpus=1',
            [("b",), ("a",)],
        ),
        (
            MIXED
            + "SLOT_TYPE_1 @=x\n GPUs = 2 : Capability >= 8.0\n 50%\n@x\n"
            + "NUM_SLOTS_TYPE_1 = 1\nNUM_SLOTS_TYPE_2 = 1",
            [("CUDA1", "CUDA2"), ("CUDA0",)],
        ),
        (TWO + "use POLICY : PreferGPUJobs", [("a", "b"), ()]),
    ],
)
def test_how_devices_are_laid_out(tmp_path, config, expected):
    assert [plan.devices["GPUs"] for plan in terms_of(tmp_path, config).slots] == expected


@pytest.mark.parametrize(
    ("config", "line", "words"),
    [
        (TWO + "NUM_SLOTS_TYPE_1 = 3\nSLOT_TYPE_1 = gpus=1", 6, "3 GPUs, and there are only 2"),
        (MIXED + "NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = gpus=2 : Capability < 8", 6, "1 are left"),
        (TWO + "NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = gpus=1 : >", 6, "not a ClassAd expression"),
        ("NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = cpus=1 : true", 5, "only devices"),
        ("SLOT_TYPE_2_BACKFILL = true\nNUM_SLOTS_TYPE_2 = 5", 5, "5 cores"),
        ("MACHINE_RESOURCE_Cogs = -1", 4, "count or a list"),
        ("MACHINE_RESOURCE_Memory = 1", 4, "cannot be the name"),
        ("MACHINE_RESOURCE_INVENTORY_Cogs = /no/such/program", 4, "could not be run"),
        ("MACHINE_RESOURCE_INVENTORY_Cogs = false", 4, "status 1"),
        ("MACHINE_RESOURCE_INVENTORY_Cogs = echo three cogs", 4, "not a ClassAd"),
        ("MACHINE_RESOURCE_INVENTORY_Cogs = echo Cogs=3", 4, "DetectedCogs"),
        (TWO + "ENVIRONMENT_FOR_AssignedGPUs = X=/(//", 5, "malformed pattern"),
        ("USER_JOB_WRAPPER = wrapper", 4, "full path"),
    ],
)
def test_mistakes_name_their_line(tmp_path, config, line, words):
    with pytest.raises(ConfigError, match=rf"ep\.config, line {line}\b.*{words}"):
        terms_of(tmp_path, config)


def test_an_inventory_is_run_once_and_its_other_attributes_are_shown(tmp_path):
    (tmp_path / "cogs").write_text(
        f"echo run >>{tmp_path}/runs; printf 'DetectedCogs = 2*8\\r\\nCogTeeth = 9\\r\\n'"
    )
    config = f"MACHINE_RESOURCE_INVENTORY_Cogs = sh {tmp_path}/cogs\n"
    config += "MACHINE_RESOURCE_Off = 1\nMACHINE_RESOURCE_NAMES = cogs"
    inventories = Inventories()
    assert inventories.take(config_of(tmp_path, config)) == inventories.take(config_of(tmp_path, config))
    assert (tmp_path / "runs").read_text() == "run\n"
    assert Rig(tmp_path, config).slots("Cogs", "CogTeeth", "Off") == {"slot1": (16, 9, UNDEFINED)}


def test_a_job_gets_only_devices_that_meet_its_requirement(tmp_path):
    rig = Rig(tmp_path, MIXED)
    picky = {"RequestGPUs": 1, "RequireGPUs": "=Capability >= GPUsMinCapability", "GPUsMinCapability": 8.0}
    assert [given(rig, **picky) for _ in range(3)] == ["1", "2", None]
    rig.restart()
    assert [given(rig), given(rig, RequestGPUs=1)] == ["10000", "0"]
    assert rig.slots("AssignedGPUs", "GPUs_DeviceName")["slot1_4"] == ("CUDA0", "TITAN RTX")


def test_shares_are_spread_over_devices(tmp_path):
    rig = Rig(tmp_path, "MACHINE_RESOURCE_GPUs = a a b b c c")
    assert [given(rig, RequestGPUs=count) for count in (2, 1, 3, 1)] == ["a,b", "c", "a,b,c", None]


def test_a_resource_that_a_reconfig_adds_waits_for_the_layout_and_stops_nothing(tmp_path):
    rig = Rig(tmp_path)
    claim = rig.match()
    rig.reconfigure(TWO)
    other = rig.match()
    assert other and rig.match(RequestGPUs=1) is None
    rig.say(claims.ReleaseClaim(claim), claims.ReleaseClaim(other))
    assert given(rig, RequestGPUs=2) == "a,b"


@pytest.mark.parametrize("layout", ["", "NUM_SLOTS = 1\n"])
def test_a_device_taken_offline_keeps_its_job_and_gets_no_other(tmp_path, layout):
    rig = Rig(tmp_path, TWO + layout)
    attempt = rig.run(rig.match(RequestGPUs=2))
    rig.reconfigure(TWO + layout + "OFFLINE_MACHINE_RESOURCE_GPUs = a")
    assert not rig.take(keeper.Stop)
    rig.exit(attempt)
    assert rig.slots("GPUs", "TotalGPUs", "OfflineGPUs") == {"slot1": (1, 1, "a")}
    assert [given(rig, RequestGPUs=2), given(rig, RequestGPUs=1)] == [None, "b"]


def test_a_job_that_has_just_ended_is_not_taken_for_an_outsider(tmp_path):
    rig = Rig(tmp_path, "MACHINE_RESOURCE_GPUs = a")
    in_use = events.GpusRead({"a": Reading(tenants=[Tenant([99], 500)])})
    rig.say(claims.ReleaseClaim(rig.match(RequestGPUs=1)))
    rig.send(in_use)
    assert rig.slots("GPUs") == {"slot1": (1,)}
    rig.send(in_use)
    assert rig.slots("GPUs", "BusyGPUs") == {"slot1": (0, "a")}


def test_a_sites_monitor_is_summed_for_the_job_that_has_the_device(tmp_path):
    rig = Rig(tmp_path, "MACHINE_RESOURCE_Squids = s0 s1")
    first, second = (rig.run(rig.match(RequestSquids=1)) for _ in range(2))
    audience = Bulletin({}, parse('stringListMember("s1", AssignedSquids)'))
    for seconds, peak in ((8.0, 50.0), (2.0, 20.0)):
        rig.wait(10)
        rig.send(events.Gauged(audience, {"Squids": seconds}, {"SquidsMemory": peak}))
    rig.exit(first), rig.exit(second)
    assert rig.reports[first].metrics is None
    assert rig.reports[second].metrics == pytest.approx(
        {"SquidsAverageUsage": 0.5, "SquidsMemoryUsage": 50}, 0.01
    )


def test_backfill_offers_what_is_idle_and_gives_up_its_youngest_jobs(tmp_path):
    rig = Rig(tmp_path, BACKFILL)
    for _ in range(3):
        youngest = rig.run(rig.match("slot2", RequestCpus=3))
        rig.wait(1)
    rig.match(RequestCpus=1)
    assert rig.slots("Cpus")["slot2"] == (0,) and not rig.take(keeper.Stop)
    primary = rig.match(RequestCpus=2)
    assert [stop.key.partition("@")[0] for stop in rig.take(keeper.Stop)] == [str(youngest)]
    rig.exit(youngest, cause=keeper.Cause.STOPPED)
    assert "Cpus went to a primary slot" in rig.outcome(youngest).reason
    assert rig.slots("Cpus")["slot2"] == (1,) and rig.match("slot2", RequestCpus=2) is None
    rig.say(claims.ReleaseClaim(primary))
    assert rig.slots("Cpus")["slot2"] == (3,)


def test_a_primary_job_takes_a_backfill_jobs_gpu_last(tmp_path):
    rig = Rig(tmp_path, TWO + BACKFILL.replace("SLOT_TYPE_2_PREEMPT", "Unused"))
    assert [given(rig, "slot2", RequestGPUs=1), given(rig, RequestGPUs=1)] == ["a", "b"]
    assert given(rig, "slot2", RequestGPUs=1) is None
    assert given(rig, RequestGPUs=1) == "a"
    assert rig.slots("ResourceConflict")["slot2_1"] == ("GPUs, a",)


def test_a_static_backfill_slot_takes_no_job_while_in_conflict(tmp_path):
    rig = Rig(
        tmp_path,
        "use FEATURE : PartitionableSlot\nuse FEATURE : StaticSlots(2, 2)\nSLOT_TYPE_2_BACKFILL = true",
    )
    rig.match(RequestCpus=1)
    assert rig.match("slot2") and rig.match("slot3") is None
    assert rig.slots("ResourceConflict")["slot3"] == ("Cpus, Memory, Disk",)


def test_the_microarchitecture_is_the_highest_level_that_is_whole():
    flags = "sse2 cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3 avx avx512f"
    found = Ad(
        processor_attributes(f"model\t\t: 45\ncache size\t: 20480 KB\nflags\t\t: {flags}\n\nmodel : 1")
    )
    assert [found[name] for name in ("Microarch", "has_avx", "CpuModelNumber", "CpuCacheSize")] == [
        "x86_64-v2",
        True,
        45,
        20480,
    ]
    assert "has_avx2" not in found
    assert processor_attributes("Features\t: fp asimd\n") == {}
