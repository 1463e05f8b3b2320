# Several queue statements are one parallel job: one log, one hold and one end, here once every node has exited.
cat >>"$CONDOR_CONFIG" <<END
DedicatedScheduler = "DedicatedScheduler@$(condor_status -schedd -af Name)"
STARTD_ATTRS = \$(STARTD_ATTRS) DedicatedScheduler
END
condor_reconfig
script node <<'END'
echo "$2" | condor_chirp put -mode cwt - "$_CONDOR_REMOTE_SPOOL_DIR/note.$2"
touch "$1/started.$2"
until [[ -e $1/go ]]; do sleep 0.2; done
sleep "$2"
condor_chirp fetch "$_CONDOR_REMOTE_SPOOL_DIR/note.$((($2 + 1) % _CONDOR_NPROCS))" -
exit $((5 + $2))
END
id=$(submit <<END
universe = parallel
executable = node
arguments = $PWD \$(Node)
getenv = PATH
output = out.\$(Node)
should_transfer_files = yes
+ParallelShutdownPolicy = "WAIT_FOR_ALL"
log = job.log
machine_count = 2
queue
machine_count = 1
queue
END
)
becomes $'started.0\nstarted.1\nstarted.2' ls started.0 started.1 started.2
becomes $'0 2\n1 2' condor_q "$id" -af ProcId JobStatus
condor_hold "$id.1"
becomes $'5\n5' condor_q "$id" -af JobStatus
becomes 1 grep -c '^012' job.log
rm started.*
condor_release "$id"
becomes $'started.0\nstarted.1\nstarted.2' ls started.0 started.1 started.2

touch go
becomes '0 4 5' condor_history "$id" -af ProcId JobStatus ExitCode
same $'1\n2\n0' "$(cat out.0 out.1 out.2)"
becomes 1 grep -c '^005' job.log
same '1 6 3' "$(for event in 000 014 015; do grep -c "^$event" job.log; done | xargs)"
