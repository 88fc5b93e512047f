// Spreads a spot of heat over a plate, on the device that TREADLE_DEVICE names, or else on the CPU.
//
//     cc tour.c $(pkg-config --cflags --libs treadle) -o tour && ./tour heat.py

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <treadle.h>

enum { SIDE = 33, STEPS = 10 };

static void check(treadle_status status) {
    if (status != TREADLE_OK) {
        fprintf(stderr, "%s\n", treadle_error_message());
        exit(1);
    }
}

static treadle_kernel *load(const char *path, const char *name) {
    static char source[4096];
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        exit(1);
    }
    source[fread(source, 1, sizeof source - 1, file)] = '\0';
    fclose(file);

    treadle_program *program;
    treadle_kernel *kernel;
    check(treadle_program_create(path, source, &program));
    check(treadle_kernel_create(program, name, &kernel));
    check(treadle_release(program));
    return kernel;
}

int main(int count, char **words) {
    treadle_device *device;
    treadle_properties properties;
    check(treadle_device_find(NULL, &device));
    check(treadle_device_properties(device, &properties));
    printf("on %s, %s\n", properties.id, properties.name);
    treadle_kernel *diffuse = load(count > 1 ? words[1] : "heat.py", "diffuse");

    static double heat[SIDE * SIDE];
    heat[SIDE * SIDE / 2] = 1.0;
    const size_t shape[] = {SIDE, SIDE}, cells = SIDE * SIDE;
    treadle_buffer *plates[2];
    check(treadle_buffer_create(device, TREADLE_FLOAT64, 2, shape, &plates[0]));
    check(treadle_buffer_create(device, TREADLE_FLOAT64, 2, shape, &plates[1]));
    check(treadle_buffer_write(plates[0], heat, sizeof heat));

    treadle_queue *queue;
    treadle_event_set *events;
    treadle_region *region;
    treadle_count flops;
    const char *names[] = {"kernel:flops"};
    check(treadle_queue_create(device, &queue));
    check(treadle_event_set_create(1, names, &events));
    check(treadle_region_begin("steps", &region));
    check(treadle_event_set_start(events));
    treadle_space inside = {.kind = TREADLE_RANGE, .rank = 2, .sizes = {SIDE - 2, SIDE - 2}};
    for (int step = 0; step < STEPS; step++) {
        treadle_buffer *old = plates[step % 2], *new = plates[1 - step % 2];
        treadle_argument arguments[] = {{TREADLE_BUFFER, new}, {TREADLE_BUFFER, old}};
        check(treadle_queue_submit(queue, diffuse, &inside, 2, arguments));
    }
    check(treadle_queue_wait(queue));
    check(treadle_event_set_stop(events, 1, &flops));
    check(treadle_region_end(region));
    printf("flops: %" PRId64 "\n", flops.integer);

    treadle_buffer *wrapped;
    double total;
    check(treadle_buffer_read(plates[STEPS % 2], heat, sizeof heat));
    check(treadle_buffer_wrap_const(heat, TREADLE_FLOAT64, 1, &cells, NULL, &wrapped));
    check(treadle_reduce(wrapped, NULL, TREADLE_FLOAT64, &total));
    printf("total: %g\n", total);

    // One row too many. The message shows the line and the work-item.
    inside.sizes[0]++;
    treadle_argument arguments[] = {{TREADLE_BUFFER, plates[1]}, {TREADLE_BUFFER, plates[0]}};
    if (treadle_kernel_launch(diffuse, &inside, 2, arguments) == TREADLE_ERROR_FAULT)
        printf("%s\n", treadle_error_message());

    const void *handles[] = {device, diffuse, plates[0], plates[1], queue, events, wrapped};
    for (size_t i = 0; i < sizeof handles / sizeof *handles; i++)
        check(treadle_release(handles[i]));
    return 0;
}
