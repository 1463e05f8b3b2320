"""Another batch system, as the grid universe's errands find it. Its tasks change only when they are told."""

from collections import Counter
from dataclasses import dataclass, field

from kuntur.ap.core.grid import Grid
from kuntur.ap.core.grid_sites import Collect, Errand, Submit, Survey
from kuntur.grid.terms import Sighting, TaskState, Trouble
from kuntur.model.transfers import Move

DOWN = Trouble("no controller")


@dataclass
class Answer:
    errand: Errand
    trouble: Trouble | None = None
    found: dict[str, Sighting] = field(default_factory=dict)
    task_id: str = ""
    moves: list[Move] = field(default_factory=list)

    def give(self, grid: Grid) -> None:
        errand = self.errand
        if isinstance(errand, Survey):
            grid.surveyed(errand.site, self.found, self.trouble)
        elif isinstance(errand, Collect):
            grid.collected(errand.site, errand.task, self.moves, self.trouble)
        else:
            grid.submitted(errand.site, errand.task, self.task_id, self.trouble)


class BatchSystem:
    """Unlike the real adapters it takes a tag again, so that a core which sends one twice is found out."""

    def __init__(self) -> None:
        self.tasks: dict[str, Sighting] = {}
        self.taken: Counter[str] = Counter()
        self.trouble: Trouble | None = None

    def answer(self, errand: Errand) -> Answer:
        if self.trouble:
            return Answer(errand, self.trouble)
        if isinstance(errand, Survey):
            return Answer(errand, found=self._survey(errand))
        if isinstance(errand, Submit):
            self.taken[errand.task.tag] += 1
            self.tasks[errand.task.tag] = Sighting("queued", str(len(self.taken)))
            return Answer(errand, task_id=str(len(self.taken)))
        return Answer(errand)

    def become(self, tag: str, state: TaskState, code: int | None = 0) -> None:
        self.tasks[tag] = self.tasks[tag]._replace(state=state, code=code)

    def is_live(self, tag: str) -> bool:
        return tag in self.tasks and self.tasks[tag].is_live

    def _survey(self, survey: Survey) -> dict[str, Sighting]:
        orders = survey.orders
        for tag in filter(self.is_live, (*orders.warn, *orders.kill)):
            self.become(tag, "failed")
        for tag in orders.forget:
            if not self.is_live(tag):  # the system lists a live task even without its folder
                self.tasks.pop(tag, None)
        return {tag: seen for tag, seen in self.tasks.items() if tag.startswith(survey.site.prefix)}
