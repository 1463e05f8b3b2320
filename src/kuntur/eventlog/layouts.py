"""The table of event types: each one's name as an ad, and its text. It drives writing and reading alike."""

from collections.abc import Mapping

from kuntur.classad import Stored
from kuntur.eventlog.event import EventType, Field
from kuntur.eventlog.parts import Attributes, FirstOf, Lines, Paragraph, Part
from kuntur.eventlog.resources import ResourceTable


class Layout:
    """`implied` holds the fields of the event's ad that its text does not spell out."""

    def __init__(self, ad_type: str, head: str | Part, *body: str | Part, **implied: Stored) -> None:
        self.ad_type = ad_type
        self.implied = implied
        self._parts = [Lines(part) if isinstance(part, str) else part for part in (head, *body)]

    def write(self, fields: Mapping[str, Field]) -> str:
        # Even with nothing to say, the line that the event's header began has to end.
        return "".join([part.write(fields) for part in self._parts]) or "\n"

    def read(self, text: str) -> dict[str, Field]:
        """Lines that no part knows are passed over: other versions of HTCondor add their own."""
        fields: dict[str, Field] = dict(self.implied)
        at = 0
        parts = self._parts
        while parts and at < len(text):
            for index, part in enumerate(parts):
                if (end := part.read(text, at, fields)) > at:
                    at, parts = end, parts[index + 1 :]
                    break
            else:
                at = text.index("\n", at) + 1
        return fields


_WARNING = "    WARNING: Committed job submission into the queue with the following warning"
_NOTES = (
    Lines("    %(LogNotes)s", unless=_WARNING),
    Lines("    %(UserNotes)s", unless=_WARNING),
    _WARNING + "(s): %(Warnings)s",
)
_SLOT = ("\tSlotName: %(SlotName)s", Attributes("ExecuteProps"))
_REASON = "\t%(Reason)s"

_NORMAL_END = Lines("\t(1) Normal termination (return value %(ReturnValue)d)", TerminatedNormally=True)
_SIGNAL = "\t(0) Abnormal termination (signal %(TerminatedBySignal)d)"
_END = FirstOf(
    _NORMAL_END,
    Lines(_SIGNAL + "\n\t(1) Corefile in: %(CoreFile)s", TerminatedNormally=False),
    Lines(_SIGNAL + "\n\t(0) No core file", TerminatedNormally=False),
)
_RUN_USAGE = "\t\t%(RunRemoteUsage)s  -  Run Remote Usage\n\t\t%(RunLocalUsage)s  -  Run Local Usage"
_USAGE = (
    _RUN_USAGE
    + "\n\t\t%(TotalRemoteUsage)s  -  Total Remote Usage\n\t\t%(TotalLocalUsage)s  -  Total Local Usage"
)
_RUN_BYTES = (
    "\t%(SentBytes).0f  -  Run Bytes Sent By Job\n\t%(ReceivedBytes).0f  -  Run Bytes Received By Job"
)
_BYTES = (
    _RUN_BYTES + "\n\t%(TotalSentBytes).0f  -  Total Bytes Sent By Job"
    "\n\t%(TotalReceivedBytes).0f  -  Total Bytes Received By Job"
)
_RESOURCES = ResourceTable(
    others=frozenset(
        {
            *("TerminatedNormally", "ReturnValue", "TerminatedBySignal", "CoreFile", "Node", "ToE"),
            *("RunRemoteUsage", "RunLocalUsage", "TotalRemoteUsage", "TotalLocalUsage"),
            *("SentBytes", "ReceivedBytes", "TotalSentBytes", "TotalReceivedBytes"),
            *("Checkpointed", "TerminatedAndRequeued", "Reason", "ReasonCode", "ReasonSubCode"),
        }
    )
)

_HOLD_CODES = "\tCode %(HoldReasonCode)d Subcode %(HoldReasonSubCode)d"
_FROM_DAEMON = " from %(Daemon)s on %(ExecuteHost)s:"
_GRID_RESOURCE = "    GridResource: %(GridResource)s"
_MATERIALIZED = "\tMaterialized %(NextProcId)d jobs from %(NextRow)d items.\t"
_CHECKSUM = "\tChecksum Value: %(Checksum)s\n\tChecksum Type: %(ChecksumType)s"
_UNKNOWN = Layout("FutureEvent", "%(EventHead)s")

LAYOUTS: Mapping[EventType, Layout] = dict.fromkeys(EventType, _UNKNOWN) | {
    EventType.SUBMIT: Layout("SubmitEvent", "Job submitted from host: %(SubmitHost)s", *_NOTES),
    EventType.EXECUTE: Layout("ExecuteEvent", "Job executing on host: %(ExecuteHost)s", *_SLOT),
    EventType.EXECUTABLE_ERROR: Layout(
        "ExecutableErrorEvent",
        FirstOf(
            Lines("(0) Job file not executable.", ExecuteErrorType=0),
            Lines("(1) Job not properly linked for Condor.", ExecuteErrorType=1),
            Lines("(%(ExecuteErrorType)d) [Bad error number.]"),
        ),
    ),
    EventType.CHECKPOINTED: Layout(
        "CheckpointedEvent",
        "Job was checkpointed.",
        _RUN_USAGE.replace("\t\t", "\t"),
        "\t%(SentBytes).0f  -  Run Bytes Sent By Job For Checkpoint",
    ),
    EventType.JOB_EVICTED: Layout(
        "JobEvictedEvent",
        FirstOf(
            Lines("Job was evicted. Code %(ReasonCode)d Subcode %(ReasonSubCode)d"), Lines("Job was evicted.")
        ),
        FirstOf(
            Lines("\t(0) Job terminated and was requeued", TerminatedAndRequeued=True),
            Lines("\t(1) Job was checkpointed.", Checkpointed=True),
            Lines("\t(0) CPU times"),
        ),
        _RUN_USAGE,
        _RUN_BYTES,
        _END,
        FirstOf(
            Lines("\tReason: %(Reason)s", TerminatedAndRequeued=False),
            Lines(_REASON, unless=r"\tPartitionable Resources|\t\(0\) Job was not checkpointed"),
        ),
        _RESOURCES,
        Checkpointed=False,
        TerminatedAndRequeued=False,
        TerminatedNormally=False,
    ),
    EventType.JOB_TERMINATED: Layout(
        "JobTerminatedEvent", "Job terminated.", _END, _USAGE, _BYTES, _RESOURCES
    ),
    EventType.IMAGE_SIZE: Layout(
        "JobImageSizeEvent",
        "Image size of job updated: %(Size)d",
        "\t%(MemoryUsage)d  -  MemoryUsage of job (MB)",
        "\t%(ResidentSetSize)d  -  ResidentSetSize of job (KB)",
        "\t%(ProportionalSetSize)d  -  ProportionalSetSize of job (KB)",
    ),
    EventType.SHADOW_EXCEPTION: Layout(
        "ShadowExceptionEvent", "Shadow exception!", "\t%(Message)s", _RUN_BYTES
    ),
    EventType.GENERIC: Layout("GenericEvent", "%(Info)s"),
    EventType.JOB_ABORTED: Layout("JobAbortedEvent", "Job was aborted.", _REASON),
    EventType.JOB_SUSPENDED: Layout(
        "JobSuspendedEvent",
        "Job was suspended.",
        "\tNumber of processes actually suspended: %(NumberOfPIDs)d",
    ),
    EventType.JOB_UNSUSPENDED: Layout("JobUnsuspendedEvent", "Job was unsuspended."),
    EventType.JOB_HELD: Layout(
        "JobHeldEvent",
        "Job was held.",
        FirstOf(Lines("\t%(HoldReason)s", unless="\tReason unspecified\n"), Lines("\tReason unspecified")),
        _HOLD_CODES,
    ),
    EventType.JOB_RELEASED: Layout("JobReleaseEvent", "Job was released.", _REASON),
    EventType.NODE_EXECUTE: Layout(
        "NodeExecuteEvent", "Node %(Node)d executing on host: %(ExecuteHost)s", *_SLOT
    ),
    EventType.NODE_TERMINATED: Layout(
        "NodeTerminatedEvent",
        "Node %(Node)d terminated.",
        _END,
        _USAGE,
        _BYTES.replace("By Job", "By Node"),
        _RESOURCES,
    ),
    EventType.POST_SCRIPT_TERMINATED: Layout(
        "PostScriptTerminatedEvent",
        "POST Script terminated.",
        FirstOf(_NORMAL_END, Lines(_SIGNAL, TerminatedNormally=False)),
        "    DAG Node: %(DAGNodeName)s",
    ),
    EventType.REMOTE_ERROR: Layout(
        "RemoteErrorEvent",
        FirstOf(
            Lines("Warning" + _FROM_DAEMON, CriticalError=0),
            Lines("Message" + _FROM_DAEMON, CriticalError=0),
            Lines("Error" + _FROM_DAEMON),
        ),
        Paragraph("ErrorMsg", until=r"\tCode -?\d+ Subcode -?\d+\n\Z"),
        _HOLD_CODES,
    ),
    EventType.JOB_DISCONNECTED: Layout(
        "JobDisconnectedEvent",
        "Job disconnected, attempting to reconnect",
        "    %(DisconnectReason)s",
        "    Trying to reconnect to %(StartdName)s %(StartdAddr)s",
        EventDescription="Job disconnected, attempting to reconnect",
    ),
    EventType.JOB_RECONNECTED: Layout(
        "JobReconnectedEvent",
        "Job reconnected to %(StartdName)s",
        "    startd address: %(StartdAddr)s",
        "    starter address: %(StarterAddr)s",
        EventDescription="Job reconnected",
    ),
    EventType.JOB_RECONNECT_FAILED: Layout(
        "JobReconnectFailedEvent",
        "Job reconnection failed",
        "    %(Reason)s",
        "    Can not reconnect to %(StartdName)s, rescheduling job",
        EventDescription="Job reconnect impossible: rescheduling job",
    ),
    EventType.GRID_RESOURCE_UP: Layout("GridResourceUpEvent", "Grid Resource Back Up", _GRID_RESOURCE),
    EventType.GRID_RESOURCE_DOWN: Layout(
        "GridResourceDownEvent", "Detected Down Grid Resource", _GRID_RESOURCE
    ),
    EventType.GRID_SUBMIT: Layout(
        "GridSubmitEvent", "Job submitted to grid resource", _GRID_RESOURCE, "    GridJobId: %(GridJobId)s"
    ),
    EventType.JOB_AD_INFORMATION: Layout(
        "JobAdInformationEvent", "Job ad information event triggered.", Attributes()
    ),
    EventType.JOB_STATUS_UNKNOWN: Layout("FutureEvent", "The job's remote status is unknown"),
    EventType.JOB_STATUS_KNOWN: Layout("FutureEvent", "The job's remote status is known again"),
    EventType.JOB_STAGE_IN: Layout("FutureEvent", "Job is performing stage-in of input files"),
    EventType.JOB_STAGE_OUT: Layout("FutureEvent", "Job is performing stage-out of output files"),
    EventType.ATTRIBUTE_UPDATE: Layout(
        "AttributeUpdateEvent",
        FirstOf(
            Lines("Changing job attribute %(Attribute)s from %(OldValue)s to %(Value)s"),
            Lines("Setting job attribute %(Attribute)s to %(Value)s"),
        ),
    ),
    EventType.PRESKIP: Layout(
        "FutureEvent", "PRE script return value is PRE_SKIP value", "    %(SkipEventLogNotes)s"
    ),
    EventType.CLUSTER_SUBMIT: Layout(
        "ClusterSubmitEvent", "Cluster submitted from host: %(SubmitHost)s", *_NOTES
    ),
    EventType.CLUSTER_REMOVE: Layout(
        "ClusterRemoveEvent",
        "Cluster removed",
        FirstOf(
            Lines(_MATERIALIZED + "Incomplete", Completion=0),
            Lines(_MATERIALIZED + "Complete", Completion=1),
            Lines(_MATERIALIZED + "Paused", Completion=2),
            Lines(_MATERIALIZED + "Error %(Completion)d"),
        ),
        "\t%(Notes)s",
    ),
    EventType.FACTORY_PAUSED: Layout(
        "FactoryPausedEvent",
        "Job Materialization Paused",
        FirstOf(Lines(_REASON), Lines("\t")),
        "\tPauseCode %(PauseCode)d",
        "\tHoldCode %(HoldCode)d",
        PauseCode=0,
        HoldCode=0,
    ),
    EventType.FACTORY_RESUMED: Layout("FactoryResumedEvent", "Job Materialization Resumed", _REASON),
    EventType.FILE_TRANSFER: Layout(
        "FileTransferEvent",
        FirstOf(
            Lines("Entered queue to transfer input files", Type=1),
            Lines("Started transferring input files", Type=2),
            Lines("Finished transferring input files", Type=3),
            Lines("Entered queue to transfer output files", Type=4),
            Lines("Started transferring output files", Type=5),
            Lines("Finished transferring output files", Type=6),
        ),
        "\tSeconds spent in queue: %(QueueingDelay)d",
        "\tTransferring to host: %(Host)s",
    ),
    EventType.RESERVE_SPACE: Layout(
        "ReserveSpaceEvent",
        "",
        "\tBytes reserved: %(ReservedSpace)d",
        "\tReservation Expiration: %(ExpirationTime)d",
        "\tReservation UUID: %(UUID)s",
        "\tTag: %(Tag)s",
    ),
    EventType.RELEASE_SPACE: Layout("ReleaseSpaceEvent", "", "\tReservation UUID: %(UUID)s"),
    EventType.FILE_COMPLETE: Layout(
        "FileCompleteEvent", "", "\tBytes: %(Size)d", _CHECKSUM, "\tUUID: %(UUID)s"
    ),
    EventType.FILE_USED: Layout("FileUsedEvent", "", _CHECKSUM, "\tTag: %(Tag)s"),
    EventType.FILE_REMOVED: Layout("FileRemovedEvent", "", "\tBytes: %(Size)d", _CHECKSUM, "\tTag: %(Tag)s"),
    EventType.DATAFLOW_JOB_SKIPPED: Layout("DataflowJobSkippedEvent", "Dataflow job was skipped.", _REASON),
    EventType.COMMON_FILES: Layout("CommonFilesEvent", "Common files event: %(Type)s"),
}
