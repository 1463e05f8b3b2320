"""Where a job's program and streams are, and the variables that tell it of its sandbox."""

from kuntur.ep.core.launch import Account, Launch
from kuntur.ep.files.commons import Commons
from kuntur.ep.files.credentials import credential_variables
from kuntur.ep.files.nodes import node_variables
from kuntur.keeper.messages import Limits
from kuntur.transfer.chirp import SOCKET_VARIABLE
from kuntur.transfer.plan import (
    CHIRP_CONFIG,
    JOB_AD,
    MACHINE_AD,
    WRAPPER_ERROR,
    Plan,
)


def plain_launch(
    commons: Commons,
    plan: Plan,
    scratch: str,
    transfers: bool,
    cookie: str,
    account: Account | None,
    limits: Limits | None,
) -> Launch:
    cwd = scratch if transfers else plan.ad.text("RemoteIwd") or plan.iwd
    paths = plan.standard_paths(have_travelled=transfers or plan.spooled)
    executable, stdin, stdout, stderr = (path if path[0] == "/" else f"{cwd}/{path}" for path in paths)
    environment = {
        "_CONDOR_SCRATCH_DIR": scratch,
        "_CONDOR_JOB_AD": f"{scratch}/{JOB_AD}",
        "_CONDOR_MACHINE_AD": f"{scratch}/{MACHINE_AD}",
        "_CONDOR_JOB_IWD": cwd,
        "_CONDOR_CHIRP_CONFIG": f"{scratch}/{CHIRP_CONFIG}",
        SOCKET_VARIABLE: f"{cookie} {commons.chirp.address}",
        "TMPDIR": scratch,
        "TMP": scratch,
        "TEMP": scratch,
        **credential_variables(plan, scratch),
    }
    if plan.ad.lookup("remotespooldir") is not None:
        environment |= node_variables(plan.ad)
    if commons.settings.has_wrapper:
        environment["_CONDOR_WRAPPER_ERROR_FILE"] = f"{scratch}/{WRAPPER_ERROR}"
        executable = paths[0] if plan.ad.boolean("PreserveRelativeExecutable") else executable
    # In a sandbox they are new or restored. On a shared file system they hold an earlier attempt's words.
    append = transfers or (not plan.erases_streams and plan.ad.integer("NumJobStarts") > 0)
    return Launch(executable, cwd, stdin, stdout, stderr, append, environment, account, limits)
