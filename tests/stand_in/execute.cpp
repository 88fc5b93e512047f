// A work-item runs on a fiber until it returns or has to wait. A fiber whose work-item returns takes the
// next.
#include "execute.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <list>
#include <vector>

device::Item *device::item;

namespace {

constexpr size_t STACK_BYTES = 2 << 20;

enum class State { ready, at_barrier, at_meeting, among_active, returned };

struct Fiber {
    ucontext_t context;
    void *stack = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
};

struct WorkItem {
    State state = State::ready;
    Fiber *fiber = nullptr;
    unsigned long awaited = 0;
    unsigned value = 0;
    const device::Meeting *meeting = nullptr;
    // The calls and loops that it is in, outermost first, with each loop's trip. Code is laid out in the
    // order of its text, so the least of these is the furthest behind.
    std::vector<uintptr_t> place;
};

struct Group {
    Three index;
    std::vector<WorkItem> items;
    std::vector<long double> local_memory;
    size_t left;
};

// Only one launch runs at a time.
const Grid *grid;
const Entry *entry;
void **parameters;
ucontext_t scheduler;
std::vector<Fiber *> &idle = *new std::vector<Fiber *>;
Group *group;
size_t number;
device::Item visible;
unsigned pauses;
bool has_paused;
// Each lasts for one round, in which all of its lanes run.
std::list<device::Meeting> &meetings = *new std::list<device::Meeting>;

WorkItem &current() { return group->items[number]; }

Three split(size_t flat, Three size) {
    return {unsigned(flat % size.x), unsigned(flat / size.x % size.y), unsigned(flat / size.x / size.y)};
}

void show_current() {
    visible = {split(number, grid->group), group->index, unsigned(number % grid->wave_size), grid->wave_size,
               group->local_memory.data()};
}

void leave(State state) {
    current().state = state;
    swapcontext(&current().fiber->context, &scheduler);
}

void run_fiber() {
    for (;;) {
        entry->run(parameters);
        Fiber *fiber = current().fiber;
        current() = {State::returned};
        group->left--;
        const bool is_next_new = number + 1 < group->items.size() && !group->items[number + 1].fiber &&
                                 group->items[number + 1].state == State::ready;
        if (is_next_new) {
            number++;
            current().fiber = fiber;
            show_current();
        } else {
            idle.push_back(fiber);
            swapcontext(&fiber->context, &scheduler);
        }
    }
}

Fiber *take_fiber() {
    if (!idle.empty()) {
        Fiber *fiber = idle.back();
        idle.pop_back();
        return fiber;
    }
    auto *fiber = new Fiber;
    getcontext(&fiber->context);
    fiber->context.uc_stack = {fiber->stack, 0, STACK_BYTES};
    makecontext(&fiber->context, run_fiber, 0);
    return fiber;
}

bool run_ready() {
    bool has_run = false;
    for (number = 0; number < group->items.size(); number++) {
        if (current().state != State::ready) continue;
        if (!current().fiber) current().fiber = take_fiber();
        show_current();
        swapcontext(&scheduler, &current().fiber->context);
        has_run = true;
    }
    return has_run;
}

template <class Test> unsigned long lanes_where(WorkItem *wave, size_t width, Test test) {
    unsigned long lanes = 0;
    for (size_t lane = 0; lane < width; lane++) lanes |= static_cast<unsigned long>(test(wave[lane])) << lane;
    return lanes;
}

void hold_meeting(WorkItem *wave, unsigned long lanes) {
    device::Meeting &meeting = meetings.emplace_back();
    meeting.lanes = lanes;
    for (size_t lane = 0; lane < 64; lane++) {
        // What an absent lane gives is not defined.
        meeting.values[lane] = lanes >> lane & 1 ? wave[lane].value : 0xA5A5A5A5;
        if (lanes >> lane & 1) wave[lane].state = State::ready, wave[lane].meeting = &meeting;
    }
}

void release_wave(WorkItem *wave, size_t width) {
    const auto alive = lanes_where(wave, width, [](auto &item) { return item.state != State::returned; });
    const WorkItem *behind = nullptr;
    for (WorkItem *first = wave; first < wave + width; first++) {
        if (first->state == State::among_active && (!behind || first->place < behind->place)) behind = first;
        if (first->state != State::at_meeting) continue;
        const auto here = lanes_where(wave, width, [&](auto &item) {
            return item.state == State::at_meeting && item.awaited == first->awaited;
        });
        if (here == (first->awaited & alive)) hold_meeting(wave, here);
    }
    if (behind && !lanes_where(wave, width, [](auto &item) { return item.state == State::ready; }))
        hold_meeting(wave, lanes_where(wave, width, [&](auto &item) {
                         return item.state == State::among_active && item.place == behind->place;
                     }));
}

void release_waiting() {
    auto &items = group->items;
    for (size_t first = 0; first < items.size(); first += grid->wave_size)
        release_wave(&items[first], std::min<size_t>(grid->wave_size, items.size() - first));
    size_t waiting = 0, votes = 0;
    for (auto &item : items)
        if (item.state == State::at_barrier) waiting++, votes += item.value;
    if (waiting < group->left) return;
    for (auto &item : items)
        if (item.state == State::at_barrier) item.state = State::ready, item.value = votes;
}

} // namespace

const char *execute(const Grid &shape, const Entry &code, void **values) {
    grid = &shape, entry = &code, parameters = values, device::item = &visible, pauses = 0;
    const size_t count = size_t{shape.groups.x} * shape.groups.y * shape.groups.z;
    const size_t size = shape.group.x * shape.group.y * shape.group.z;
    std::list<Group> resident;
    for (size_t next = 0; next < count || !resident.empty();) {
        // Another group starts early only if one may be waiting for it.
        if (next < count && (resident.empty() || (has_paused && resident.size() < shape.resident_groups))) {
            resident.push_back({split(next++, shape.groups), std::vector<WorkItem>(size), {}, size});
            auto &memory = resident.back().local_memory;
            memory.resize(shape.local_bytes / sizeof(long double) + 1);
            std::fill_n(reinterpret_cast<char *>(memory.data()), shape.local_bytes, 0xA5);
        }
        has_paused = false;
        for (Group &each : resident) {
            group = &each;
            if (!run_ready()) return "work-items wait for each other at different barriers";
        }
        meetings.clear();
        resident.remove_if([](Group &each) { return !each.left; });
        for (Group &each : resident) group = &each, release_waiting();
    }
    return nullptr;
}

namespace device {

const Meeting &meet(unsigned long lanes, unsigned value) {
    current().awaited = lanes, current().value = value;
    leave(State::at_meeting);
    return *current().meeting;
}

const Meeting &meet_active(unsigned value) {
    current().value = value;
    leave(State::among_active);
    return *current().meeting;
}

int barrier(bool vote) {
    current().value = vote;
    leave(State::at_barrier);
    return current().value;
}

void pause() {
    if (++pauses % 61) return;
    has_paused = true;
    leave(State::ready);
}

Loop::Loop() { current().place.insert(current().place.end(), {uintptr_t(__builtin_return_address(0)), 0}); }

Loop::~Loop() { current().place.resize(current().place.size() - 2); }

void Loop::next_trip() {
    current().place.back()++;
    pause();
}

void enter_call(void *site) { current().place.push_back(uintptr_t(site)); }

void leave_call() { current().place.pop_back(); }

} // namespace device
