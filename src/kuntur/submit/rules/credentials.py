"""Which proxies and tokens a job names. Their contents are not read."""

import os
import re

from kuntur.submit.draft import Draft
from kuntur.submit.kinds import BOOLEAN


def proxy(job: Draft) -> None:
    if job.value("use_x509userproxy"):
        usual = job.site.environ.get("X509_USER_PROXY") or f"/tmp/x509up_u{os.geteuid()}"
        job.default("x509userproxy", job.path(usual))
    if (path := job.get_text("x509userproxy")) and (problem := job.files.readable(path)):
        raise job.mistake("x509userproxy" if job.text("x509userproxy") else "use_x509userproxy", problem)


def tokens(job: Draft) -> None:
    use = job.text("use_scitokens")
    is_required = bool(use) and use.lower() != "auto"
    if is_required and not job.convert("use_scitokens", BOOLEAN, use):
        return
    if not job.copy("scitokens_file") and use:
        if inherited := job.site.environ.get("BEARER_TOKEN_FILE"):
            job.set("ScitokensFile", job.path(inherited))
        elif is_required:
            raise job.mistake("use_scitokens", "name the token with scitokens_file or BEARER_TOKEN_FILE")


def oauth_services(job: Draft) -> None:
    """A service that is asked for under handles is needed once for each, as service*handle."""
    needed = set()
    for service in filter(None, str(job.value("use_oauth_services") or "").split(",")):
        pattern = rf"(?i){re.escape(service)}_oauth_(?:permissions|resource|options)(?:_(.+))?"
        found = (re.fullmatch(pattern, each.name) for each in job.description.definitions.values())
        handles = [command[1] for command in found if command and job.macro(command[0])]
        needed |= {f"{service}*{handle}" if handle else service for handle in handles or [None]}
    if needed:
        job.set("OAuthServicesNeeded", ",".join(sorted(needed, key=str.lower)))
