"""Who may use the dashboard. It acts as its user, yet every account on the machine can reach its port."""

import secrets
from collections.abc import Callable

from aiohttp import web

from kuntur.model.errors import Refused

COOKIE = "kuntur"
_OWN_HOSTS = ("127.0.0.1", "localhost", "[::1]")


class Login:
    def __init__(self, on_use: Callable[[], None]) -> None:
        self.root = f"/{secrets.token_urlsafe(12)}"
        """Where the pages are. A browser would send a cookie for / to every other port of this host too."""
        self._session = secrets.token_urlsafe(32)
        self._key: str | None = None
        self._on_use = on_use

    def new_link(self) -> str:
        """A path that lets one browser in. It replaces the one before."""
        self._key = secrets.token_urlsafe(24)
        return f"/login?key={self._key}"

    async def enter(self, request: web.Request) -> web.Response:
        if not _is_same(request.query.get("key", ""), self._key):
            raise Refused("This link has been used. `kuntur dashboard` prints a new one.", 403)
        self._key = None
        self._on_use()
        response = web.Response(status=303, headers={"Location": f"{self.root}/"})
        # Strict would withhold it after a link from a terminal's or an editor's page.
        response.set_cookie(COOKIE, self._session, path=f"{self.root}/", httponly=True, samesite="Lax")
        return response

    def is_in(self, request: web.Request) -> bool:
        return _is_same(request.cookies.get(COOKIE, ""), self._session)


def check_provenance(request: web.Request) -> None:
    """Any port will do, since ssh may have forwarded another."""
    name, _, port = request.host.rpartition(":")
    if (name if port.isdecimal() else request.host) not in _OWN_HOSTS:  # another site's name, pointed here
        raise Refused("The dashboard answers only as localhost or 127.0.0.1.", 403)
    if request.method not in ("GET", "HEAD") and request.headers.get("Origin") != f"http://{request.host}":
        raise Refused("Only the dashboard's own pages can change anything.", 403)


def _is_same(given: str, secret: str | None) -> bool:
    return secret is not None and given.isascii() and secrets.compare_digest(given, secret)
