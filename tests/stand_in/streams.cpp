// Work is a graph, of which a wait runs only the part that it depends on.
#include <algorithm>
#include <chrono>

#include "machine.h"

struct Work {
    Device *device;
    std::function<void()> run;
    std::vector<std::shared_ptr<Work>> after;
    // The longest chain of waiting work that ends here, or zero once it has run.
    int depth = 1;
    std::chrono::steady_clock::time_point end;
};

namespace {

// A real queue also blocks its caller when it is this far ahead.
constexpr int LONGEST_CHAIN = 1024;

Status complete(const std::shared_ptr<Work> &work) {
    if (!work) return SUCCESS;
    if (work->depth) {
        for (auto &earlier : work->after) complete(earlier);
        if (work->run && !work->device->crash) with_memory(*work->device, work->run);
        *work = {work->device, nullptr, {}, 0, std::chrono::steady_clock::now()};
    }
    return work->device->crash;
}

// Null and 1 are the legacy default stream, and 2 (a thread's own default) is taken for it.
bool is_default(void *stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }

// Null if the stream is not a live one of this device.
std::shared_ptr<Work> add(Device &device, void *handle, std::function<void()> run,
                          std::shared_ptr<Work> also) {
    auto work = std::make_shared<Work>(Work{&device, std::move(run), {also}});
    if (is_default(handle)) {
        for (Object *object : objects())
            if (auto *other = find<Stream>(object); other && other->device == &device && other->is_blocking)
                work->after.push_back(other->last);
        work->after.push_back(device.last_default);
        device.last_default = work;
    } else {
        auto *stream = find<Stream>(handle);
        if (!stream || stream->device != &device) return nullptr;
        if (stream->is_blocking) work->after.push_back(device.last_default);
        work->after.push_back(stream->last);
        stream->last = work;
    }
    for (auto &earlier : work->after)
        if (earlier) work->depth = std::max(work->depth, earlier->depth + 1);
    if (work->depth > LONGEST_CHAIN) complete(work);
    return work;
}

Status bad_handle(const char *call) {
    return misuse(INVALID_HANDLE, std::string(call) + " with a handle that is dead, or of another device");
}

} // namespace

Status enqueue(Device &device, void *stream, std::function<void()> run) {
    return add(device, stream, std::move(run), nullptr) ? SUCCESS : bad_handle("work");
}

Status create_stream(Device &device, void **handle, bool is_blocking) {
    auto *stream = make<Stream>(device, "streams");
    stream->is_blocking = is_blocking;
    *handle = stream;
    return SUCCESS;
}

Status destroy_stream(void *handle) {
    auto *stream = find<Stream>(handle);
    if (!stream) return bad_handle("a stream's release");
    complete(stream->last);
    destroy(stream, "streams");
    return SUCCESS;
}

Status finish(Device &device, void *stream) {
    auto work = add(device, stream, nullptr, nullptr);
    return work ? complete(work) : bad_handle("a wait for a stream");
}

void finish_all(Device &device) {
    complete(device.last_default);
    for (Object *object : objects())
        if (auto *stream = find<Stream>(object); stream && stream->device == &device) complete(stream->last);
}

Status queue_after(Device &device, void *stream, void *handle) {
    auto *event = find<Event>(handle);
    return event && add(device, stream, nullptr, event->work) ? SUCCESS : bad_handle("a stream's wait");
}

Status create_event(Device &device, void **event) {
    *event = make<Event>(device, "events");
    return SUCCESS;
}

Status destroy_event(void *handle) {
    auto *event = find<Event>(handle);
    if (!event) return bad_handle("an event's release");
    destroy(event, "events");
    return SUCCESS;
}

Status record(Device &device, void *handle, void *stream) {
    auto *event = find<Event>(handle);
    if (!event || event->device != &device) return bad_handle("a record");
    event->work = add(device, stream, nullptr, nullptr);
    return event->work ? SUCCESS : bad_handle("a record");
}

// Whoever keeps asking sees the work end.
Status query(void *handle) {
    auto *event = find<Event>(handle);
    if (!event) return bad_handle("a query");
    return event->work && event->work->depth && ++event->queries < 3 ? NOT_READY : complete(event->work);
}

Status wait_for(void *handle) {
    auto *event = find<Event>(handle);
    return event ? complete(event->work) : bad_handle("a wait for an event");
}

Status elapsed(float *milliseconds, void *first, void *second) {
    auto *start = find<Event>(first), *end = find<Event>(second);
    if (!start || !end || !start->work || !end->work || start->device != end->device)
        return bad_handle("a timing");
    if (start->work->depth || end->work->depth)
        return misuse(NOT_READY, "a timing of an event yet to happen");
    *milliseconds = std::chrono::duration<float, std::milli>(end->work->end - start->work->end).count();
    return SUCCESS;
}
