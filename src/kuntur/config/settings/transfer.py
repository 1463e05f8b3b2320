"""Settings of file transfer."""

from kuntur.config.settings.setting import Setting

SETTINGS: tuple[Setting, ...] = (
    Setting("MAX_TRANSFER_INPUT_MB", "expression", "-1", "The most input a job may have; negative for any."),
    Setting(
        "MAX_TRANSFER_OUTPUT_MB", "expression", "-1", "The most output a job may have; negative for any."
    ),
    Setting("MAX_CONCURRENT_UPLOADS", "integer", "100", "Input transfers at once; 0 for any number."),
    Setting("MAX_CONCURRENT_DOWNLOADS", "integer", "100", "Output transfers at once; 0 for any number."),
    Setting(
        "FILE_TRANSFER_DISK_LOAD_THROTTLE",
        "text",
        "2.0",
        "How many transfers may wait on the disk, on average: `HIGH` or `LOW to HIGH`; 0 for any number.",
    ),
    Setting(
        "BYTES_REQUIRED_TO_QUEUE_FOR_TRANSFER", "integer", "100000000", "Smaller transfers skip the queue."
    ),
    Setting(
        "TRANSFER_QUEUE_USER_EXPR",
        "expression",
        'strcat("Owner_", Owner)',
        "Jobs for which this is equal count as one user in the transfer queue.",
    ),
    Setting(
        "MAX_TRANSFER_QUEUE_AGE",
        "integer",
        "7200",
        "Seconds after which a transfer, which may have hung, stops keeping others waiting; 0 for never.",
    ),
    Setting(
        "TRANSFER_QUEUE_URLS",
        "words",
        "",
        "Transfers of URLs that start with one of these wait in the transfer queue; `*` for all.",
    ),
    Setting("SPOOL_QUOTA_MB", "integer", "0", "Each user's spooled files and checkpoints; 0 for no limit."),
    Setting("INPUT_CACHE", "path", "$(LOCAL_DIR)/input-cache", "Where an EP keeps inputs that jobs share."),
    Setting("INPUT_CACHE_MB", "integer", "4096", "The size of that cache; 0 turns it off."),
    Setting("ENABLE_URL_TRANSFERS", "boolean", "true", "Whether an EP moves files to and from URLs."),
    Setting(
        "FILETRANSFER_PLUGINS", "words", "", "The site's transfer plugins. They win over built-in schemes."
    ),
    Setting("MAX_FILE_TRANSFER_PLUGIN_LIFETIME", "integer", "72000", "Seconds for which a plugin may run."),
    Setting(
        "URL_TRANSFER_RETRIES",
        "integer",
        "4",
        "Further tries after a passing fault before the job is requeued; four times as many for uploads.",
    ),
    Setting(
        "CHECKPOINT_DESTINATION_MAPFILE",
        "path",
        "",
        "Lines of `* URL-PREFIX PROGRAM[,ARGUMENT...]`: what deletes checkpoints that a plugin stored.",
    ),
    Setting("SEC_CREDENTIAL_DIRECTORY_OAUTH", "path", "$(SPOOL)/wallets", "Where an AP keeps users' tokens."),
    Setting(
        "SEC_CREDENTIAL_REFRESH",
        "integer",
        "30",
        "Seconds between looks for a job's newer credentials; 0 for none.",
    ),
    Setting(
        "FILE_AGENT_IDLE_TIMEOUT", "integer", "120", "Seconds after which a user's idle file agent ends."
    ),
    Setting(
        "STARTER_ALLOW_RUNAS_OWNER",
        "expression",
        "true",
        "Whether a job of this `UID_DOMAIN` runs as its owner.",
    ),
    Setting("SLOT<N>_USER", "text", "", "The account of a slot's jobs that do not run as their owner."),
    Setting("SLOT<N>_<N>_USER", "text", "", "The same, for one dynamic slot."),
    Setting(
        "NOBODY_SLOT_USER", "text", "", "The same, for any other slot. It may use `$(STARTER_SLOT_NAME)`."
    ),
    Setting(
        "SLOT_UID_RANGE", "text", "1900000000-1999999999", "The bare uids of slots that have no account free."
    ),
    Setting("ENABLE_CHIRP", "boolean", "true", "Whether an EP's jobs may use Chirp at all."),
    Setting("ENABLE_CHIRP_IO", "boolean", "true", "Whether they may touch files on the AP."),
    Setting("ENABLE_CHIRP_UPDATES", "boolean", "true", "Whether they may change their ad and event log."),
    Setting("ENABLE_CHIRP_DELAYED", "boolean", "true", "Whether they may use the two `_delayed` commands."),
    Setting("CHIRP_DELAYED_UPDATE_PREFIX", "words", "Chirp*", "The attributes that those two may touch."),
    Setting("CHIRP_DELAYED_UPDATE_MAX_ATTRS", "integer", "100", "How many of them an attempt may set."),
)
