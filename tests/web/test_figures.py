"""The sums and shapes behind the pages."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.desk import Desk, finish

from kuntur.ap.core.listing import page_of_queue
from kuntur.ap.core.veil import Viewer
from kuntur.classad import Ad
from kuntur.protocol.overviews import Listing
from kuntur.web import charts, dag_drawing, formats
from kuntur.web.activity import Activities
from kuntur.web.inventory import machines_of
from kuntur.web.pages.job import timeline

NOW = 1_800_000_030


class Records:
    """Answers as the access point does, three records at a time."""

    def __init__(self):
        self.rows = []

    def add(self, began_at, ended_at, cores):
        self.rows.append([len(self.rows) + 1, ended_at, "ann", "succeeded", began_at, cores, 0])

    def call(self, _method, _path, which):
        rows = self.rows[which["after"] :] if "after" in which else self.rows[::-1]
        rows = [row for row in rows if row[0] < (which.get("before") or 1e9)][:3]
        return {"rows": rows, "last": len(self.rows), "has_more": len(rows) == 3}


@given(st.lists(st.tuples(st.integers(0, 5000), st.integers(0, 5000), st.integers(1, 8))), st.integers(0, 20))
def test_use_over_time_is_exact_however_the_history_arrives(runs, known_at_first):
    runs = sorted(
        ((NOW - ago - length, NOW - ago, cores) for ago, length, cores in runs), key=lambda it: it[1]
    )
    records = Records()
    activities = Activities(records)
    for part in (runs[:known_at_first], runs[known_at_first:]):
        for run in part:
            records.add(*run)
        while (report := activities.report("1h", [("ann", NOW - 100, 2, 0)], NOW)).read_back_to:
            pass
    for start, average, ended in zip(
        report.times, report.cores["ann"], report.endings["succeeded"], strict=True
    ):
        end = min(start + 60, NOW)
        used = sum(
            cores * max(0, min(b, end) - max(a, start)) for a, b, cores in [*runs, (NOW - 100, NOW, 2)]
        )
        assert average == pytest.approx(used / (end - start), abs=1e-3)
        assert ended == sum(start <= b < start + 60 for _, b, _ in runs)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("desk"))
    desk.submit(7, JobBatchName='"Sweep"')
    desk.submit(jobs=[{"Args": f'"sweep {n}"' if n % 2 else '"other"'} for n in range(6)], user="ben")
    desk.submit(4)
    desk.act("hold", "1.2", "1.5", "3")
    return desk


@given(
    st.sampled_from([[], ["SWEEP"], ["sweep", "ben"]]), st.sampled_from([[], [1], [5]]), st.integers(0, 18)
)
def test_a_page_of_the_queue_is_a_slice_of_all_that_match(desk, words, statuses, start):
    queue = desk.core.queue
    jobs = [job for number in (3, 2, 1) for job in queue.clusters[number].jobs.values()]
    texts = {job: f"{job.lookup('args')} {job.lookup('jobbatchname')} {job.cluster.owner}" for job in jobs}
    matching = [job for job in jobs if all(word.lower() in texts[job].lower() for word in words)]
    listing = Listing(words=words, statuses=statuses, start=start, limit=3)
    page, counts = finish(page_of_queue(queue, listing, Viewer("ann", False)))
    assert page == [job for job in matching if job.status in (statuses or [1, 5])][start : start + 3]
    assert counts == [sum(job.status == status for job in matching) for status in range(8)]


def test_a_timeline_has_each_attempt_and_the_waits_between():
    def epoch(number, began_at, **more):
        return Ad(
            {"NumShadowStarts": number, "JobCurrentStartDate": began_at, "LastRemoteWallClockTime": 10} | more
        )

    epochs = [
        epoch(1, 105, JobStatus=1, LastVacateTime=115, VacateReason="preempted"),
        epoch(2, 115, JobStatus=1, LastVacateTime=115, ExitCode=9),
        epoch(3, 130, JobStatus=5, HoldReason="out of memory"),
    ]
    job = epoch(4, 200, JobStatus=2, QDate=100, Phase="executing")
    assert [(it.title, it.began_at, it.ended_at, it.outcome) for it in timeline(job, epochs, 250)] == [
        ("Waited", 100, 105, ""),
        ("Attempt 1", 105, 115, "to run again: preempted"),
        ("Attempt 2", 115, 125, "to run again: exited with 9"),
        ("Waited", 125, 130, ""),
        ("Attempt 3", 130, 140, "held: out of memory"),
        ("Held, then waited", 140, 200, ""),
        ("Attempt 4", 200, 250, "executing"),
    ]


def test_a_machine_counts_each_core_once():
    divided = {"PartitionableSlot": True, "TotalSlotCpus": 8, "Cpus": 5, "NumDynamicSlots": 1}
    slots = [divided, {"DynamicSlot": True, "Cpus": 3, "State": "Claimed"}, divided | {"BackfillSlot": True}]
    slots += [{"Cpus": 2, "State": "Claimed"}, {"Cpus": 1, "State": "Unclaimed"}]
    (machine,) = machines_of(Ad(slot | {"Name": f"slot{n}@ep@host"}) for n, slot in enumerate(slots))
    assert (machine.name, machine.used["Cpus"], machine.total["Cpus"], machine.state) == (
        "ep@host",
        5,
        11,
        "busy",
    )


def node(name, depth, *parents, state="done"):
    return {"name": name, "depth": depth, "parents": parents, "state": state}


def test_one_failure_among_thousands_of_nodes_is_drawn():
    crowd = [node(f"n{n}", 1, "top", state="failed" if n == 4321 else "done") for n in range(5000)]
    drawing = dag_drawing.draw([node("top", 0), *crowd], {})
    assert [cell.node["name"] for cell in drawing.boxes[1].cells if cell.tone == "failed"] == ["n4321"]
    assert len(drawing.edges) == 1 and len(drawing.boxes[1].cells) <= dag_drawing.SQUARES_MAX + 1


def test_an_edge_that_skips_a_depth_goes_round_its_boxes():
    chain = [node("a", 0), node("b", 1, "a")]
    assert dag_drawing.draw([*chain, node("c", 2, "b")], {}).height == dag_drawing.HEIGHT
    assert dag_drawing.draw([*chain, node("c", 2, "a", "b")], {}).height > dag_drawing.HEIGHT


@given(st.lists(st.floats(0, 1e9), min_size=1, max_size=5), st.floats(0.001, 1e6))
def test_a_charts_scale_is_round_and_holds_its_values(values, step_s):
    chart = charts.TimeChart([charts.Series("x", "a", values)], charts.elapsed_axis(step_s, len(values)))
    assert 2 <= len(chart.levels) <= 5 and len(chart.axis.ticks) <= 5
    assert chart._height(max(values)) >= -1
    assert all(low.at > high.at for low, high in itertools.pairwise(chart.levels))


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (formats.span, 0.2, "0 s"),
        (formats.span, 3605, "1 h"),
        (formats.span, 90061, "1 d 1 h"),
        (formats.megabytes, 0.5, "512 KB"),
        (formats.megabytes, 1536, "1.5 GB"),
        (formats.number, 1234567.8, "1,234,568"),
        (formats.percent, 0.99999, "99.9%"),
        (formats.number, float("nan"), "?"),
    ],
)
def test_formats(show, value, text):
    assert show(value) == text
