"""The routes behind condor_qusers."""

from aiohttp import web

from kuntur.ap.committer import Committer
from kuntur.ap.core.users import edit_users, user_ads
from kuntur.classad import Context
from kuntur.model.errors import Refused
from kuntur.model.identity import Level
from kuntur.net.door import needing
from kuntur.net.query import Answerer
from kuntur.net.serving import AUDITED, answer, read, stream_now
from kuntur.net.tasks import now
from kuntur.protocol import requests


class UserRecords:
    def __init__(self, committer: Committer) -> None:
        self._committer = committer

    def routes(self) -> list[web.RouteDef]:
        return [
            *needing(Level.READ, web.post("/v1/users/query", self._query)),
            *needing(Level.ADMINISTRATOR, web.post("/v1/users/edit", self._edit)),
        ]

    async def _query(self, request: web.Request) -> web.StreamResponse:
        query, queue = await read(request, requests.Query), self._committer.core().queue
        answerer, owners = Answerer(query, Context(now().wall)), set(map(queue.owner_named, query.owners))
        ads = [ad for ad in user_ads(queue) if not owners or ad["Owner"] in owners]
        return await stream_now(request, answerer.slices(ads))

    async def _edit(self, request: web.Request) -> web.Response:
        edit = await read(request, requests.EditUsers)
        request[AUDITED] = (
            f"{' '.join(edit.users[:20])}: {'remove' if edit.remove else ' '.join(edit.changes)}"
        )
        if not self._committer.trouble:
            edit_users(self._committer.core().queue, edit)
        if self._committer.trouble or not await self._committer.committed_unless_troubled():
            raise Refused(self._committer.trouble, 507)
        return answer({})
