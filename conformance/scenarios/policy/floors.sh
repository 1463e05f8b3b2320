# A floor is served before any priority, and a nice user gets only what nobody else wants.
domain=$(condor_config_val UID_DOMAIN)
send() { printf '%s\n' 'executable = /bin/sleep' 'arguments = 600' "accounting_group_user = $1" "${@:2}" | submit; }
running() { condor_q -run -af AcctGroupUser | sort | uniq -c | xargs; }

condor_userprio -setfactor "poor@$domain" 1000000
condor_userprio -setfloor "poor@$domain" 3
condor_userprio -setfactor "rich@$domain" 1
send kind 'nice_user = true' 'queue 10'
send poor 'queue 10'
send rich 'queue 10'
becomes $'10\n10\n10' condor_status -submitters -constraint 'IdleJobs > 0' -af IdleJobs

echo 'START = true' >>"$CONDOR_CONFIG"
condor_reconfig
becomes '3 poor 5 rich' running
