#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "machine.h"

namespace {

constexpr size_t PAGE = 1 << 16;

auto &allocations = *new std::map<char *, Allocation>;

size_t in_pages(size_t bytes) { return (bytes + PAGE - 1) / PAGE * PAGE; }

char *reserve(size_t bytes, int access) {
    return static_cast<char *>(
        mmap(nullptr, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

char *first_gap(Device &device, size_t bytes) {
    if (!device.memory) device.memory = reserve(MEMORY_BYTES, PROT_NONE);
    char *start = device.memory, *end = start + MEMORY_BYTES;
    for (auto next = allocations.lower_bound(start); next != allocations.end(); next++) {
        if (next->first >= end || next->first >= start + bytes) break;
        start = next->first + in_pages(next->second.bytes);
    }
    if (start + bytes > end) return nullptr;
    device.used_span = std::max(device.used_span, start - device.memory + in_pages(bytes));
    return start;
}

// The host's own memory passes. The vendor's must hold all of the bytes.
bool is_whole(const void *start, size_t bytes) {
    return !allocation_at(start) || allocation_at(start, bytes);
}

bool is_on_device(const void *start) {
    return allocation_at(start) && allocation_at(start)->kind == Kind::device;
}

} // namespace

void with_memory(Device &device, const std::function<void()> &work) {
    mprotect(device.memory, device.used_span, PROT_READ | PROT_WRITE);
    work();
    mprotect(device.memory, device.used_span, PROT_NONE);
}

const Allocation *allocation_at(const void *address, size_t bytes) {
    auto *start = static_cast<char *>(const_cast<void *>(address));
    auto found = allocations.upper_bound(start);
    if (found == allocations.begin()) return nullptr;
    found--;
    return start + bytes <= found->first + found->second.bytes ? &found->second : nullptr;
}

const Allocation *known_to(const Device *vendors_devices, const void *address) {
    const Allocation *found = allocation_at(address);
    return found && found->device == &vendors_devices[found->device->ordinal] ? found : nullptr;
}

size_t free_bytes(Device &device) {
    size_t left = MEMORY_BYTES;
    for (auto &[_, allocation] : allocations)
        if (allocation.device == &device && allocation.kind == Kind::device)
            left -= in_pages(allocation.bytes);
    return left;
}

Status allocate(Device &device, Kind kind, void **address, size_t bytes) {
    if (!bytes) return misuse(INVALID_VALUE, "an allocation of no bytes");
    if (bytes > MEMORY_BYTES) return OUT_OF_MEMORY;
    char *start = kind == Kind::device ? first_gap(device, bytes) : reserve(bytes, PROT_READ | PROT_WRITE);
    if (!start) return OUT_OF_MEMORY;
    // Real memory does not start as zeros.
    with_memory(device, [&] { memset(start, 0xA5, std::min(bytes, size_t{4} << 20)); });
    allocations[start] = {&device, kind, bytes};
    live("allocations")++;
    *address = start;
    return SUCCESS;
}

Status release(void *address, bool is_pinned) {
    auto found = allocations.find(static_cast<char *>(address));
    if (found == allocations.end() || (found->second.kind == Kind::pinned) != is_pinned)
        return misuse(INVALID_VALUE, "a free of what is no such allocation");
    finish_all(*found->second.device);
    if (found->second.kind == Kind::device) madvise(address, in_pages(found->second.bytes), MADV_DONTNEED);
    else munmap(address, found->second.bytes);
    allocations.erase(found);
    live("allocations")--;
    return SUCCESS;
}

Status copy(Device &device, void *stream, void *to, size_t to_pitch, const void *from, size_t from_pitch,
            size_t row_bytes, size_t rows) {
    if (rows > 1 &&
        (std::min(to_pitch, from_pitch) < row_bytes || std::max(to_pitch, from_pitch) > LARGEST_PITCH))
        return misuse(INVALID_VALUE, "a copy with a pitch out of range");
    if (!is_whole(to, (rows - 1) * to_pitch + row_bytes) ||
        !is_whole(from, (rows - 1) * from_pitch + row_bytes))
        return misuse(INVALID_VALUE, "a copy past the end of an allocation");
    const Done what = !is_on_device(to)    ? Done::copy_out
                      : is_on_device(from) ? Done::copy_within
                                           : Done::copy_in;
    return enqueue(device, stream, [=, &device] {
        tell_watchers(device, what, rows * row_bytes);
        for (size_t row = 0; row < rows; row++)
            memcpy(static_cast<char *>(to) + row * to_pitch,
                   static_cast<const char *>(from) + row * from_pitch, row_bytes);
    });
}

Status fill(Device &device, void *stream, void *to, uint32_t pattern, size_t pattern_bytes, size_t count) {
    if (!allocation_at(to, pattern_bytes * count) || reinterpret_cast<uintptr_t>(to) % pattern_bytes)
        return misuse(INVALID_VALUE, "a fill that is misaligned, or outside an allocation");
    return enqueue(device, stream, [=, &device] {
        tell_watchers(device, Done::fill, pattern_bytes * count);
        if (pattern_bytes == 1) memset(to, pattern, count);
        else if (pattern_bytes == 2) std::fill_n(static_cast<uint16_t *>(to), count, pattern);
        else std::fill_n(static_cast<uint32_t *>(to), count, pattern);
    });
}
