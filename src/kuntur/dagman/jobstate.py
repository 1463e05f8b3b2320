"""The file of JOBSTATE_LOG: a line for each step of each node."""

import time

from kuntur.classad import Ad
from kuntur.dagman.core.actions import News, Topic
from kuntur.dagman.core.facts import NO_CLUSTER, Fact, What
from kuntur.dagman.core.graph import Node
from kuntur.eventlog import EventType


def tag_of(ad: Ad) -> str:
    """What a job asks to have on its lines."""
    name = ad.text("job_tag_name").removeprefix("+") or "pegasus_site"
    return "_".join(ad.text(name).split()) or "-"


class JobstateLog:
    def __init__(self, path: str, is_recovering: bool) -> None:
        self._file = open(path, "a+", encoding="utf-8", errors="replace")  # noqa: SIM115 (open for the run)
        self.tags: dict[str, str] = {}
        self._sequences: dict[str, int] = {}
        self._jobs: dict[str, str] = {}
        self._last_sequence = 0
        # The sequence numbers of the events that an earlier DAGMan wrote, which recovery meets again.
        self._written: dict[tuple[str, str, str], int] = {}
        self._file.seek(0)
        for line in self._file:
            words = line.split()
            if len(words) == 7 and words[6].isdecimal():
                self._last_sequence = max(self._last_sequence, int(words[6]))
                if is_recovering:
                    self._written[words[1], words[2], words[3]] = int(words[6])
                    self.tags[words[1]] = words[4]

    def internal(self, text: str) -> None:
        self._file.write(f"{int(time.time())} INTERNAL *** {text} ***\n")
        if text == "RECOVERY_FINISHED":
            self._written.clear()

    def step(self, node: Node, name: str, job: str = "", when: float = 0.0) -> None:
        if node.name not in self._sequences:
            self._last_sequence += 1
            self._sequences[node.name] = self._last_sequence
        job = job or self._jobs.get(node.name, "-")
        tag, sequence = self.tags.get(node.name, "-"), self._sequences[node.name]
        self._file.write(f"{int(when or time.time())} {node.name} {name} {job} {tag} - {sequence}\n")

    def event(self, node: Node, fact: Fact, kind: EventType, news: list[News]) -> None:
        job = f"{fact.cluster}.{fact.proc}"
        if fact.cluster != NO_CLUSTER or fact.serial:
            self._jobs[node.name] = job
        if sequence := self._written.get((node.name, kind.name, job)):
            self._sequences[node.name] = sequence
        elif kind is not EventType.GENERIC:
            self.step(node, kind.name, job, fact.time)
            if fact.what is What.POST_ENDED:
                self.step(node, "POST_SCRIPT_FAILURE" if fact.code else "POST_SCRIPT_SUCCESS", job, fact.time)
            for each in news:
                if each.topic is Topic.JOBS_ENDED:
                    self.step(
                        node, "JOB_FAILURE" if each.number else "JOB_SUCCESS", str(each.number), fact.time
                    )
        if any(each.topic is Topic.RETRIED for each in news):
            self._sequences.pop(node.name, None)
            self._jobs.pop(node.name, None)

    def flush(self) -> None:
        self._file.flush()
