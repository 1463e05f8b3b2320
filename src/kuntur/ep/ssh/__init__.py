"""condor_ssh_to_job's other end: an sshd beside a running job, whose only connection is a tunnel."""
