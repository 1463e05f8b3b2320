"""The rows for the commands that the pool carries out."""

from kuntur.model.states import Universe
from kuntur.submit.commands.row import Command, Section, ruled
from kuntur.submit.kinds import (
    BOOLEAN,
    COUNT,
    EXPRESSION,
    FILES,
    FIXED_KIBIBYTES,
    INTEGER,
    KIBIBYTES,
    MEBIBYTES,
    NAME,
    PATH,
    SECONDS,
    SIGNAL,
    TEXT,
    WORDS,
    choice,
    cron_field,
)

_UNIVERSE = choice(
    "vanilla", "local", "scheduler", "container", "docker", "parallel", "java", "vm", "grid", "standard",
    also={str(each.value): each.name.lower() for each in Universe},
)  # fmt: skip
_NOTIFICATION = choice(("never", 0), ("always", 1), ("complete", 2), ("error", 3), ("start", 4))
_SHOULD_TRANSFER = choice(
    "YES", "NO", "IF_NEEDED", also={"true": "YES", "always": "YES", "false": "NO", "never": "NO"}
)
_WHEN_TO_TRANSFER = choice("ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS")

# fmt: off
PROGRAM = Section("The program", (
    ruled("executable", TEXT, "Cmd", "The program, relative to the folder that you submit from."),
    ruled("arguments args arguments2", TEXT, "Arguments",
          "Its arguments: plain words (kept in Args), or \"all in double quotes, with 'groups'\"."),
    ruled("shell", TEXT, "", "A command line for /bin/sh, in place of executable and arguments."),
    ruled("environment env environment2", TEXT, "Environment",
          "Variables: \"A=1 B='two words'\", or A=1;B=2."),
    ruled("getenv get_env", TEXT, "",
          "Your own variables to copy: true, or names, with * as a wildcard and ! to leave out."),
    ruled("initialdir initial_dir job_iwd", TEXT, "Iwd", "The folder that the job's other paths start from."),
    ruled("universe", _UNIVERSE, "JobUniverse",
          "How it is run. See the page on universes."),
    ruled("input stdin", TEXT, "In", "The file for its standard input."),
    ruled("output stdout", TEXT, "Out", "The file for its standard output. A missing folder is created."),
    ruled("error stderr", TEXT, "Err", "The file for its standard error, which may be the output file."),
    Command("remote_initialdir", TEXT, "RemoteIwd", "The folder to run in on the EP."),
    Command("core_size", INTEGER, "CoreSize", "The largest core file, in bytes."),
    Command("stack_size", EXPRESSION, "StackSize", "The limit on the stack, in bytes."),
    Command("want_io_proxy", BOOLEAN, "WantIOProxy", "Let the job use Chirp."),
    ruled("+<name> MY.<name>", EXPRESSION, "", "Any attribute of the job ad. Text needs double quotes."),
))

QUEUEING = Section("In the queue", (
    Command("batch_name", NAME, "JobBatchName", "The name that condor_q groups the jobs under."),
    Command("batch_id", NAME, "JobBatchId", "An id that several clusters of one batch share."),
    Command("description", TEXT, "JobDescription", "What condor_q shows in place of the command."),
    Command("jobset", NAME, "JobSetName", "The name of a set that the jobs belong to."),
    Command("project_name", TEXT, "ProjectName", "The project that the jobs belong to."),
    Command("priority prio", INTEGER, "JobPrio", "Among your own jobs, a higher number starts sooner."),
    ruled("hold", BOOLEAN, "", "Queue the job held, until condor_release."),
    Command("max_materialize", INTEGER, "JobMaterializeLimit",
            "Have the AP make the jobs gradually, with at most this many in the queue."),
    Command("max_idle materialize_max_idle", INTEGER, "JobMaterializeMaxIdle",
            "Have the AP make the jobs gradually, with at most this many not running."),
    ruled("accounting_group accountinggroup", TEXT, "AcctGroup", "The group that usage is charged to."),
    ruled("accounting_group_user", TEXT, "AcctGroupUser", "The user within that group; by default, you."),
    ruled("nice_user niceuser", BOOLEAN, "", "Charge usage to the group for low-priority work."),
    Command("dag_node_name", TEXT, "DAGNodeName", "The workflow node that this job is."),
    Command("dagman_job_id", COUNT, "DAGManJobId", "The cluster of the workflow that submitted it."),
    ruled("skip_filechecks", TEXT, "",
          "true skips the checks on files at submission; warn makes them warnings."),
))

MATCHING = Section("Resources and matching", (
    ruled("request_cpus", EXPRESSION, "RequestCpus", "The number of cores."),
    ruled("request_memory", MEBIBYTES, "RequestMemory", "Memory. Further sizes after commas are retries."),
    ruled("request_disk", KIBIBYTES, "RequestDisk", "Scratch space. Further sizes after commas are retries."),
    ruled("request_<name>", EXPRESSION, "", "An amount of a resource that the site defines."),
    ruled("retry_request_memory", TEXT, "", "Rising sizes to run again with, after running out of memory."),
    ruled("retry_request_memory_increase", MEBIBYTES, "",
          "What each such retry adds, or an expression of RequestMemory that gives the next size."),
    ruled("retry_request_memory_max", MEBIBYTES, "", "The size at which those increases stop."),
    ruled("retry_request_disk", TEXT, "", "Rising sizes to run again with, after running out of disk."),
    ruled("requirements", EXPRESSION, "Requirements",
          "What a slot must satisfy. Clauses for the platform, requests and file transfer are added."),
    ruled("rank preferences", EXPRESSION, "Rank", "Of the slots that match, the highest is preferred."),
    ruled("image_size", FIXED_KIBIBYTES, "ImageSize", "A first estimate of the job's virtual memory."),
    ruled("disk_usage", FIXED_KIBIBYTES, "DiskUsage", "A first estimate of the job's use of disk."),
    Command("job_machine_attrs", TEXT, "JobMachineAttrs", "Slot attributes to keep, as MachineAttr<name>0."),
    Command("job_machine_attrs_history_length", COUNT, "JobMachineAttrsHistoryLength",
            "For how many attempts those are kept."),
    Command("keep_claim_idle", EXPRESSION, "KeepClaimIdle", "Needless, as a free slot is matched at once."),
))

GPUS = Section("GPUs", (
    ruled("request_gpus", EXPRESSION, "RequestGPUs", "The number of GPUs. The rest apply only with this."),
    ruled("require_gpus", EXPRESSION, "RequireGPUs", "What each GPU must satisfy."),
    ruled("gpus_minimum_capability", EXPRESSION, "GPUsMinCapability", "The lowest compute capability."),
    ruled("gpus_maximum_capability", EXPRESSION, "GPUsMaxCapability", "The highest compute capability."),
    ruled("gpus_minimum_memory", MEBIBYTES, "GPUsMinMemory", "The least memory on each GPU."),
    ruled("gpus_minimum_runtime", TEXT, "GPUsMinRuntime", "The oldest runtime that will do, such as 12.2."),
    ruled("cuda_version", TEXT, "CUDAVersion", "The older form of that, compared with the whole machine."),
))

TRANSFER = Section("File transfer", (
    ruled("should_transfer_files", _SHOULD_TRANSFER, "ShouldTransferFiles",
          "Whether the job runs in a sandbox. IF_NEEDED uses a shared file system where there is one."),
    ruled("when_to_transfer_output", _WHEN_TO_TRANSFER, "WhenToTransferOutput", "When outputs come back."),
    ruled("transfer_input_files transferinputfiles", FILES, "TransferInput",
          "Files, folders and URLs to put in the sandbox. folder/ stands for its contents."),
    ruled("transfer_output_files transferoutputfiles", FILES, "TransferOutput",
          "What to bring back; \"\" for nothing. By default, new and changed files at the sandbox's top."),
    Command("public_input_files", FILES, "PublicInputFiles", "More inputs; no web cache is used for them."),
    Command("transfer_output_remaps", NAME, "TransferOutputRemaps",
            "\"name = path or URL; ...\" for outputs."),
    Command("output_destination", TEXT, "OutputDestination", "A URL that all outputs are sent to."),
    Command("output_directory", PATH, "OutputDirectory", "A folder that all outputs are put in."),
    Command("preserve_relative_paths", BOOLEAN, "PreserveRelativePaths", "Keep a/b as a/b rather than b."),
    Command("transfer_executable", BOOLEAN, "TransferExecutable",
            "false if the program is already on the EP."),
    Command("transfer_input", BOOLEAN, "TransferIn", "false if the input file is on the EP."),
    Command("transfer_output", BOOLEAN, "TransferOut", "false to leave the output file on the EP."),
    Command("transfer_error", BOOLEAN, "TransferErr", "false to leave the error file on the EP."),
    ruled("stream_output", BOOLEAN, "StreamOut", "Send standard output back as it is written."),
    ruled("stream_error", BOOLEAN, "StreamErr", "Send standard error back as it is written."),
    Command("erase_output_and_error_on_restart", BOOLEAN, "EraseOutputAndErrorOnRestart",
            "false to append to both after an eviction or a checkpoint."),
    Command("max_transfer_input_mb", EXPRESSION, "MaxTransferInputMB",
            "Hold the job if its inputs are larger."),
    Command("max_transfer_output_mb", EXPRESSION, "MaxTransferOutputMB",
            "Hold it if its outputs are larger."),
    Command("transfer_plugins", TEXT, "TransferPlugins",
            "Your own URL plugins: scheme,scheme = program; ..."),
    Command("aws_access_key_id_file s3_access_key_id_file gs_access_key_id_file", TEXT, "EC2AccessKeyId",
            "The file with the key's id, for s3:// and gs:// URLs."),
    Command("aws_secret_access_key_file s3_secret_access_key_file gs_secret_access_key_file", TEXT,
            "EC2SecretAccessKey", "The file with the key's secret."),
    Command("aws_region", TEXT, "AWSRegion", "The region, for S3 URLs that name none."),
    Command("checkpoint_exit_code", INTEGER, "SuccessCheckpointExitCode",
            "The exit code that means: save my checkpoint, then start me again."),
    Command("transfer_checkpoint_files", NAME, "TransferCheckpoint",
            "The checkpoint; by default, the outputs."),
    Command("checkpoint_destination", TEXT, "CheckpointDestination", "A URL to keep checkpoints at."),
))

POLICY = Section("Policy", (
    ruled("max_retries", COUNT, "JobMaxRetries", "How many more times to run a job that fails."),
    ruled("retry_until", EXPRESSION, "", "An exit code, or a condition, that ends the retries."),
    ruled("success_exit_code", INTEGER, "JobSuccessExitCode", "The exit code of success, if it is not 0."),
    Command("on_exit_remove", EXPRESSION, "OnExitRemove", "If false when the job exits, it runs again."),
    Command("on_exit_hold", EXPRESSION, "OnExitHold", "If true when the job exits, it is held."),
    Command("on_exit_hold_reason", EXPRESSION, "OnExitHoldReason", "The HoldReason of that hold."),
    Command("on_exit_hold_subcode", EXPRESSION, "OnExitHoldSubCode", "Its HoldReasonSubCode."),
    Command("periodic_hold", EXPRESSION, "PeriodicHold", "Hold the job when this becomes true."),
    Command("periodic_hold_reason", EXPRESSION, "PeriodicHoldReason", "The HoldReason of that hold."),
    Command("periodic_hold_subcode", EXPRESSION, "PeriodicHoldSubCode", "Its HoldReasonSubCode."),
    Command("periodic_release", EXPRESSION, "PeriodicRelease",
            "Release the held job when this becomes true."),
    Command("periodic_remove", EXPRESSION, "PeriodicRemove", "Remove the job when this becomes true."),
    Command("periodic_vacate", EXPRESSION, "PeriodicVacate", "Evict the running job when this becomes true."),
    Command("leave_in_queue", EXPRESSION, "LeaveJobInQueue",
            "A finished job stays queued while this is true."),
    Command("allowed_job_duration", EXPRESSION, "AllowedJobDuration",
            "Seconds that one attempt may take, transfers included, before the job is held."),
    Command("allowed_execute_duration", EXPRESSION, "AllowedExecuteDuration",
            "Seconds that the program may run, between checkpoints, before the job is held."),
    Command("kill_sig", SIGNAL, "KillSig", "The signal that asks the job to stop."),
    Command("remove_kill_sig", SIGNAL, "RemoveKillSig", "That signal, when the job is removed."),
    Command("hold_kill_sig", SIGNAL, "HoldKillSig", "That signal, when the job is held."),
    Command("job_max_vacate_time", EXPRESSION, "JobMaxVacateTime", "Seconds from that signal to SIGKILL."),
    Command("kill_sig_timeout", INTEGER, "KillSigTimeout", "The older name of job_max_vacate_time."),
    Command("want_graceful_removal", EXPRESSION, "WantGracefulRemoval", "Give a removed job time to stop."),
    Command("max_job_retirement_time", EXPRESSION, "MaxJobRetirementTime",
            "Ask for less time to finish, when preempted, than the EP allows."),
    Command("job_lease_duration", EXPRESSION, "JobLeaseDuration",
            "Seconds that the job keeps running out of touch with its AP; at least 20."),
    Command("next_job_start_delay", EXPRESSION, "NextJobStartDelay",
            "Seconds before the AP starts another job."),
    Command("noop_job", EXPRESSION, "IsNoopJob", "If true, the job completes without running."),
    Command("noop_job_exit_code", EXPRESSION, "NoopJobExitCode", "The exit code that it then reports."),
    Command("noop_job_exit_signal", EXPRESSION, "NoopJobExitSignal", "The signal that it then reports."),
))

TIMING = Section("Starting at a given time", (
    Command("deferral_time", SECONDS, "DeferralTime", "When to start, in seconds since 1970."),
    ruled("cron_window deferral_window cronwindow", SECONDS, "DeferralWindow",
          "How late it may still start."),
    ruled("cron_prep_time deferral_prep_time cronpreptime", SECONDS, "DeferralPrepTime",
          "How long before its time it may take a slot."),
    Command("cron_minute", cron_field(0, 59), "CronMinute",
            "The minutes at which to start, as in a crontab."),
    Command("cron_hour", cron_field(0, 23), "CronHour", "The hours."),
    Command("cron_day_of_month", cron_field(1, 31), "CronDayOfMonth", "The days of the month."),
    Command("cron_month", cron_field(1, 12), "CronMonth", "The months."),
    Command("cron_day_of_week", cron_field(0, 7), "CronDayOfWeek",
            "The days of the week; 0 and 7 are Sunday."),
))

REPORTING = Section("Logs and mail", (
    Command("log", PATH, "UserLog", "The job event log. A missing folder is created."),
    Command("log_xml", BOOLEAN, "UserLogUseXML", "Write that log as XML."),
    Command("dagman_log", PATH, "DAGManNodesLog", "A second event log, for a workflow manager."),
    Command("submit_event_notes", TEXT, "SubmitEventNotes", "A line that a tool adds to the submit event."),
    Command("submit_event_user_notes", TEXT, "SubmitEventUserNotes", "A line of yours for the submit event."),
    Command("ulog_execute_attrs", TEXT, "UserLogExecuteEventAttrs", "Slot attributes for the execute event."),
    Command("job_ad_information_attrs", TEXT, "JobAdInformationAttrs",
            "Job attributes to log with each event."),
    ruled("notification", _NOTIFICATION, "JobNotification", "When to send mail about the job."),
    Command("notify_user", TEXT, "NotifyUser", "The address for that mail."),
    Command("email_attributes", WORDS, "EmailAttributes", "Job attributes to put in it."),
))

CREDENTIALS = Section("Credentials", (
    Command("x509userproxy", PATH, "x509userproxy", "An X.509 proxy for the job."),
    ruled("use_x509userproxy", BOOLEAN, "", "Take the proxy from X509_USER_PROXY or its usual place."),
    ruled("use_oauth_services useoauthservices", WORDS, "", "The tokens that it needs from your wallet."),
    ruled("<service>_oauth_permissions[_<handle>]", TEXT, "",
          "Asks for the token service_handle. Its scopes are those that it was stored with."),
    ruled("<service>_oauth_resource[_<handle>]", TEXT, "", "The same, as is its audience."),
    Command("run_as_owner", BOOLEAN, "RunAsOwner", "In a shared pool, false runs it under a slot's account."),
))
# fmt: on

SECTIONS = (PROGRAM, QUEUEING, MATCHING, GPUS, TRANSFER, POLICY, TIMING, REPORTING, CREDENTIALS)
