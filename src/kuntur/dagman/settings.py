"""A DAG's configuration: the pool's, then its own file, then its options."""

import os
from collections.abc import Mapping, Sequence

from kuntur.config import Config, ConfigError, load
from kuntur.config.loading import read_further
from kuntur.dagman.core.graph import Dag, Tolerance
from kuntur.dagman.core.policy import Policy, Throttles
from kuntur.dagman.language import DagError, read_dag
from kuntur.dagman.options import Options

_THROTTLES = (
    ("MaxJobs", "DAGMAN_MAX_JOBS_SUBMITTED"),
    ("MaxIdle", "DAGMAN_MAX_JOBS_IDLE"),
    ("MaxPre", "DAGMAN_MAX_PRE_SCRIPTS"),
    ("MaxPost", "DAGMAN_MAX_POST_SCRIPTS"),
    ("MaxHold", "DAGMAN_MAX_HOLD_SCRIPTS"),
)


def load_dag(
    files: Sequence[str], options: Options, directory: str, environ: Mapping[str, str]
) -> tuple[Dag, Config]:
    """A DAG and its configuration, each of which has a say in the other. Raises DagError or ConfigError."""
    config = load("DAGMAN", None, environ)
    naming = _naming(config)
    try:
        dag = _read(files, options, directory, naming)
    except DagError as error:
        _add_own_file(config, options, directory, error.config_file)
        if _naming(config) == naming:  # or else its own file may allow the names that were refused
            raise
        return _read(files, options, directory, _naming(config)), config
    own_file = _add_own_file(config, options, directory, dag.config_file)
    if _naming(config) != naming:
        dag = _read(files, options, directory, _naming(config))
    dag.config_file = own_file
    return dag, config


def _add_own_file(config: Config, options: Options, directory: str, in_dag: str) -> str:
    named = options.text("config")
    if named and in_dag not in ("", os.path.normpath(named)):
        raise ConfigError(f"a DAG has one configuration file: -config names {named}, and CONFIG {in_dag}")
    if path := named or in_dag or config.text("DAGMAN_CONFIG_FILE"):
        read_further(config, os.path.join(directory, path))
    return path


def _naming(config: Config) -> tuple[bool, bool]:
    return config.boolean("DAGMAN_MUNGE_NODE_NAMES"), config.boolean("DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS")


def _read(files: Sequence[str], options: Options, directory: str, naming: tuple[bool, bool]) -> Dag:
    return read_dag(
        files,
        directory,
        uses_dag_folders="UseDagDir" in options,
        numbers_names=naming[0],
        allows_any_name=naming[1],
    )


def policy_of(config: Config, options: Options) -> Policy:
    limits = [options.number(option, config.integer(setting)) for option, setting in _THROTTLES]
    return Policy(
        throttles=Throttles._make([*limits, max(1, config.integer("DAGMAN_MAX_SUBMITS_PER_INTERVAL"))]),
        submit_delay_s=max(0, config.integer("DAGMAN_SUBMIT_DELAY")),
        submit_attempts=min(max(config.integer("DAGMAN_MAX_SUBMIT_ATTEMPTS"), 1), 16),
        is_depth_first=config.boolean("DAGMAN_SUBMIT_DEPTH_FIRST"),
        retries_first=config.boolean("DAGMAN_RETRY_NODE_FIRST"),
        resubmits_first=config.boolean("DAGMAN_RETRY_SUBMIT_FIRST"),
        always_runs_post=options.choice("AlwaysRunPost", config.boolean("DAGMAN_ALWAYS_RUN_POST")),
        tolerance=Tolerance(
            config.integer("DAGMAN_NODE_JOB_FAILURE_TOLERANCE"),
            removes_rest=config.boolean("DAGMAN_REMOVE_JOB_LIST_ON_FAILURE"),
        ),
        holds_failed_jobs=config.boolean("DAGMAN_PUT_FAILED_JOBS_ON_HOLD"),
        holds_max=config.integer("DAGMAN_MAX_JOB_HOLDS"),
    )
