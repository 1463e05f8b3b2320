# Like Pegasus: a wrapper replaces DAGMan's executable, and progress is read from condor_q -json and dagman.out.
script step <<END
until [[ -e "$PWD/go" ]]; do sleep 0.1; done
[[ \$1 != 0 ]]
END
cat >node.sub <<'END'
executable = step
arguments = $(RETRY)
+pegasus_wf_name = "flow"
+pegasus_wf_dag_job_id = "$(JOB)"
queue
END
cat >flow.dag <<'END'
JOB stage_in node.sub
SCRIPT PRE stage_in /bin/true
SCRIPT POST stage_in /usr/bin/test $RETURN = 0
RETRY stage_in 2
END
script wrapper <<'END'
echo "$CONDOR_ID $PEGASUS_HOME" >wrapped
exec -a "condor_scheduniv_exec.$CONDOR_ID" condor_dagman "$@"
END
condor_dag_checker -json -usedagdir "$PWD/flow.dag" >/dev/null
condor_submit_dag -no_submit -MaxPre 1 -MaxPost 20 -MaxJobs 5 -MaxIdle 5 \
  -append '+pegasus_wf_name="flow"' -append '+pegasus_job_class=11' flow.dag >/dev/null
sed -i -E "s|^executable\s*=.*|executable = $PWD/wrapper|; s|^(environment\s*= *\")|\1PEGASUS_HOME=/opt/pegasus |" flow.dag.condor.sub
same '1.0 - 1.0' "$(condor_submit -terse flow.dag.condor.sub)"
listed() { condor_q -constraint 'pegasus_wf_name == "flow"' -json; }
becomes 2 eval 'listed | grep -c "\"JobStatus\": 2"'
matches '"pegasus_wf_dag_job_id": "stage_in"' "$(listed)"
same '1.0 /opt/pegasus' "$(cat wrapped)"
touch go
finish flow.dag.dagman.log

for line in '\*\* condor_scheduniv_exec\.1\.0 \(CONDOR_DAGMAN\) STARTING UP' '\*\* \$CondorVersion: [0-9.]+ .*' '\*\* PID = [0-9]+.*' \
  'Parsing flow\.dag \.\.\.' 'Default node log file is: <.*flow\.dag\.nodes\.log>' \
  'Running PRE script of Node stage_in\.\.\.' 'PRE Script of node stage_in completed successfully\.' \
  'Submitting HTCondor Node stage_in job\(s\)\.\.\.' 'Event: ULOG_EXECUTE for HTCondor Node stage_in \(2\.0\.0\).*' \
  'Node stage_in job proc \(2\.0\.0\) failed with status 1\.' 'POST Script of node stage_in failed with status 1\.?' \
  'Retrying node stage_in \(retry #1 of 2\)\.\.\.' 'Node stage_in job proc \(3\.0\.0\) completed successfully\.' \
  'DAG status: 0 \(DAG_STATUS_OK\)' 'Of 1 nodes total:' ' +1( +0){7}' '.* EXITING WITH STATUS 0'; do
  matches "^[0-9/]{8} [0-9:]{8} $line\$" "$(cat flow.dag.dagman.out)"
done
