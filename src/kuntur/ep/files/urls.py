"""Moving a sandbox's files to and from URLs."""

import errno
from collections.abc import Sequence

from kuntur.ep.files.credentials import credential_variables
from kuntur.ep.files.site import Site
from kuntur.net.tasks import Backoff
from kuntur.transfer.faults import Fault, TransferError
from kuntur.transfer.plan import JOB_AD, MACHINE_AD, base_name, protocol_of, scheme_of
from kuntur.transfer.plugins import (
    Errand,
    Mode,
    Plugin,
    Surroundings,
    environment_for,
    run_plugin,
    shown,
)

RETRY_FIRST_S, RETRY_MAX_S = 0.5, 60.0
UPLOAD_PATIENCE = 4
"""Giving up on an upload throws away the job's work."""


async def move_urls(site: Site, mode: Mode, errands: Sequence[Errand]) -> None:
    by_plugin: dict[Plugin, list[Errand]] = {}
    for errand in errands:
        by_plugin.setdefault(_plugin_for(site, errand.url), []).append(errand)
    environment = environment_for(site.plan.ad) | credential_variables(site.plan, site.scratch)
    environment |= {
        "_CONDOR_SCRATCH_DIR": site.scratch,
        "_CONDOR_JOB_AD": site.path(JOB_AD),
        "_CONDOR_MACHINE_AD": site.path(MACHINE_AD),
    }
    if "EC2AccessKeyId" in site.plan.ad and any(scheme_of(each.url) in ("s3", "gs") for each in errands):
        environment["AWS_SESSION_TOKEN"] = None
        environment |= await site.courier.insist(lambda: site.courier.call("keys"))
    around = Surroundings(site.lane, site.scratch, environment, site.settings.plugin_lifetime_s)
    retries = site.settings.url_retries * (UPLOAD_PATIENCE if mode == "upload" else 1)
    for plugin, its_errands in by_plugin.items():
        await _persist(plugin, mode, its_errands, around, retries)


async def _persist(
    plugin: Plugin, mode: Mode, errands: list[Errand], around: Surroundings, retries: int
) -> None:
    backoff = Backoff(RETRY_FIRST_S, RETRY_MAX_S, 2)
    while True:
        try:
            return await run_plugin(plugin, mode, errands, around)
        except TransferError as error:
            if not error.fault.passing or retries <= 0:
                raise
        await backoff.pause()
        retries -= 1


def _plugin_for(site: Site, url: str) -> Plugin:
    scheme, protocol = scheme_of(url), protocol_of(url)
    if not site.settings.urls:
        raise TransferError(Fault(f"{shown(url)}: ENABLE_URL_TRANSFERS is false here", errno.EPERM))
    if own := site.plan.plugins.get(scheme) or site.plan.plugins.get(protocol):
        return Plugin((site.path(base_name(own)),))
    if plugin := site.settings.plugins.get(scheme) or site.settings.plugins.get(protocol):
        return plugin
    raise TransferError(
        Fault(f"{shown(url)}: no plugin here handles {protocol}:// URLs", errno.EPROTONOSUPPORT)
    )
