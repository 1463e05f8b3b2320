"""Letting a machine that has only just started find out what it can run, before it is asked about that."""

import re
import time

from kuntur.client import CentralManager

WAIT_S, PAUSE_S = 30.0, 0.1
_TESTED = (
    r"(?i)\b(Has(Cont|Docker|Sing|SIF|Sandbox|Java|VM|Check)|Java|VM_|(Docker|Singularity)V)|OfflineReason"
)


def await_self_tests(manager: CentralManager, question: str) -> None:
    deadline = time.monotonic() + (WAIT_S if re.search(_TESTED, question) else 0)
    while time.monotonic() < deadline and list(manager.query(("Machine",), "SelfTestsPending").ads(["Name"])):
        time.sleep(PAUSE_S)
