"""HTCondor's language for rewriting ads, and the map files behind userMap()."""

from kuntur.transform.chain import Chain
from kuntur.transform.configured import configured_transform, job_transforms
from kuntur.transform.drafts import Draft, Memo
from kuntur.transform.rules import Transform
from kuntur.transform.usermaps import load_user_maps

__all__ = ["Chain", "Draft", "Memo", "Transform", "configured_transform", "job_transforms", "load_user_maps"]
