"""What compare.py measured, beside the targets."""

import json
import statistics
from pathlib import Path
from typing import NamedTuple


class Results(NamedTuple):
    date: str
    hardware: str
    load: float
    """The machine's load average at the start."""
    versions: dict[str, str]
    figures: dict[str, dict[str, list[float]]]
    """Each run's value, by figure and system."""

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(self._asdict(), indent=1) + "\n")


class Target(NamedTuple):
    figure: str
    title: str
    times: float | None = None
    """How many times better than the peer Kuntur should be."""
    peer: str = "HTCondor"
    at_most: float | None = None


TARGETS = (
    Target("throughput_jobs_per_s", "Trivial jobs a second", 20),
    Target("throughput_jobs_per_s", "Trivial jobs a second", 1, "Slurm"),
    Target("throughput_jobs_per_s", "Trivial jobs a second", 1, "HyperQueue"),
    Target("throughput_jobs_per_s", "Trivial jobs a second", 0.5, "xargs"),
    Target("sandboxed_jobs_per_s", "Jobs with sandboxes a second", 20),
    Target("turnaround_s", "One job, submit to finish (s)", 8),
    Target("chain_s_per_node", "DAG chain of 100, a node (s)", 100),
    Target("short_chain_s_per_node", "DAG chain of 20, a node (s)", 40),
    Target("fan_nodes_per_s", "DAG fan, nodes a second", 25),
    Target("ramp_jobs_per_s", "Many jobs at once, starts a second", 30),
    Target("kb_per_running_job", "Memory a running job (KB)", 50),
    Target("submit_s", "100,000 jobs: submit (s)", 20),
    Target("summary_s", "100,000 jobs: condor_q (s)", 15),
    Target("list_s", "100,000 jobs: condor_q -af (s)", 2),
    Target("filter_s", "100,000 jobs: condor_q -constraint (s)", 1 / 2),
    Target("remove_s", "100,000 jobs: condor_rm (s)", 5),
    Target("queue_kb_per_job", "Memory a queued job (KB)", 6),
    Target("empty_condor_q_s", "condor_q on an empty queue (s)", 1 / 3),
    Target("idle_pool_mb", "Idle pool, memory (MB)", at_most=150),
    Target("idle_percent_of_a_core", "Idle pool, CPU (% of a core)", at_most=0.1),
)


class Row(NamedTuple):
    target: Target
    ours: list[float]
    theirs: list[float]

    @property
    def advantage(self) -> float | None:
        """How many times better Kuntur's median is."""
        figure = self.target.figure
        if not (self.ours and self.theirs) or "cp_sync" in figure:  # those time the machine, not a pool
            return None
        ours, theirs = statistics.median(self.ours), statistics.median(self.theirs)
        if min(ours, theirs) <= 0:
            return None
        return ours / theirs if figure.endswith("_per_s") else theirs / ours

    @property
    def is_met(self) -> bool | None:
        if self.target.at_most and self.ours:
            return statistics.median(self.ours) <= self.target.at_most
        return self.advantage >= self.target.times if self.advantage and self.target.times else None


def rows(results: Results) -> list[Row]:
    """Figures that have no target come last."""
    figures, known = results.figures, {target.figure for target in TARGETS}
    targets = [*TARGETS, *(Target(figure, figure) for figure in figures if figure not in known)]
    return [
        Row(target, measured.get("Kuntur", []), measured.get(target.peer, []))
        for target in targets
        if (measured := figures.get(target.figure)) and (target.peer in measured or target.peer == "HTCondor")
    ]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 100 else f"{ratio:.3g}x" if ratio >= 1 else f"{ratio:.2g}x"


def table(rows: list[Row]) -> str:
    """In Markdown, padded so that it reads in a terminal too."""
    lines = [["Workload", "Kuntur", "Peer", "Its figure", "Advantage", "Target", "Met"], *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _cells(row: Row) -> list[str]:
    target = row.target
    goal = times(target.times) if target.times else f"at most {target.at_most}" if target.at_most else ""
    advantage, verdict = (
        times(row.advantage) if row.advantage else "",
        {True: "yes", False: "**no**", None: ""},
    )
    return [
        target.title,
        _median(row.ours),
        target.peer,
        _median(row.theirs),
        advantage,
        goal,
        verdict[row.is_met],
    ]


def _median(values: list[float]) -> str:
    if len(values) < 2:
        return "".join(map(number, values))
    return f"{number(statistics.median(values))} ({number(min(values))} to {number(max(values))})"
