"""Home folders and user maps."""

import pwd

from kuntur.classad.context import Context
from kuntur.classad.functions.stringlists import DELIMITERS, items_of
from kuntur.classad.values import ERROR, UNDEFINED, Value

# Either look-up may be slow: one asks a directory service, the other tries every line of a map.
# A map that knows better says so in an attribute, `steps`.
_STEPS_PER_LOOK_UP = 5000


def home(context: Context, user: Value, default: Value = UNDEFINED) -> Value:
    context.spend(_STEPS_PER_LOOK_UP)
    try:
        folder = pwd.getpwnam(user).pw_dir if isinstance(user, str) else ""
    except (KeyError, ValueError):
        folder = ""
    if folder or (default and isinstance(default, str)):
        return folder or default
    return UNDEFINED if user is UNDEFINED or isinstance(user, str) else ERROR


def map_user(
    context: Context, name: Value, user: Value, preferred: Value | None = None, default: Value = UNDEFINED
) -> Value:
    if name is ERROR or user is ERROR:
        return ERROR
    user_map = (context.user_maps or {}).get(name.lower()) if isinstance(name, str) else None
    context.spend(getattr(user_map, "steps", _STEPS_PER_LOOK_UP) if user_map else 0)
    mapped = user_map(user) if user_map and isinstance(user, str) else None
    if mapped is None or preferred is None:
        return default if mapped is None else mapped
    groups = items_of(context, mapped, DELIMITERS)
    wanted = preferred.lower() if isinstance(preferred, str) else None
    return next((group for group in groups if group.lower() == wanted), groups[0] if groups else default)
