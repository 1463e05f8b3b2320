"""What an expression may read, as far as its text tells."""

from typing import NamedTuple

from kuntur.classad.syntax import Call, Name, Node, Select

_DYNAMIC_FUNCTIONS = frozenset({"eval", "unresolved"})
_CLOCK_FUNCTIONS = frozenset({"time", "random", "currenttime", "timezoneoffset", "daytime"})
_CLOCK_WITHOUT_ARGUMENTS = frozenset({"formattime", "abstime"})
_WHOLE_ADS = frozenset({"my", "target", "other", "self", "parent", "root", "toplevel"})


class References(NamedTuple):
    """Lower-case names. A `bare` one is looked up in MY and then in TARGET."""

    my: frozenset[str]
    target: frozenset[str]
    bare: frozenset[str]
    dynamic: bool  # it may read other attributes too
    clock: bool  # it reads the time or randomness


def find_references(root: Node) -> References:
    found: dict[str, set[str]] = {"my": set(), "target": set(), "bare": set()}
    dynamic = clock = False
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, Select) and node.scope_name in ("my", "target"):
            found[node.scope_name].add(node.key)
            clock |= node.key == "currenttime"
            continue
        if isinstance(node, Name) and node.key in _WHOLE_ADS:
            dynamic = True
        elif isinstance(node, Name):
            found["my" if node.absolute else "bare"].add(node.key)
            clock |= node.key == "currenttime"
        elif isinstance(node, Call):
            name = node.name.lower()
            dynamic |= name in _DYNAMIC_FUNCTIONS
            clock |= name in _CLOCK_FUNCTIONS or (name in _CLOCK_WITHOUT_ARGUMENTS and not node.children)
        pending.extend(node.children)
    return References(
        frozenset(found["my"]), frozenset(found["target"]), frozenset(found["bare"]), dynamic, clock
    )
