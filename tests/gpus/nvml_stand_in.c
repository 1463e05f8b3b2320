/* Stands in for libnvidia-ml.so.1, under the real nvidia-ml-py.

Each call reads the file that NVML_STAND_IN names, which has a line for each GPU and then each MIG instance:

    STATE UUID PARENT CAPABILITY TOTAL_MB BUSY_PERCENT PID:MB:PERCENT,...|- NAME

STATE is ok, mig, lost, sick, hung, denied or unified.
To check the signatures, compile it with `-include nvml.h`. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef unsigned int uint;
typedef unsigned long long u64;

#ifndef NVML_API_VERSION
typedef void *nvmlDevice_t;
typedef uint nvmlEnableState_t;
typedef enum {
    NVML_SUCCESS, NVML_ERROR_NOT_SUPPORTED = 3, NVML_ERROR_NO_PERMISSION, NVML_ERROR_NOT_FOUND = 6,
    NVML_ERROR_INSUFFICIENT_SIZE, NVML_ERROR_DRIVER_NOT_LOADED = 9, NVML_ERROR_GPU_IS_LOST = 15,
    NVML_ERROR_UNKNOWN = 999
} nvmlReturn_t;
typedef struct { u64 total, free, used; } nvmlMemory_t;
typedef struct { uint version; u64 total, reserved, free, used; } nvmlMemory_v2_t;
typedef struct { uint gpu, memory; } nvmlUtilization_t;
typedef struct { char legacy[16]; uint domain, bus, device; } nvmlPciInfo_t;
typedef struct { uint pid; u64 usedGpuMemory; uint gpuInstanceId, computeInstanceId; } nvmlProcessInfo_t;
typedef struct { uint pid; u64 timeStamp; uint smUtil, memUtil, encUtil, decUtil; } nvmlProcessUtilizationSample_t;
#endif

enum { DEVICES_MAX = 16, TENANTS_MAX = 8, MIG_PLACES = 7, RESERVED_MB = 300 };

struct device {
    char state[16], uuid[96], name[96];
    int parent, major, minor;
    uint total_mb, busy, tenants, pid[TENANTS_MAX], mb[TENANTS_MAX], percent[TENANTS_MAX];
};

static int load(struct device *all) {
    FILE *file = fopen(getenv("NVML_STAND_IN"), "r");
    if (!file) return -1;
    char tenants[256];
    struct device *d = all;
    for (; d < all + DEVICES_MAX && fscanf(file, "%15s %95s %d %d.%d %u %u %255s %95[^\n]", d->state, d->uuid,
             &d->parent, &d->major, &d->minor, &d->total_mb, &d->busy, tenants, d->name) == 9; d++) {
        int used = 0;
        d->tenants = 0;
        for (char *at = tenants; sscanf(at, "%u:%u:%u%n", d->pid + d->tenants, d->mb + d->tenants,
                 d->percent + d->tenants, &used) == 3; at += used + (at[used] == ','))
            d->tenants++;
    }
    fclose(file);
    return d - all;
}

static int is(const struct device *d, const char *state) { return !strcmp(d->state, state); }
static int line_of(nvmlDevice_t handle) { return (intptr_t)handle - 1; }
static nvmlDevice_t handle_of(int line) { return (nvmlDevice_t)(intptr_t)(line + 1); }

#define FIND(handle) \
    struct device all[DEVICES_MAX], *d = all + line_of(handle); \
    while (load(all), is(d, "hung")) usleep(50000); \
    if (is(d, "sick")) return NVML_ERROR_UNKNOWN; \
    if (is(d, "lost")) return NVML_ERROR_GPU_IS_LOST
#define ANSWER(statement) statement; return NVML_SUCCESS

const char *nvmlErrorString(nvmlReturn_t result) { return "Unknown Error"; }
nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *version) { ANSWER(*version = 12040); }
nvmlReturn_t nvmlSystemGetDriverVersion(char *text, uint size) { ANSWER(snprintf(text, size, "550.54.15")); }

nvmlReturn_t nvmlInitWithFlags(uint flags) {
    struct device all[DEVICES_MAX];
    return load(all) < 0 ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(uint *count) {
    struct device all[DEVICES_MAX];
    *count = 0;
    ANSWER(for (int line = load(all); line--;) *count += all[line].parent < 0);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(uint index, nvmlDevice_t *handle) {
    FIND(handle_of(index));
    if (is(d, "denied")) return NVML_ERROR_NO_PERMISSION;
    ANSWER(*handle = handle_of(index));
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t handle, uint *now, uint *pending) {
    FIND(handle);
    if (d->major < 8) return NVML_ERROR_NOT_SUPPORTED;
    ANSWER(*now = *pending = is(d, "mig"));
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t handle, uint *count) { ANSWER(*count = MIG_PLACES); }

/* Every other place is empty. */
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t gpu, uint index, nvmlDevice_t *handle) {
    struct device all[DEVICES_MAX];
    for (int line = 0, lines = load(all), place = -1; line < lines; line++)
        if (all[line].parent == line_of(gpu) && (place += 2) == index) { ANSWER(*handle = handle_of(line)); }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t handle, char *text, uint size) {
    FIND(handle);
    ANSWER(snprintf(text, size, "%s", d->uuid));
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t handle, char *text, uint size) {
    FIND(handle);
    ANSWER(snprintf(text, size, "%s", d->name));
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t handle, int *major, int *minor) {
    FIND(handle);
    ANSWER(*major = d->major; *minor = d->minor);
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t handle, nvmlEnableState_t *now, nvmlEnableState_t *pending) {
    FIND(handle);
    if (d->major < 8) return NVML_ERROR_NOT_SUPPORTED;
    ANSWER(*now = *pending = 1);
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t handle, uint *minor) { ANSWER(*minor = line_of(handle)); }
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t handle, uint *milliwatts) { ANSWER(*milliwatts = 61000); }

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t handle, nvmlPciInfo_t *pci) {
    ANSWER(pci->domain = pci->device = 0; pci->bus = 0x3b + line_of(handle));
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t handle, nvmlMemory_t *memory) {
    FIND(handle);
    if (is(d, "unified")) return NVML_ERROR_NOT_SUPPORTED;
    ANSWER(memory->total = (u64)d->total_mb << 20; memory->used = (u64)RESERVED_MB << 20);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t handle, nvmlMemory_v2_t *memory) {
    FIND(handle);
    if (is(d, "unified")) return NVML_ERROR_NOT_SUPPORTED;
    memory->used = 0;
    ANSWER(for (uint i = 0; i < d->tenants; i++) memory->used += (u64)d->mb[i] << 20);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t handle, nvmlUtilization_t *rates) {
    FIND(handle);
    if (d->parent >= 0) return NVML_ERROR_NOT_SUPPORTED;
    ANSWER(rates->gpu = d->busy);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t handle, uint *count, nvmlProcessInfo_t *each) {
    FIND(handle);
    uint room = *count;
    if ((*count = d->tenants) > room) return NVML_ERROR_INSUFFICIENT_SIZE;
    ANSWER(for (uint i = 0; i < d->tenants; i++) each[i] = ((nvmlProcessInfo_t){d->pid[i], (u64)d->mb[i] << 20}));
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(
    nvmlDevice_t handle, nvmlProcessUtilizationSample_t *each, uint *count, u64 since) {
    FIND(handle);
    if (!d->tenants) return NVML_ERROR_NOT_FOUND;
    if (!each || *count < d->tenants) return *count = d->tenants, NVML_ERROR_INSUFFICIENT_SIZE;
    *count = d->tenants;
    for (uint i = 0; i < d->tenants; i++)
        each[i] = (nvmlProcessUtilizationSample_t){d->pid[i], since + 1, d->percent[i]};
    return NVML_SUCCESS;
}
