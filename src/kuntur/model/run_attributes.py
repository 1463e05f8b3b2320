"""The attributes that a job gains, or that change, as it runs, is held and ends."""

import re

_NAMES = """
BytesRecvd BytesSent CheckpointNumber CommittedSlotTime CommittedSuspensionTime CommittedTime CompletionDate
CpusProvisioned CumulativeRemoteSysCpu CumulativeRemoteUserCpu CumulativeSlotTime CumulativeSuspensionTime
CurrentHosts DiskProvisioned EnteredCurrentStatus ExitBySignal ExitCode ExitSignal GlobalJobId HoldReason
HoldReasonCode HoldReasonSubCode JobCoreDumped JobCurrentFinishTransferInputDate
JobCurrentFinishTransferOutputDate JobCurrentStartDate JobCurrentStartExecutingDate
JobCurrentStartTransferInputDate JobCurrentStartTransferOutputDate JobLastCheckpointTime JobLastStartDate
JobRunCount JobStartDate JobStatus LastHoldReason LastHoldReasonCode LastHoldReasonSubCode LastJobStatus
LastRemoteHost LastRemoteWallClockTime LastSuspensionTime LastVacateTime MemoryProvisioned MemoryUsage
NumCkpts NumHolds NumHoldsByReason NumJobCompletions NumJobMatches NumJobStarts NumRestarts NumShadowStarts
NumSystemHolds NumVacates Phase PhaseReason ProvisionedResources ReleaseReason RemoteHost RemoteSysCpu
RemoteUserCpu RemoteWallClockTime RemoveReason RequeueReason ResidentSetSize ServerTime ShadowBday
TotalSuspensions TransferQueued TransferringInput TransferringOutput VacateReason
GridJobId GridJobStatus GridResourceUnavailableTime Managed RoutedToJobId
DataflowJobSkipped JobCoolDownExpiration NumJobCoolDowns RemoteHosts
CpusUsage DiskUsage_RAW ImageSize_RAW ResidentSetSize_RAW JobDisconnectedDate LastMatchTime NumJobReconnects
NumInputTransferStarts NumOutputTransferStarts NumVacatesPreExecution
TransferInQueued TransferInStarted TransferInFinished TransferOutQueued TransferOutStarted TransferOutFinished
"""
RUN_ATTRIBUTES = {name.lower(): name for name in _NAMES.split()}

_ONLY_HTCONDORS = """
ActivationDuration ActivationExecutionDuration ActivationSetupDuration ActivationTeardownDuration
BlockReadKbytes BlockReads BlockWriteKbytes BlockWrites CumulativeTransferTime FirstJobMatchDate
InitialWaitDuration IOWait JobCurrentReconnectAttempt LastRejMatchReason LastRejMatchTime LastRemotePool
LastShadowException NumPids NumShadowExceptions NumVacatesByReason NumVacatesByReasonPreExecution
ProportionalSetSizeKb RemotePool ScratchDirFileCount StderrMtime StdoutMtime TotalJobReconnectAttempts
TransferInputFileCounts TransferInputStats TransferOutputStats
"""
NEVER_SET = frozenset(_ONLY_HTCONDORS.lower().split())
"""What a job gains in HTCondor, but not here."""

_FAMILIES = r"match_\w+|machineattr\w+[0-9]|assigned\w+|\w+(provisioned|averageusage|memoryusage)"


def is_of_a_run(name: str) -> bool:
    return name.lower() in RUN_ATTRIBUTES or re.fullmatch(_FAMILIES, name.lower()) is not None
