"""The one table of settings. A setting is listed only when code reads it."""

from kuntur.config.settings import (
    ap,
    basics,
    cm,
    dagman,
    ep,
    grid,
    inside,
    launch,
    monitoring,
    owner,
    pool,
    predefined,
    security,
    submit,
    tools,
    transfer,
)
from kuntur.config.settings.setting import Setting

# The titles head the sections of the reference page.
SECTIONS: dict[str, tuple[Setting, ...]] = {
    "Files, folders and names": basics.SETTINGS,
    "The pool": pool.SETTINGS,
    "Machines and security": security.SETTINGS,
    "Access point": ap.SETTINGS,
    "Central manager": cm.SETTINGS,
    "Execution point": ep.SETTINGS,
    "Machine policy, resources and GPUs": owner.SETTINGS,
    "Limits on jobs": launch.LIMITS,
    "Containers": launch.CONTAINERS,
    "Java and virtual machines": launch.UNIVERSES,
    "Parallel jobs": inside.PARALLEL,
    "Inside a running job": inside.SSH,
    "File transfer": transfer.SETTINGS,
    "Other clusters": grid.SETTINGS,
    "Submission": submit.SETTINGS,
    "Workflows": dagman.SETTINGS,
    "Logs": monitoring.LOGS,
    "Exporting history": monitoring.ADSTASH,
    "Commands": tools.SETTINGS,
    "Predefined macros": predefined.SETTINGS,
}

# By lower-case name.
SETTINGS = {setting.name.lower(): setting for section in SECTIONS.values() for setting in section}
