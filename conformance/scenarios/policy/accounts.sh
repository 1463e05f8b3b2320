# Usage is charged by weight, condor_userprio edits an account, and accounts outlast their negotiator.
ann=ann@$(condor_config_val UID_DOMAIN)
account() { condor_userprio -negotiator -allusers -constraint "Name == \"$ann\"" -af "$@"; }

same "The priority factor of $ann was set to 20.000000" "$(condor_userprio -setfactor "$ann" 20)"
refused condor_userprio -setfactor ann 20
refused condor_userprio -setfactor "$ann" 0.5
printf '%s\n' 'executable = /bin/sleep' 'arguments = 600' 'request_cpus = 3' 'accounting_group_user = ann' queue | submit
becomes '1 3' account ResourcesUsed 'int(WeightedResourcesUsed)'
becomes true account 'AccumulatedUsage > 0 && WeightedAccumulatedUsage > AccumulatedUsage'
matches "^$ann +10\.[0-9]+ +20\.00 +3 " "$(condor_userprio -negotiator)"
matches 'Number of Resources Used: 1' "$(condor_userprio -getreslist "$ann")"
condor_rm -all
becomes 0 account ResourcesUsed

condor_userprio -setprio "$ann" 50
condor_userprio -setaccum "$ann" 7200
condor_restart -negotiator
sleep 2
becomes '20 50 true' account 'int(PriorityFactor)' 'round(Priority / PriorityFactor)' 'WeightedAccumulatedUsage >= 7200'
becomes true condor_status -any -constraint "MyType == \"Accounting\" && Name == \"$ann\"" -af 'PriorityFactor == 20'

condor_userprio -resetusage "$ann"
becomes true account 'WeightedAccumulatedUsage < 100'
