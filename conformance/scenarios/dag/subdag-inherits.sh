# A sub-DAG inherits priority, batch name, accounting group and environment, and a retry resumes from its rescue file.
. "$SCENARIO_DIR/common.bash"
script told <<END
echo "\$SEASON \$1" >>"$PWD/told.txt"
END
cat >inner.dag <<'END'
JOB first step.sub
JOB second step.sub
PARENT first CHILD second
PRIORITY second 5
SCRIPT POST first told $JOB
END
cat >outer.dag <<'END'
SUBDAG EXTERNAL inner inner.dag
PRIORITY inner 100
RETRY inner 1
SCRIPT PRE inner mend $RETRY
END
script mend <<'END'
echo $((1 - $1)) >second.exit
END
same 0 "$(outcome -batch-name nightly -insert_env SEASON=winter -append accounting_group=physics outer.dag)"
same 'first second second' "$(ran)"
same 'winter first' "$(cat told.txt)"
same '100 nightly physics' "$(node first JobPrio JobBatchName AcctGroup)"
same '105 0 105 1' "$(node second JobPrio ExitCode | xargs)"
