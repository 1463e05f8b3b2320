"""Rescue files and save points: which nodes a later run need not repeat."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kuntur.config import Config, ConfigError, logical_lines, read_text
from kuntur.config.errors import excerpt
from kuntur.dagman.core.graph import Dag, Kind, State
from kuntur.dagman.files import Paths
from kuntur.dagman.language.commands import save_path
from kuntur.dagman.options import Options

if TYPE_CHECKING:
    from kuntur.dagman.core.workflow import Workflow

NUMBER_MAX = 999


def numbers(paths: Paths) -> list[int]:
    """Those of the rescue files that exist, in order."""
    folder, stem = os.path.split(paths.whole(paths.rescue_stem))
    names = (name.removeprefix(stem) for name in os.listdir(folder or ".") if name.startswith(stem))
    return sorted(int(name) for name in names if re.fullmatch("[0-9]{3}", name))


def path_of(paths: Paths, number: int) -> str:
    return f"{paths.rescue_stem}{number:03}"


def number_of(paths: Paths, path: str) -> int:
    """Zero for a file that is none of this DAG's numbered ones."""
    is_numbered = os.path.normpath(paths.whole(path[:-3])) == os.path.normpath(paths.whole(paths.rescue_stem))
    return int(path[-3:]) if is_numbered and re.fullmatch("[0-9]{3}", path[-3:]) else 0


def highest_number(config: Config) -> int:
    return min(max(config.integer("DAGMAN_MAX_RESCUE_NUM"), 0), NUMBER_MAX)


def set_aside(paths: Paths, after: int = 0) -> None:
    for number in numbers(paths):
        if number > after:
            path = paths.whole(path_of(paths, number))
            os.replace(path, f"{path}.old")


def starting_point(paths: Paths, options: Options, config: Config) -> str:
    """The file that a new run starts from, if any."""
    if name := options.text("load_save"):
        return os.path.join(os.path.dirname(paths.primary) if "UseDagDir" in options else "", save_path(name))
    if name := options.text("RescueFile"):
        return name
    if number := options.number("DoRescueFrom"):
        return path_of(paths, number)
    if not options.number("AutoRescue", config.boolean("DAGMAN_AUTO_RESCUE")):
        return ""
    usable = [number for number in numbers(paths) if number <= highest_number(config)]
    return path_of(paths, usable[-1]) if usable else ""


def apply(dag: Dag, paths: Paths, path: str, config: Config) -> None:
    """Mark the nodes that the file calls done. Raises ConfigError or OSError."""
    for text, origin in logical_lines(read_text(paths.whole(path)), path):
        match = re.fullmatch(r"(?i)done\s+(\S+)|retry\s+(\S+)\s+([0-9]{1,10})(?:\s+unless-exit\s+\S+)?", text)
        if not match:
            raise ConfigError(f"a rescue file holds DONE and RETRY lines, not {excerpt(text)}", origin)
        name = match[1] or match[2]
        if node := dag.nodes.get(name):
            if match[1]:
                node.is_premarked = True
            elif not config.boolean("DAGMAN_RESET_RETRIES_UPON_RESCUE"):
                node.retries_max = int(match[3])
        elif "_condor_join_node" not in name:  # HTCondor lists the nodes that it makes for itself
            complaint = f"the DAG has no node {excerpt(name)}"
            if config.integer("DAGMAN_USE_STRICT"):
                raise ConfigError(f"{complaint}: delete this line, or start afresh with -force", origin)
            dag.warnings.append(f"{origin}: {complaint}")


def lines(workflow: Workflow, title: str, resets_retries: bool) -> Iterator[str]:
    kept = [each for each in workflow.progress if each.node.kind in (Kind.JOB, Kind.SUBDAG)]
    failed = [each.node.name for each in kept if each.state is State.ERROR]
    yield f"# {title} of {' '.join(workflow.dag.files)}\n"
    yield time.strftime("# Created %m/%d/%Y %H:%M:%S UTC\n", time.gmtime())
    yield f"#\n# Total number of Nodes: {workflow.counts().total}\n"
    yield f"# Nodes premarked DONE: {sum(each.needs_no_rerun() for each in kept)}\n"
    yield f"# Nodes that failed: {len(failed)}\n#   {','.join([*failed, '<ENDLIST>'])}\n\n"
    for each in kept:
        node = each.node
        if each.needs_no_rerun():
            yield f"DONE {node.name}\n"
        elif node.retries_max:
            left = node.retries_max if resets_retries else max(node.retries_max - each.retry, 0)
            unless = "" if node.unless_exit is None else f" UNLESS-EXIT {node.unless_exit}"
            yield f"RETRY {node.name} {left}{unless}\n"
