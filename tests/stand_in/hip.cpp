// HIP, with the names, types and constants of AMD's header.
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#include <cstdio>

#include "machine.h"

namespace {

const char *const chosen = getenv("STAND_IN_GFX");

Device *const devices = new Device[2]{
    {chosen ? chosen : "gfx90a", 0, 64, 64 << 10, 64 << 10},
    {"gfx1100", 1, 32, 64 << 10, 64 << 10},
};

thread_local int current;
thread_local hipError_t last_error;

template <class Body> hipError_t on_device(const char *name, Body body) {
    Call call(name);
    Device &device = devices[current];
    auto status = hipError_t(call.status ? call.status : device.crash ? device.crash : body(device));
    if (status) last_error = status;
    return status;
}

int attribute_of(const Device &device, hipDeviceAttribute_t which) {
    switch (which) {
    case hipDeviceAttributeMaxThreadsPerBlock:
    case hipDeviceAttributeMaxBlockDimX:
    case hipDeviceAttributeMaxBlockDimY:
    case hipDeviceAttributeMaxBlockDimZ: return GROUP_SIZE;
    case hipDeviceAttributeMaxGridDimX: return INT32_MAX;
    case hipDeviceAttributeMaxGridDimY:
    case hipDeviceAttributeMaxGridDimZ: return 65536;
    case hipDeviceAttributeWarpSize: return device.wave_size;
    case hipDeviceAttributeMaxPitch: return LARGEST_PITCH;
    case hipDeviceAttributeMultiprocessorCount: return COMPUTE_UNITS;
    case hipDeviceAttributeMaxThreadsPerMultiProcessor: return UNIT_SIZE;
    case hipDeviceAttributeManagedMemory:
    case hipDeviceAttributeCooperativeLaunch: return 1;
    case hipDeviceAttributeMaxSharedMemoryPerBlock: return device.local_bytes;
    default: return misuse(SUCCESS, "a device attribute that the stand-in lacks");
    }
}

Status pointer_attribute(hipPointer_attribute which, void *place, void *address) {
    const Allocation *found = known_to(devices, address);
    if (!found) return INVALID_VALUE;
    auto *number = static_cast<int *>(place);
    switch (which) {
    case HIP_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return give(number, found->kind == Kind::device ? hipMemoryTypeDevice : hipMemoryTypeHost);
    case HIP_POINTER_ATTRIBUTE_IS_MANAGED:
        return give(static_cast<bool *>(place), found->kind == Kind::managed);
    case HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(number, found->device->ordinal);
    case HIP_POINTER_ATTRIBUTE_DEVICE_POINTER: return give(static_cast<void **>(place), address);
    default: return misuse(INVALID_VALUE, "a pointer attribute that the stand-in lacks");
    }
}

Status start(Device &device, hipFunction_t kernel, Three groups, Three group, unsigned local_bytes,
             hipStream_t stream, void **parameters, bool is_cooperative) {
    if (uint64_t{groups.x} * group.x > UINT32_MAX || groups.y > 65536 || groups.z > 65536)
        return misuse(INVALID_VALUE, "a launch beyond HIP's limits");
    return launch(device, kernel, groups, group, local_bytes, stream, parameters, is_cooperative);
}

} // namespace

#define ANSWER(...) return on_device(__func__, [&](Device &device) { return __VA_ARGS__; })

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
hipError_t hipDrvGetErrorString(hipError_t status, const char **words) {
    return hipError_t(give(words, words_for(status)));
}
hipError_t hipDriverGetVersion(int *version) { ANSWER(give(version, HIP_VERSION)); }
hipError_t hipGetDeviceCount(int *count) { ANSWER(give(count, 2)); }
hipError_t hipDeviceGet(hipDevice_t *handle, int ordinal) { ANSWER(give(handle, ordinal)); }
hipError_t hipDeviceGetName(char *name, int length, hipDevice_t) {
    ANSWER(snprintf(name, length, "Stand-in"), SUCCESS);
}
hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t) { ANSWER(give(bytes, MEMORY_BYTES)); }
hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t which, int ordinal) {
    ANSWER(give(value, attribute_of(devices[ordinal], which)));
}
hipError_t hipGetDeviceProperties(hipDeviceProp_t *all, int ordinal) {
    ANSWER(*all = {}, sprintf(all->gcnArchName, "%s:xnack-", devices[ordinal].architecture.c_str()), SUCCESS);
}
hipError_t hipDevicePrimaryCtxRetain(hipCtx_t *context, hipDevice_t ordinal) {
    ANSWER(give(context, &devices[ordinal]));
}
hipError_t hipDeviceGetPCIBusId(char *name, int length, int ordinal) {
    ANSWER(name_bus(name, length, ordinal));
}
hipError_t hipDeviceSynchronize() { ANSWER(finish_all(device), device.crash); }
hipError_t hipGetDevice(int *ordinal) { ANSWER(give(ordinal, current)); }
hipError_t hipSetDevice(int ordinal) { ANSWER(give(&current, ordinal)); }

hipError_t hipMemGetInfo(size_t *free, size_t *total) {
    ANSWER(*total = MEMORY_BYTES, give(free, free_bytes(device)));
}
hipError_t hipMalloc(void **address, size_t bytes) { ANSWER(allocate(device, Kind::device, address, bytes)); }
hipError_t hipHostMalloc(void **address, size_t bytes, unsigned) {
    ANSWER(allocate(device, Kind::pinned, address, bytes));
}
hipError_t hipMallocManaged(void **address, size_t bytes, unsigned) {
    ANSWER(allocate(device, Kind::managed, address, bytes));
}
hipError_t hipFree(void *address) { ANSWER(release(address, false)); }
hipError_t hipHostFree(void *address) { ANSWER(release(address, true)); }

hipError_t hipDrvPointerGetAttributes(unsigned count, hipPointer_attribute *which, void **places,
                                      void *address) {
    return on_device(__func__, [&](Device &) {
        for (unsigned i = 0; i < count; i++) pointer_attribute(which[i], places[i], address);
        return SUCCESS;
    });
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind, hipStream_t stream) {
    ANSWER(copy(device, stream, to, 0, from, 0, bytes, 1));
}
hipError_t hipMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t row_bytes,
                            size_t rows, hipMemcpyKind, hipStream_t stream) {
    ANSWER(copy(device, stream, to, to_pitch, from, from_pitch, row_bytes, rows));
}
hipError_t hipMemsetD8Async(void *to, unsigned char pattern, size_t count, hipStream_t stream) {
    ANSWER(fill(device, stream, to, pattern, 1, count));
}
hipError_t hipMemsetD16Async(void *to, unsigned short pattern, size_t count, hipStream_t stream) {
    ANSWER(fill(device, stream, to, pattern, 2, count));
}
hipError_t hipMemsetD32Async(void *to, int pattern, size_t count, hipStream_t stream) {
    ANSWER(fill(device, stream, to, pattern, 4, count));
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
    ANSWER(create_stream(device, out(stream), flags != hipStreamNonBlocking));
}
hipError_t hipStreamDestroy(hipStream_t stream) { ANSWER(destroy_stream(stream)); }
hipError_t hipStreamSynchronize(hipStream_t stream) { ANSWER(finish(device, stream)); }
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned) {
    ANSWER(queue_after(device, stream, event));
}
hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned) { ANSWER(create_event(device, out(event))); }
hipError_t hipEventDestroy(hipEvent_t event) { ANSWER(destroy_event(event)); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) { ANSWER(record(device, event, stream)); }
hipError_t hipEventQuery(hipEvent_t event) { ANSWER(query(event)); }
hipError_t hipEventSynchronize(hipEvent_t event) { ANSWER(wait_for(event)); }
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t end) {
    ANSWER(elapsed(milliseconds, start, end));
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    ANSWER(load(device, out(module), image));
}
hipError_t hipModuleUnload(hipModule_t module) { ANSWER(unload(module)); }
hipError_t hipModuleGetFunction(hipFunction_t *kernel, hipModule_t module, const char *name) {
    ANSWER(find_kernel(out(kernel), module, name));
}
hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute which, hipFunction_t) {
    ANSWER(give(value, which == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? GROUP_SIZE : 0));
}
hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *groups, hipFunction_t, int group_size,
                                                              size_t local_bytes) {
    ANSWER(give(groups, groups_in_unit(device, group_size, local_bytes)));
}
hipError_t hipModuleLaunchKernel(hipFunction_t kernel, unsigned x, unsigned y, unsigned z, unsigned a,
                                 unsigned b, unsigned c, unsigned local_bytes, hipStream_t stream,
                                 void **parameters, void **) {
    ANSWER(start(device, kernel, {x, y, z}, {a, b, c}, local_bytes, stream, parameters, false));
}
hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t kernel, unsigned x, unsigned y, unsigned z,
                                            unsigned a, unsigned b, unsigned c, unsigned local_bytes,
                                            hipStream_t stream, void **parameters) {
    ANSWER(start(device, kernel, {x, y, z}, {a, b, c}, local_bytes, stream, parameters, true));
}
