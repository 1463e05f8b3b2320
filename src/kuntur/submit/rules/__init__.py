"""The rules that turn commands into attributes, in the order in which they apply."""

from collections.abc import Callable
from functools import partial

from kuntur.submit.commands import BY_NAME, SECTION_OF, launched
from kuntur.submit.commands.supported import CREDENTIALS
from kuntur.submit.description import ATTRIBUTE_PREFIX
from kuntur.submit.draft import Draft
from kuntur.submit.rules import bookkeeping, custom, policy, program, requirements, resources, transfer

Rule = Callable[[Draft], object]


def rules_for(job: Draft, queue_variables: list[str]) -> list[Rule]:
    """Each command that stands alone is a rule of its own, so that it alone is redone when it varies."""
    keys = list(job.description.values)
    direct = [name for name in job.given if BY_NAME[name].is_direct and not SECTION_OF[name].universe]
    special: list[Rule] = []
    # Most jobs are spared loading these.
    sections = [SECTION_OF[name] for name in job.given]
    if any(
        each.lacks or each is CREDENTIALS or each is launched.CONTAINERS for each in sections
    ) or _may_name_another_universe(job, queue_variables):
        from kuntur.submit.rules import credentials, universes

        special = [universes.particulars, credentials.proxy, credentials.tokens, credentials.oauth_services]
    return [
        bookkeeping.new_job,
        partial(custom.site_attributes, prefix=""),
        program.universe,
        program.initial_folder,
        *(partial(Draft.copy, command=name) for name in direct),
        *(partial(custom.extended_command, name=name) for name in job.site.extended_commands),
        program.executable,
        program.arguments,
        program.environment,
        transfer.standard_input,
        transfer.standard_output,
        transfer.standard_error,
        transfer.logs,
        transfer.inputs,
        transfer.outputs,
        *special,
        transfer.mode,
        transfer.sizes,
        resources.cpus,
        resources.memory,
        resources.disk,
        resources.gpus,
        *(partial(resources.custom, key=key) for key in keys if resources.is_custom(key)),
        resources.rank,
        policy.retries,
        policy.deferral,
        policy.kill_signal,
        policy.lease,
        bookkeeping.status,
        bookkeeping.notification,
        bookkeeping.accounting,
        bookkeeping.concurrency_limits,
        partial(custom.site_attributes, prefix="+"),
        *(partial(custom.attribute, key=key) for key in keys if key.startswith(ATTRIBUTE_PREFIX)),
        transfer.url_schemes,
        resources.gpu_properties,
        requirements.requirements,
    ]


def _may_name_another_universe(job: Draft, queue_variables: list[str]) -> bool:
    keys = job.given.get("universe", ())
    if any(key in queue_variables for key in keys):
        return True
    written = [job.description.values[key] for key in keys]
    names = (name.lower() for name in (*written, job.settings["DEFAULT_UNIVERSE"]))
    return any(name not in ("", "vanilla", "local", "scheduler") for name in names)
