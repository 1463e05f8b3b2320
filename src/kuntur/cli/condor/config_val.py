"""condor_config_val: the values of settings, from the files or from a running role."""

import os
import re
import sys
from collections.abc import Iterator

from kuntur.cli.condor.command import command
from kuntur.cli.condor.options import Arguments, Option, UsageError, unsupported
from kuntur.config import Config, load
from kuntur.config.loading import ENVIRONMENT
from kuntur.config.settings import SETTINGS
from kuntur.model.roles import DAEMONS, role_named

OPTIONS = (
    Option("ra|w", "", "print values as they were written"),
    Option("ex|pand", "", "expand their macros (the default, except with -dump)"),
    Option("ev|aluate", "", "evaluate them as ClassAd expressions"),
    Option("def|ault", "", "print the defaults, whatever was set"),
    Option("v|erbose", "", "say where each was set"),
    Option("tr|ace", "", "also list the values that later lines replaced, and where each was set"),
    Option("du|mp", "", "print every setting, or those whose names match the regular expressions given"),
    Option("sum|mary", "", "print what the files and the environment set", suffix="detected"),
    Option("write|config", "FILE", "write that to one file", suffix="upgrade"),
    Option("con|fig", "", "list the files that were read"),
    Option("mac|ro", "", "expand the arguments as text, such as '$Fn(LOG)'", suffix="path"),
    Option("mix|edcase", "", "keep the names' case (the default)"),
    Option("sub|system", "NAME", "read as that subsystem does, such as SCHEDD"),
    Option("loc|al-name", "NAME", "read as the role with that local name does"),
    Option("root|-config", "FILE", "start from this file, not from CONDOR_CONFIG"),
    Option("ma|ster", "", "ask the running master"),
    Option("sc|hedd", "", "ask the running access point"),
    Option("st|artd", "", "ask the running execution point"),
    Option("col|lector", "", "ask the running central manager"),
    Option("neg|otiator", "", "the same"),
    Option("n|ame", "HOST", "ask that role, or else the master, on another machine"),
    Option("a|ddress", "HOST:PORT", "ask the access point or central manager there"),
    Option("p|ool", "HOST", "in another pool"),
    *unsupported("set", "unset", "rset", "runset", "used", "unused", "deb|ug"),
)


@command("condor_config_val", "[options] NAME... | use CATEGORY[:TEMPLATE]", OPTIONS)
def main(arguments: Arguments) -> int:
    environ = dict(os.environ)
    if root := arguments.value("root-config"):
        environ["CONDOR_CONFIG"] = root
    config = load(arguments.value("subsystem") or "TOOL", arguments.value("local-name"), environ)
    _attach_user_maps(config)
    for notice in config.notices:
        print(f"Warning: {notice}", file=sys.stderr)
    names = arguments.positionals
    if role := arguments.last("master", *map(str.lower, DAEMONS)):
        return _ask_role(config, role_named(role.name), arguments)
    if arguments.last("name", "address", "pool"):
        return _ask_role(config, "ap" if "address" in arguments else "master", arguments)
    if "trace" in arguments:
        sys.stdout.writelines(_trace(config, names))
        if not names:
            return 0
    if len(names) > 1 and names[0].lower() == "use":
        return _show_templates(config, "".join(names[1:]), expand="expand" in arguments)
    if report := arguments.last("dump", "summary", "writeconfig", "config", "macro"):
        _report(config, report.name, report.suffix, arguments)
        if report.name != "config" or not names:
            return 0
    if not names:
        raise UsageError("name a setting, or use -dump or -summary; -help lists the options")
    return max(_show(config, name, arguments) for name in names)


def _attach_user_maps(config: Config) -> None:
    if config.is_set(f"{config.subsystem}_CLASSAD_USER_MAP_NAMES"):
        from kuntur.classad import Context
        from kuntur.transform import load_user_maps

        config.context = Context(None, user_maps=load_user_maps(config))


def _trace(config: Config, names: list[str]) -> Iterator[str]:
    keys = {name.lower() for name in names}
    for (name, origin), value in config.replaced:
        if not keys or not keys.isdisjoint(config.aliases(name.lower())):
            yield f"# replaced: {name} = {' '.join(value.splitlines())}\n#  from: {origin}\n"


def _not_defined(name: str) -> int:
    print(f"Not defined: {name}", file=sys.stderr)
    return 1


def _evaluated(config: Config, text: str) -> str:
    from kuntur.classad import ParseError, parse, unparse

    try:
        value = parse(text, old=True).evaluate(None, None, config.context)
    except ParseError:
        return text
    return value if isinstance(value, str) else unparse(value, old=True)


def _value(config: Config, name: str, arguments: Arguments, view: str) -> str:
    """`view` serves if the command line chose none."""
    key = name.lower()
    raw = (config.default(key) if "default" in arguments else config.lookup(key)) or ""
    view = chosen.name if (chosen := arguments.last("raw", "expand", "evaluate")) else view
    if view == "raw":
        return raw
    text = config.expand(raw, "" if "default" in arguments else key)
    return _evaluated(config, text) if view == "evaluate" and text else text


def _show(config: Config, name: str, arguments: Arguments) -> int:
    value = _value(config, name, arguments, "expand")
    if not value:
        return _not_defined(name)
    if "verbose" not in arguments:
        print(value)
        return 0
    winner = config.winning_key(name.lower())
    spelled = config.definitions[winner].name if winner else name
    print(_assignment(spelled, value))
    print(f" # at: {config.origin(name)}\n # raw: {spelled} = {config.raw(name)}")
    if setting := SETTINGS.get(name.lower()):
        if winner and setting.default:
            print(f" # default: {setting.default}")
        print(f" # {setting.description}")
    print()
    return 0


def _ask_role(config: Config, role: str, arguments: Arguments) -> int:
    from urllib.parse import urlencode

    from kuntur.client.machines import role_at

    if local := arguments.last(
        "raw", "default", "verbose", "trace", "dump", "summary", "writeconfig", "config", "macro"
    ):
        raise UsageError(
            f"-{local.name} works on the files alone: use -subsystem to read them as a role does"
        )
    if not arguments.positionals:
        raise UsageError("name a setting to ask about")
    query = urlencode([("name", name) for name in arguments.positionals], errors="replace")
    name = arguments.value("address") or arguments.value("name")
    values = role_at(config, role, name, arguments.value("pool")).call("GET", f"/v1/config?{query}")
    status = 0
    for name in arguments.positionals:
        if value := values.get(name):
            print(_evaluated(config, value) if "evaluate" in arguments else value)
        else:
            status = _not_defined(name)
    return status


def _show_templates(config: Config, wanted: str, *, expand: bool) -> int:
    from kuntur.config.templates import find_template, templates_of
    from kuntur.config.use import fill_in

    category, _, name = wanted.upper().partition(":")
    text = find_template(category, name)
    if text is None:
        return _not_defined(f"use {wanted.upper()}")
    templates = templates_of(category)
    if name:
        print(f"use {category}:{templates[name.lower()].name} is")
        lines = (config.expand(fill_in(text, "")) if expand else text).split("\n")
    else:
        print(f"use {category} accepts")
        lines = [templates[key].name for key in sorted(templates)]
    print("\n".join(f"  {line}" for line in lines))
    return 0


def _report(config: Config, kind: str, suffix: str, arguments: Arguments) -> None:
    if kind == "macro":
        for text in map(config.expand, arguments.positionals):
            print(os.path.normpath(text) if suffix else text)
    elif kind == "config":
        for title, files in (
            ("Configuration source", config.files[:1]),
            ("Local configuration sources", config.files[1:]),
        ):
            if files:
                print("\n\t".join([f"{title}:", *files]))
    elif kind == "dump":
        print("\n".join(_dump(config, arguments)))
    elif kind == "summary" or (path := arguments.value("writeconfig") or "-") == "-":
        print("\n".join(_summary(config, detected=suffix == "detected")))
    else:
        with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
            print("\n".join(_summary(config, detected=False)), file=file)


def _assignment(name: str, value: str) -> str:
    """As a file would have it."""
    if "\n" not in value:
        return f"{name} = {value}"
    lines, tag = value.split("\n"), "end"
    while f"@{tag}" in lines:
        tag += "_"
    return "\n".join([f"{name} @={tag}", *(f"   {line}" for line in lines), f"@{tag}"])


def _dump(config: Config, arguments: Arguments) -> Iterator[str]:
    names = {key: setting.name for key, setting in SETTINGS.items() if "<" not in key}
    names |= {key: definition.name for key, definition in config.definitions.items()}
    yield f"# Configuration from machine: {config.text('FULL_HOSTNAME')}"
    for pattern in arguments.positionals or [""]:
        try:
            wanted = re.compile(pattern, re.IGNORECASE)
        except re.error as error:
            raise UsageError(f"{pattern!r} is not a regular expression: {error}") from None
        if pattern:
            yield f"\n# Parameters with names that match {pattern}:"
        for name in (names[key] for key in sorted(names) if wanted.search(key)):
            yield _assignment(name, _value(config, name, arguments, "raw"))
            if "verbose" in arguments:
                yield f" # at: {config.origin(name)}"
    yield "# Contributing configuration file(s):"
    yield from (f"#\t{path}" for path in config.files)


def _summary(config: Config, *, detected: bool) -> Iterator[str]:
    from kuntur.config.detected import DETECTED
    from kuntur.model.version import CONDOR_VERSION

    yield f"# condor_config_val {CONDOR_VERSION}"
    if detected:
        yield "\n#\n# from <Detected>\n#"
        yield from (_assignment(SETTINGS[key].name, config.default(key) or "") for key in DETECTED)
    by_source: dict[str, list[str]] = {source: [] for source in (*config.files, ENVIRONMENT.source)}
    for key, (name, origin) in sorted(config.definitions.items(), key=lambda item: item[1].origin.line):
        by_source.setdefault(origin.source, []).append(_assignment(name, config.values[key]))
    for source, assignments in by_source.items():
        if assignments:
            yield f"\n#\n# from {source}\n#"
            yield from assignments
