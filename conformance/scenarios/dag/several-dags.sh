# Several DAGs run as one, each from its own folder; they share a rescue file, and an older one can be chosen.
. "$SCENARIO_DIR/common.bash"
for name in one two; do
  mkdir $name
  printf '%s\n' "executable = $PWD/step" "arguments = $name-\$(part)" 'output = $(part).out' queue >$name/node.sub
  printf '%s\n' 'JOB A node.sub' 'JOB B node.sub' 'VARS A part="a"' 'VARS B part="b"' 'PARENT A CHILD B' >$name/flow.dag
done
both() { : >ran; outcome -usedagdir "$@" one/flow.dag two/flow.dag; }
rescues() { find . -name '*_multi.rescue*' -printf '%f\n' | sort | xargs; }

echo 1 | tee two-a.exit >two-b.exit
same 1 "$(both)"
same 'one-a one-b two-a' "$(ran_sorted)"
[[ -e one/b.out && -e two/a.out ]]
same '0.A 0.B 1.A' "$(condor_history -constraint 'DAGManJobId == 1' -af DAGNodeName | sort | xargs)"
rm two-a.exit
same 1 "$(both)"
same 'flow.dag_multi.rescue001 flow.dag_multi.rescue002' "$(rescues)"
rm two-b.exit
same 0 "$(both -DoRescueFrom 1)"
same 'two-a two-b' "$(ran)"
same 'flow.dag_multi.rescue001 flow.dag_multi.rescue002.old' "$(rescues)"
