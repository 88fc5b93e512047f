// NVML and ROCm SMI. Each knows a GPU that the process cannot use, and numbers the GPUs in another order than
// CUDA and HIP do. A value ends in the device's ordinal, and energy grows with each piece of work.
#include <nvml.h>
#include <rocm_smi/rocm_smi.h>

#include <cstdio>

#include "../machine.h"

namespace {

constexpr int GPUS = 3;

bool is_started;
uint64_t work_done[GPUS];

const bool is_watching =
    (watchers().push_back([](const Device &device, Done, size_t) { work_done[device.ordinal]++; }), true);

template <class Result, class Body> Result answer(const char *name, Body body) {
    Call call(name);
    if (call.status) return Result(call.status);
    return Result(is_started ? int(body())
                             : misuse(NOT_INITIALISED, std::string(name) + " before the start"));
}

template <class Result> Result start(const char *name) {
    Call call(name);
    is_started |= !call.status;
    return Result(call.status);
}

int ordinal_of(nvmlDevice_t device) { return reinterpret_cast<uintptr_t>(device) - 100; }
int ordinal_of(uint32_t index) { return GPUS - 1 - index; }

} // namespace

#define NVML(...) return answer<nvmlReturn_t>(__func__, [&, gpu = ordinal_of(device)] { return __VA_ARGS__; })

nvmlReturn_t nvmlInit_v2() { return start<nvmlReturn_t>(__func__); }
const char *nvmlErrorString(nvmlReturn_t status) { return words_for(status); }
nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *name, nvmlDevice_t *device) {
    return answer<nvmlReturn_t>(__func__, [&]() -> int {
        unsigned domain, bus;
        if (sscanf(name, "%x:%x:", &domain, &bus) != 2 || domain != PCI_DOMAIN) return NVML_ERROR_NOT_FOUND;
        return give(device, uintptr_t{100 + bus - FIRST_BUS});
    });
}
nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *millijoules) {
    NVML(give(millijoules, (1ULL << 40) + 5 * work_done[gpu]));
}
nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts) {
    NVML(give(milliwatts, 150'000 + gpu));
}
nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *milliwatts) {
    NVML(give(milliwatts, 700'000 + gpu));
}
nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned *degrees) {
    NVML(give(degrees, sensor == NVML_TEMPERATURE_GPU ? 60 + gpu : 0));
}
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
    NVML(memory->version != nvmlMemory_v2
             ? misuse(INVALID_VALUE, "a structure of another version")
             : (*memory = {nvmlMemory_v2, MEMORY_BYTES + gpu, 1, 2, 3'000'000'000ULL + gpu}, SUCCESS));
}
nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *shares) {
    NVML(shares->gpu = 90 + gpu, give(&shares->memory, 40 + gpu));
}
nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t clock, unsigned *megahertz) {
    NVML(clock == NVML_CLOCK_SM ? int(give(megahertz, 1980 + gpu)) : NVML_ERROR_NOT_SUPPORTED);
}

#define SMI(...) return answer<rsmi_status_t>(__func__, [&, gpu = ordinal_of(index)] { return __VA_ARGS__; })

rsmi_status_t rsmi_init(uint64_t) { return start<rsmi_status_t>(__func__); }
rsmi_status_t rsmi_status_string(rsmi_status_t status, const char **words) {
    return rsmi_status_t(give(words, words_for(status)));
}
rsmi_status_t rsmi_num_monitor_devices(uint32_t *count) {
    return answer<rsmi_status_t>(__func__, [&] { return give(count, GPUS); });
}
// Partitions of one GPU differ only in the bits from 28 on.
rsmi_status_t rsmi_dev_pci_id_get(uint32_t index, uint64_t *address) {
    const bool is_split = setting("STAND_IN_PARTITIONS", 0);
    SMI(give(address,
             uint64_t{PCI_DOMAIN} << 32 | (is_split ? gpu << 28 | FIRST_BUS << 8 : (FIRST_BUS + gpu) << 8)));
}
rsmi_status_t rsmi_dev_energy_count_get(uint32_t index, uint64_t *steps, float *microjoules, uint64_t *time) {
    SMI(*microjoules = 12.5, *time = 1, give(steps, (80ULL << 30) + 400 * work_done[gpu]));
}
rsmi_status_t rsmi_dev_power_get(uint32_t index, uint64_t *microwatts, RSMI_POWER_TYPE *sort) {
    SMI(*sort = RSMI_CURRENT_POWER, give(microwatts, (150'000 + gpu) * 1000));
}
rsmi_status_t rsmi_dev_power_cap_get(uint32_t index, uint32_t, uint64_t *microwatts) {
    SMI(give(microwatts, (700'000 + gpu) * 1000));
}
rsmi_status_t rsmi_dev_temp_metric_get(uint32_t index, uint32_t sensor, rsmi_temperature_metric_t metric,
                                       int64_t *thousandths) {
    SMI(sensor == RSMI_TEMP_TYPE_EDGE || metric != RSMI_TEMP_CURRENT
            ? RSMI_STATUS_NOT_SUPPORTED
            : int(give(thousandths, ((sensor == RSMI_TEMP_TYPE_JUNCTION ? 60 : 50) + gpu) * 1000)));
}
rsmi_status_t rsmi_dev_memory_usage_get(uint32_t index, rsmi_memory_type_t sort, uint64_t *bytes) {
    SMI(give(bytes, sort == RSMI_MEM_TYPE_VRAM ? 3'000'000'000ULL + gpu : 0));
}
rsmi_status_t rsmi_dev_memory_total_get(uint32_t index, rsmi_memory_type_t sort, uint64_t *bytes) {
    SMI(give(bytes, sort == RSMI_MEM_TYPE_VRAM ? MEMORY_BYTES + gpu : 0));
}
rsmi_status_t rsmi_dev_busy_percent_get(uint32_t index, uint32_t *share) { SMI(give(share, 90 + gpu)); }
rsmi_status_t rsmi_dev_memory_busy_percent_get(uint32_t index, uint32_t *share) {
    SMI(give(share, 40 + gpu));
}
