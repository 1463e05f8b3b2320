"""Whether a job's outputs are newer than its inputs, for skip_if_dataflow."""

import os

from kuntur.transfer.listing import Listing
from kuntur.transfer.plan import Listed, Plan, scheme_of


def is_up_to_date(plan: Plan) -> bool:
    """Whatever cannot be dated, such as a URL or a missing file, makes the job run."""
    outputs = [plan.destination(item.name) if item.name else "" for item in plan.outputs or ()]
    inputs = [item.source for item in plan.inputs]
    inputs += filter(None, (plan.ad.text(name) for name in ("Cmd", "In")))
    made, used = _times(plan, outputs), _times(plan, [each for each in inputs if each != os.devnull])
    return bool(made) and used is not None and min(made or ()) > max(used, default=0)


def _times(plan: Plan, paths: list[str]) -> list[int] | None:
    """Those of the files, and of all the files in the folders."""
    if not all(paths) or any(map(scheme_of, paths)):
        return None
    listing = Listing(plan.iwd)
    listing.add(Listed(path, str(number)) for number, path in enumerate(paths))
    try:
        times = [os.stat(path).st_mtime_ns for path, entry in listing.sources if not entry.is_folder]
    except OSError:
        return None
    return None if listing.fault else times
