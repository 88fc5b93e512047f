// Runs a launch on the calling thread. Compiled kernels include this too, so it includes nothing.
#pragma once

struct Three {
    unsigned x, y, z;
};

// What a compiled kernel exports.
struct Entry {
    void (*run)(void **parameters);
    // The size of each parameter, and then zero.
    const unsigned long *sizes;
};

struct Grid {
    Three groups, group;
    unsigned wave_size;
    unsigned long local_bytes, resident_groups;
};

// Null, or why the launch cannot end.
const char *execute(const Grid &, const Entry &, void **parameters);

// What a work-item sees of the device.
namespace device {

struct Item {
    Three in_group, group;
    unsigned lane, wave_size;
    void *local_memory;
};

extern Item *item;

// The lanes that met, and the value that each brought.
struct Meeting {
    unsigned long lanes;
    unsigned values[64];
};

// Waits for those of `lanes` that have not returned.
const Meeting &meet(unsigned long lanes, unsigned value);

// Meets the lanes that would be here at the same time if the wave ran in step.
const Meeting &meet_active(unsigned value);

// Waits for the work-items of the group that have not returned, and counts those that bring `true`.
int barrier(bool vote);

// Lets others run now and then, since this work-item may be waiting for one of them.
void pause();

// Tells where a work-item is, which `meet_active` needs.
struct Loop {
    Loop();
    ~Loop();
    void next_trip();
};

void enter_call(void *site);
void leave_call();

} // namespace device
