"""What is particular to containers and to the parallel, java, vm, standard and grid universes."""

import os
from collections.abc import Iterator

from kuntur.model.states import Universe
from kuntur.submit import kinds
from kuntur.submit.commands import SECTIONS
from kuntur.submit.draft import Draft
from kuntur.submit.rules.program import is_contained, set_arguments
from kuntur.submit.rules.transfer import add_inputs, check_inputs

# The kinds of grid resource, and the commands that each cannot do without.
_GRID_TYPES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("batch", "condor", "arc", "pbs", "lsf", "sge", "blah"), ()),
    "ec2": ("ec2_access_key_id", "ec2_secret_access_key", "ec2_ami_id"),
    "gce": ("gce_image", "gce_machine_type"),
    "azure": ("azure_image", "azure_location", "azure_size", "azure_admin_username", "azure_admin_key"),
}
# A prefix of commands, that of their attributes, and the attribute that lists them.
_GRID_FAMILIES = (
    ("ec2_tag_", "EC2Tag", "EC2TagNames"),
    ("ec2_parameter_", "EC2Param_", "EC2ParamNames"),
    ("cloud_label_", "CloudLabel", "CloudLabelNames"),
)
_IMAGE_NEEDS = {"WantDockerImage": "HasDockerURL", "WantSIF": "HasSIF", "WantSandboxImage": "HasSandboxImage"}


def particulars(job: Draft) -> None:
    universe = job.get("JobUniverse")
    for section in SECTIONS:
        if section.universe == universe:
            for command in section.commands:
                if command.is_direct:
                    job.copy(command.name)
    if universe == Universe.PARALLEL or job.get("WantParallelScheduling") is True:
        _parallel(job)
    if is_contained(job):
        _container(job)
        _services(job)
    elif job.text("mount_under_scratch") and not job.site.is_dry_run:
        raise job.mistake("mount_under_scratch", "Kuntur supports this only for a job with a container_image")
    elif universe == Universe.STANDARD:
        _standard(job)
    elif universe == Universe.JAVA:
        _java(job)
    elif universe == Universe.VM:
        _virtual_machine(job)
    elif universe == Universe.GRID:
        _grid(job)


def _require(job: Draft, blamed: str, *commands: str) -> None:
    for command in commands:
        if not job.text(command):
            raise job.mistake(blamed, f"such a job also needs a line `{command} = ...`")


def _parallel(job: Draft) -> None:
    _require(job, "universe", "machine_count")
    job.set("MinHosts", job.copy("machine_count") or 0)
    if job.get("JobUniverse") == Universe.PARALLEL:
        job.set("WantIOProxy", True)
        job.set("JobRequiresSandbox", True)


def _container(job: Draft) -> None:
    image, docker_image = str(job.copy("container_image") or ""), job.copy("docker_image")
    if image and (docker_image or job.has("WantDocker")):
        raise job.mistake("container_image", "this cannot go with docker_image or the docker universe")
    if not image and not docker_image:
        needed = "docker_image" if job.has("WantDocker") else "container_image"
        raise job.mistake("universe", f"such a job also needs a line `{needed} = ...`")
    if image.startswith(("instance://", "library://", "shub://")):
        raise job.mistake("container_image", "expected a .sif file, a folder or a docker:// image")
    if job.has("WantDocker"):
        return
    if docker_image or image.startswith("docker:"):
        job.set("WantDockerImage", True)
    else:
        job.set("WantSIF" if image.endswith(".sif") else "WantSandboxImage", True)
    if image:
        _place_image(job, image)


def _place_image(job: Draft, image: str) -> None:
    scheme = image.partition("://")[0] if "://" in image else ""
    shared = tuple(kinds.words(job.settings["CONTAINER_SHARED_FS"]))
    if job.get("TransferContainer") is False or image.startswith(shared):
        job.set("ContainerImageSource", "local")
        return
    job.set("ContainerImageSource", scheme or "cedar")
    if scheme not in ("docker", "oras"):
        add_inputs(job, [image])
        job.set("ContainerImage", os.path.basename(image.rstrip("/")))
        job.set("ContainerImageFullPath", image)


def _services(job: Draft) -> None:
    for service in kinds.words(str(job.copy("container_service_names") or "")):
        command = f"{service}_container_port"
        port = job.convert(command, kinds.COUNT, text) if (text := job.macro(command)) else None
        if not isinstance(port, int) or port > 65535:
            raise job.mistake("container_service_names", f"this needs a line `{command} = PORT`, up to 65535")
        job.set(f"{service}_ContainerPort", port)


def _java(job: Draft) -> None:
    if not job.get_text("Args") and not job.get_text("Arguments"):
        raise job.mistake("universe", "the first of `arguments` must name the class that has main")
    if text := job.text("java_vm_args"):
        set_arguments(job, "java_vm_args", text, "JavaVMArgs", "JavaVMArguments")
    if job.value("should_transfer_files") != "NO":
        archives = kinds.file_names(job.get_text("JarFiles"))
        check_inputs(job, "jar_files", archives)
        add_inputs(job, [job.get_text("Cmd"), *archives])
        job.set("Cmd", "java")
        job.set("TransferExecutable", False)


def _standard(job: Draft) -> None:
    if not job.settings["CRIU"]:
        raise job.mistake("universe", "this needs CRIU: set CRIU in the configuration, or use vanilla")
    for command in ("should_transfer_files", "when_to_transfer_output"):
        if job.value(command) not in (None, "YES", "ON_EXIT_OR_EVICT"):
            raise job.mistake(command, "leave this out, since the standard universe moves the whole sandbox")
    job.set("ShouldTransferFiles", "YES")
    job.set("WhenToTransferOutput", "ON_EXIT_OR_EVICT")


def _virtual_machine(job: Draft) -> None:
    _require(job, "universe", "vm_type", "vm_disk")
    memory = job.value("vm_memory") or job.value("request_memory")
    if not isinstance(memory, int):
        raise job.mistake("universe", "such a job also needs a line `vm_memory = ...`")
    job.set("JobVMMemory", memory)
    job.set("ExecutableSize", memory * 1024)
    job.set("JobVM_VCPUS", job.value("vm_vcpus") or job.value("request_cpus") or 1)
    for attribute in ("JobVMCheckpoint", "JobVMNetworking", "JobVMVNCConsole"):
        job.default(attribute, False)
    if any(disk.count(":") not in (2, 3) for disk in kinds.file_names(job.text("vm_disk"))):
        raise job.mistake("vm_disk", "expected file:device:permission[:format] for each disk")
    disks = [disk.partition(":")[0].strip() for disk in kinds.file_names(job.text("vm_disk"))]
    listed = set(map(os.path.basename, kinds.file_names(job.get_text("TransferInput"))))
    if unlisted := [
        disk for disk in disks if not os.path.isabs(disk) and os.path.basename(disk) not in listed
    ]:
        add_inputs(job, unlisted)
    if job.get("JobVMType") == "xen":
        _require(job, "vm_type", "xen_kernel")
        if job.text("xen_kernel").lower() not in ("included", "vmx"):
            _require(job, "xen_kernel", "xen_root")
    job.set("ShouldTransferFiles", "YES")
    job.set("WhenToTransferOutput", "ON_EXIT_OR_EVICT" if job.get("JobVMCheckpoint") else "ON_EXIT")


def _grid(job: Draft) -> None:
    _require(job, "universe", "grid_resource")
    resource = job.text("grid_resource")
    kind = resource.partition(" ")[0].lower()
    if kind not in _GRID_TYPES and not kind.startswith("$$("):
        raise job.mistake("grid_resource", "it must start with batch, condor, arc, ec2, gce or azure")
    if resource.lower() == "ec2":
        raise job.mistake("grid_resource", "the service's URL must follow")
    _require(job, "grid_resource", *_GRID_TYPES.get(kind, ()))
    if kind == "ec2" and job.value("WantNameTag") is not False:
        job.set("EC2TagName", job.get_text("Cmd"))
    for prefix, attribute_prefix, listing in _GRID_FAMILIES:
        names = {name.lower().replace(".", "_"): name for name in kinds.words(job.text(prefix + "names"))}
        for key, definition in job.description.definitions.items():
            if key.startswith(prefix) and key != prefix + "names":
                name = names.setdefault(key[len(prefix) :], definition.name[len(prefix) :])
                job.set(attribute_prefix + name.replace(".", "_"), job.macro(key))
        if names:
            job.set(listing, ",".join(names.values()))


def runtime_clauses(job: Draft, mentioned: set[str]) -> Iterator[str]:
    """What Requirements ask of a slot that is to run anything but a plain program."""
    if job.get("JobUniverse") == Universe.JAVA:
        yield "TARGET.HasJava"
    elif job.get("JobUniverse") == Universe.STANDARD:
        yield "TARGET.HasCheckpointing"
    elif job.get("JobUniverse") == Universe.VM:
        yield from _hypervisor_clauses(job, mentioned)
    elif job.get("WantDocker") is True:
        yield "TARGET.HasDocker"
        if job.get_text("DockerNetworkType") not in ("", "host", "none", "nat"):
            yield "stringListMember(MY.DockerNetworkType, TARGET.DockerNetworks)"
    else:
        yield "TARGET.HasContainer"
        yield from (f"TARGET.{feature}" for wish, feature in _IMAGE_NEEDS.items() if job.get(wish) is True)


def _hypervisor_clauses(job: Draft, mentioned: set[str]) -> Iterator[str]:
    tests = {
        "HasVM": " =?= true",
        "VM_Type": " == MY.JobVMType",
        "VM_AvailNum": " > 0",
        "VM_Memory": " >= MY.JobVMMemory",
    }
    if job.get("JobVMType") != "xen":
        tests["TotalMemory"] = " >= MY.JobVMMemory"
    if job.get("JobVMNetworking") is True:
        tests["VM_Networking"] = ""
        if job.has("JobVMNetworkingType"):
            yield 'stringListIMember(JobVMNetworkingType, TARGET.VM_Networking_Types, ",")'
    yield from (f"(TARGET.{name}{test})" for name, test in tests.items() if name.lower() not in mentioned)
