"""Running the core's errands in other batch systems, through the file agent of each job's owner."""

import logging

from kuntur.ap.agents import Agents
from kuntur.ap.committer import Committer
from kuntur.ap.core.grid_sites import Collect, Errand, Submit, Survey
from kuntur.grid import chores
from kuntur.grid.terms import NO_ACCESS, Sighting, Trouble
from kuntur.model.transfers import Move
from kuntur.model.wording import as_utf8
from kuntur.transfer.agents.base import CHORE_ERRORS
from kuntur.transfer.plan import Plan

WORDS_MAX = 2000


async def run(errand: Errand, agents: Agents, committer: Committer) -> None:
    site, agent = errand.site, agents.of(errand.site.owner)
    found, task_id, moves = dict[str, Sighting](), "", list[Move]()
    try:
        if isinstance(errand, Survey):
            found, trouble = await agent.run(chores.survey, site.place, site.prefix, errand.orders)
        elif isinstance(errand, Submit):
            task_id, trouble = await agent.run(chores.submit, site.place, errand.task.tag, Plan(errand.job))
        else:
            plan = Plan(errand.job)
            spool = f"{agents.spool_of(site.owner)}/{plan.spooled_as}" if plan.spooled else ""
            moves, trouble = await agent.run(chores.collect, site.place, errand.task.tag, plan, spool)
    except (*CHORE_ERRORS, ValueError) as error:
        trouble = Trouble(str(error), NO_ACCESS)
    if trouble:
        trouble = trouble._replace(words=_storable(trouble.words))
        if trouble != site.trouble:
            logging.warning("%s, for %s: %r", site.place.resource, site.owner, trouble.words)
    grid = committer.core().delegation.grid
    if isinstance(errand, Survey):
        found = {
            tag: it._replace(id=_storable(it.id), words=_storable(it.words)) for tag, it in found.items()
        }
        grid.surveyed(site, found, trouble)
    elif isinstance(errand, Collect):
        grid.collected(site, errand.task, moves, trouble)
    else:
        grid.submitted(site, errand.task, _storable(task_id), trouble)


def _storable(words: str) -> str:
    """They come from a user's process, and go into ads and logs."""
    return as_utf8(words[:WORDS_MAX])
