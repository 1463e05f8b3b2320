"""The policies of sharing that trials run under. Each lets every job run in the end."""

from kuntur.protocol.accounts import Edit

GUEST = "guest"
"""The one submitter whose jobs a better priority may evict."""

MANAGERS = (
    "",
    "NEGOTIATOR_DRAIN_AFTER = 1\nLICENCE_LIMIT = 1\nCLASSAD_LIFETIME = 60",
    """
    GROUP_NAMES = lab lab.a
    GROUP_QUOTA_lab = 2
    GROUP_QUOTA_DYNAMIC_lab.a = 0.5
    GROUP_ACCEPT_SURPLUS_lab.a = true
    NEGOTIATOR_DRAIN_AFTER = 0
    """,
    f"""
    GROUP_NAMES = lab
    GROUP_QUOTA_lab = 0
    GROUP_AUTOREGROUP = true
    PREEMPTION_REQUIREMENTS = RemoteSubmitter == "lab.{GUEST}@sim"
    GROUP_PRIO_FACTOR_lab = 100000
    ALLOW_PSLOT_PREEMPTION = true
    """,
    """
    BRISK = $(NEGOTIATOR)
    DAEMON_LIST = $(DAEMON_LIST) BRISK
    NEGOTIATOR_JOB_CONSTRAINT = MaxWallTime is undefined
    BRISK.NEGOTIATOR_JOB_CONSTRAINT = MaxWallTime isnt undefined || RequestCpus > 1
    """,
)

# As sim/users.py has them.
KINDS = (
    ("concurrency_limits = licence", "0"),
    ("accounting_group = lab.a\n+MaxWallTime = 10", "0"),
    (f"accounting_group = lab\naccounting_group_user = {GUEST}", "0"),
    (f"accounting_group = lab\naccounting_group_user = {GUEST}\nrequest_cpus = 2", "0"),
)

EDITS = (
    Edit(change="factor", submitter="ana@sim", value=1),
    Edit(change="floor", submitter="bo@sim", value=1),
    Edit(change="ceiling", submitter="bo@sim", value=2),
    Edit(change="ceiling", submitter="ana@sim", value=0, duration_s=20),
    Edit(change="delete", submitter="ana@sim"),
)
