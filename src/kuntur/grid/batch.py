"""Tasks in a batch system, by way of its adapter and a shell. Everything here blocks.

A task's folder, in $KUNTUR_GRID_DIR or ~/.kuntur-grid where the system's commands run:

    run       task.sh, which is what the system runs
    work/     all that task.sh reads and writes
    ready     there once those have arrived whole
    id        there once the system has taken the task
    log       what the system and task.sh had to say
"""

import re
import shlex
from contextlib import suppress

from kuntur.grid import cargo
from kuntur.grid.adapter import Adapter, Request, refusal
from kuntur.grid.shell import TRANSFER_S, CommandError, Shell
from kuntur.grid.terms import Orders, Place, Sighting
from kuntur.transfer.faults import Fault
from kuntur.transfer.plan import Plan
from kuntur.transfer.staging import Staging

_ENTER = 'top=${KUNTUR_GRID_DIR:-$HOME/.kuntur-grid}; (umask 077; mkdir -p "$top"); cd "$top"\n'
# The lock makes a second try wait for one that an earlier access point left under way. Where the file
# system has no locks, task.sh still lets the job run only once.
_SUBMIT = """\
mkdir -p {tag}; chmod 700 {tag}; cd {tag}
exec 9>lock; flock 9 2>/dev/null || :
if [ -e ready ]; then cat >/dev/null; else tar -xmf -; [ -e run ]; : >ready; fi
if [ ! -e id ]; then id=$(exec 9>&-; {submitting}); echo "$id" >id.got; mv id.got id; fi
cat id
"""
_FOLDERS = """\
echo
for tag in {prefix}*; do
  [ -d "$tag" ] || continue
  id= ending= words=
  [ ! -e "$tag/id" ] || read -r id <"$tag/id"
  if [ -e "$tag/work/exit" ]; then read -r ending <"$tag/work/exit"
  elif [ -e "$tag/work/stopped" ]; then ending=stopped; fi
  [ ! -s "$tag/log" ] || words=$(tail -c 500 "$tag/log" | tr '\\n\\r' '  ')
  printf '/%s|%s|%s|%s\\n' "$tag" "$id" "$ending" "$words"
done
"""
_ENDING = re.compile(r"(code|signal) (\d{1,3}) " + " ".join([r"(\d{1,9})m(\d\d?[.,]\d+)s"] * 2))
_PRECEDENCE = ("missing", "lost", "failed", "queued", "running")


class BatchSystem:
    def __init__(self, place: Place, adapter: Adapter, is_near: bool) -> None:
        """`is_near` if its jobs can be expected to see this machine's files."""
        self._shell, self._adapter, self._is_near = Shell(place), adapter, is_near

    def submit(self, tag: str, plan: Plan) -> str:
        submitting = self._adapter.submitting(tag, Request.of(plan.ad))
        load = cargo.Load(plan, self._is_near)
        script = _ENTER + _SUBMIT.format(tag=tag, submitting=submitting)
        try:
            with self._shell.running(script, TRANSFER_S) as (sent, printed):
                load.send(sent)
                sent.close()
                answer = printed.read().decode(errors="replace")
        except CommandError as error:
            if any(words in str(error).lower() for words in self._adapter.passing_refusals):
                raise
            raise refusal(str(error)) from None
        return _id_in(answer)

    def survey(self, prefix: str, orders: Orders) -> dict[str, Sighting]:
        adapter, lines = self._adapter, [_ENTER]
        for tasks, by_force in ((orders.warn, False), (orders.kill, True)):
            if tasks:  # one that has just ended cannot be stopped, and the listing shows if another is not
                lines.append(f"{{ {adapter.stopping(tasks, by_force)}; }} >/dev/null 2>&1 || :")
        if orders.forget:
            tags = shlex.join(orders.forget)
            lines.append(
                f"rm -rf -- {tags} 2>/dev/null || {{ chmod -Rf u+rwx -- {tags}; rm -rf -- {tags}; }} || :"
            )
        # The system is asked first: a task that it calls ended has then left all that it will.
        lines += [adapter.listing(prefix), _FOLDERS.format(prefix=prefix)]
        listed: dict[str, Sighting] = {}
        found: dict[str, Sighting] = {}
        for line in self._shell.output("\n".join(lines)).split("\n"):
            name, *fields = line.split("|")
            if not re.fullmatch(rf"/?{prefix}[0-9.]+", name):
                continue
            with suppress(ValueError, IndexError):  # a line of a message that only starts like one of ours
                if name.startswith("/"):
                    found[name[1:]] = self._judge(listed.get(name[1:]), *fields[:2], "|".join(fields[2:]))
                else:
                    both = filter(None, (listed.get(name), adapter.sighting(fields)))
                    listed[name] = max(both, key=lambda each: _PRECEDENCE.index(each.state))
        return {tag: each for tag, each in listed.items() if each.is_live} | found

    def collect(self, tag: str, plan: Plan, staging: Staging) -> Fault | None:
        load = cargo.Load(plan, self._is_near)
        if not load.travels:
            return None
        with self._shell.running(f"{_ENTER}cd {tag}/work/box\n{load.packing()}", TRANSFER_S) as (_, printed):
            return load.receive(printed, staging)

    def _judge(self, listed: Sighting | None, *fields: str) -> Sighting:
        """What the system says of a task, with what its folder does."""
        recorded, ending, log = fields
        job = listed.id if listed else _id_in(recorded)
        if listed and listed.state != "missing":  # a job that the system has killed may have left a status
            return listed if listed.is_live else listed._replace(words=f"{listed.words}. {log}".strip(". "))
        if found := _ENDING.fullmatch(ending):
            user_s, system_s = (int(found[at]) * 60 + float(found[at + 1].replace(",", ".")) for at in (3, 5))
            code, signal = (int(found[2]), None) if found[1] == "code" else (None, int(found[2]))
            return Sighting("exited", job, "", code, signal, (user_s, system_s))
        if not job:
            return Sighting("unsent")
        if ending or log.strip():
            return Sighting("failed", job, log.strip() or "it was told to stop")
        return listed or self._adapter.when_unlisted._replace(id=job)


def _id_in(answer: str) -> str:
    """Slurm may add the cluster's name to it, and HTCondor the range of its jobs."""
    found = re.search(r"(?m)^[0-9]{1,20}", answer)
    return found[0] if found else ""
