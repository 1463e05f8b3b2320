"""The submit language: descriptions in, job ads out.

site = Site.here(config)
submission = Submission(Description(site), config, Checks(Files()), access_point.reserve_cluster)
submission.read(text, "job.sub")
submission.send(access_point)

The AP's side of late materialization is `kuntur.submit.factory.Factory`.
"""

from kuntur.submit.delivery import Cluster
from kuntur.submit.description import Description
from kuntur.submit.draft import Checks
from kuntur.submit.errors import SubmitError
from kuntur.submit.files import Files
from kuntur.submit.queue import Queue, parse_queue
from kuntur.submit.site import Site
from kuntur.submit.submission import Submission

__all__ = [
    "Checks",
    "Cluster",
    "Description",
    "Files",
    "Queue",
    "Site",
    "Submission",
    "SubmitError",
    "parse_queue",
]
