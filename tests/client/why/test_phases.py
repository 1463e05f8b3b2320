"""Each phase, on the access point's core: most pass too quickly to be caught on a real pool."""

import re
from pathlib import Path

import pytest
from support.asking import Scenes, said_at
from support.desk import Desk
from support.grid_desk import GRID, Site

from kuntur.classad import Ad, parse
from kuntur.client.why import phases
from kuntur.client.why.case import Case
from kuntur.client.why.phases import PHASES
from kuntur.model.holds import HoldCode
from kuntur.model.states import Phase
from kuntur.model.transfers import Direction, Move, TransferStep
from kuntur.protocol.claims import Declined, Exited, Failed
from kuntur.sim.batch_system import DOWN

scenes = Scenes()


def started(desk, **attributes):
    desk.submit(**attributes)
    desk.offer()
    desk.start()


def reported(phase, expected, **attributes):
    @scenes.of(phase)
    def scene(desk):
        started(desk, **attributes)
        desk.tell(desk.report(phase=phase))
        desk.wait(300)
        return expected


reported(Phase.STARTING, "is starting on slot1@ep.")
reported(
    Phase.RECEIVING_INPUT, "getting its input (2 GB) on slot1@ep for 5 minutes.", TransferInputSizeMB=2048
)
reported(Phase.PULLING_IMAGE, "for the image debian:12 to be fetched", DockerImage='"debian:12"')
reported(Phase.DEFERRED, "is ready on slot1@ep, and starts at", DeferralTime=1_800_000_200)
reported(Phase.EXECUTING, "has been running on slot1@ep for 5 minutes.")
reported(Phase.SUSPENDED, "has been suspended for 5 minutes, by the SUSPEND policy of slot1@ep.")
reported(Phase.CHECKPOINTING, "is saving a checkpoint on slot1@ep")
reported(Phase.STOPPING, "is being stopped on slot1@ep: the machine wants its slot back.")
reported(Phase.SENDING_OUTPUT, "has ended on slot1@ep, and is sending its output.")


@scenes.of(Phase.MATCHING)
def matching(desk):
    started(desk)
    desk.wait(60)
    desk.end(Declined("its owner came back"))
    desk.offer()
    desk.end(Failed("the disk is full"))
    return "is waiting: the central manager is looking for a slot.\n  It was interrupted once because"


@scenes.of(Phase.SCHEDULED)
def scheduled(desk):
    desk.submit(DeferralTime=1_800_000_000 + 3 * 3600)
    return ", in 3 hours.\n  To run it now:  condor_qedit 1.0 DeferralTime 'time()'"


@scenes.of(Phase.BACKING_OFF)
def backing_off(desk):
    desk.submit()
    for _ in range(3):
        desk.offer()
        desk.end(Failed("The disk is full"))
    return "came to nothing, so it rests for 1 s: The disk is full.\n  It is tried again in 1 s"


@scenes.of(Phase.START_DELAY)
def start_delay(desk):
    desk.submit(jobs=[{"JobPrio": 0}, {"JobPrio": 1, "NextJobStartDelay": 30}])
    desk.offer()
    desk.offer()
    return "has a slot, and starts in 30 seconds: JOB_START_DELAY or next_job_start_delay"


@scenes.of(Phase.TRANSFER_QUEUE)
def transfer_queue(desk):
    started(desk)
    desk.core.attempts.note_transfer(desk.job(), Direction.OUTPUT, TransferStep.QUEUED, 0)
    return "is 3rd in the transfer queue, to send its output.\n  MAX_CONCURRENT_DOWNLOADS"


@scenes.of(Phase.DELIVERING)
def delivering(desk):
    started(desk)
    desk.core.attempts.stage(desk.job(), [Move("/staged", "/out")])
    desk.end()
    return "its output is being put in place."


@scenes.of(Phase.DISCONNECTED)
def disconnected(desk):
    started(desk, JobLeaseDuration=2400)
    desk.unlink()
    desk.wait(300)
    return "may still be running there.\n  If the machine stays away for the job's lease of 40 minutes"


@scenes.of(Phase.TO_BE_SENT)
def to_be_sent(site):
    site.submit(**GRID, JobStatus=5)
    site.submit(80, **GRID)
    site.act("release", "1.0")
    return "is waiting: it waits its turn to be sent to batch slurm."


@scenes.of(Phase.UNAVAILABLE)
def unavailable(site):
    site.trouble = DOWN
    site.submit(**GRID, JobStatus=5)
    site.submit(**GRID)
    site.pass_time(180)
    site.act("release", "1.0")
    return "is waiting: batch slurm is unavailable: no controller.\n  That has been so for 3 minutes."


@scenes.of(Phase.QUEUED_ELSEWHERE)
def queued_elsewhere(site):
    site.submit(**GRID)
    site.pass_time(40)
    return "batch slurm: queued.\n  To see how that system is doing:  condor_status -grid"


@scenes.of(Phase.HELD)
def held(desk):
    desk.submit()
    desk.act("hold", "1.0")
    return "is held: ann put it on hold.", "UserRequest"


@scenes.of(Phase.REMOVED)
def removed(desk):
    desk.submit(LeaveJobInQueue="true", PeriodicRemove="ProcId == 0")
    return "was removed: The job attribute PeriodicRemove expression 'ProcId == 0' evaluated to TRUE."


@scenes.of(Phase.COMPLETED)
def completed(desk):
    started(desk, LeaveJobInQueue="true", DAGManJobId=7, DAGNodeName='"fit"')
    desk.wait(180)
    desk.end(Exited(1))
    return "It is the node fit of a DAG. To see how that fares:  kuntur dag status 7", "exit_code"


def test_every_phase_has_an_explanation_and_a_scene():
    assert set(Phase) == set(PHASES) == set(scenes)


@pytest.mark.parametrize("phase", scenes, ids=lambda phase: phase.name)
def test_phase(tmp_path, phase):
    desk = Site(tmp_path)
    expected = scenes[phase](desk)
    expected, cause = (expected, phase.name.lower()) if isinstance(expected, str) else expected
    assert desk.show("Phase") == phase
    assert expected in said_at(desk, cause, transfer_place=3)


@pytest.mark.parametrize(
    ("settings", "attributes", "expected"),
    [
        ({"MAX_JOBS_RUNNING": 0}, {}, "MAX_JOBS_RUNNING of 0.\n  An administrator can change the setting"),
        ({"START_VANILLA_UNIVERSE": "false"}, {}, "condor_config_val -v START_VANILLA_UNIVERSE"),
        ({"START_LOCAL_UNIVERSE": "false"}, {"JobUniverse": 12}, "condor_config_val -v START_LOCAL_UNIVERSE"),
        ({}, {"JobUniverse": 12, "Requirements": "false"}, "cannot start: its Requirements are not true"),
    ],
)
def test_the_access_point_keeps_it(tmp_path, settings, attributes, expected):
    desk = Desk(tmp_path, **settings)
    desk.submit(**attributes)
    assert expected in said_at(desk, "access_point")


def test_the_central_manager_is_away(tmp_path):
    desk = Desk(tmp_path)
    desk.core.demand.set_link(None)
    desk.submit()
    assert "cannot reach the central manager.\n  To see whether it is running" in said_at(
        desk, "access_point"
    )


@pytest.mark.parametrize("odd", ['real("NaN")', 'real("INF")', "-1", str(2**63 - 1), '"a"', "{1}", "error"])
def test_no_value_of_an_attribute_breaks_an_answer(odd):
    """Its owner can set any of them, and whoever asks about the job must still be answered."""
    sources = "".join(path.read_text() for path in Path(phases.__file__).parent.glob("*.py"))
    names = {*re.findall(r'"([A-Z]\w+)"', sources), "RequestMemory", "RequestDisk"}
    for phase, code in [*((phase, 0) for phase in Phase), *((Phase.HELD, code) for code in HoldCode)]:
        ad = Ad(dict.fromkeys(names, parse(odd)) | {"Phase": phase.value, "HoldReasonCode": int(code)})
        assert phases.answer(Case(ad, 1e9, [0])).text
