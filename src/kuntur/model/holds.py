"""Why a job is held."""

from enum import IntEnum

MEMORY_SUBCODE, DISK_SUBCODE = 102, 104
"""Of JobOutOfResources."""


class HoldCode(IntEnum):
    """HoldReasonCode. The names are HTCondor's, since NumHoldsByReason is keyed by them."""

    Unspecified = 0
    UserRequest = 1
    JobPolicy = 3
    CorruptedCredential = 4
    JobPolicyUndefined = 5
    FailedToCreateProcess = 6
    UnableToOpenOutput = 7
    UnableToOpenInput = 8
    UnableToOpenOutputStream = 9
    TransferOutputError = 12
    TransferInputError = 13
    IwdError = 14
    SubmittedOnHold = 15
    SpoolingInput = 16
    MissedDeferredExecutionTime = 20
    StartdHeldJob = 21
    UnableToInitUserLog = 22
    InvalidCronSettings = 25
    SystemPolicy = 26
    MaxTransferInputSizeExceeded = 32
    MaxTransferOutputSizeExceeded = 33
    JobOutOfResources = 34
    InvalidDockerImage = 35
    FailedToCheckpoint = 36
    SingularityTestFailed = 45
    JobDurationExceeded = 46
    JobExecuteExceeded = 47
