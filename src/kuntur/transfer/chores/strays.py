"""Finding staged outputs that nobody has a list of, because the access point died as they arrived."""

import os
from contextlib import suppress

from kuntur.transfer.listing import STAGED_PREFIX
from kuntur.transfer.plan import Plan, scheme_of


def drop_strays(plan: Plan, tag: str) -> None:
    """Look wherever the job's ad could have sent a file. A staged file lies beside its destination."""
    listed = [plan.destination(item.name) for item in plan.outputs or ()]
    places = [*listed, *map(plan.destination, [*plan.standard_files, *plan.remaps])]
    places = [place for place in places if not scheme_of(place) and "\0" not in place]
    folders = {os.path.dirname(place.rstrip("/")) for place in [*places, plan.destination("any")]}
    for place in places:
        folders.update(folder for folder, _, _ in os.walk(place))
    beyond_links = {target for folder in folders for target in _clear(folder, tag)}
    for folder in beyond_links - folders:
        _clear(folder, tag)


def _clear(folder: str, tag: str) -> set[str]:
    """Returns the folders that its links lead into, since an output replaces what a link points at."""
    targets = set()
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(f"{STAGED_PREFIX}{tag}-"):
                with suppress(OSError):
                    os.unlink(entry.path)
            elif entry.is_symlink():
                targets.add(os.path.dirname(os.path.realpath(entry.path)))
    return targets
