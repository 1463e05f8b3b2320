"""What `kuntur pool init` and `kuntur pool join` do."""

import contextlib
import ipaddress
import os
import re
import socket
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from kuntur.classad import quote
from kuntur.cli import pool
from kuntur.client import AccessPoint, Connection, personal, tokens
from kuntur.client.master import Master
from kuntur.client.selection import Query
from kuntur.config import Config, load
from kuntur.config.addresses import (
    flock_addresses,
    join_address,
    pool_address,
    public_address,
    roles_here,
    split_address,
)
from kuntur.envoy import enrolment
from kuntur.envoy.enrolment import Invitation
from kuntur.identity.certificates import fingerprint
from kuntur.identity.membership import Membership, membership_folder
from kuntur.master.settling import Settling, free_port
from kuntur.model.errors import KunturError, Unreachable

APPEARING_S = 90
_POLL_S = 0.1
_DAEMONS = {"ep": "STARTD", "ap": "SCHEDD", "login": ""}
_AD_TYPES = {"ep": "Machine", "ap": "Scheduler", "flock": "Scheduler", "login": "DaemonMaster"}


class Wishes(NamedTuple):
    shared_fs: bool
    listen: str | None
    direct: str | None
    trust: bool


def found(listen: str, no_ep: bool, trust: bool) -> None:
    personal.require_linux()
    config = load()
    if own := pool_address(config):
        raise KunturError(f"This machine is already in the pool at {own}; `kuntur pool start` starts it")
    settings, interface, port = _listening(config, listen, config.integer("COLLECTOR_PORT"))
    settings |= {
        "COLLECTOR_HOST": join_address(str(settings["TCP_FORWARDING_HOST"]), port),
        "SCHEDD_PORT": free_port(interface, port + 1, or_any=True),
        "DAEMON_LIST": "MASTER COLLECTOR NEGOTIATOR SCHEDD" + " STARTD" * (not no_ep),
    }
    if "JOB_ROUTER" in map(str.upper, config.words("DAEMON_LIST")):
        settings["DAEMON_LIST"] = f"{settings['DAEMON_LIST']} JOB_ROUTER"
    if trust:
        settings["TRUST_OTHER_USERS"] = "true"
    settling = Settling(is_shared=os.geteuid() == 0)
    with _undone_on_failure(settling):
        _make_way(settling, keeps_queue=True)
        config = settling.write(settings)
        pool.restart_or_start(config)
    kind = "a shared pool" if settling.account else f"a pool that runs jobs as {config.text('USERNAME')}"
    print(f"Started {kind}, with its settings in {settling.pool_file}")
    print(f"Others must be able to reach {pool_address(config)} and {public_address(config, 'ap')}")
    print("Add a machine with `kuntur pool invite --role ep`")


def join(text: str, wishes: Wishes) -> None:
    invitation, config = Invitation.parse(text), load()
    if wishes.direct and invitation.role != "ep":
        raise KunturError("--direct goes with an invitation for --role ep")
    if wishes.listen and invitation.role != "ap":
        raise KunturError("--listen goes with an invitation for --role ap")
    if invitation.role == "user":
        _join_as_user(invitation, config, wishes)
        return
    personal.require_linux()
    own, home = pool_address(config), Membership(membership_folder(config))
    is_elsewhere = own and home.refresh() and fingerprint(home.authority) != invitation.fingerprint
    if is_elsewhere and invitation.role in ("ap", "flock") and "ap" in roles_here(config):
        _flock(invitation, config)
    elif invitation.role == "flock":
        raise KunturError(
            "This invitation is for the access point of another pool, which this machine is not"
        )
    elif is_elsewhere or (own and "cm" in roles_here(config)):
        raise KunturError(f"This machine is already in the pool at {own}")
    else:
        _join_as_machine(invitation, wishes)


def _join_as_user(invitation: Invitation, config: Config, wishes: Wishes) -> None:
    is_free = not pool_address(config) and config.source != "system"
    settling = Settling(is_shared=False) if is_free else None
    if settling:
        _check_no_jobs(config)
    joined = invitation.accept(config, None)
    path = os.path.join(tokens.user_folder(config), f"kuntur-{invitation.fingerprint[:16]}-{joined['user']}")
    tokens.save(path, joined["token"])
    if settling:
        _make_way(settling, keeps_queue=False)
        settling.write(_common(invitation, joined, wishes) | {"DAEMON_LIST": "MASTER"})
    print(f"Joined the pool at {invitation.address} as {joined['user']}, with a token in {path}")
    if not settling and pool_address(config) != invitation.address:
        print(f"This machine has another pool, so give commands -pool {invitation.address}")


def _join_as_machine(invitation: Invitation, wishes: Wishes) -> None:
    settling, role = Settling(is_shared=os.geteuid() == 0), invitation.role
    had_joined = bool(pool_address(settling.config))
    if role != "ap" and not had_joined:
        _check_no_jobs(settling.config)
    settings: dict[str, object] = {}
    if role == "ap":
        listen = wishes.listen or _address_towards(invitation.address)
        port = settling.config.integer("SCHEDD_PORT")
        settings, _, port = _listening(settling.config, listen, port, or_any=True)
        settings |= {"SCHEDD_PORT": port, "SCHEDD_HOST": ""}
    with _undone_on_failure(settling):
        _make_way(settling, keeps_queue=role == "ap" or had_joined)
        config = settling.write({})
        home = Membership(membership_folder(config))
        host = str(settings["TCP_FORWARDING_HOST"]) if settings else None
        joined = invitation.accept(config, enrolment.application(config, home, host))
        home.install(joined["authority"], joined["certificate"])
        settling.hand_over(home.folder)
        settings = _common(invitation, joined, wishes) | settings
        if not config.is_set("ALLOW_ADMINISTRATOR"):  # so that the pool's stay in charge under any UID_DOMAIN
            administrators = f"root@{settings['UID_DOMAIN']} $(USERNAME)@{settings['UID_DOMAIN']}"
            settings["ALLOW_ADMINISTRATOR"] = f"$(ALLOW_ADMINISTRATOR) {administrators}"
        if config.is_set("UID_DOMAIN"):
            del settings["UID_DOMAIN"]
        if had_joined and role != "ap":
            settings.pop("SCHEDD_HOST", None)
        settings["DAEMON_LIST"] = f"{'$(DAEMON_LIST)' if had_joined else 'MASTER'} {_DAEMONS[role]}"
        if (name := home.holder.name) != config.text("FULL_HOSTNAME").lower():
            settings["NETWORK_HOSTNAME"] = _plain(name)
            print(
                f"Another machine of the pool is called {config.text('FULL_HOSTNAME')}, so this one is {name}"
            )
        user = config.text("USERNAME")
        if role == "ep" and not (settling.account or wishes.trust or joined["owner"] == user):
            settings["START"] = f"($(START)) && TARGET.User =?= {quote(user + '@' + joined['uid_domain'])}"
            print(f"It will run only {user}'s jobs, since others' would run as {user}; --trust allows that")
        manager = enrolment.as_machine(config, invitation.address, home)
        if wishes.direct:
            settings["STARTD_DIRECT_ATTACH_SCHEDD_NAME"] = _address_of(wishes.direct, manager)
        config = settling.write(settings)
        pool.restart_or_start(config)
    _await_ad(config, manager, _AD_TYPES["login" if wishes.direct else role])
    print(f"Joined the pool at {invitation.address} as {name}, with the settings in {settling.pool_file}")
    if role == "ep" and config.text("FILESYSTEM_DOMAIN") != joined["filesystem_domain"]:
        print("Jobs here have only the files that they transfer, so `kuntur run` will not use this machine.")
        print("If it sees the same files as the pool's first, join again with --shared-fs.")


def _flock(invitation: Invitation, config: Config) -> None:
    settling = Settling(is_shared=os.geteuid() == 0)
    guest = Membership(membership_folder(config, invitation.address))
    joined = invitation.accept(config, enrolment.application(config, guest))
    guest.install(joined["authority"], joined["certificate"])
    settling.hand_over(guest.folder)
    if invitation.address not in flock_addresses(config):
        config = settling.write({"FLOCK_TO": f"$(FLOCK_TO) {invitation.address}"})
    pool.restart_or_start(config)
    _await_ad(config, enrolment.as_machine(config, invitation.address, guest), "Scheduler")
    print(f"Jobs that this pool leaves waiting now flock to the pool at {invitation.address}")


def _common(invitation: Invitation, joined: dict[str, Any], wishes: Wishes) -> dict[str, object]:
    settings = {"COLLECTOR_HOST": invitation.address, "UID_DOMAIN": joined["uid_domain"]}
    if joined["access_point"]:
        settings["SCHEDD_HOST"] = joined["access_point"]
    if wishes.shared_fs:
        settings["FILESYSTEM_DOMAIN"] = joined["filesystem_domain"]
    return {name: _plain(value) for name, value in settings.items()}


def _plain(word: str) -> str:
    """Another machine's words become configuration, which root obeys."""
    if not re.fullmatch(r"[\w.:*\[\]-]+", word, re.ASCII):
        raise KunturError(f"The pool answered {word!r:.80}, which is not a name or an address")
    return word


def _listening(
    config: Config, listen: str, default_port: int, or_any: bool = False
) -> tuple[dict[str, object], str | None, int]:
    """An IP address is the one interface to listen at. A name may be a NAT's, so it means every interface."""
    host, port = split_address(listen)
    interface: str | None = None
    if host in ("*", "0.0.0.0", "::"):
        host = config.text("IP_ADDRESS")
    elif host == "localhost":
        interface = "127.0.0.1"
    else:
        with contextlib.suppress(ValueError):
            interface = str(ipaddress.ip_address(host))
    port = free_port(interface, default_port if port is None else port, or_any and port is None)
    return {"NETWORK_INTERFACE": interface or "*", "TCP_FORWARDING_HOST": host}, interface, port


def _address_towards(address: str) -> str:
    try:
        family, kind, _, _, target = socket.getaddrinfo(*split_address(address), type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as probe:
            probe.connect(target)  # which sends nothing
            return str(probe.getsockname()[0])
    except OSError as error:
        raise Unreachable(f"The central manager does not answer at {address}: {error.strerror}") from None


def _address_of(access_point: str, manager: Connection) -> str:
    if ":" not in access_point:
        names = f"{quote(access_point)} == Name || {quote(access_point)} == Machine"
        rows = list(
            Query(manager, "/v1/ads/query", {"types": ["Scheduler"], "constraint": names}).rows(["MyAddress"])
        )
        if not rows:
            raise KunturError(f"The pool has no access point {access_point}")
        access_point = str(rows[0][0])
    return _plain(access_point)


def _check_no_jobs(config: Config) -> None:
    if (
        Master(config).status()
        and "ap" in roles_here(config)
        and any(AccessPoint(config).status()["totals"].values())
    ):
        raise KunturError(
            "Your personal pool has jobs, which joining would leave behind: finish or remove them"
        )


def _make_way(settling: Settling, keeps_queue: bool) -> None:
    """A personal pool that is running here either grows into the new one, with its jobs, or stops."""
    is_new_account = settling.account and not pool_address(settling.config)
    if (is_new_account or not keeps_queue) and Master(settling.config).status():
        pool.stop_running(settling.config, "force-graceful")


@contextlib.contextmanager
def _undone_on_failure(settling: Settling) -> Iterator[None]:
    try:
        yield
    except BaseException:
        settling.undo()
        raise


def _await_ad(config: Config, manager: Connection, kind: str) -> None:
    body = {"types": [kind], "constraint": f"Machine == {quote(config.text('FULL_HOSTNAME'))}", "limit": 1}
    if not _comes_true(lambda: any(manager.items("/v1/ads/query", body))):
        troubles = Connection(config, "envoy", start=False).call("GET", "/v1/status")["troubles"]
        why = "; ".join(troubles.values()) or f"see the logs in {config.text('LOG')}"
        raise Unreachable(f"This machine has joined, but has not appeared in the pool: {why}")


def _comes_true(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + APPEARING_S
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_S)
    return True
