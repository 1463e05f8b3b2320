# A STARTD_CRON program can address single slots, and STARTD_SLOT_ATTRS lets one slot's policy read another's ad.
script probe <<'END'
printf '%s\n' "Value = $1" 'SlotId = 1' -first 'Value = 2' 'SlotMergeConstraint = SlotID == 2' -second
printf '%s\n' 'Everywhere = true' '- update:true'
END
echo "use FEATURE : StartdCronOneShot(probe, $PWD/probe, 7)" >>"$CONDOR_CONFIG"
condor_reconfig
becomes $'7 true\n2 true\nundefined true' condor_status -af Value Everywhere

send() { printf '%s\n' 'executable = /bin/sleep' 'arguments = 600' "log = $1.log" "requirements = SlotID == $1" queue | submit; }
send 3
sleep 3
same 000 "$(events 3.log)"
send 1
becomes '000 001' events 3.log
