"""From condor_dagman's command line to a running shell, and the exit code."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from kuntur.classad import Ad, Stored
from kuntur.config import load
from kuntur.dagman import nodes_log, rescue
from kuntur.dagman.core.actions import DagStatus
from kuntur.dagman.core.workflow import EXIT_FAILED, Workflow
from kuntur.dagman.diary import ALWAYS, Diary
from kuntur.dagman.files import Lock, Paths
from kuntur.dagman.language import CycleError
from kuntur.dagman.options import Options
from kuntur.dagman.own_job import THROTTLE_ATTRIBUTES, OwnJob, edited_throttles
from kuntur.dagman.reporter import Reporter
from kuntur.dagman.run import ATTRIBUTE, Run
from kuntur.dagman.settings import load_dag, policy_of
from kuntur.dagman.shell import Inbox, Shell, Surroundings
from kuntur.model.errors import KunturError, in_words

EXIT_RESTART = 3


class _Interrupted(BaseException):
    """The job was held or vacated. Recovery makes any moment a good one to leave."""


def _interrupt(*_: object) -> None:
    for number in (signal.SIGTERM, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)
    raise _Interrupted


def run_dag(files: Sequence[str], options: Options, *, only_draws: bool = False, is_dry: bool = False) -> int:
    inbox = Inbox()
    signal.signal(signal.SIGUSR1, lambda number, _: inbox.put(signal.Signals(number)))
    paths = Paths(files, options, os.getcwd())
    config = load("DAGMAN")
    job_id = os.environ.get("CONDOR_ID", "")
    diary = Diary(config.text("DAGMAN_LOG") or paths.diary, job_id)
    job = OwnJob(config, job_id, diary.warn)
    try:
        for number in (signal.SIGTERM, signal.SIGQUIT):
            signal.signal(number, _interrupt)
        exit_code = _run(files, options, paths, job, diary, inbox, only_draws, is_dry)
    except (_Interrupted, KeyboardInterrupt):
        diary.say("Told to stop. The nodes' jobs go on, and the DAG recovers when it next runs.", ALWAYS)
        exit_code = EXIT_RESTART
    except (KunturError, OSError) as error:
        text = in_words(error)
        diary.say(f"ERROR: {text}", ALWAYS)
        print(f"ERROR: {text}", file=sys.stderr)
        status = DagStatus.CYCLE if isinstance(error, CycleError) else DagStatus.ERROR
        job.publish({"DAG_Status": status.value, "DAG_Error": text})
        exit_code = EXIT_FAILED
    diary.close(exit_code)
    return exit_code


def _run(
    files: Sequence[str],
    options: Options,
    paths: Paths,
    job: OwnJob,
    diary: Diary,
    inbox: Inbox,
    only_draws: bool,
    is_dry: bool,
) -> int:
    diary.say(f"Parsing {len(files)} dagfiles")
    for file in files:
        diary.say(f"Parsing {file} ...")
    gc.disable()  # the graph lasts as long as the process, and need never be searched for garbage
    dag, config = load_dag(files, options, "", os.environ)
    for name in ("_CONDOR_DAGMAN_LOG", "_CONDOR_DAGMAN_CONFIG_FILE"):  # not for a sub-DAG to inherit
        os.environ.pop(name, None)
    diary.verbosity = options.number("debug", config.integer("DAGMAN_VERBOSITY"))
    policy = policy_of(config, options)
    if only_draws:
        if dag.dot_file:
            Reporter(Workflow(dag, policy), job, diary).draw(dag.dot_file)
        return 0
    if is_dry:
        for node in dag.nodes.values():
            node.is_noop = True

    lock, ad = Lock(paths.lock), job.ad()
    earlier = ad.text(ATTRIBUTE) or lock.read()
    is_recovering = bool(earlier) or "DoRecovery" in options
    run = Run.parse(earlier) or Run.new(paths, options, config)
    if run.start:
        diary.say(f"Resuming from {run.start}")
        rescue.apply(dag, paths, run.start, config)
    for warning in dag.warnings:
        diary.warn(f"Warning: {warning}")
    log = paths.nodes_log(config, job.cluster, ad.text("DAGNodeName"))
    diary.say(f"Default node log file is: <{log}>\nDag contains {len(dag.nodes)} total nodes")
    # In this order: once the run is on record, whatever the log holds is taken to be its own.
    nodes_log.begin(log, keeps_events=is_recovering)
    lock.write(str(run))
    workflow = Workflow(dag, policy, job.cluster)
    workflow.throttles = edited_throttles(ad, policy.throttles)
    introduction = _batch(ad, paths, options, job) | dict(
        zip(THROTTLE_ATTRIBUTES, workflow.throttles, strict=True)
    )
    ad.update(introduction)
    job.publish(
        introduction | {ATTRIBUTE: str(run), "DAG_InRecovery": int(is_recovering), "DAG_Finished": False}
    )
    gc.freeze()
    gc.enable()

    surroundings = Surroundings(config, options, paths, log, run, job, ad, diary)
    exit_code = Shell(workflow, surroundings, inbox).run(is_recovering)
    lock.remove()
    return exit_code


def _batch(ad: Ad, paths: Paths, options: Options, job: OwnJob) -> dict[str, Stored]:
    name = f"{os.path.basename(paths.primary)}+{job.cluster}"
    return {
        "JobBatchName": ad.text("JobBatchName") or options.text("batch-name") or name,
        "JobBatchId": ad.text("JobBatchId") or options.text("batch-id") or job.id,
    }
