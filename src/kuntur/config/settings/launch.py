"""Settings of containers, the other universes and limits on jobs."""

from kuntur.config.settings.setting import Setting

# fmt: off
CONTAINERS = (
    Setting("USE_DEFAULT_CONTAINER", "expression", "false", "Which jobs with no image get the default."),
    Setting("DEFAULT_CONTAINER_IMAGE", "text", "", "That image: a folder, a .sif file or a URL."),
    Setting("CONTAINER_IMAGE_CACHE", "path", "$(LOCAL_DIR)/images",
            "Where a pool of one user keeps the images that it has pulled."),
    Setting("CONTAINER_IMAGE_CACHE_MB", "integer", "20480", "The most that one account's .sif files take."),
    Setting("CONTAINER_INSECURE_REGISTRIES", "words", "", "Registries, as `host:port`, that have no TLS."),
    Setting("SINGULARITY", "path", "", "Apptainer or Singularity. By default, whichever is on `PATH`."),
    Setting("SINGULARITY_JOB", "expression", "false", "Which jobs are put in `SINGULARITY_IMAGE_EXPR`."),
    Setting("SINGULARITY_IMAGE_EXPR", "expression", "SingularityImage", "The image of such a job."),
    Setting("SINGULARITY_TARGET_DIR", "text", "", "Where the sandbox appears. By default, where it is."),
    Setting("SINGULARITY_BIND_EXPR", "expression", "SingularityBind",
            "Folders to bring in, each as `source[:target[:ro]]`."),
    Setting("SINGULARITY_IGNORE_MISSING_BIND_TARGET", "boolean", "false",
            "Leave out those for which an image that is a folder has no place."),
    Setting("SINGULARITY_USE_PID_NAMESPACES", "text", "auto",
            "Whether a job sees only its own processes: true, false or, where that works, auto."),
    Setting("SINGULARITY_EXTRA_ARGUMENTS", "text", "", "More options for `exec`, or an expression for them."),
    Setting("SINGULARITY_VERBOSITY", "text", "-s", "Options that go before `exec`."),
    Setting("SINGULARITY_RUN_TEST_BEFORE_JOB", "boolean", "true",
            "Try an image before the first job of each cluster, and hold the job if it is bad."),
    Setting("SINGULARITY_TEST_TIMEOUT", "integer", "30", "The most seconds for that."),
    Setting("SINGULARITY_ADD_ROCM_FLAG", "boolean", "false", "Give `--rocm` too for a job with GPUs."),
    Setting("SINGULARITY_ALLOWED_JOB_ENV_VARS", "words", "",
            "A job's variables that Apptainer itself may see, beside those of a registry login."),
    Setting("PODMAN", "text", "podman", "Podman, with any global options. Root must set it to use it."),
    Setting("DOCKER", "text", "docker", "Docker's command. The other `DOCKER_` settings serve Podman too."),
    Setting("DOCKER_EXTRA_ARGUMENTS", "text", "", "More options for `run`."),
    Setting("DOCKER_DROP_ALL_CAPABILITIES", "expression", "true", "Whether a job has no Linux capability."),
    Setting("DOCKER_RUN_UNDER_INIT", "boolean", "true", "Give `--init`, where it works."),
    Setting("DOCKER_SHM_SIZE", "expression", "", "Bytes of `/dev/shm`."),
    Setting("DOCKER_NETWORKS", "words", "", "The site's networks that `docker_network_type` may name."),
    Setting("DOCKER_IMAGE_CACHE_SIZE", "integer", "8", "How many pulled images an account keeps."),
    Setting("DOCKER_VOLUMES", "words", "", "Volumes to advertise, as `HasDockerVolume<Name>`."),
    Setting("DOCKER_MOUNT_VOLUMES", "words", "", "The volumes that jobs are given."),
    Setting("DOCKER_VOLUME_DIR_<Name>", "text", "", "A volume, as `source[:target[:ro]]`."),
    Setting("DOCKER_VOLUME_DIR_<Name>_MOUNT_IF", "expression", "", "Which jobs get it. By default, all."),
)

UNIVERSES = (
    Setting("JAVA", "text", "java", "The Java machine."),
    Setting("JAVA_EXTRA_ARGUMENTS", "text", "", "Its options, before those of the job."),
    Setting("JAVA_CLASSPATH_DEFAULT", "words", "", "What is on every job's class path."),
    Setting("JAVA_CLASSPATH_ARGUMENT", "text", "-classpath", "The option that gives the class path."),
    Setting("JAVA_CLASSPATH_SEPARATOR", "text", ":", "What stands between its entries."),
    Setting("QEMU", "path", "", "QEMU. By default, the `qemu-system-` on `PATH` for this kind of machine."),
    Setting("VM_TYPE", "text", "kvm", "The `vm_type` that is offered, which can only be kvm."),
    Setting("VM_HARDWARE_VT", "boolean", "true", "Use KVM where it works. Otherwise guests are emulated."),
    Setting("VM_MEMORY", "integer", "$(MEMORY)", "The most MiB that a guest may have."),
    Setting("VM_NETWORKING", "boolean", "false", "Whether a guest may ask for a network."),
)

LIMITS = (
    Setting("BASE_CGROUP", "text", "kuntur", "What the names of jobs' cgroups start with. Empty for none."),
    Setting("CGROUP_MEMORY_LIMIT_POLICY", "text", "",
            "hard, custom or none. By default hard, but one user's pool spares jobs that made no request."),
    Setting("CGROUP_HARD_MEMORY_LIMIT_EXPR", "expression", "", "Under custom, a job's limit in MiB."),
    Setting("DISABLE_SWAP_FOR_JOB", "boolean", "true", "Whether a job at its limit is kept from swapping."),
    Setting("STARTD_ENFORCE_DISK_LIMITS", "boolean", "false",
            "Hold a job that outgrows its disk. With root, each job gets a file system of its own."),
)
# fmt: on
