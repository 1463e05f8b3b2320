"""Why jobs wait, are held or have failed. The answers are data, for any command or page to render.

for group in explain(AccessPoint(config), CentralManager(config), "12").groups:
    print(f"Job {group.cluster}.{group.procs[0]} {group.answer.text}.")
"""

from kuntur.client.why.case import Answer, Fix, State
from kuntur.client.why.inquiry import Explanation, Group, explain

__all__ = ["Answer", "Explanation", "Fix", "Group", "State", "explain"]
