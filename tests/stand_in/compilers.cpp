// NVRTC, hipRTC and AMD's list of architectures. They only keep the text: g++ compiles it when it is loaded,
// and the real compilers do when the tests have ended.
#define __HIP_PLATFORM_AMD__
#include <amd_comgr/amd_comgr.h>
#include <hip/hiprtc.h>
#include <nvrtc.h>

#include <algorithm>
#include <cstring>

#include "machine.h"

namespace {

const int CAPABILITIES[] = {70, 75, 80, 86, 89, 90};
const char *const AMD_NAMES[] = {"amdgcn-amd-amdhsa--gfx90a", "amdgcn-amd-amdhsa--gfx942",
                                 "amdgcn-amd-amdhsa--gfx1100"};

struct Program {
    std::string text, code, log = "the stand-in's log";
};

template <class Handle> Program &program(Handle handle) { return *reinterpret_cast<Program *>(handle); }

template <class Handle> Status create(Handle *handle, const char *text) {
    live("programs")++;
    return give(handle, new Program{text});
}

template <class Handle> Status destroy_program(Handle *handle) {
    live("programs")--;
    delete &program(*handle);
    return give(handle, nullptr);
}

// The first option names the architecture.
Status compile(Program &program, int count, const char *const *options) {
    std::string rest;
    for (int i = 1; i < count; i++) rest += std::string(" ") + options[i];
    program.code = record_text(strchr(options[0], '=') + 1, rest, program.text);
    return SUCCESS;
}

Status measure(const std::string &text, size_t *bytes) { return give(bytes, text.size() + 1); }

Status read(const std::string &text, char *place) {
    strcpy(place, text.c_str());
    return SUCCESS;
}

} // namespace

#define ANSWER(Result, ...) \
    Call call(__func__); \
    return Result(call.status ? call.status : (__VA_ARGS__))
#define NVRTC(...) ANSWER(nvrtcResult, __VA_ARGS__)
#define HIPRTC(...) ANSWER(hiprtcResult, __VA_ARGS__)
#define COMGR(...) ANSWER(amd_comgr_status_t, __VA_ARGS__)

const char *nvrtcGetErrorString(nvrtcResult status) { return words_for(status); }
nvrtcResult nvrtcVersion(int *major, int *minor) { NVRTC(*major = 12, give(minor, 9)); }
nvrtcResult nvrtcGetNumSupportedArchs(int *count) { NVRTC(give(count, std::size(CAPABILITIES))); }
nvrtcResult nvrtcGetSupportedArchs(int *all) {
    NVRTC(std::copy_n(CAPABILITIES, std::size(CAPABILITIES), all), SUCCESS);
}
nvrtcResult nvrtcCreateProgram(nvrtcProgram *handle, const char *text, const char *, int, const char *const *,
                               const char *const *) {
    NVRTC(create(handle, text));
}
nvrtcResult nvrtcDestroyProgram(nvrtcProgram *handle) { NVRTC(destroy_program(handle)); }
nvrtcResult nvrtcCompileProgram(nvrtcProgram handle, int count, const char *const *options) {
    NVRTC(compile(program(handle), count, options));
}
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram handle, size_t *bytes) {
    NVRTC(measure(program(handle).log, bytes));
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram handle, char *place) { NVRTC(read(program(handle).log, place)); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram handle, size_t *bytes) {
    NVRTC(measure(program(handle).code, bytes));
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram handle, char *place) { NVRTC(read(program(handle).code, place)); }

const char *hiprtcGetErrorString(hiprtcResult status) { return words_for(status); }
hiprtcResult hiprtcCreateProgram(hiprtcProgram *handle, const char *text, const char *, int, const char **,
                                 const char **) {
    HIPRTC(create(handle, text));
}
hiprtcResult hiprtcDestroyProgram(hiprtcProgram *handle) { HIPRTC(destroy_program(handle)); }
hiprtcResult hiprtcCompileProgram(hiprtcProgram handle, int count, const char **options) {
    HIPRTC(compile(program(handle), count, options));
}
hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram handle, size_t *bytes) {
    HIPRTC(measure(program(handle).log, bytes));
}
hiprtcResult hiprtcGetProgramLog(hiprtcProgram handle, char *place) {
    HIPRTC(read(program(handle).log, place));
}
hiprtcResult hiprtcGetCodeSize(hiprtcProgram handle, size_t *bytes) {
    HIPRTC(measure(program(handle).code, bytes));
}
hiprtcResult hiprtcGetCode(hiprtcProgram handle, char *place) { HIPRTC(read(program(handle).code, place)); }

amd_comgr_status_t amd_comgr_get_isa_count(size_t *count) { COMGR(give(count, std::size(AMD_NAMES))); }
amd_comgr_status_t amd_comgr_get_isa_name(size_t index, const char **name) {
    COMGR(give(name, AMD_NAMES[index]));
}
