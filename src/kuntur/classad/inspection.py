"""Which names of an expression an ad supplies, and which it leaves to another."""

from typing import NamedTuple

from kuntur.classad.context import Context
from kuntur.classad.expr import Expr
from kuntur.classad.limits import CHARS_PER_STEP
from kuntur.classad.syntax import AdNode, Name, Node, Select
from kuntur.classad.values import Scope


class Names(NamedTuple):
    """As they are spelled, in alphabetical order."""

    internal: list[str]
    external: list[str]  # whole, such as TARGET.Memory


def trace_names(root: Node, ad: Scope, context: Context) -> Names:
    """Follows each attribute that `ad` has into its own expression."""
    internal: dict[str, str] = {}
    external: dict[str, str] = {}
    pending: list[tuple[Node, tuple[set[str], ...]]] = [(root, ())]
    while pending:
        node, nested = pending.pop()
        context.spend(2 + len(nested))
        path = _path(node)
        if not path:
            if isinstance(node, AdNode):
                nested = (*nested, {name.lower() for name in node.names})
            pending += [(child, nested) for child in reversed(node.children)]
            continue
        written = ".".join(path)
        context.spend(len(path) + len(written) // CHARS_PER_STEP)
        name = path[1] if path[0].lower() == "my" and path[1:] else path[0]
        key = name.lower()
        if key in internal or key == "currenttime" or any(key in names for names in nested):
            continue
        stored = ad.lookup(key)
        if stored is None:
            external.setdefault(written.lower(), written)
            continue
        internal[key] = name
        if isinstance(stored, Expr):
            pending.append((stored.node, ()))
    return Names(*([names[key] for key in sorted(names)] for names in (internal, external)))


def _path(node: Node) -> list[str]:
    """The parts of `a.b.c`, or none if `node` is anything else."""
    parts = []
    while isinstance(node, Select):
        parts.append(node.name)
        node = node.children[0]
    return [node.name, *reversed(parts)] if isinstance(node, Name) else []
