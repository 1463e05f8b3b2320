"""A job's files: its standard streams and logs, and what is transferred."""

import os

from kuntur.model.parallel import NODE_MARK
from kuntur.model.states import Universe
from kuntur.submit.commands import BY_NAME
from kuntur.submit.draft import Draft
from kuntur.submit.files import is_local, is_url
from kuntur.submit.kinds import file_names, words

LOGS = {"log": "UserLog", "dagman_log": "DAGManNodesLog"}


def standard_input(job: Draft) -> None:
    if name := _stream(job, "input", "In", "TransferIn", "StreamIn"):
        job.check_file("input", job.files.readable, job.path(name))


def standard_output(job: Draft) -> None:
    if name := _stream(job, "output", "Out", "TransferOut", "StreamOut"):
        job.check_written("output", job.path(name))


def standard_error(job: Draft) -> None:
    if name := _stream(job, "error", "Err", "TransferErr", "StreamErr"):
        job.check_written("error", job.path(name))


def _stream(job: Draft, command: str, attribute: str, transferred: str, streamed: str) -> str:
    """Returns the file's name, if it is one of this machine's."""
    name = job.text(command) or job.get_text(attribute) or os.devnull
    is_streamed = job.value("stream_" + command)
    job.set(attribute, name)
    if name == os.devnull or job.get(transferred) is False:
        job.set(transferred, False)
        return ""
    if job.get("JobUniverse") == Universe.VM:
        raise job.mistake(command, "a virtual machine has no standard streams")
    job.set(streamed, bool(job.get(streamed)) if is_streamed is None else is_streamed)
    return name.replace(NODE_MARK, "0") if is_local(name) else ""


def logs(job: Draft) -> None:
    job.strictness()  # a slip in skip_filechecks is a mistake even in a job that names no file
    for command, attribute in LOGS.items():
        if is_local(path := job.get_text(attribute)) and path:
            job.check_written(command, path)


def inputs(job: Draft) -> None:
    if names := job.value("transfer_input_files"):
        job.set("TransferInput", names)
        check_inputs(job, "transfer_input_files", str(names).split(","))


def check_inputs(job: Draft, command: str, names: list[str]) -> None:
    for name in filter(is_local, names):
        job.check_file(command, job.files.readable, job.path(name))


def add_inputs(job: Draft, names: list[str]) -> None:
    job.set("TransferInput", ",".join(dict.fromkeys([*file_names(job.get_text("TransferInput")), *names])))


def outputs(job: Draft) -> None:
    job.copy("transfer_output_files")
    if job.has("OutputDestination"):
        if job.has("OutputDirectory"):
            raise job.mistake("output_directory", "give this or output_destination, not both")
        if not is_url(job.get_text("OutputDestination")):
            job.warn("output_destination", "this should be a URL; for a folder, use output_directory")
    if job.has("SuccessCheckpointExitCode"):
        job.set("WantFTOnCheckpoint", True)


def mode(job: Draft) -> None:
    asked = job.value("should_transfer_files") or job.get_text("ShouldTransferFiles")
    when = job.value("when_to_transfer_output") or job.get_text("WhenToTransferOutput")
    should = asked or _default_mode(job)
    if when == "ON_EXIT_OR_EVICT" and should == "IF_NEEDED":
        if asked:
            raise job.mistake("when_to_transfer_output", "this needs should_transfer_files = YES")
        should = "YES"
    if should == "NO":
        _check_nothing_is_transferred(job, bool(when))
    else:
        job.set("WhenToTransferOutput", when or "ON_EXIT")
    job.set("ShouldTransferFiles", should)
    if should != "YES":
        job.default("FileSystemDomain", job.settings["FILESYSTEM_DOMAIN"])


def _default_mode(job: Draft) -> str:
    try:
        kind = BY_NAME["should_transfer_files"].kind
        return str(kind.convert(job.settings["SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES"]))
    except ValueError:
        return "IF_NEEDED"


def _check_nothing_is_transferred(job: Draft, says_when: bool) -> None:
    contradictions = {
        "when_to_transfer_output": says_when,
        "transfer_input_files": job.has("TransferInput"),
        "transfer_output_files": job.has("TransferOutput"),
        "transfer_executable": job.get("TransferExecutable") is True
        and job.get("JobUniverse") != Universe.GRID,
    }
    for command, is_given in contradictions.items():
        if is_given:
            raise job.mistake(command, "should_transfer_files is NO; make that YES, or remove this line")


def sizes(job: Draft) -> None:
    program = job.get("ExecutableSize")
    if not isinstance(program, int):
        program = _size_kib(job, job.get_text("Cmd"))
    names = file_names(job.get_text("TransferInput"))
    if job.get("TransferIn") is not False:
        names.append(job.get_text("In"))
    total = program + sum(_size_kib(job, name) for name in names)
    job.set("ExecutableSize", program)
    job.set("TransferInputSizeMB", -(-total // 1024))
    job.set("DiskUsage", job.value("disk_usage") or total)
    if not job.copy("image_size"):
        job.default("ImageSize", program)


def _size_kib(job: Draft, name: str) -> int:
    return job.files.size_kib(job.path(name)) if name and is_local(name) else 0


def url_schemes(job: Draft) -> None:
    """Those for which the EP needs a plugin."""
    lists = [job.get_text(name) for name in ("TransferInput", "OutputDestination", "TransferOutputRemaps")]
    if not any("://" in text for text in lists) or job.get("ShouldTransferFiles") == "NO":
        return
    targets = [remap.partition("=")[2].strip() for remap in lists[2].split(";")]
    urls = filter(is_url, [*file_names(lists[0]), lists[1], *targets])
    # In token+https://, what stands before the "+" names a credential.
    schemes = {url.partition("://")[0].rpartition("+")[2].lower() for url in urls}
    for plugin in job.get_text("TransferPlugins").split(";"):
        schemes.difference_update(words(plugin.partition("=")[0].lower()))
    has_keys = job.has("EC2AccessKeyId") and job.has("EC2SecretAccessKey")
    if schemes & {"s3", "gs"} and job.settings["SIGN_S3_URLS"] and not has_keys:
        raise job.mistake(
            "", "s3:// and gs:// URLs need aws_access_key_id_file and aws_secret_access_key_file"
        )
    if schemes:
        job.set("WantTransferPluginMethods", ",".join(sorted(schemes)))
