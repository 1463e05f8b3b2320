"""The rows for the commands of containers, Java and virtual machines."""

from kuntur.submit.commands.row import Command, Section, ruled
from kuntur.submit.kinds import BOOLEAN, COUNT, FIXED_MEBIBYTES, NAME, TEXT, choice

# fmt: off
CONTAINERS = Section("Containers", (
    ruled("container_image", NAME, "ContainerImage", "A .sif file, a folder or a docker:// image to run in."),
    ruled("docker_image", NAME, "DockerImage", "An image in a Docker registry to run in."),
    Command("transfer_container", BOOLEAN, "TransferContainer", "false if the image is already on the EP."),
    Command("container_target_dir", NAME, "ContainerTargetDir",
            "Where the sandbox appears in the container."),
    Command("mount_under_scratch", NAME, "MountUnderScratch",
            "Folders of the container to replace with empty, private ones."),
    Command("docker_network_type", TEXT, "DockerNetworkType", "host, none, or a network of the site's."),
    Command("docker_pull_policy", TEXT, "DockerPullPolicy", "always checks the registry for a newer image."),
    Command("docker_override_entrypoint", BOOLEAN, "DockerOverrideEntrypoint",
            "Run the executable in place of the image's entry point."),
))

JAVA = Section("The java universe", (
    Command("jar_files", TEXT, "JarFiles", "Archives to transfer and put on the class path."),
    ruled("java_vm_args java_vm_arguments", TEXT, "JavaVMArgs", "Arguments for the Java machine itself."),
))

VM = Section("The vm universe", universe=13, commands=(
    Command("vm_type", choice("kvm", "xen"), "JobVMType", "The hypervisor. Kuntur's machines offer kvm."),
    ruled("vm_memory", FIXED_MEBIBYTES, "JobVMMemory", "The guest's memory; by default, request_memory."),
    ruled("vm_vcpus", COUNT, "JobVM_VCPUS", "The guest's cores; by default, request_cpus."),
    Command("vm_disk", TEXT, "VMPARAM_vm_Disk", "Its disks: file:device:permission[:format], ..."),
    Command("vm_networking", BOOLEAN, "JobVMNetworking", "Give the guest a network."),
    Command("vm_networking_type", TEXT, "JobVMNetworkingType", "nat or user, which are the same here."),
    Command("vm_macaddr", TEXT, "JobVM_MACADDR", "The guest's MAC address."),
    Command("vm_no_output_vm", BOOLEAN, "VMPARAM_No_Output_VM", "Do not bring the disks back."),
))
PARALLEL = Section("The parallel universe", commands=(
    ruled("machine_count node_count machinecount nodecount", COUNT, "MaxHosts",
          "How many slots run the job together. Other universes take no notice of it."),
))

SECTIONS = (CONTAINERS, PARALLEL, JAVA, VM)
