#!/bin/sh
# What a batch system runs for each task. $1 is the task's folder, in whose work/ it finds:
#   launch    a script that becomes the job's program, and makes `started` just before
#   box/      the job's input
# It leaves `exit` and the list `changed`; or `stopped`; or its complaint on stderr.
cd "$1/work" || exit 1
export PATH # HTCondor gives a job none, and then this is the shell's own

# A submission whose answer was lost may have been repeated. Only the first to get here runs the job.
if ! mkdir claimed 2>/dev/null; then
  [ -d claimed ] || mkdir claimed || exit 1
  exit 0
fi

trap ': >stopped; read -r pid <pid && kill -TERM "$pid"' TERM

# By the file system's clock, and far enough apart for a coarse one.
touch before
find box -maxdepth 1 -type f -exec touch -r before -d '-4 seconds' {} +
touch -r before -d '-2 seconds' before
[ ! -e stopped ] || exit 1

(
  trap : TERM
  # A shell gives the same status for `exit 137` as for SIGKILL, but remarks only on the signal.
  { sh launch; } 3>&2 2>remark
  status=$?
  times >times
  [ -e started ] && [ ! -e stopped ] || exit
  [ "$status" -gt 128 ] && [ -s remark ] && ending="signal $((status - 128))" || ending="code $status"
  (cd box && find . -maxdepth 1 -type f -newer ../before -print0) >changed
  echo "$ending $(tail -n 1 times)" >exit.new && mv exit.new exit
) &
until wait; do :; done
[ -e exit ]
