from datetime import datetime

import pytest
from msgspec.structs import replace
from support.desk import Desk

from kuntur.ap.core import cron
from kuntur.ap.core.statistics import RECENT_S
from kuntur.classad import Ad, Context
from kuntur.protocol import claims


def test_wall_clock_time_includes_the_attempt_so_far(desk):
    desk.submit(RemoteWallClockTime=0.0, PeriodicRemove="RemoteWallClockTime > 30")
    desk.offer()
    desk.wait(30)
    assert desk.show("JobStatus") == 2
    desk.wait(2)
    assert desk.show("JobStatus") == 3


def test_a_policy_that_does_not_read_the_time_sets_no_alarm(desk):
    desk.submit(PeriodicRemove="JobStatus == 5 && time() > 0")
    desk.wait(RECENT_S + 60)
    assert desk.core.next_batch_at() is None
    desk.act("hold", "1")
    assert desk.events() == [0, 12, 9]


def test_hold_and_release_policies_that_fight_do_not_spin(desk):
    desk.submit(PeriodicHold="true", PeriodicRelease="true")
    desk.wait(600)
    assert 10 < desk.show("NumHolds") < 20


def test_policy_leaves_a_users_own_hold_alone(desk):
    desk.submit(PeriodicRelease="true")
    desk.act("hold", "1")
    desk.wait(600)
    assert desk.show("JobStatus") == 5


def test_periodic_vacate_stops_the_attempt_once(desk):
    desk.submit(PeriodicVacate="NumJobStarts == 1 && JobCurrentStartExecutingDate >= JobCurrentStartDate")
    desk.offer()
    desk.start()
    desk.wait(5)
    assert len(desk.messages(claims.Stop)) == 1
    desk.end(claims.Evicted("stopped"))
    assert "PeriodicVacate" in desk.show("VacateReason")


def test_a_system_rule_without_a_reason_names_itself(tmp_path):
    desk = Desk(tmp_path, SYSTEM_PERIODIC_HOLD_NAMES="Big", SYSTEM_PERIODIC_HOLD_Big="RequestCpus > 0")
    desk.submit()
    expected = "The system macro SYSTEM_PERIODIC_HOLD_Big expression 'RequestCpus > 0' evaluated to TRUE"
    assert desk.show("HoldReasonCode", "HoldReason") == (26, expected)


def test_a_completed_job_that_is_removed_has_one_end_event(desk):
    desk.submit(LeaveJobInQueue="JobStatus == 4")
    desk.offer()
    desk.end()
    assert desk.show("Phase", "PhaseReason") == ("completed", "exited with 0")
    desk.act("remove", "1.0")
    assert desk.job() is None
    assert desk.events() == [0, 1, 5]


def test_a_noop_job_ends_without_a_slot(desk):
    desk.submit(IsNoopJob="true", NoopJobExitCode=3)
    assert desk.events() == [0, 5]
    assert "return value 3" in desk.log


@pytest.mark.parametrize(
    ("notification", "code", "mails"), [(0, 1, 0), (1, 0, 1), (2, 0, 1), (3, 0, 0), (3, 1, 1), (4, 0, 1)]
)
def test_mail_follows_the_notification(desk, notification, code, mails):
    desk.submit(JobNotification=notification)
    desk.offer()
    desk.end(claims.Exited(code))
    assert [mail.to for mail in desk.mails] == ["ann@lab"] * mails


def test_a_cron_job_gets_a_new_time_after_each_run(desk):
    desk.submit(CronMinute='"*/10"', OnExitRemove="false")
    first = desk.show("DeferralTime")
    desk.wait(first - desk.now.wall + 1)
    desk.offer()
    desk.end()
    assert desk.show("DeferralTime") == first + 600


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ({"CronMinute": "*"}, "2027-01-15 12:31"),
        ({"CronMinute": 5, "CronHour": "3,9-11"}, "2027-01-16 03:05"),
        ({"CronMinute": 0, "CronHour": 0, "CronDayOfWeek": 7}, "2027-01-17 00:00"),
        ({"CronMinute": 0, "CronHour": 0, "CronDayOfMonth": 16, "CronDayOfWeek": 1}, "2027-01-16 00:00"),
        ({"CronMinute": 0, "CronHour": 0, "CronDayOfMonth": 29, "CronMonth": 2}, "2028-02-29 00:00"),
    ],
)
def test_the_next_time_of_a_schedule(schedule, expected):
    now = datetime(2027, 1, 15, 12, 30).timestamp()
    assert cron.next_time(Ad(schedule), now, Context(now)) == datetime.fromisoformat(expected).timestamp()


@pytest.mark.parametrize("schedule", [{"CronHour": '"25"'}, {"CronMonth": 2, "CronDayOfMonth": 30}])
def test_an_impossible_schedule_holds_the_job(desk, schedule):
    desk.submit(**schedule)
    assert desk.show("HoldReasonCode") == 25


@pytest.mark.parametrize("sign", ["time() - JobCurrentStartExecutingDate > 60", "RemoteUserCpu > 60"])
def test_policy_does_not_hold_the_last_attempt_against_a_new_one(desk, sign):
    desk.submit(PeriodicHold=f"JobStatus == 2 && {sign}")
    desk.offer()
    desk.tell(replace(desk.report(), usage=claims.Usage(61.0)))
    desk.wait(62)
    desk.end(claims.Evicted("stopped"))
    assert desk.show("JobStatus") == 5
    desk.act("release", "1")
    desk.offer()
    desk.start()
    assert desk.show("JobStatus", "NumJobStarts") == (2, 2)
