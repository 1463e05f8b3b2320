"""The ad of a job that runs in another's stead, in this queue or in another."""

import re
from collections.abc import Iterable

from kuntur.classad import Ad, Stored

# The original keeps its logs, its mail, its policy and its record of earlier attempts.
_KEPT_BACK = re.compile(
    r"""(?ix)
    UserLog\w* | DAGMan\w+ | DAG(Node|Parent)\w+ | JobNotification | OtherJobRemoveRequirements | JobSet\w+
    | (Periodic(Hold|Release|Remove|Vacate) | OnExit(Hold|Remove))\w* | TimerRemove | Allowed\w+Duration
    | Cron(Minute|Hour|DayOfMonth|Month|DayOfWeek) | JobMaterialize\w+ | MATCH_\w+
    | (Last)?(Hold|Release|Requeue|Vacate)Reason\w* | Exit(Code|Signal|BySignal) | CheckpointNumber
    | Num(JobStarts|JobCompletions|JobMatches|ShadowStarts|Holds\w*|Vacates) | JobRunCount | StageOut\w+
    | Job(Current|Last)?(Start|Finish)\w*Date | Last(JobStatus|RemoteHost|RemoteWallClockTime|VacateTime)
    | Remote(WallClockTime|UserCpu|SysCpu) | (Cumulative|Committed)\w*(Time|Cpu) | Bytes(Sent|Recvd)
    | GridJob(Id|Status) | GridResourceUnavailableTime | Managed | Routed(To|From)JobId | RoutedBy | RouteName
    | JobStatus | ProcId | GlobalJobId | Phase(Reason)? | ServerTime
    """
)


def copy_of(attributes: Iterable[tuple[str, Stored]]) -> Ad:
    copy = Ad(item for item in attributes if not _KEPT_BACK.fullmatch(item[0]))
    copy.update(NumJobStarts=0, RemoteWallClockTime=0.0)
    return copy
