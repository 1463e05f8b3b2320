"""What keeps a large queue or history quick must change no answer."""

import asyncio

import pytest
from support.desk import SLOT, wire

from kuntur.ap.core.batch import RecordKind
from kuntur.ap.history import History
from kuntur.classad import parse, truth
from kuntur.protocol import claims
from kuntur.protocol.requests import Selection

NOW = 1_800_000_000


@pytest.fixture
def desk(desk):
    """Three clusters of three jobs."""
    desk.submit(3, Batch=7)
    desk.submit(user="bob", jobs=[{}, {"Batch": 7}, {"Batch": 8}])
    desk.submit(3, user="Bob", Batch="3 + 4")
    return desk


def meeting(constraint, jobs):
    return [str(job.id) for job in jobs if truth(parse(constraint).evaluate(job))]


def queued(desk, constraint):
    selected = desk.core.queue.select(Selection(constraint=constraint))
    return [job for cluster, procs in selected for job in cluster.listed(procs)]


def past(desk, **selection):
    async def read():
        pages = History(desk.store).pages(RecordKind.DEPARTURE, Selection(**selection), forwards=True)
        return [each.job async for page in pages for each in page]

    return asyncio.run(read())


def empty_cluster_by_cluster(desk):
    for cluster, user in enumerate(("ann", "bob", "Bob"), 1):
        desk.wait(100)
        desk.act("remove", str(cluster), user=user)


@pytest.mark.parametrize(
    ("constraint", "looked_at"),
    [
        ("ClusterId == 2", 3),
        ("(2 =?= MY.clusterid) && (ProcId == 1)", 1),
        ("ProcId == 1", 3),
        ("ClusterId == 2 || ProcId == 1", 9),
        ("ClusterId == 2 == false", 9),
        ("ClusterId != 2", 9),
        ("ClusterId == 2.0", 9),
        ("TARGET.ClusterId == 2", 9),
        ("Batch == 7", 9),
        ("Batch == 8", 6),
        ("Absent == 8", 0),
        ("JobStatus == 1", 9),
    ],
)
def test_a_constraint_narrows_the_queue(desk, constraint, looked_at):
    assert len(queued(desk, constraint)) == looked_at
    assert meeting(constraint, queued(desk, constraint)) == meeting(constraint, queued(desk, None))


@pytest.mark.parametrize(
    ("constraint", "looked_at"),
    [
        ("ClusterId == 2 && ProcId == 1", 1),
        ('Owner == "BOB"', 6),
        ('Owner =?= "bob"', 6),
        ('Owner == "nobody"', 0),
        (f"EnteredCurrentStatus >= {NOW + 200}", 6),
        (f'{NOW + 250} < EnteredCurrentStatus && Owner == "bob"', 3),
        (f"EnteredCurrentStatus > {NOW + 999}", 0),
        (f"EnteredCurrentStatus < {NOW + 200}", 9),
        (f"Batch > {NOW + 999}", 9),
    ],
)
def test_a_constraint_narrows_history(desk, constraint, looked_at):
    empty_cluster_by_cluster(desk)
    assert len(past(desk, constraint=constraint)) == looked_at
    assert meeting(constraint, past(desk, constraint=constraint)) == meeting(constraint, past(desk))


@pytest.mark.parametrize(
    "selection",
    [
        {"ids": ["2"]},
        {"ids": ["2.1"]},
        {"owners": ["bob"]},
        {"ids": ["1", "2.1"], "owners": ["Bob"]},
        {"constraint": "ClusterId == 2"},
        {"constraint": 'Owner == "bob"'},
        {"constraint": f"EnteredCurrentStatus > {NOW + 250}"},
    ],
    ids=str,
)
def test_history_is_searched_by_an_index(desk, selection):
    empty_cluster_by_cluster(desk)
    db, asked = desk.store.db, []
    db.set_trace_callback(asked.append)
    assert past(desk, **selection)
    db.set_trace_callback(None)
    steps = [row[-1] for query in asked for row in db.execute(f"EXPLAIN QUERY PLAN {query}")]
    assert not [step for step in steps if step.startswith(("SCAN records", "SCAN TABLE records"))]
    assert any("INDEX records_by" in step for step in steps)


def test_a_commit_of_any_size_stores_every_job(desk):
    sizes = (127, 128, 129, 300)
    clusters = [desk.submit(size) for size in sizes]
    desk.act("remove", constraint="ProcId >= 100")
    desk.restart()
    assert [len(desk.core.queue.clusters[each].jobs) for each in clusters] == [100] * 4
    assert len(past(desk)) == sum(sizes) - 400


def test_a_claim_is_held_against_many_shapes_over_several_turns(desk):
    """Their Requirements read the time, so that no verdict is kept beyond one search."""
    slow = " + ".join(["time()"] * 200)
    jobs = [{"Requirements": f"{slow} < {n}"} for n in range(600)]
    cluster = desk.submit(user="cat", jobs=[*jobs, {}])
    desk.attach()
    desk.core.attempts.receive(desk.link, "ep", claims.Claim("c", "secret", "cat@lab", wire(SLOT), 1))
    assert not any(isinstance(message, claims.Run) for _, message in desk.core.take_batch().sends)
    desk.settle()
    assert desk.runs == [f"{cluster}.600.1"]


def test_a_crowd_of_claims_is_served_over_several_turns(desk):
    desk.submit(500, user="cat")
    desk.attach()
    for n in range(500):
        desk.core.attempts.receive(desk.link, "ep", claims.Claim(f"c{n}", "secret", "cat@lab", wire(SLOT), n))
    first = sum(isinstance(message, claims.Run) for _, message in desk.core.take_batch().sends)
    desk.settle()
    assert 0 < first < 500 == first + len(desk.runs)
