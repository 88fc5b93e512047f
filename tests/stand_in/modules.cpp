// Code is a line that names an architecture and a text. Texts are kept in STAND_IN_TEXTS, where `compile`
// turns each into a library on first use. A real compiler's output loads too, as a kernel that does nothing.
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>

#include "machine.h"

namespace {

const std::string MARK = "stand-in";

std::string path_of(const std::string &name) { return getenv("STAND_IN_TEXTS") + ("/" + name); }

std::string temporary(const std::string &path) { return path + "~" + std::to_string(getpid()); }

bool compile(const std::string &text, const std::string &library) {
    if (access(library.c_str(), F_OK) == 0) return true;
    const std::string output = temporary(library);
    const char *command[] = {SOURCE_FOLDER "/compile", text.c_str(), output.c_str(), nullptr};
    pid_t child;
    int status;
    return !posix_spawn(&child, command[0], nullptr, nullptr, const_cast<char **>(command), environ) &&
           waitpid(child, &status, 0) == child && !status && !rename(output.c_str(), library.c_str());
}

// Kernels find the device's builtins in the global scope.
void share_builtins() {
    Dl_info found;
    dladdr(&device::item, &found);
    dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

} // namespace

std::string record_text(const std::string &architecture, const std::string &options,
                        const std::string &text) {
    const std::string whole = "//" + options + "\n" + text;
    const std::string name =
        std::to_string(std::hash<std::string>()(whole)) + (architecture[0] == 'g' ? ".hip" : ".cu");
    std::ofstream(temporary(path_of(name))) << whole;
    rename(temporary(path_of(name)).c_str(), path_of(name).c_str());
    return MARK + " " + architecture + " " + name;
}

Status load(Device &device, void **handle, const void *image) {
    const char *code = static_cast<const char *>(image);
    std::string mark, architecture, name;
    std::istringstream(code) >> mark >> architecture >> name;
    if (mark == MARK && architecture != device.architecture)
        return misuse(WRONG_ARCHITECTURE, "code for " + architecture);
    if (mark != MARK && strncmp(code, "\177ELF", 4) && !strstr(code, ".entry")) return INVALID_IMAGE;
    void *library = nullptr;
    if (mark == MARK) {
        if (!compile(path_of(name), path_of(name + ".so")))
            return misuse(INVALID_IMAGE, "g++ refused " + name);
        share_builtins();
        if (!(library = dlopen(path_of(name + ".so").c_str(), RTLD_NOW)))
            return misuse(INVALID_IMAGE, dlerror());
    }
    auto *module = make<Module>(device, "modules");
    module->library = library;
    module->local_bytes = device.plain_local_bytes;
    return give(handle, module);
}

Status unload(void *handle) {
    auto *module = find<Module>(handle);
    if (!module) return misuse(INVALID_HANDLE, "an unload of what is no module");
    if (module->pending_launches) return misuse(INVALID_VALUE, "an unload of a kernel that is queued");
    if (module->library) dlclose(module->library);
    destroy(module, "modules");
    return SUCCESS;
}

Status find_kernel(void **kernel, void *handle, const char *name) {
    auto *module = find<Module>(handle);
    if (!module || (module->library && !dlsym(module->library, name)))
        return misuse(INVALID_HANDLE, "no such kernel");
    if (module->library) module->entry = static_cast<Entry *>(dlsym(module->library, "stand_in_entry"));
    return give(kernel, module);
}

Status allow_local_bytes(void *kernel, size_t bytes) {
    auto *module = find<Module>(kernel);
    if (!module || bytes > module->device->local_bytes)
        return misuse(INVALID_VALUE, "too much local memory allowed");
    return give(&module->local_bytes, bytes);
}

int groups_in_unit(Device &device, int group_size, size_t local_bytes) {
    return std::min<size_t>(
        {32, size_t(UNIT_SIZE / group_size), device.local_bytes / std::max<size_t>(local_bytes, 1)});
}

Status launch(Device &device, void *kernel, Three groups, Three group, size_t local_bytes, void *stream,
              void **parameters, bool is_cooperative) {
    auto *module = find<Module>(kernel);
    if (!module || module->device != &device)
        return misuse(INVALID_HANDLE, "a launch of no kernel of this device");
    const size_t count = size_t{groups.x} * groups.y * groups.z, size = size_t{group.x} * group.y * group.z;
    if (!count || !size || size > GROUP_SIZE || local_bytes > module->local_bytes)
        return misuse(INVALID_VALUE, "a launch that is empty or beyond the device's limits");
    if (is_cooperative && count > size_t(groups_in_unit(device, size, local_bytes)) * COMPUTE_UNITS)
        return misuse(TOO_MANY_TO_COOPERATE, "a cooperative launch of too many groups");
    if (!module->entry) return enqueue(device, stream, nullptr);

    std::vector<std::string> values;
    for (auto *bytes = module->entry->sizes; *bytes; bytes++)
        values.emplace_back(static_cast<char *>(parameters[values.size()]), *bytes);
    const Grid grid{groups, group, unsigned(device.wave_size), local_bytes,
                    is_cooperative ? count : COMPUTE_UNITS};
    module->pending_launches++;
    const Status status = enqueue(device, stream, [=, &device]() mutable {
        std::vector<void *> pointers;
        for (auto &value : values) pointers.push_back(value.data());
        if (const char *why = execute(grid, *module->entry, pointers.data()))
            device.crash = misuse(LAUNCH_FAILED, why);
        module->pending_launches--;
        tell_watchers(device, Done::kernel, count * size);
    });
    if (status) module->pending_launches--;
    return status;
}
