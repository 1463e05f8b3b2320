"""One or more of every event that Kuntur writes."""

from kuntur.eventlog import events
from kuntur.eventlog.events import Completion, Exit, Transfer, Usage

NOW = 1_700_000_000.0
JOB = (12, 3)
HOST = "<127.0.0.1:9618?alias=a&sock=b>"
SLOT = "slot1_1@host"
RUN = Usage(3_725.5, 2, 100, 2_000)
TOTAL = Usage(90_061, 4, 300, 4_000)
RESOURCES = {
    "CpusUsage": 0.25,
    "RequestCpus": 1,
    "Cpus": 1,
    "DiskUsage": 12_345_678_901,
    "RequestDisk": 1024,
    "Disk": 2048,
    "RequestGPUs": 2,
    "GPUs": 2,
    "AssignedGPUs": "GPU-a,GPU-b",
    "TimeExecuteUsage": 7,
}


def samples(text="why not"):
    """`text` stands wherever an event has words that a user may choose."""
    return [
        events.submitted(JOB, NOW, HOST),
        events.submitted(JOB, NOW, HOST, dag_node=text, user_notes=text),
        events.executing(JOB, NOW, HOST),
        events.executing(JOB, NOW, HOST, SLOT, {"Cpus": 1, "Load": 0.5, "Note": text, "Fast": True}),
        events.evicted(JOB, NOW, RUN),
        events.evicted(JOB, NOW, RUN, text, 1013, 2, checkpointed=True),
        events.evicted(JOB, NOW, RUN, text, requeued_after=Exit(3)),
        events.evicted(JOB, NOW, RUN, requeued_after=Exit(11, True, "/x/core.1")),
        events.terminated(JOB, NOW, Exit(0), RUN, TOTAL, RESOURCES),
        events.terminated(JOB, NOW, Exit(9, by_signal=True), RUN, TOTAL),
        events.terminated(JOB, NOW, Exit(11, True, text), RUN, TOTAL),
        events.image_size(JOB, NOW, 35, 5, 4724),
        events.generic(JOB, NOW, text),
        events.aborted(JOB, NOW, text),
        events.suspended(JOB, NOW, 4),
        events.unsuspended(JOB, NOW),
        events.held(JOB, NOW, text, 13, 2),
        events.held(JOB, NOW, "", 1),
        events.released(JOB, NOW, text),
        events.remote_error(JOB, NOW, SLOT, f"first\n{text}", 6, 8),
        events.attribute_update(JOB, NOW, "JobPrio", 0, 3),
        events.dataflow_skipped(JOB, NOW),
        events.disconnected(JOB, NOW, SLOT, HOST, text),
        events.reconnected(JOB, NOW, SLOT, HOST),
        events.reconnect_failed(JOB, NOW, SLOT, text),
        events.job_ad_information(events.held(JOB, NOW, text, 1), {"Owner": "ana", "Size": 2.5}),
        events.file_transfer(JOB, NOW, Transfer.IN_STARTED, HOST, queued_seconds=0),
        events.file_transfer(JOB, NOW, Transfer.OUT_FINISHED),
        events.cluster_submitted(12, NOW, HOST),
        events.cluster_removed(12, NOW, 10, 5, Completion.COMPLETE),
        events.cluster_removed(12, NOW, 3, 1, Completion.ERROR, text),
        events.factory_paused(12, NOW, text, 1, 3),
        events.factory_paused(12, NOW, "", 1),
        events.factory_resumed(12, NOW, text),
    ]
