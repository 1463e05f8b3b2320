"""What the master can be asked. Each request has a thread, so it may wait for a role."""

from collections.abc import Callable
from typing import Any

from kuntur.config import load
from kuntur.master.child import Haste
from kuntur.master.http import Request, Route
from kuntur.master.supervisor import ROLES, Settings, Supervisor
from kuntur.model.errors import KunturError, Refused, Unreachable
from kuntur.model.identity import Level
from kuntur.model.roles import TITLES
from kuntur.model.service import user_name

_HOW = {
    "peaceful": (Haste.PEACEFUL, False),
    "graceful": (Haste.GRACEFUL, False),
    "force-graceful": (Haste.GRACEFUL, True),
    "fast": (Haste.FAST, True),
}
_STARTING_SECONDS_MAX = 120
_RETIRING_SECONDS_MAX = 10


class Routes:
    """A body's `role` is ap, cm, ep or master, or is left out to mean every role. `how` is a key of _HOW."""

    def __init__(self, supervisor: Supervisor, wake: Callable[[], None]) -> None:
        self._supervisor = supervisor
        self._wake = wake

    def table(self) -> dict[str, Route]:
        return {
            "GET /v1/status": self._status,
            "GET /v1/ping": self._ping,
            "GET /v1/config": self._config,
            "POST /v1/reconfig": self.reconfigure,
            "POST /v1/on": self._on,
            "POST /v1/off": self._off,
            "POST /v1/restart": self._restart,
            "POST /v1/replace": self._replace,
            "POST /v1/retry": lambda _: self._change(self._supervisor.retry),
            "POST /v1/local": lambda _: self._change(self._supervisor.want_local),
        }

    def reconfigure(self, request: Request) -> dict[str, Any]:
        supervisor, role = self._supervisor, _role(request)
        self._reload()
        with supervisor.changed:
            # A role that is starting may have read the old files.
            supervisor.changed.wait_for(self._none_is_starting, _STARTING_SECONDS_MAX)
            names = {None: ("envoy", "cm", "ap", "local", "ep", "adstash"), "ap": ("ap", "local")}.get(
                role, (str(role),)
            )
            children = [supervisor.children[name] for name in names]
            problems = [child.problem for child in children if child.problem]
            running = [child.name for child in children if child.ready]
        problems += filter(None, map(self._reconfigure_role, running))
        if problems:
            raise Refused("\n".join(problems), 409)
        return {}

    def _none_is_starting(self) -> bool:
        status = self._supervisor.status()
        states = {each["state"] for each in status["roles"]}
        return bool(status["settled"]) or ("stopping" in states and "starting" not in states)

    def _reconfigure_role(self, name: str) -> str | None:
        from kuntur.client.connection import Connection

        try:
            Connection(self._supervisor.settings.config, name, start=False).call("POST", "/v1/reconfig")
        except Unreachable:
            return None  # it reads the files when it is back
        except Refused as refusal:
            return f"The {TITLES[name]} keeps its old configuration: {refusal}"
        return None

    def _reload(self) -> None:
        try:
            settings = Settings.read(load("MASTER"))
            self._change(lambda: self._supervisor.reconfigure(settings))
        except KunturError as error:
            raise Refused(f"The pool keeps its old configuration: {error}", 409) from None

    def _change(self, change: Callable[[], None]) -> dict[str, Any]:
        with self._supervisor.changed:
            change()
            self._wake()
            self._supervisor.changed.wait(1)  # until the main thread has acted on it
            return self._supervisor.status()

    def _stop(self, change: Callable[[], None]) -> dict[str, Any]:
        status = self._change(change)
        # A job that is submitted after the answer must not start on an execution point that is retiring.
        if retirement := self._supervisor.retirement:
            retirement.join(_RETIRING_SECONDS_MAX)
        return status

    def _status(self, _: Request) -> dict[str, Any]:
        with self._supervisor.changed:
            return self._supervisor.status()

    def _config(self, request: Request) -> dict[str, Any]:
        return self._supervisor.settings.config.published(request.query.get("name", []))

    def _ping(self, request: Request) -> dict[str, Any]:
        domain = self._supervisor.settings.config.text("UID_DOMAIN")
        objections = {} if request.is_own else dict.fromkeys(set(Level) - {Level.READ}, "it is not root")
        return {"identity": f"{user_name(request.uid)}@{domain}", "method": "FS", "objections": objections}

    def _replace(self, _: Request) -> dict[str, Any]:
        Settings.read(load("MASTER"))  # so that files which do not parse stop nothing
        return self._change(self._supervisor.replace)

    def _on(self, request: Request) -> dict[str, Any]:
        role = _role(request)
        self._reload()
        if role and role not in self._supervisor.settings.roles:
            raise Refused(f"The {TITLES[role]} is not in DAEMON_LIST", 409)
        return self._change(lambda: self._supervisor.turn_on([role] if role else ROLES))

    def _off(self, request: Request) -> dict[str, Any]:
        supervisor, role = self._supervisor, _role(request)
        haste, force = self._how(request)
        if request.body.get("role") == "master":
            return self._stop(lambda: supervisor.end(haste, force))
        return self._stop(lambda: supervisor.turn_off([role] if role else (*ROLES, "local"), haste, force))

    def _restart(self, request: Request) -> dict[str, Any]:
        supervisor, role = self._supervisor, _role(request)
        self._reload()  # so that files which do not parse stop nothing
        haste, force = self._how(request)
        if role is None:
            return self._stop(lambda: supervisor.end(haste, force, start_again=True))
        for down in self._status(request)["down"]:
            if down["name"] == role and down["state"] != "failed":
                raise Refused(down["reason"], 409)
        return self._stop(lambda: supervisor.stop([role], haste, force))

    def _how(self, request: Request) -> tuple[Haste, bool]:
        how = request.body.get("how", "graceful")
        if not isinstance(how, str) or how not in _HOW:
            raise Refused(f"how must be one of {', '.join(_HOW)}")
        if how == "peaceful" and _role(request) == "ap":
            raise Refused("A peaceful stop of the access point is not supported: jobs outlast any stop of it")
        return _HOW[how]


def _role(request: Request) -> str | None:
    role = request.body.get("role")
    if role not in (None, "master", *ROLES):
        raise Refused(f"role must be one of master, {', '.join(ROLES)}")
    return None if role == "master" else role
