"""HTCondor's language for rewriting ads, and the map files behind userMap()."""

from kuntur.transform.configured import configured_transform, job_transforms
from kuntur.transform.rules import Transform, apply_all
from kuntur.transform.usermaps import load_user_maps

__all__ = ["Transform", "apply_all", "configured_transform", "job_transforms", "load_user_maps"]
