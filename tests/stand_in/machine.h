// The devices behind both vendors' APIs. Work waits until something needs it to have ended, so a missing wait
// gives a stale result every time, and device memory can be touched only while work runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "execute.h"

// The numbers that both vendors use.
enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALISED = 3,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    WRONG_ARCHITECTURE = 209,
    INVALID_HANDLE = 400,
    NOT_READY = 600,
    LAUNCH_FAILED = 719,
    TOO_MANY_TO_COOPERATE = 720,
};

constexpr size_t MEMORY_BYTES = size_t{4} << 30;
// Far below a real device's, so that tests reach it.
constexpr size_t LARGEST_PITCH = 1 << 20;
constexpr int COMPUTE_UNITS = 4, UNIT_SIZE = 2048, GROUP_SIZE = 1024;
// Each device has a bus of its own, in the order of their ordinals.
constexpr unsigned PCI_DOMAIN = 0x1A, FIRST_BUS = 0xC0;

struct Work;

struct Device {
    std::string architecture;
    int ordinal, wave_size;
    size_t local_bytes;
    // What a kernel may have without asking.
    size_t plain_local_bytes;
    bool has_context = false;
    // Set by a kernel that cannot end. As on a real device, it stays.
    Status crash = SUCCESS;
    char *memory = nullptr;
    size_t used_span = 0;
    std::shared_ptr<Work> last_default;
};

enum class Kind { device, pinned, managed };

struct Allocation {
    Device *device;
    Kind kind;
    size_t bytes;
};

// A stream, an event or a module.
struct Object {
    Device *device;
    virtual ~Object() = default;
};

struct Stream : Object {
    bool is_blocking;
    std::shared_ptr<Work> last;
};

struct Event : Object {
    std::shared_ptr<Work> work;
    int queries = 0;
};

// A module is also the handle of its one kernel.
struct Module : Object {
    void *library = nullptr;
    Entry *entry = nullptr;
    size_t local_bytes;
    int pending_launches = 0;
};

// Holds the one lock, counts the call, and fails it if a test has asked for that.
struct Call {
    explicit Call(const char *name);
    std::lock_guard<std::recursive_mutex> lock;
    int status;
};

// Notes a breach of the vendors' rules, which fails the running test.
Status misuse(Status status, const std::string &what);

// The objects of this kind that are alive.
long &live(const std::string &kind);

// How often a function has been called.
long count_of(const std::string &function);

enum class Done { kernel, copy_in, copy_out, copy_within, fill };

// These are told of each piece of work as it ends, with its work-items or its bytes.
std::vector<void (*)(const Device &, Done, size_t)> &watchers();
void tell_watchers(const Device &, Done, size_t amount);

// A number that a test may set in the environment.
int setting(const char *name, int otherwise);

const char *words_for(int status);
Status name_bus(char *name, int length, int ordinal);

const Allocation *allocation_at(const void *address, size_t bytes = 1);
const Allocation *known_to(const Device *vendors_devices, const void *address);
size_t free_bytes(Device &);
Status allocate(Device &, Kind, void **address, size_t bytes);
Status release(void *address, bool is_pinned);
Status copy(Device &, void *stream, void *to, size_t to_pitch, const void *from, size_t from_pitch,
            size_t row_bytes, size_t rows);
Status fill(Device &, void *stream, void *to, uint32_t pattern, size_t pattern_bytes, size_t count);

// Runs `work` with the device's memory open to it.
void with_memory(Device &, const std::function<void()> &work);

Status enqueue(Device &, void *stream, std::function<void()> run);
Status create_stream(Device &, void **stream, bool is_blocking);
Status destroy_stream(void *stream);
Status finish(Device &, void *stream);
void finish_all(Device &);
Status queue_after(Device &, void *stream, void *event);
Status create_event(Device &, void **event);
Status destroy_event(void *event);
Status record(Device &, void *event, void *stream);
Status query(void *event);
Status wait_for(void *event);
Status elapsed(float *milliseconds, void *start, void *end);

Status load(Device &, void **module, const void *image);
Status unload(void *module);
Status find_kernel(void **kernel, void *module, const char *name);
Status allow_local_bytes(void *kernel, size_t bytes);
int groups_in_unit(Device &, int group_size, size_t local_bytes);
Status launch(Device &, void *kernel, Three groups, Three group, size_t local_bytes, void *stream,
              void **parameters, bool is_cooperative);

// Keeps a text with its options, and gives what `load` accepts.
std::string record_text(const std::string &architecture, const std::string &options, const std::string &text);

std::set<Object *> &objects();

template <class T> T *make(Device &device, const char *kind) {
    auto *object = new T();
    object->device = &device;
    objects().insert(object);
    live(kind)++;
    return object;
}

void destroy(Object *, const char *kind);

// Null if the handle is not that of a live T.
template <class T> T *find(void *handle) {
    auto *object = static_cast<Object *>(handle);
    return objects().count(object) ? dynamic_cast<T *>(object) : nullptr;
}

template <class T> void **out(T *place) { return reinterpret_cast<void **>(place); }

template <class T, class V> Status give(T *place, V value) {
    *place = T(value);
    return SUCCESS;
}
