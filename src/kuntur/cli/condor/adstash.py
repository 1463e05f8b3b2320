"""condor_adstash. Its options are GNU's kind, unlike those of the other commands."""

import argparse
import logging
import os
import time

from kuntur.adstash.export import Round
from kuntur.adstash.settings import NAME, SUFFIXES, read_settings
from kuntur.cli.condor.command import guarded
from kuntur.cli.condor.options import UsageError
from kuntur.config import load
from kuntur.config.settings import SETTINGS

# Any other setting's option is its own name.
_SPELLINGS = {
    "SCHEDD_JOB_EPOCH_HISTORY": ["--schedd_job_epoch_history", "-epoch", "-epochs"],
    "READ_POOLS": ["--collectors"],
    "READ_SCHEDDS": ["--schedds"],
    "READ_STARTDS": ["--startds"],
    "NUM_THREADS": ["--threads"],
    "SE_INDEX_NAME": ["--se_index_name", "--es_index_name"],
}
_LEVELS = ("CRITICAL", "ERROR", "WARNING", "INFO", "DEBUG")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "condor_adstash",
        description="Export history to OpenSearch or to JSON files, each record once.",
        epilog=f"An option overrides the variable and the setting that is {NAME}_ and its value's name.",
    )
    add = parser.add_argument
    add("--standalone", action="store_true", help="Make one round, and exit.")
    add("--process_name", default=NAME, metavar="NAME", help=f"Read NAME_* in place of {NAME}_*.")
    add("--log_file", metavar="FILE", help="Log there, and not to standard error.")
    add("--log_level", default="INFO", type=str.upper, choices=_LEVELS)
    for suffix in SUFFIXES:
        setting, spellings = (
            SETTINGS[f"{NAME}_{suffix}".lower()],
            _SPELLINGS.get(suffix, [f"--{suffix.lower()}"]),
        )
        about = setting.description.replace("`", "")
        if setting.type == "boolean":
            add(*spellings, dest=suffix, action="store_const", const="true", help=about)
        else:
            add(*spellings, dest=suffix, help=about + f" Default: {setting.default}" * bool(setting.default))
    add("--se_no_log_mappings", action="store_true", help="Write no file of mappings, as always.")
    add("--schedd_transfer_epoch_history", action="store_true", help="Not supported.")
    return parser


def _answer() -> int:
    arguments = _parser().parse_args()
    if arguments.schedd_transfer_epoch_history:
        raise UsageError("--schedd_transfer_epoch_history is not supported: transfers have no records")
    name = arguments.process_name
    given = {each: getattr(arguments, each) or os.environ.get(f"{name}_{each}") for each in SUFFIXES}
    config = load(environ=os.environ | {f"_CONDOR_{name}_{k}": value for k, value in given.items() if value})
    settings = read_settings(config, name)
    if not (settings.kinds or settings.ad_file):
        raise UsageError("Choose --schedd_history, --schedd_job_epoch_history, --startd_history or --ad_file")
    is_once = arguments.standalone or settings.ad_file
    timed = "%(asctime)s " * bool(arguments.log_file or not is_once)
    logging.basicConfig(filename=arguments.log_file, level=arguments.log_level, format=f"{timed}%(message)s")
    while True:
        (last := Round(config, settings)).run()
        last.report()
        if is_once:
            return 1 if last.troubles else 0
        time.sleep(settings.interval_s)


def main() -> int:
    return guarded(_answer)
