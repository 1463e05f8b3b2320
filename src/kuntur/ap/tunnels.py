"""The access point's end of tunnels: it checks who asks, calls the execution point, and passes bytes on."""

import asyncio
import contextlib
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Mapping

import msgspec
from aiohttp import WSMsgType, web

from kuntur.ap.core.access_point import AccessPointCore
from kuntur.ap.core.job import Job
from kuntur.classad import truth
from kuntur.classad.limits import BRIEF_STEPS_MAX
from kuntur.model.errors import Refused
from kuntur.model.identity import Level
from kuntur.model.ids import JobId, parse_selector
from kuntur.model.pacing import Tab
from kuntur.net.door import needing
from kuntur.net.link import CLOSE_S, Link
from kuntur.net.serving import USER
from kuntur.protocol.tunnels import TUNNEL_LINK, Knock, Refusal

ANSWER_S = 60
TUNNELS_MAX = 64
"""Of one user at once."""
CALLER_CHECK_S = 5
SERVICE_CHARS_MAX = 40


class Tunnels:
    def __init__(self, core: AccessPointCore, links: Mapping[int, Link]) -> None:
        self._core, self._links = core, links
        self._awaited: dict[str, tuple[asyncio.Future[web.WebSocketResponse], asyncio.Event]] = {}
        self._counts = Counter[str]()

    def routes(self) -> list[web.RouteDef]:
        return [
            *needing(Level.WRITE, web.post("/v1/jobs/{job}/tunnel/{service}", self._on_caller)),
            *needing(Level.ADVERTISE_STARTD, web.get(TUNNEL_LINK, self._on_machine, allow_head=False)),
        ]

    @contextlib.asynccontextmanager
    async def _open(self, job: Job, user: str, service: str) -> AsyncIterator[web.WebSocketResponse]:
        machine = self._core.machines.of(job) if job.attempt else None
        if machine is None:
            raise Refused(f"Job {job.id} is not running", 409)
        if machine.link is None or machine.link not in self._links:
            raise Refused(f"Job {job.id} runs on {machine.name}, which is out of touch", 409)
        if self._counts[user] >= TUNNELS_MAX:
            raise Refused(f"{user} has {TUNNELS_MAX} tunnels open, which is the limit", 429)
        ticket = secrets.token_hex()
        dialled, done = self._awaited[ticket] = asyncio.get_running_loop().create_future(), asyncio.Event()
        self._counts[user] += 1
        try:
            self._links[machine.link].send(Knock(job.attempt_id, service, ticket))
            yield await asyncio.wait_for(dialled, ANSWER_S)
        except TimeoutError:
            raise Refused(f"{machine.name} did not answer in {ANSWER_S} seconds", 504) from None
        finally:
            self._counts[user] -= 1
            self._awaited.pop(ticket, None)
            done.set()

    def _check_ssh(self, job: Job) -> None:
        queue = self._core.queue
        with Tab(queue.context, BRIEF_STEPS_MAX):
            rule = queue.settings.allows_ssh
            if not (rule and truth(rule.evaluate(job, None, queue.context))):
                raise Refused("The access point's SCHEDD_ENABLE_SSH_TO_JOB does not allow it", 403)

    async def _on_machine(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(compress=False, timeout=CLOSE_S)
        if request.match_info["ticket"] not in self._awaited or not socket.can_prepare(request):
            raise Refused("Nobody waits for that tunnel", 404)
        dialled, done = self._awaited.pop(request.match_info["ticket"])
        await socket.prepare(request)
        if not dialled.done():
            dialled.set_result(socket)
        await done.wait()
        await socket.close()
        return socket

    async def _on_caller(self, request: web.Request) -> web.StreamResponse:
        job, service = self._core.queue.find(job_id_in(request)), request.match_info["service"]
        if job is None:
            raise Refused(f"Job {job_id_in(request)} is not in the queue", 404)
        check_ownership(self._core, job, request[USER])
        if not (service.isidentifier() and len(service) <= SERVICE_CHARS_MAX):
            raise Refused("That is not the name of a service", 404)
        if service == "ssh":
            self._check_ssh(job)
        job = _node_of(job, request.query.get("node", "0"))
        response = web.StreamResponse(headers={"Content-Type": "application/octet-stream"})
        async with self._open(job, request[USER], service) as socket:
            sending = asyncio.create_task(_send_body(request, socket))
            try:
                await _check_accepted(socket)
                with contextlib.suppress(ConnectionError):  # a caller may leave when it has seen enough
                    await response.prepare(request)
                    await _send_answer(socket, request, response)
            finally:
                sending.cancel()
        return response


def job_id_in(request: web.Request) -> JobId:
    cluster, proc = parse_selector(request.match_info["job"]) or (0, None)
    if proc is None:
        raise Refused("A job is named CLUSTER.PROC", 404)
    return JobId(cluster, proc)


def _node_of(job: Job, number: str) -> Job:
    """A parallel job's nodes are numbered across its cluster. Any other job is its own node 0."""
    gang = job.cluster.gang
    if not (number.isascii() and number.isdigit() and len(number) < 10) or (int(number) and not gang):
        raise Refused(f"Job {job.id} has no node {number:.20}", 404)
    attempt = job.leader.attempt
    if not (gang and attempt and (tally := attempt.tally)):
        return job
    if node := gang.node(int(number)):
        return node
    raise Refused(f"Node {number} of job {job.id} is not running", 409 if int(number) < tally.nodes else 404)


def check_ownership(core: AccessPointCore, job: Job, user: str) -> None:
    if not core.commands.may_change(user, job.cluster):
        raise Refused(f"Job {job.id} is not {user}'s", 403)


async def _check_accepted(socket: web.WebSocketResponse) -> None:
    frame = await socket.receive(ANSWER_S)
    if frame.type is WSMsgType.BINARY:
        return
    try:
        refusal = msgspec.json.decode(frame.data if frame.type is WSMsgType.TEXT else "", type=Refusal)
    except msgspec.DecodeError:
        raise Refused("The execution point hung up", 502) from None
    raise Refused(refusal.error, refusal.status if refusal.status in (400, 403, 404, 409, 429) else 502)


async def _send_body(request: web.Request, socket: web.WebSocketResponse) -> None:
    with contextlib.suppress(ConnectionError, web.RequestPayloadError):
        async for piece in request.content.iter_any():
            await socket.send_bytes(piece)
        await socket.send_bytes(b"")


async def _send_answer(
    socket: web.WebSocketResponse, request: web.Request, response: web.StreamResponse
) -> None:
    while request.transport:
        with contextlib.suppress(TimeoutError):
            frame = await socket.receive(CALLER_CHECK_S)
            if frame.type is not WSMsgType.BINARY:
                if frame.type is not WSMsgType.CLOSE and request.transport:
                    request.transport.abort()  # so that the caller does not take it for a whole answer
                return
            if not frame.data:
                return
            await response.write(frame.data)
