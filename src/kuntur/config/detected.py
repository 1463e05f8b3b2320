"""What a configuration knows about this machine and process. Nothing here waits for DNS."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING

from kuntur import HTCONDOR_VERSION
from kuntur.config.addresses import is_shared
from kuntur.config.conditions import literal_truth
from kuntur.config.installation import commands_folder
from kuntur.config.macros import CircularMacro, Macros
from kuntur.model.service import user_name

if TYPE_CHECKING:
    from kuntur.config.config import Config

SYSTEM_STATE = "/var/lib/kuntur"
SYSTEM_SOCKETS = "/run/kuntur"
_SIOCGIFADDR = 0x8915
_ARCHITECTURES = {"x86_64": "X86_64", "i386": "INTEL", "i686": "INTEL"}
_DISTRIBUTIONS = {
    "almalinux": "AlmaLinux",
    "amzn": "AmazonLinux",
    "centos": "CentOS",
    "opensuse-leap": "openSUSE",
    "rhel": "RedHat",
    "sles": "SLES",
}


def personal_home(environ: Mapping[str, str]) -> str:
    """The folder of the personal pool's condor_config, and of its state on each host."""
    state = environ.get("XDG_STATE_HOME") or os.path.join(user_home(environ), ".local", "state")
    return os.path.abspath(environ.get("KUNTUR_HOME") or os.path.join(state, "kuntur"))


def user_home(environ: Mapping[str, str]) -> str:
    return environ.get("HOME") or os.path.expanduser("~")


def condor_home() -> str:
    home = os.path.expanduser("~condor")
    return "" if home.startswith("~") else home


def _read(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read().splitlines()
    except OSError:
        return []


@cache
def _qualified_node_name() -> str:
    name = os.uname().nodename
    if "." in name:
        return name
    rows = (line.partition("#")[0].split()[1:] for line in _read("/etc/hosts") if name in line)
    return next((each for row in rows for each in row if each.startswith(name + ".")), name)


def _naming_setting(macros: Macros, name: str) -> str:
    """Sites write NETWORK_HOSTNAME = $(HOSTNAME).example.org, where $(HOSTNAME) is the system's own."""
    try:
        return macros.value(name) or ""
    except CircularMacro:
        return ""


def _full_hostname(macros: Macros) -> str:
    name = _naming_setting(macros, "NETWORK_HOSTNAME") or _qualified_node_name()
    domain = _naming_setting(macros, "DEFAULT_DOMAIN_NAME").strip(".")
    return f"{name}.{domain}" if domain and "." not in name else name


@cache
def _ipv4_address() -> str:
    """Of the interface that has the default route, or else of any that has a route."""
    import fcntl
    import socket

    routes = sorted((line.split()[:2] for line in _read("/proc/net/route")[1:]), key=lambda route: route[1])
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        for interface, _ in routes:
            try:
                answer = fcntl.ioctl(handle, _SIOCGIFADDR, interface.encode().ljust(40, b"\0"))
            except OSError:
                continue
            return socket.inet_ntoa(answer[20:24])
    return ""


@cache
def _ipv6_address() -> str:
    import socket

    rows = (line.split() for line in _read("/proc/net/if_inet6"))
    public = [row[0] for row in rows if row[3] == "00"]
    return socket.inet_ntop(socket.AF_INET6, bytes.fromhex(public[0])) if public else ""


def _ip_address() -> str:
    return _ipv4_address() or _ipv6_address() or "127.0.0.1"


@cache
def _distribution() -> dict[str, str]:
    pairs = (line.partition("=") for line in _read("/etc/os-release"))
    return {name: value.strip("\"'") for name, _, value in pairs}


def _system_name() -> str:
    identifier = _distribution().get("ID", "")
    return _DISTRIBUTIONS.get(identifier, identifier.capitalize() or "LINUX")


def _system_version() -> int:
    major, _, rest = _distribution().get("VERSION_ID", "").partition(".")
    minor = rest.partition(".")[0]
    return (int(major) * 100 if major.isdigit() else 0) + (int(minor) if minor.isdigit() else 0)


def _cores() -> int:
    return os.cpu_count() or 1


@cache
def _physical_cpus() -> int:
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    siblings = {line for cpu in range(_cores()) for line in _read(topology.format(cpu))}
    return len(siblings) or _cores()


def _cpus(macros: Macros) -> int:
    counts_threads = literal_truth(macros.value("COUNT_HYPERTHREAD_CPUS") or "") is not False
    return _cores() if counts_threads else _physical_cpus()


def _cpus_limit(macros: Macros) -> int:
    limits = [macros.environ.get(name, "") for name in ("OMP_THREAD_LIMIT", "SLURM_CPUS_ON_NODE")]
    limits.append(macros.value("DETECTED_CPUS") or "")
    return min((int(each) for each in limits if re.fullmatch("[1-9][0-9]{0,8}", each)), default=1)


def _socket_folder(macros: Config) -> str:
    import zlib

    local = os.path.abspath(macros.value("LOCAL_DIR") or "")
    name = f"{zlib.crc32(os.fsencode(local)):08x}"
    shared = f"{SYSTEM_SOCKETS}/{name}"  # every user must find the same one
    if is_shared(macros) if os.getuid() == 0 else os.path.isdir(shared):
        return shared
    return f"/tmp/kuntur-{os.getuid()}/{name}"


def _local_folder(macros: Config) -> str:
    if macros.source == "system":
        return SYSTEM_STATE
    return os.path.join(personal_home(macros.environ), os.uname().nodename.partition(".")[0])


# Defaults that are worked out when they are first read, by lower-case name.
DETECTED: dict[str, Callable[[Config], object]] = {
    "arch": lambda _: _ARCHITECTURES.get(os.uname().machine, os.uname().machine),
    "bin": lambda _: commands_folder(),
    "condor_version": lambda _: HTCONDOR_VERSION,
    "daemon_socket_dir": _socket_folder,
    "detected_cores": lambda _: _cores(),
    "detected_cpus": _cpus,
    "detected_cpus_limit": _cpus_limit,
    "detected_memory": lambda _: os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20,
    "detected_physical_cpus": lambda _: _physical_cpus(),
    "full_hostname": _full_hostname,
    "hostname": lambda macros: _full_hostname(macros).partition(".")[0],
    "ip_address": lambda _: _ip_address(),
    "ip_address_is_v6": lambda _: str(":" in _ip_address()).lower(),
    "ipv4_address": lambda _: _ipv4_address(),
    "ipv6_address": lambda _: _ipv6_address(),
    "local_dir": _local_folder,
    "opsys": lambda _: os.uname().sysname.upper(),
    "opsysandver": lambda _: f"{_system_name()}{_system_version() // 100}",
    "opsyslongname": lambda _: _distribution().get("PRETTY_NAME", "Linux"),
    "opsysmajorver": lambda _: _system_version() // 100,
    "opsysname": lambda _: _system_name(),
    "opsysver": lambda _: _system_version(),
    "pid": lambda _: os.getpid(),
    "ppid": lambda _: os.getppid(),
    "real_gid": lambda _: os.getgid(),
    "real_uid": lambda _: os.getuid(),
    "release_dir": lambda _: os.path.dirname(commands_folder()),
    "tilde": lambda _: condor_home(),
    "uname_arch": lambda _: os.uname().machine,
    "uname_opsys": lambda _: os.uname().sysname,
    "username": lambda _: user_name(os.getuid()),
    "utsname_machine": lambda _: os.uname().machine,
    "utsname_nodename": lambda _: os.uname().nodename,
    "utsname_release": lambda _: os.uname().release,
    "utsname_sysname": lambda _: os.uname().sysname,
    "utsname_version": lambda _: os.uname().version,
}
