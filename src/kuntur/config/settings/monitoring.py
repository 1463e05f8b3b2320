"""Settings of the roles' logs and of condor_adstash."""

from kuntur.config.settings.setting import Setting

_OWN_LOGS = ("MASTER", "SCHEDD", "COLLECTOR", "STARTD", "ADSTASH")

# fmt: off
LOGS = (
    Setting("MASTER_LOG", "path", "$(LOG)/master.log", "The master's log."),
    Setting("SCHEDD_LOG", "path", "$(LOG)/ap.log", "The access point's."),
    Setting("COLLECTOR_LOG", "path", "$(LOG)/cm.log", "The central manager's."),
    Setting("NEGOTIATOR_LOG", "path", "$(COLLECTOR_LOG)", "The same file. Another value earns a warning."),
    Setting("STARTD_LOG", "path", "$(LOG)/ep.log", "The execution point's."),
    Setting("ADSTASH_LOG", "path", "$(LOG)/adstash.log", "That of `condor_adstash`, under the master."),
    Setting("MAX_DEFAULT_LOG", "text", "10485760",
            "When a log is set aside for a new one: a size such as `10 Mb`, a time such as `1 Day`, or 0."),
    Setting("MAX_NUM_DEFAULT_LOG", "integer", "1", "How many such older files are kept."),
    *(Setting(f"MAX_{name}_LOG", "text", "$(MAX_DEFAULT_LOG)", f"When `{name}_LOG` is set aside.")
      for name in _OWN_LOGS),
    *(Setting(f"MAX_NUM_{name}_LOG", "integer", "$(MAX_NUM_DEFAULT_LOG)", f"Older files of `{name}_LOG`.")
      for name in _OWN_LOGS),
)

ADSTASH = (
    Setting("ADSTASH_SCHEDD_HISTORY", "boolean", "false", "Export the jobs that have left a queue."),
    Setting("ADSTASH_SCHEDD_JOB_EPOCH_HISTORY", "boolean", "false", "Export access points' attempts."),
    Setting("ADSTASH_STARTD_HISTORY", "boolean", "false", "Export execution points' attempts."),
    Setting("ADSTASH_AD_FILE", "path", "", "Export this history file instead, whole and once."),
    Setting("ADSTASH_READ_POOLS", "words", "", "The central managers to ask. Empty for this pool's."),
    Setting("ADSTASH_READ_SCHEDDS", "words", "*", "The access points to read, by name."),
    Setting("ADSTASH_READ_STARTDS", "words", "*", "The execution points to read, by machine."),
    Setting("ADSTASH_SAMPLE_INTERVAL", "integer", "1200", "Seconds between rounds."),
    Setting("ADSTASH_NUM_THREADS", "integer", "1", "How many histories are read at once."),
    Setting("ADSTASH_CHECKPOINT_FILE", "path", "$(LOG)/adstash_checkpoint.json",
            "How far each history has been exported."),
    Setting("ADSTASH_SCHEDD_HISTORY_MAX_ADS", "integer", "0",
            "The most records of one access point's history in a round, if not 0. The rest wait."),
    Setting("ADSTASH_STARTD_HISTORY_MAX_ADS", "integer", "0", "The same for an execution point."),
    Setting("ADSTASH_SCHEDD_HISTORY_TIMEOUT", "integer", "120", "Seconds that an access point may take."),
    Setting("ADSTASH_STARTD_HISTORY_TIMEOUT", "integer", "120", "The same for an execution point."),
    Setting("ADSTASH_SCHEDD_HISTORY_PROJECTION", "words", "",
            "Export only these attributes of an access point's records, and those that identify them."),
    Setting("ADSTASH_STARTD_HISTORY_PROJECTION", "words", "", "The same for an execution point."),
    Setting("ADSTASH_INTERFACE", "text", "opensearch",
            "Where records go: `opensearch`, `elasticsearch`, `jsonfile` or `null`."),
    Setting("ADSTASH_JSON_DIR", "path", "", "The folder of `jsonfile`. Empty for the current one."),
    Setting("ADSTASH_SE_HOST", "text", "localhost:9200", "The search engine, as `HOST[:PORT]`."),
    Setting("ADSTASH_SE_URL_PREFIX", "text", "", "The start of its paths."),
    Setting("ADSTASH_SE_USE_HTTPS", "boolean", "false", "Whether to use TLS."),
    Setting("ADSTASH_SE_CA_CERTS", "path", "", "The authorities to trust, in place of the usual ones."),
    Setting("ADSTASH_SE_USERNAME", "text", "", "The user to log in as."),
    Setting("ADSTASH_SE_PASSWORD_FILE", "path", "", "A file whose first line is that user's password."),
    Setting("ADSTASH_SE_INDEX_NAME", "text", "htcondor-000001", "The index or alias; made if absent."),
    Setting("ADSTASH_SE_BUNCH_SIZE", "integer", "250", "Records in one request or file, up to 500."),
    Setting("ADSTASH_SE_TIMEOUT", "integer", "120", "Seconds that it has to answer."),
)
# fmt: on
