// CUDA's driver API, with the names, types and constants of NVIDIA's header.
#include <cuda.h>
#include <unistd.h>

#include <cstdio>

#include "machine.h"

namespace {

Device *const devices = new Device[2]{
    {"sm_" + std::to_string(setting("STAND_IN_CAPABILITY", 90)), 0, 32, 227 << 10, 48 << 10},
    {"sm_80", 1, 32, 163 << 10, 48 << 10},
};

// A context is the address of its device.
thread_local Device *current;
thread_local std::vector<Device *> beneath;
pid_t started_in;

template <class Body> CUresult answer(const char *name, Body body) {
    Call call(name);
    if (call.status) return CUresult(call.status);
    return CUresult(started_in == getpid() ? body() : NOT_INITIALISED);
}

template <class Body> CUresult in_context(const char *name, Body body) {
    return answer(name, [&] {
        if (!current) return misuse(INVALID_CONTEXT, std::string(name) + " with no current context");
        return current->crash ? current->crash : body(*current);
    });
}

void *at(CUdeviceptr address) { return reinterpret_cast<void *>(address); }

int attribute_of(const Device &device, CUdevice_attribute which) {
    const int capability = std::stoi(device.architecture.substr(3));
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return GROUP_SIZE;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return device.wave_size;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return LARGEST_PITCH;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return COMPUTE_UNITS;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return UNIT_SIZE;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return capability % 10;
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: return 1;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return device.local_bytes;
    default: return misuse(SUCCESS, "a device attribute that the stand-in lacks");
    }
}

Status pointer_attribute(CUpointer_attribute which, void *place, CUdeviceptr address) {
    const Allocation *found = known_to(devices, at(address));
    auto *number = static_cast<int *>(place);
    switch (which) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return give(number, !found                        ? 0
                            : found->kind == Kind::pinned ? CU_MEMORYTYPE_HOST
                                                          : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return give(number, found && found->kind == Kind::managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return give(number, found ? found->device->ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return give(static_cast<CUdeviceptr *>(place), found && current ? address : 0);
    default: return misuse(INVALID_VALUE, "a pointer attribute that the stand-in lacks");
    }
}

Status start(Device &device, CUfunction kernel, Three groups, Three group, unsigned local_bytes,
             CUstream stream, void **parameters, bool is_cooperative) {
    if (groups.x > INT32_MAX || groups.y > 65535 || groups.z > 65535 || group.z > 64)
        return misuse(INVALID_VALUE, "a launch beyond CUDA's limits");
    return launch(device, kernel, groups, group, local_bytes, stream, parameters, is_cooperative);
}

} // namespace

#define ANSWER(...) return answer(__func__, [&] { return __VA_ARGS__; })
#define IN_CONTEXT(...) return in_context(__func__, [&](Device &device) { return __VA_ARGS__; })

CUresult cuInit(unsigned) {
    if (!started_in) started_in = getpid();
    ANSWER(SUCCESS);
}

CUresult cuGetErrorString(CUresult status, const char **words) {
    return CUresult(give(words, words_for(status)));
}
CUresult cuDriverGetVersion(int *version) { ANSWER(give(version, setting("STAND_IN_CUDA", 12080))); }
CUresult cuDeviceGetCount(int *count) { ANSWER(give(count, 2)); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { ANSWER(give(device, ordinal)); }
CUresult cuDeviceGetName(char *name, int length, CUdevice) {
    ANSWER(snprintf(name, length, "Stand-in"), SUCCESS);
}
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) { ANSWER(give(bytes, MEMORY_BYTES)); }
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
    ANSWER(give(value, attribute_of(devices[device], which)));
}
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ANSWER(live("contexts") += !std::exchange(devices[device].has_context, true),
           give(context, &devices[device]));
}
CUresult cuDeviceGetPCIBusId(char *name, int length, CUdevice device) {
    ANSWER(name_bus(name, length, device));
}
CUresult cuCtxSynchronize() { IN_CONTEXT(finish_all(device), device.crash); }
CUresult cuCtxGetCurrent(CUcontext *context) { ANSWER(give(context, current)); }
CUresult cuCtxSetCurrent(CUcontext context) { ANSWER(give(&current, context)); }
CUresult cuCtxPushCurrent(CUcontext context) { ANSWER(beneath.push_back(current), give(&current, context)); }
CUresult cuCtxPopCurrent(CUcontext *) { ANSWER(current = beneath.back(), beneath.pop_back(), SUCCESS); }

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    IN_CONTEXT(*total = MEMORY_BYTES, give(free, free_bytes(device)));
}
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    IN_CONTEXT(allocate(device, Kind::device, out(address), bytes));
}
CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned) {
    IN_CONTEXT(allocate(device, Kind::pinned, address, bytes));
}
CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned) {
    IN_CONTEXT(allocate(device, Kind::managed, out(address), bytes));
}
CUresult cuMemFree(CUdeviceptr address) { IN_CONTEXT(release(at(address), false)); }
CUresult cuMemFreeHost(void *address) { IN_CONTEXT(release(address, true)); }

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *which, void **places,
                                CUdeviceptr address) {
    return answer(__func__, [&] {
        for (unsigned i = 0; i < count; i++) pointer_attribute(which[i], places[i], address);
        return SUCCESS;
    });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    IN_CONTEXT(copy(device, stream, at(to), 0, at(from), 0, bytes, 1));
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *c, CUstream stream) {
    void *to = c->dstMemoryType == CU_MEMORYTYPE_HOST ? c->dstHost : at(c->dstDevice);
    const void *from = c->srcMemoryType == CU_MEMORYTYPE_HOST ? c->srcHost : at(c->srcDevice);
    IN_CONTEXT(
        copy(device, stream, to, c->dstPitch, from, c->srcPitch, c->WidthInBytes, c->Height * c->Depth));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char pattern, size_t count, CUstream stream) {
    IN_CONTEXT(fill(device, stream, at(to), pattern, 1, count));
}
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short pattern, size_t count, CUstream stream) {
    IN_CONTEXT(fill(device, stream, at(to), pattern, 2, count));
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned pattern, size_t count, CUstream stream) {
    IN_CONTEXT(fill(device, stream, at(to), pattern, 4, count));
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    IN_CONTEXT(create_stream(device, out(stream), flags != CU_STREAM_NON_BLOCKING));
}
CUresult cuStreamDestroy(CUstream stream) { IN_CONTEXT(destroy_stream(stream)); }
CUresult cuStreamSynchronize(CUstream stream) { IN_CONTEXT(finish(device, stream)); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
    IN_CONTEXT(queue_after(device, stream, event));
}
CUresult cuEventCreate(CUevent *event, unsigned) { IN_CONTEXT(create_event(device, out(event))); }
CUresult cuEventDestroy(CUevent event) { IN_CONTEXT(destroy_event(event)); }
CUresult cuEventRecord(CUevent event, CUstream stream) { IN_CONTEXT(record(device, event, stream)); }
CUresult cuEventQuery(CUevent event) { IN_CONTEXT(query(event)); }
CUresult cuEventSynchronize(CUevent event) { IN_CONTEXT(wait_for(event)); }
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    IN_CONTEXT(elapsed(milliseconds, start, end));
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    IN_CONTEXT(load(device, out(module), image));
}
CUresult cuModuleUnload(CUmodule module) { IN_CONTEXT(unload(module)); }
CUresult cuModuleGetFunction(CUfunction *kernel, CUmodule module, const char *name) {
    IN_CONTEXT(find_kernel(out(kernel), module, name));
}
CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction) {
    IN_CONTEXT(give(value, which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? GROUP_SIZE : 0));
}
CUresult cuFuncSetAttribute(CUfunction kernel, CUfunction_attribute which, int value) {
    IN_CONTEXT(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? allow_local_bytes(kernel, value)
                                                                        : SUCCESS);
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *groups, CUfunction, int group_size,
                                                     size_t local_bytes) {
    IN_CONTEXT(give(groups, groups_in_unit(device, group_size, local_bytes)));
}
CUresult cuLaunchKernel(CUfunction kernel, unsigned x, unsigned y, unsigned z, unsigned a, unsigned b,
                        unsigned c, unsigned local_bytes, CUstream stream, void **parameters, void **) {
    IN_CONTEXT(start(device, kernel, {x, y, z}, {a, b, c}, local_bytes, stream, parameters, false));
}
CUresult cuLaunchCooperativeKernel(CUfunction kernel, unsigned x, unsigned y, unsigned z, unsigned a,
                                   unsigned b, unsigned c, unsigned local_bytes, CUstream stream,
                                   void **parameters) {
    IN_CONTEXT(start(device, kernel, {x, y, z}, {a, b, c}, local_bytes, stream, parameters, true));
}
