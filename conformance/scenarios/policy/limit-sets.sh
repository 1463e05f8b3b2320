# A limit that is not set has its set's default, or else the pool's, and a raised one lets more jobs in.
send() { printf '%s\n' 'executable = /bin/sleep' 'arguments = 600' "concurrency_limits = $1" 'queue 4' | submit; }
running() { condor_q -run -af ConcurrencyLimits | sort | uniq -c | xargs; }
settles() { becomes "$1" running; sleep 3; same "$1" "$(running)"; }

for limit in large.any large.named other; do send $limit; done
settles '3 large.any 2 large.named 1 other'

echo 'OTHER_LIMIT = 4' >>"$CONDOR_CONFIG"
condor_reconfig
becomes '3 large.any 2 large.named 4 other' running
