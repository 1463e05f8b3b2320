#!/bin/sh
# pilot.sh JOB PYTHON...: install Kuntur in a temporary folder, and run an execution point from there.
# It takes the first of the Pythons that will do. With `check` for JOB, it only prints that one's version.
job=$1 began=$(date +%s) python= complaints=
shift
unset PYTHONHOME PYTHONPATH
version='import sys
sys.version_info < (3, 11) and sys.exit("%s is Python %d.%d" % ((sys.executable,) + sys.version_info[:2]))
print("%d.%d" % sys.version_info[:2])'
for each; do
  if said=$("$each" -c "$version" 2>&1); then
    python=$each
    break
  fi
  complaints="$complaints $said."
done
if [ -z "$python" ]; then
  printf '%s has no Python 3.11 or later; name one with --python.%s\n' "$(uname -n)" "$complaints" >&2
  exit 1
fi
if [ "$job" = check ]; then
  echo "$said"
  exit
fi

home=$(mktemp -d "${TMPDIR:-/tmp}/kuntur-pilot-XXXXXX") || exit
trap 'chmod -R u+rwx "$home"; rm -rf "$home"' EXIT
trap 'exit 0' TERM
mv identity pilot.json "$home" && tar -xzf kuntur.tar.gz -C "$home" && rm kuntur.tar.gz || exit
export PYTHONNOUSERSITE=1 PYTHONPATH="$home/own:$home/shipped"
if ! "$python" -c 'import aiohttp, cryptography.x509, msgspec, pcre2, psutil, uvloop' 2>/dev/null; then
  echo "The libraries that were sent do not suit $python on $(uname -n), so pip must fetch others." >&2
  PYTHONPATH=$home/own:$home/fetched
  PYTHONNOUSERSITE= "$python" -m pip install --quiet --disable-pip-version-check --retries 1 \
    --target "$home/fetched" --requirement "$home/requirements.txt" >&2 || exit 1
fi
trap - EXIT
exec "$python" -P -m kuntur.grid.annex.pilot "$home" "$job" "$began"
