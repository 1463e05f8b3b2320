"""What the roles and condor_submit must agree on about parallel jobs."""

NODES_MAX = 1024
NODE_MARK = "#pArAlLeLnOdE#"
"""What $(Node) leaves in a job's ad, as in HTCondor."""

# Attributes of a slot that is claimed for a node.
CLUSTER = "ParallelCluster"
PART = "ParallelProc"
PLACEMENT = "ParallelPlacement"
"""The same for all the slots that one decision gave to the job."""
