"""The rows for the commands that give the right job ad, but that the pool does not carry out."""

from kuntur.submit.commands.row import Command, Section, ruled
from kuntur.submit.kinds import (
    BOOLEAN,
    COUNT,
    FILES,
    INTEGER,
    NAME,
    PATH,
    TEXT,
    WORDS,
)

# fmt: off
CREDENTIALS = Section("Grid credentials", lacks="this kind of credential", commands=(
    Command("delegate_job_gsi_credentials_lifetime", INTEGER, "DelegateJobGSICredentialsLifetime",
            "Seconds that a delegated proxy lasts."),
    ruled("scitokens_file", PATH, "ScitokensFile", "A token to present to a grid resource."),
    ruled("use_scitokens use_scitoken", TEXT, "", "true or auto: take the token from BEARER_TOKEN_FILE."),
))

GUARANTEES = Section("Isolation and eviction rules", lacks="this command", commands=(
    Command("encrypt_execute_directory", BOOLEAN, "EncryptExecuteDirectory", "Encrypt the sandbox on disk."),
    Command("primary_unix_group", TEXT, "PrimaryUnixGroup", "Which of your groups the job runs under."),
    Command("on_evict_checks", TEXT, "TransformOnEvict",
            "Transforms to apply to the job when it is evicted."),
    Command("tool_daemon_cmd", TEXT, "ToolDaemonCmd", "A monitoring program to start beside the job."),
))

PARALLEL = Section("Parallel scheduling of other universes", lacks="this command", commands=(
    Command("WantParallelScheduling", BOOLEAN, "WantParallelScheduling", "Schedule a vanilla job that way."),
))

CONTAINERS = Section("Containers' services and logins", lacks="this command", commands=(
    ruled("container_service_names", TEXT, "ContainerServiceNames", "Services whose ports are forwarded."),
    ruled("<service>_container_port", COUNT, "", "The port of one such service."),
    Command("docker_send_credentials", BOOLEAN, "DockerSendCredentials", "Pull with your registry login."),
))

VM = Section("More of the vm universe", lacks="this command", universe=13, commands=(
    Command("vm_checkpoint", BOOLEAN, "JobVMCheckpoint", "Save the guest's state when it is evicted."),
    Command("vm_vnc", BOOLEAN, "JobVMVNCConsole", "Give the guest a VNC console."),
    Command("xen_kernel", TEXT, "VMPARAM_Xen_Kernel", "A kernel's file, or included."),
    Command("xen_initrd", TEXT, "VMPARAM_Xen_Initrd", "That kernel's RAM disk."),
    Command("xen_root", TEXT, "VMPARAM_Xen_Root", "That kernel's root device."),
    Command("xen_kernel_params", NAME, "VMPARAM_Xen_Kernel_Params", "More of the kernel's command line."),
))

GRID = Section("ARC and clouds", lacks="this kind of grid resource", universe=9, commands=(
    Command("arc_rte", TEXT, "ArcRte", "ARC runtime environments."),
    Command("arc_resources", TEXT, "ArcResources", "XML for the ARC description's Resources."),
    Command("arc_application", TEXT, "ArcApplication", "XML for its Application."),
    Command("arc_data_staging", TEXT, "ArcDataStaging", "XML for its DataStaging."),
    Command("ec2_access_key_id", PATH, "EC2AccessKeyId", "The file with the EC2 key's id."),
    Command("ec2_secret_access_key", PATH, "EC2SecretAccessKey", "The file with its secret."),
    Command("ec2_ami_id", TEXT, "EC2AmiID", "The image to boot."),
    Command("ec2_instance_type", TEXT, "EC2InstanceType", "The type of instance."),
    Command("ec2_availability_zone", TEXT, "EC2AvailabilityZone", "The zone to start it in."),
    Command("ec2_block_device_mapping", TEXT, "EC2BlockDeviceMapping", "block-device:kernel-device, ..."),
    Command("ec2_ebs_volumes", TEXT, "EC2ElasticBlockStorageVolumes", "volume:device, ... to attach."),
    Command("ec2_elastic_ip", TEXT, "EC2ElasticIp", "A public address to give it."),
    Command("ec2_iam_profile_arn", TEXT, "EC2IamProfileArn", "Its IAM profile, by ARN."),
    Command("ec2_iam_profile_name", TEXT, "EC2IamProfileName", "Its IAM profile, by name."),
    Command("ec2_keypair", TEXT, "EC2KeyPair", "A registered SSH key pair."),
    Command("ec2_keypair_file ec2_key_pair_file", PATH, "EC2KeyPairFile", "Where to write a new SSH key."),
    Command("ec2_security_groups", TEXT, "EC2SecurityGroups", "Its security groups, by name."),
    Command("ec2_security_ids", TEXT, "EC2SecurityIDs", "Its security groups, by id."),
    Command("ec2_spot_price", TEXT, "EC2SpotPrice", "The most to pay an hour."),
    Command("ec2_user_data", TEXT, "EC2UserData", "Data for the instance to read."),
    Command("ec2_user_data_file", PATH, "EC2UserDataFile", "A file of more such data."),
    Command("ec2_vpc_ip", TEXT, "EC2VpcIp", "Its address in a private cloud."),
    Command("ec2_vpc_subnet", TEXT, "EC2VpcSubnet", "Its subnet there."),
    ruled("ec2_parameter_<name>", TEXT, "", "A further parameter for starting it."),
    ruled("ec2_parameter_names", WORDS, "EC2ParamNames", "Those parameters' exact spellings."),
    ruled("ec2_tag_<name>", TEXT, "", "A tag for it."),
    ruled("ec2_tag_names", WORDS, "EC2TagNames", "Those tags' exact spellings."),
    ruled("WantNameTag", BOOLEAN, "", "false leaves out the Name tag, which is the executable."),
    Command("gce_image", TEXT, "GceImage", "The Google Compute Engine image to boot."),
    Command("gce_machine_type", TEXT, "GceMachineType", "The type of machine."),
    Command("gce_account", TEXT, "GceAccount", "The account to use."),
    Command("gce_auth_file", PATH, "GceAuthFile", "The file of that account's credentials."),
    Command("gce_json_file", PATH, "GceJsonFile", "JSON to add to the instance's description."),
    Command("gce_metadata", FILES, "GceMetadata", "name=value, ... for the instance."),
    Command("gce_metadata_file", PATH, "GceMetadataFile", "A file of more such pairs."),
    Command("gce_preemptible", BOOLEAN, "GcePreemptible", "Ask for a preemptible instance."),
    ruled("cloud_label_<name>", TEXT, "", "A label for the instance."),
    ruled("cloud_label_names", WORDS, "CloudLabelNames", "Those labels' exact spellings."),
    Command("azure_image", TEXT, "AzureImage", "The Azure image to boot."),
    Command("azure_location", TEXT, "AzureLocation", "The region to start it in."),
    Command("azure_size", TEXT, "AzureSize", "The type of machine."),
    Command("azure_admin_username", TEXT, "AzureAdminUsername", "The administrator's account on it."),
    Command("azure_admin_key", TEXT, "AzureAdminKey", "That account's public SSH key."),
    Command("azure_auth_file", PATH, "AzureAuthFile", "The file of your Azure credentials."),
))

IGNORED = Section("Without effect", is_ignored=True, commands=(
    ruled("stream_input", BOOLEAN, "StreamIn",
          "Read standard input from the AP; here it is transferred first."),
    Command("container_is_common", BOOLEAN, "ContainerIsCommon",
            "Whether jobs share one copy of the image; here they always do."),
    Command("manifest", BOOLEAN, "ManifestDesired", "List the sandbox before and after the job."),
    Command("manifest_dir", TEXT, "ManifestDir", "The folder for those lists."),
    Command("starter_debug", NAME, "JobStarterDebug",
            "The detail of the starter's log; Kuntur has no starter."),
    Command("starter_log", PATH, "JobStarterLog", "Where that log goes."),
    Command("match_list_length", INTEGER, "LastMatchListLength", "How many past matches to name in the ad."),
    Command("submit_event_notes_attrs", WORDS, "SubmitEventNotesAttrs",
            "Job attributes for the submit event."),
    Command("want_job_networking", BOOLEAN, "WantJobNetworking",
            "false if the job can do without a network."),
    Command("encrypt_input_files", TEXT, "EncryptInputFiles",
            "Inputs to encrypt on the way; the pool decides."),
    Command("encrypt_output_files", TEXT, "EncryptOutputFiles", "Outputs to encrypt on the way."),
    Command("dont_encrypt_input_files", TEXT, "DontEncryptInputFiles", "Inputs not to encrypt."),
    Command("dont_encrypt_output_files", TEXT, "DontEncryptOutputFiles", "Outputs not to encrypt."),
    Command("load_profile", BOOLEAN, "LoadProfile", "Load a Windows account's profile."),
    ruled("copy_to_spool copytospool", BOOLEAN, "", "Copy the program at submission; -spool does that."),
    ruled("rendezvousdir", TEXT, "", "A folder for authenticating through a shared file system."),
))

# HTCondor has no command for these: they are asked for as +Name.
HELPERS = Section("Programs around the job", lacks="this attribute", commands=(
    Command("+PreCmd", TEXT, "PreCmd", "A program to run in the sandbox first. Call it from a script."),
    Command("+PostCmd", TEXT, "PostCmd", "A program to run there last."),
    Command("+RequestedChroot", TEXT, "RequestedChroot", "A root folder for the job. Use a container."),
))

HINTS = Section("Attributes without effect", is_ignored=True, commands=(
    *(Command(f"+{name}", INTEGER, name, "A further key for ordering your jobs; `priority` is the only one.")
      for name in ("PreJobPrio1", "PreJobPrio2", "PostJobPrio1", "PostJobPrio2")),
    Command("+SpoolOnEvict", BOOLEAN, "SpoolOnEvict", "Keep a removed job's sandbox."),
    Command("+Nonessential", BOOLEAN, "Nonessential", "Remove a grid job that would be held."),
))
# fmt: on

SECTIONS = (CONTAINERS, CREDENTIALS, GUARANTEES, PARALLEL, VM, GRID, IGNORED)
ATTRIBUTE_SECTIONS = (HELPERS, HINTS)
