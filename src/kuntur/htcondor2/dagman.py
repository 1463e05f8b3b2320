"""Commands for a running DAG."""

import os
from itertools import pairwise

from kuntur.client import AccessPoint
from kuntur.htcondor2.settings import current
from kuntur.model.arguments import arguments_of
from kuntur.model.errors import KunturError
from kuntur.model.states import JobStatus


class DAGMan:
    """The DAG whose DAGMan job has this cluster id. Each command returns whether it worked, and a message."""

    def __init__(self, dag_id: int) -> None:
        if not isinstance(dag_id, int):
            raise TypeError("dag_id must be an integer")
        self.dag_id = dag_id

    def halt(self, reason: str | None = None) -> tuple[bool, str]:
        """Start nothing new. Once its running nodes end, the DAG writes a rescue file and exits."""
        from kuntur.dagman.files import replace

        try:
            replace(self._halt_file(), [reason or "", "\n"])
        except (KunturError, OSError) as error:
            return False, str(error)
        return True, f"DAG {self.dag_id} is halted"

    def resume(self) -> tuple[bool, str]:
        try:
            os.remove(self._halt_file())
        except FileNotFoundError:
            return False, f"DAG {self.dag_id} is not halted"
        except (KunturError, OSError) as error:
            return False, str(error)
        return True, f"DAG {self.dag_id} is resumed"

    def _halt_file(self) -> str:
        from kuntur.dagman.files import Paths
        from kuntur.dagman.options import Options
        from kuntur.dagman.overview import find_dagman

        ad = find_dagman(AccessPoint(current()), str(self.dag_id))
        if ad.integer("JobStatus") in (JobStatus.COMPLETED, JobStatus.REMOVED):
            raise KunturError(f"DAG {self.dag_id} has ended")
        words = arguments_of(ad)
        files = [file for option, file in pairwise(words) if option.lower() == "-dag"]
        paths = Paths(files, Options(), ad.text("Iwd"))
        return paths.whole(paths.halt)
