# A quick drain warns jobs despite their retirement and can resume by itself, and -start lets chosen jobs fill the gaps.
script work <<'END'
trap 'echo warned >>"$1"; exit 1' TERM
echo started >>"$1"
until [[ -e $1.go ]]; do sleep 0.2; done
END
send() { printf '%s\n' 'executable = work' "arguments = $PWD/$1" "log = $1.log" "${@:2}" queue | submit; }
story() { xargs <"$1"; }
machine=$(condor_status -af Name)
send old
becomes started story old
condor_drain -quick -resume-on-completion "$machine"
becomes 'started warned started' story old

condor_drain -start 'TARGET.Filler =?= true' "$machine"
refused condor_drain "$machine"
send plain
send filler '+Filler = true'
becomes started story filler
touch old.go
becomes 'started warned' story filler
becomes 'Drained Idle' condor_status -af State Activity
same 000 "$(events plain.log)"
