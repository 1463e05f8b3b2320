# A DAGMan that is killed runs again, learns from the nodes log what happened meanwhile, and repeats nothing.
. "$SCENARIO_DIR/common.bash"
cat >many.sub <<END
executable = $PWD/step
arguments = B\$(Process)
max_materialize = 1
queue 3
END
printf '%s\n' 'JOB A step.sub' 'JOB B many.sub' 'JOB C step.sub' 'PARENT A CHILD B' 'PARENT B CHILD C' >flow.dag
touch B1.wait
id=$(start flow.dag)
becomes 'A B0 B1' ran
kill -KILL "$(sed -nE 's/.*\*\* PID = ([0-9]+).*/\1/p' flow.dag.dagman.out)"
rm B1.wait
same '0 2' "$(final "$id" ExitCode NumJobStarts)"
same 'A B0 B1 B2 C' "$(ran)"
matches 'Running in RECOVERY mode' "$(cat flow.dag.dagman.out)"
[[ ! -e flow.dag.lock ]]
