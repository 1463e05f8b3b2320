import pytest
from support import wait_until

from kuntur.ap.files.queue import Limits, Line, TransferQueue
from kuntur.model.ids import AttemptId
from kuntur.model.transfers import Direction


def fill(queue, user, count, direction=Direction.INPUT):
    for proc in range(count):
        queue.join(AttemptId(user, proc, 1), Line(str(user), direction))


def test_users_take_turns():
    queue, order = TransferQueue(Limits(inputs=1)), []
    fill(queue, 1, 4)
    fill(queue, 2, 2)
    assert queue.position(AttemptId(2, 1, 1)) == 3
    while admitted := queue.admit(0):
        order += [str(attempt.job) for attempt in admitted]
        queue.leave(*admitted)
    assert order == ["1.0", "2.0", "1.1", "2.1", "1.2", "1.3"]
    assert queue.is_empty


def test_the_user_with_the_fewest_goes_next():
    queue = TransferQueue(Limits(inputs=3))
    fill(queue, 1, 9)
    first = queue.admit(0)[0]
    fill(queue, 2, 1)
    queue.leave(first)
    assert queue.admit(0) == [AttemptId(2, 0, 1)]


def test_directions_have_limits_of_their_own():
    queue = TransferQueue(Limits(inputs=1, outputs=0))
    fill(queue, 1, 3)
    fill(queue, 2, 3, Direction.OUTPUT)
    assert sorted(attempt.cluster for attempt in queue.admit(0)) == [1, 2, 2, 2]


@pytest.mark.parametrize(("on_disk", "going"), [(0, 12), (5, 3)])
def test_the_throttle_opens_only_while_the_disk_keeps_up(on_disk, going):
    queue = TransferQueue(Limits(load_low=1.8, load_high=2))
    fill(queue, 1, 50)
    admitted = queue.admit(0)
    assert len(admitted) == 2
    for second in range(2, 22, 2):
        queue.measure(second, on_disk)
        admitted += queue.admit(second)
    assert len(admitted) == going


def test_a_hung_transfer_stops_counting():
    queue = TransferQueue(Limits(inputs=1, age_s=100))
    fill(queue, 1, 2)
    assert len(queue.admit(0)) == 1
    queue.measure(99, 0)
    assert not queue.admit(99)
    queue.measure(101, 0)
    assert len(queue.admit(101)) == 1


def test_a_waiting_transfer_is_shown_and_small_ones_pass_it(make_pool, start, web):
    pool = make_pool(f"NUM_CPUS = 4\nMAX_CONCURRENT_UPLOADS = 1\nTRANSFER_QUEUE_URLS = {web.url}/")
    web.files["/data"] = b"data"
    web.gate.clear()
    first = start(pool, "true", f"transfer_input_files = {web.url}/data")
    wait_until(lambda: web.asked)
    second = start(pool, "true", f"transfer_input_files = {web.url}/data")
    pool.becomes("true transfer queue", "condor_q", second, "-af", "TransferQueued", "Phase")
    assert " <" in pool.output("condor_q", first, "-nobatch")
    pool.finish("log", start(pool, "true"))
    assert len(web.asked) == 1
    pool.run("condor_rm", first)
    wait_until(lambda: len(web.asked) == 2)
    web.gate.set()
    pool.finish("log", second)
    assert "Entered queue to transfer input files" in (pool.folder / "log").read_text()
