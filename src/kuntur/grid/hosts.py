"""A plain host, where a task is a process in a session of its own."""

from kuntur.grid.adapter import Adapter, Request, refusal
from kuntur.grid.terms import Sighting

# A process id alone could be another process's by now.
_IS_RUNNING = '[ -s "$tag/id" ] && read -r pid <"$tag/id" && grep -qsF -- "$tag" "/proc/$pid/cmdline"'


class Host(Adapter):
    when_unlisted = Sighting("lost", words="its process is gone")

    def submitting(self, tag: str, request: Request) -> str:
        if request.queue or request.project or request.gpu_type or request.extra:
            raise refusal("a plain host has no queues, projects, types of GPU or submit command")
        limit = f"timeout --foreground {request.runtime_s} " * bool(request.runtime_s)
        # The id is recorded by the new session, so that it is there whatever becomes of this one.
        start = f'echo $$ >id.new && mv id.new id && exec {limit}sh run "$PWD" >>log 2>&1'
        return f"setsid -f sh -c '{start}' {tag} </dev/null | cat; cat id"

    def listing(self, prefix: str) -> str:
        return f'for tag in {prefix}*; do if {_IS_RUNNING}; then echo "$tag|$pid"; fi; done'

    def sighting(self, fields: list[str]) -> Sighting:
        return Sighting("running", fields[0])

    def stopping(self, tasks: dict[str, str], by_force: bool) -> str:
        kill = 'kill -s KILL -- "-$pid"' if by_force else 'kill -s TERM "$pid"'
        return f"for tag in {' '.join(tasks)}; do if {_IS_RUNNING}; then {kill}; fi; done"
