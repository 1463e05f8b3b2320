"""What a node of a parallel job finds in its environment."""

import os

from kuntur.classad import Ad
from kuntur.config.installation import commands_folder
from kuntur.model.arguments import environment_of


def node_variables(job: Ad) -> dict[str, str]:
    """MPI launchers run condor_chirp and condor_config_val, so those are put on the PATH."""
    try:
        path = environment_of(job).get("PATH")
    except ValueError:  # which the start of the job reports
        path = None
    return {
        "_CONDOR_PROCNO": str(job.integer("Node")),
        "_CONDOR_NPROCS": str(job.integer("CurrentHosts")),
        "_CONDOR_REMOTE_SPOOL_DIR": job.text("RemoteSpoolDir"),
        "_CONDOR_BIN": commands_folder(),
        "PATH": f"{commands_folder()}:{path or f'/usr/local/bin:{os.defpath}'}",
    }
