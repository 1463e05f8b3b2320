# An access point that is given part of a partitionable slot claims all of it for a time, and its jobs outlast that.
job() { printf '%s\n' 'executable = /bin/sleep' 'arguments = 600' "$@" | submit; }
whole() { condor_status -constraint PartitionableSlot -af State Cpus; }

job queue
becomes 'Claimed 3' whole
job 'request_cpus = 2' queue
becomes $'2\n2' condor_q -af JobStatus
becomes 'Unclaimed 1' whole
same $'2 1\n2 1' "$(condor_q -af JobStatus NumJobStarts)"
