"""Serving the pages on loopback."""

import asyncio
import logging
import secrets
import signal
import socket
import time
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl

from aiohttp import web
from multidict import MultiDict

from kuntur.classad import ParseError
from kuntur.model.errors import KunturError, Refused, Unreachable
from kuntur.web.login import Login, check_provenance
from kuntur.web.pages import dags, elsewhere, job, jobs, machines, overview, shares, submit
from kuntur.web.rendering import STATIC, render
from kuntur.web.visit import Done, Pool, View, Visit

Page = Callable[[Visit], View | Done]
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

FORM_BYTES_MAX = 1 << 20
NOTICES_MAX = 20

_PAGES: tuple[tuple[str, str, Page], ...] = (
    ("GET", "/", overview.show),
    ("GET", "/jobs", jobs.show),
    ("POST", "/jobs", jobs.act),
    ("GET", "/jobs/{subject}", job.show),
    ("GET", "/dags", dags.show_all),
    ("GET", "/dags/{subject}", dags.show),
    ("GET", "/machines", machines.show_all),
    ("GET", "/machines/{subject}", machines.show),
    ("GET", "/shares", shares.show),
    ("GET", "/annexes", elsewhere.show_annexes),
    ("GET", "/entry-point", elsewhere.show_entry_point),
    ("GET", "/submit", submit.show),
    ("POST", "/submit", submit.submit),
)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Dashboard:
    def __init__(self, pool: Pool, login: Login) -> None:
        self._pool, self._login = pool, login
        self._notices: dict[str, Done] = {}

    def application(self) -> web.Application:
        app, root = (
            web.Application(middlewares=[self._guard], client_max_size=FORM_BYTES_MAX),
            self._login.root,
        )
        app.router.add_get("/login", self._login.enter, allow_head=False)
        app.router.add_static("/static", STATIC)
        app.add_routes(web.route(method, root + path, self._handler(page)) for method, path, page in _PAGES)
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        is_in, is_static = self._login.is_in(request), request.path.startswith("/static/")
        try:
            check_provenance(request)
            if not (is_in or is_static or request.path == "/login"):
                raise Refused("To log in, open the link that `kuntur dashboard` prints.", 403)
            response = await handler(request)
        except Exception as error:
            response = self._respond(_trouble(error), request, is_in, {})
        response.headers.update(_HEADERS | {"Cache-Control": "no-cache" if is_static else "no-store"})
        return response

    def _handler(self, page: Page) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            fields = request.query
            if request.method == "POST":
                fields = MultiDict(parse_qsl((await request.read()).decode(errors="replace")))
            visit = Visit(self._pool, request.match_info.get("subject", ""), fields, time.time())
            answer = await asyncio.to_thread(page, visit)
            if isinstance(answer, Done):
                return self._go_on(answer)
            notice = self._notices.pop(fields.get("notice", ""), None)
            return self._respond(answer, request, True, {"visit": visit, "notice": notice})

        return handle

    def _go_on(self, done: Done) -> web.Response:
        """The address holds only a notice's key, so no link can put words on a page."""
        self._notices[key := secrets.token_hex(4)] = done
        if len(self._notices) > NOTICES_MAX:
            del self._notices[next(iter(self._notices))]
        location = f"{self._login.root}{done.path}{'&' if '?' in done.path else '?'}notice={key}"
        return web.Response(status=303, headers={"Location": location})

    def _respond(self, view: View, request: web.Request, is_in: bool, more: dict[str, Any]) -> web.Response:
        root = self._login.root
        frame = (
            {"root": root, "pool": self._pool, "here": request.raw_path.removeprefix(root)} if is_in else {}
        )
        page = render(view.template, frame | more | view.shown)
        return web.Response(body=page, status=view.status, content_type="text/html", charset="utf-8")


def _trouble(error: Exception) -> View:
    match error:
        case web.HTTPException(status=413):
            status, message = 413, f"A form may have at most {FORM_BYTES_MAX:,} bytes."
        case web.HTTPException():
            status, message = error.status, "There is no such page."
        case Unreachable():
            status, message = 503, str(error)
        case KunturError() | ParseError():
            status, message = error.status if isinstance(error, Refused) else 400, str(error)
        case _:
            logging.error("A page failed", exc_info=error)
            status, message = 500, "This page failed. The terminal that runs the dashboard has the details."
    return View("trouble.html", {"message": message, "status": status}, status)


async def serve(pool: Pool, port: int, offer: Callable[[str], None], offers_again: bool) -> None:
    """Until a signal ends it. `offer` is given a link; with `offers_again`, another when that is used."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise KunturError(
            f"Port {port} is in use or not allowed: choose another, or leave --port out"
        ) from None

    def offer_link() -> None:
        offer(f"http://127.0.0.1:{listener.getsockname()[1]}{login.new_link()}")

    login = Login(offer_link if offers_again else lambda: None)
    runner = web.AppRunner(Dashboard(pool, login).application(), access_log=None, shutdown_timeout=1)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    ended = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, ended.set)
    offer_link()
    await ended.wait()
    await runner.cleanup()
