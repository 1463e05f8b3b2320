"""How a name finds its attribute: in MY, in the ads around it, and then in TARGET."""

from typing import TypeAlias

from kuntur.classad.ad import Ad, NestedAd
from kuntur.classad.context import Context
from kuntur.classad.expr import Expr
from kuntur.classad.limits import EVALUATION_DEPTH_MAX
from kuntur.classad.values import ERROR, UNDEFINED, Scope, Stored, Value

# An attribute, with the MY and TARGET that it is evaluated in.
Found: TypeAlias = tuple[Stored, Scope, Scope | None]

_IMPLIED = frozenset({"my", "self", "target", "other", "parent", "root", "toplevel", "currenttime"})
_FRAMES_PER_REFERENCE = 2


def run(stored: Stored, my: Scope, target: Scope | None, context: Context) -> Value:
    """Evaluate an attribute, within the limits. One that needs its own value is an error."""
    if not isinstance(stored, Expr):
        return stored
    node, active, depth = stored.node, context.active, context.depth
    visit = (id(stored), id(my))
    context.spend(node.size + _FRAMES_PER_REFERENCE)
    if visit in active or depth + node.height > EVALUATION_DEPTH_MAX:
        return ERROR
    active.add(visit)
    context.depth = depth + node.height + _FRAMES_PER_REFERENCE
    try:
        return (stored.code or stored.compile())(my, target, context)
    finally:
        context.depth = depth
        active.remove(visit)


def outermost(scope: Scope) -> Scope:
    while type(scope) is NestedAd:
        scope = scope.outer
    return scope


def find_outwards(key: str, scope: Scope, target: Scope | None) -> Found | None:
    while (stored := scope.lookup(key)) is None:
        if type(scope) is not NestedAd:
            return None
        scope = scope.outer
    return stored, scope, target


def find(key: str, my: Scope, target: Scope | None) -> Found | None:
    found = find_outwards(key, my, target)
    if found is None and target is not None:
        return find_outwards(key, target, outermost(my))
    return found


def member(key: str, scope: Scope, target: Scope | None, context: Context) -> Value:
    """The value of `scope.key`."""
    found = find_outwards(key, scope, target)
    return _implied(key, scope, target, context) if found is None else run(*found, context)


def beyond(key: str, my: Scope, target: Scope | None, context: Context) -> Value:
    """The value of a bare name that `my` itself lacks."""
    if type(my) is NestedAd and (found := find_outwards(key, my.outer, target)):
        return run(*found, context)
    if key in _IMPLIED:
        return _implied(key, my, target, context)
    if target is None or (type(my) is NestedAd and not my.transparent):
        return UNDEFINED
    stored = target.lookup(key)
    if stored is None:
        return UNDEFINED
    return run(stored, target, outermost(my), context)


def _implied(key: str, my: Scope, target: Scope | None, context: Context) -> Value:
    match key:
        case "currenttime":
            return int(context.read_clock())
        case "my" | "self":
            return _as_value(my, target, context)
        case "target" | "other" if target is not None:
            return _as_value(target, outermost(my), context)
        case "parent" if type(my) is NestedAd:
            return _as_value(my.outer, target, context)
        case "root" | "toplevel":
            return _as_value(outermost(my), target, context)
    return UNDEFINED


def _as_value(scope: Scope, target: Scope | None, context: Context) -> Ad:
    if type(scope) is NestedAd:
        return scope
    # A scope that cannot list its names still answers for them, as the ad around an empty one.
    content = scope if isinstance(scope, Ad) else Ad()
    context.spend(len(content))
    return NestedAd(content, scope, target, transparent=True)
