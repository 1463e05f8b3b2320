# Want_Hold_If holds a job as soon as its condition is true, whatever retirement the machine offers otherwise.
send() { printf '%s\n' 'executable = /bin/sleep' 'arguments = 600' "$@" queue | submit; }
exempt=$(send '+Exempt = true')
becomes 2 condor_q "$exempt" -af JobStatus
long=$(send)
becomes '5 21 42' condor_q "$long" -af JobStatus HoldReasonCode HoldReasonSubCode
matches 'it ran for too long' "$(condor_q "$long" -af HoldReason)"
same 2 "$(condor_q "$exempt" -af JobStatus)"
