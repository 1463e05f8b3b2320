# WANT_VACATE decides whether an evicted job is warned, and KILL how long one that ignores the warning may stay.
script work <<'END'
trap 'echo warned >>"$1"' TERM
echo started >>"$1"
while true; do sleep 0.2; done
END
send() { printf '%s\n' 'executable = work' "arguments = $PWD/$1" "log = $1.log" "+Manner = \"$1\"" queue | submit; }
send abrupt
send hurried
slow=$(send slow)

becomes '000 001 004' events abrupt.log
becomes '000 001 004' events hurried.log
same started "$(xargs <abrupt)"
same 'started warned' "$(xargs <hurried)"
becomes 'Preempting Vacating' condor_status -constraint "JobId == \"$slow.0\"" -af State Activity
same 2 "$(condor_q "$slow" -af JobStatus)"
condor_vacate_job -fast "$slow"
