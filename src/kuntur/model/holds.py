"""Why a job is held."""

from enum import IntEnum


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
    FailedToCheckpoint = 36
    JobDurationExceeded = 46
    JobExecuteExceeded = 47
