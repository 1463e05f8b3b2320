# Quotas are in slot weight, a fraction is of what static quotas leave, and autoregroup lets a group pass its own.
send() { printf '%s\n' 'executable = /bin/sleep' 'arguments = 600' "accounting_group = $1" "queue $2" | submit; }
running() { condor_q -run -af AcctGroup | sort | uniq -c | xargs; }
settles() { becomes "$1" running; sleep 3; same "$1" "$(running)"; }

send half.a 6
send half.b 6
send roaming 12
settles '3 half.a 1 half.b 1 roaming'
becomes 40.0 condor_userprio -negotiator -constraint 'Name == "half"' -af 'real(SubtreeQuota)'

echo 'GROUP_AUTOREGROUP_roaming = true' >>"$CONDOR_CONFIG"
condor_reconfig
becomes '3 half.a 1 half.b 8 roaming' running
