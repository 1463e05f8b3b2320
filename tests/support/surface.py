"""Kuntur's public surface, as subjects that each have a list of words. `make surface` records it."""

import enum
import inspect
import json
import re
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from kuntur.aliases import PACKAGES, SUBMODULES
from kuntur.classad.functions.table import FUNCTIONS
from kuntur.cli.condor import adstash, chirp
from kuntur.client import Connection
from kuntur.config import load
from kuntur.config.settings import SETTINGS
from kuntur.config.templates import CATEGORIES, templates_of
from kuntur.grid.reports import Annex, Pilot, Project
from kuntur.model.holds import HoldCode
from kuntur.model.states import Phase
from kuntur.model.waits import Cause
from kuntur.protocol import openapi
from kuntur.submit.commands import SECTIONS
from support.components import REPOSITORY
from support.parsers import ENTRY_POINTS, parser_call, verbs
from support.pool import Pool

RECORD = REPOSITORY / "tests/surface/released.txt"


def commands():
    yield "installed", list(ENTRY_POINTS)
    for name in ENTRY_POINTS.keys() - {"kuntur", "htcondor", "condor_adstash"}:
        yield name, list(_spellings(parser_call(name)[0]))
    for verb in chirp.COMMANDS:
        yield f"condor_chirp {verb}", list(_spellings(chirp.OPTIONS.get(verb, ())))
    yield "condor_adstash", [name for action in adstash._parser()._actions for name in action.option_strings]
    for words, verb in verbs().items():
        options = [each for each in verb.params if each.param_type_name == "option"]
        needs = [each.opts[0] if each in options else "_" for each in verb.params if each.required]
        spelled = [name + "=_" * (not it.is_flag) for it in options for name in it.opts + it.secondary_opts]
        yield " ".join(["kuntur", *words]), [f"needs({','.join(needs)})", *spelled]


def _spellings(table):
    """Each with "|" after the shortest abbreviation from which all lead to it, and then its values' form."""
    for option in (each for each in table if each.supported):
        values = "=" * bool(option.values) + re.sub(r"[^][ ]+", "_", option.values).replace(" ", ",")
        for name in option.spellings.replace("|", "").split():
            end = len(name)
            while end > 1 and next((it for it in table if it.is_spelled(name[: end - 1])), None) is option:
                end -= 1
            yield f"-{name[:end]}|{name[end:]}".removesuffix("|") + values


def languages():
    yield "settings", [f"{each.name}:{each.type}" for each in SETTINGS.values()]
    for category in CATEGORIES:
        yield f"use {category}", list(templates_of(category))
    working = [each for it in SECTIONS if not (it.lacks or it.is_ignored) for each in it.commands]
    yield "submit commands", [name for each in working for name in each.names.split()]
    yield "ClassAd functions", [each.name for each in FUNCTIONS.values()]
    for kind in (Phase, Cause):
        yield kind.__name__, [each.replace(" ", "_") for each in kind]
    yield "HoldCode", [f"{each.name}={each.value}" for each in HoldCode]


def python():
    for name, path in (PACKAGES | {f"htcondor2.{it}": f"kuntur.htcondor2.{it}" for it in SUBMODULES}).items():
        module = import_module(path)
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == path]
        members = {key: getattr(module, key) for key in getattr(module, "__all__", own) if key[0] != "_"}
        yield name, [_member(key, value) for key, value in members.items()]
        for key, kind in members.items():
            if inspect.isclass(kind) and (words := _members_of(kind)):
                yield f"{name}.{key}", words


def _members_of(kind):
    if issubclass(kind, enum.Enum):
        return [f"{name}={each.value}".replace(" ", "_") for name, each in kind.__members__.items()]
    ours = [base for base in kind.__mro__ if base.__module__.startswith("kuntur.")]
    members = {name: value for base in reversed(ours) for name, value in vars(base).items()}
    return [
        _member(name, getattr(kind, name))
        for name, value in members.items()
        if name[0] != "_" or (name.endswith("__") and inspect.isfunction(value))
    ]


def _member(name, value):
    if not (inspect.isfunction(value) or inspect.ismethod(value)):
        return name
    signature = inspect.signature(value)
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    parameters = re.sub(r" |Ellipsis", "", str(inspect.Signature(bare)))
    return name + parameters.replace("(*arguments,**keywords)", "")  # that is one which only refuses


def http():
    document = openapi.document()

    def fields(path, schema):
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        if schema.get("type", "null") != "null":
            yield f"{path}:{schema['type']}"
        yield from (f"{path}={value}".replace(" ", "_") for value in schema.get("enum", ()))
        for choice in schema.get("anyOf", ()):
            yield from fields(path, choice)
        if isinstance(schema.get("items"), dict):
            yield from fields(f"{path}[]", schema["items"])
        if "properties" in schema and path.startswith("body"):
            yield f"{path}.needs({','.join(sorted(schema['required']))})"
        for name, part in schema.get("properties", {}).items():
            yield from fields(f"{path}.{name}", part) if name != "factory" else ()

    for path, methods in document["paths"].items():
        for method, route in methods.items():
            words = [*route["tags"], re.search(r"level (\w+)", route["description"])[1]]
            for part, sent in (("body", route.get("requestBody")), ("answer", route["responses"]["200"])):
                for media, content in sent["content"].items() if sent else ():
                    words += [f"{part}:{media}", *fields(part, content.get("schema", {}))]
            yield f"{method.upper()} {path}", words


FILES = {
    "job.sub": "executable = /bin/false\nlog = log\nerror = err\nqueue",
    "flow.dag": "JOB first job.sub\nJOB second job.sub\nPARENT first CHILD second",
    "set": "name = Set\niterator = table x {\n1\n}\njob {\nexecutable = /bin/true\nhold = true\n}",
    "work.toml": 'machines = [{ name = "m", cpus = 1 }]\nwork = [{ user = "u", jobs = 2, runtime = 60 }]',
    "token": "secret",
}
# In this order on a new pool. Each of these that takes --json is given it.
SESSION = """
    kuntur job submit job.sub; condor_wait log; kuntur job status 1.0; kuntur job resources 1.0
    kuntur job why 1; kuntur job usage 1; kuntur job retry 1 --dry-run
    kuntur eventlog read log; kuntur check job.sub
    kuntur dag submit flow.dag; condor_wait flow.dag.dagman.log; kuntur dag status 2; kuntur dag graph 2
    kuntur jobset submit set; kuntur jobset list; kuntur jobset status Set; kuntur jobset remove Set
    kuntur pool status; kuntur ap status; kuntur cm status; kuntur ep status
    kuntur wallet add token; kuntur wallet list; kuntur simulate work.toml
"""
# A small pool has none of these to show. Their records are printed as they are.
RECORDS = {"annex status": (Annex, Pilot), "ce status": (Project,)}
# Three print what another verb does, and the last prints events, whose form is HTCondor's.
LEFT_OUT = {"eventlog follow", "server status", "credential list", "job log"}


def output(pool):
    for name, text in FILES.items():
        (pool.folder / name).write_text(text + "\n")
    unseen = {" ".join(words) for words, it in verbs().items() if any("--json" in p.opts for p in it.params)}
    for line in re.split(r"[;\n]", SESSION.strip()):
        words = line.split()
        if verb := next((each for each in unseen if line.strip().startswith(f"kuntur {each}")), None):
            unseen.remove(verb)
            yield f"kuntur {verb} --json", list(_paths("", json.loads(pool.output(*words, "--json"))))
        else:
            pool.run(*words)
    assert unseen == RECORDS.keys() | LEFT_OUT, "each verb with --json belongs in SESSION"
    for verb, kinds in RECORDS.items():
        yield f"kuntur {verb} --json", [f"{kind.__name__}.{name}" for kind in kinds for name in kind._fields]
    yield "metrics", re.findall(r"(?m)^# TYPE (kuntur_\w+)", pool.output("kuntur", "metrics"))
    for role in ("ap", "cm"):
        routes = Connection(load(environ=pool.environ), role, start=False).call("GET", "/v1/routes")
        yield f"{role} for Prometheus", [it for it in ("metrics", "targets") if f"GET /v1/{it}" in routes]


def _paths(path, value):
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _paths(f"{path}.{'ID' if name.isdigit() else name}".replace(" ", "_"), part)
    elif isinstance(value, list):
        yield f"{path}[]"
        for item in value:
            yield from _paths(f"{path}[]", item)
    else:
        yield f"{path}:" + {str: "string", bool: "boolean", type(None): "null"}.get(type(value), "number")


AREAS = {each.__name__: each for each in (commands, languages, python, http, output)}


def losses(before, after):
    gone = []
    for subject, words in before.items():
        if subject not in after:
            gone.append(subject)
        else:
            left = set(words).difference(after[subject])
            gone += [
                f"{subject}: {old}"
                for old in sorted(left)
                if not any(_serves(new, old) for new in after[subject])
            ]
    return gone


def _serves(new, old):
    """Whether what was written against one word works with another."""
    if new.endswith(":null") or old.endswith(":null"):  # that sample did not show the field's type
        return new.partition(":")[0] == old.partition(":")[0]
    if new.startswith("-"):
        return new.replace("|", "") == old.replace("|", "") and 0 < new.find("|") <= f"{old}|".find("|")
    if new.endswith(")") and old.endswith(")"):
        had, has = (re.findall(r"[^(,)]+", each) for each in (old, new))
        is_kept = len(has) >= len(had) and all(b in (a, f"{a}=") for a, b in zip(had, has, strict=False))
        return is_kept and all(each.endswith("=") or each.startswith("*") for each in has[len(had) :])
    return new.startswith(f"{old}(")


def released(area):
    lines = (line.split("\t") for line in RECORD.read_text().splitlines())
    return {subject: words.split() for kind, subject, words in lines if kind == area}


def _record():
    with TemporaryDirectory() as folder, Pool(Path(folder), "DOCKER =") as pool:
        found = {name: dict(area(pool) if area is output else area()) for name, area in AREAS.items()}
    RECORD.write_text(
        "".join(
            f"{area}\t{subject}\t{' '.join(sorted(set(words)))}\n"
            for area, subjects in found.items()
            for subject, words in sorted(subjects.items())
        )
    )


if __name__ == "__main__":
    _record()
