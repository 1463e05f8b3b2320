# A slot type can choose its GPUs by their properties, and one that is taken offline goes to no new job.
cards() { condor_status -constraint 'SlotType != "Dynamic"' -af AssignedGPUs; }
becomes $'GPU-1b1b1b1b,GPU-2c2c2c2c\nGPU-0a0a0a0a' cards

echo 'OFFLINE_MACHINE_RESOURCE_GPUs = GPU-1b1b1b1b' >>"$CONDOR_CONFIG"
condor_reconfig
becomes '1 GPU-1b1b1b1b' condor_status -constraint PartitionableSlot -af GPUs OfflineGPUs

submit <<'END'
executable = /usr/bin/printenv
arguments = CUDA_VISIBLE_DEVICES
request_gpus = 1
gpus_minimum_memory = 20G
output = cards.$(Process)
log = jobs.log
queue 2
END
finish jobs.log
same 'GPU-2c2c2c2c GPU-2c2c2c2c' "$(cat cards.0 cards.1 | xargs)"
matches 'GPUs.* 1 +1 "GPU-2c2c2c2c"' "$(cat jobs.log)"
