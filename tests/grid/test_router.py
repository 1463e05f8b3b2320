"""The job router, on the access point's core."""

import pytest
from support.desk import Desk

from kuntur.config import ConfigError
from kuntur.protocol import claims

ROUTER = "DAEMON_LIST = SCHEDD JOB_ROUTER\nJOB_ROUTER_ROUTE_NAMES = A B\n"


def routes(first="", second="REQUIREMENTS false", more=""):
    named = (
        f"JOB_ROUTER_ROUTE_{name} @=end\nUNIVERSE vanilla\n{text}\n@end\n"
        for name, text in (("A", first), ("B", second))
    )
    return f"{ROUTER}{''.join(named)}{more}"


@pytest.fixture
def desk(tmp_path):
    """Job 1.0 is running as job 2.0."""
    desk = Desk(tmp_path, routes())
    desk.submit(OnExitRemove="ExitCode == 0", PhaseSpace=7)
    desk.offer()
    desk.start()
    return desk


def test_the_original_mirrors_its_copy_and_keeps_its_own_policy(desk):
    assert desk.show("JobStatus", "RoutedToJobId", "Managed") == (2, "2.0", "External")
    assert desk.show("RoutedFromJobId", "RouteName", "RoutedBy", "PhaseSpace", job="2.0") == (
        "1.0",
        "A",
        "jobrouter",
        7,
    )
    desk.restart()
    desk.attach(reports=[desk.report(claims.Exited(1))])
    desk.offer()
    desk.end()
    assert desk.runs == ["2.0.1", "3.0.1"]
    assert (desk.events(), desk.events("2.0")) == ([0, 1, 4, 1, 5], [])
    assert not desk.core.queue.clusters


@pytest.mark.parametrize(
    ("action", "job", "status", "events", "queued"),
    [
        ("hold", "1.0", 5, [0, 1, 4, 12], [1]),
        ("hold", "2.0", 5, [0, 1, 21, 12], [1]),
        ("remove", "2.0", 1, [0, 1, 4], [1, 3]),
        ("vacate", "2.0", 1, [0, 1, 4], [1, 2]),
        ("remove", "1.0", None, [0, 1, 4, 9], []),
    ],
)
def test_a_command_to_either_reaches_the_other(desk, action, job, status, events, queued):
    desk.act(action, job)
    desk.tell(*(claims.ClaimClosed(run.claim) for run in desk.messages(claims.Run)))
    desk.end(claims.Evicted("told to"))
    assert (desk.job() and desk.job().status, desk.events(), list(desk.core.queue.clusters)) == (
        status,
        events,
        queued,
    )


def test_a_full_route_passes_jobs_on_and_takes_more_as_it_gets_room(tmp_path):
    desk = Desk(tmp_path, routes("MaxJobs = 1\nSET Requirements true", "MaxIdleJobs = 1"))
    desk.submit(3, Requirements="false")
    assert [desk.show("RouteName", job=job) for job in ("2.0", "3.0")] == ["A", "B"]
    assert desk.show("Phase", job="1.2") == "waiting for a match"
    desk.offer()
    desk.end()
    assert desk.show("RoutedFromJobId", "RouteName", job="4.0") == ("1.2", "A")


def test_transforms_come_before_and_after_and_share_macros(tmp_path):
    around = """
        JOB_ROUTER_SOURCE_JOB_CONSTRAINT = TARGET.Want
        JOB_ROUTER_PRE_ROUTE_TRANSFORM_NAMES = Pre
        JOB_ROUTER_TRANSFORM_Pre @=end
          word = pre
          DELETE Want
        @end
        JOB_ROUTER_POST_ROUTE_TRANSFORM_NAMES = Post
        JOB_ROUTER_TRANSFORM_Post = EVALSET Trail strcat(Trail, " post")
    """
    desk = Desk(tmp_path, routes('REQUIREMENTS Want\nSET Trail "$(word) route"', more=around))
    desk.submit(jobs=[{"Want": "true"}, {}])
    assert desk.show("Trail", job="2.0") == "pre route post"
    assert list(desk.core.queue.clusters) == [1, 2]


def test_a_route_can_wait_for_its_time_and_edit_in_place(tmp_path):
    desk = Desk(
        tmp_path, routes("EditJobInPlace = true\nREQUIREMENTS time() - QDate > 60\nEVALSET Edits Edits + 1")
    )
    desk.submit(Edits=0)
    desk.wait(59)
    assert desk.show("Edits") == 0
    desk.wait(36)
    assert (desk.show("Edits"), list(desk.core.queue.clusters)) == (3, [1])


def test_a_route_that_fails_holds_the_job(tmp_path):
    desk = Desk(tmp_path, routes("UNIVERSE grid"))
    desk.submit()
    assert desk.show("HoldReason").startswith("The route A failed: The grid resource '' is not supported")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("MaxJobs = many", "whole number"),
        ("UNIVERSE other", "does not exist"),
        ("GridResource = arc x", "not supported"),
    ],
)
def test_a_mistake_in_a_route_names_its_place(tmp_path, line, words):
    with pytest.raises(ConfigError, match=rf"desk\.config.*{words}"):
        Desk(tmp_path, routes(line))


def test_what_a_route_cannot_do_is_reported(tmp_path):
    desk = Desk(tmp_path, routes("FailureRateThreshold = 0.1"))
    assert any("FailureRateThreshold is not supported" in each for each in desk.config.warnings())


def test_an_entry_point_can_route_to_its_own_pool(tmp_path):
    desk = Desk(tmp_path, "use ROLE : CE(pool)")
    desk.submit(AcctGroup='"astro"', RoutedFromJobId='"9.9"')
    assert desk.show("JobUniverse", "ProjectName", "RoutedFromJobId", job="2.0") == (5, "astro", "1.0")


def test_a_route_to_the_parallel_universe_holds_the_job(tmp_path):
    desk = Desk(tmp_path, routes("SET JobUniverse 11"))
    desk.submit()
    assert "cannot be routed to the parallel universe" in desk.show("HoldReason")
    assert list(desk.core.queue.clusters) == [1]
