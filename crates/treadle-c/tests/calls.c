// Every call of libtreadle, with good input and with bad. It prints each expectation that fails.

#include <complex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <treadle.h>

static atomic_int failures;

static void expect(int is_true, int line, const char *test) {
    if (!is_true) {
        failures++;
        printf("line %d: %s\n  %s\n", line, test, treadle_error_message());
    }
}

#define TRUE(test) expect(test, __LINE__, #test)
#define OK(call) TRUE((call) == TREADLE_OK)
#define FAILS(call, status, words) TRUE((call) == TREADLE_ERROR_##status && strstr(treadle_error_message(), words))
#define HOLDS(array, type, ...) TRUE(!memcmp(array, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))
#define BUFFER(handle) {TREADLE_BUFFER, handle}
#define LIST(...) \
    sizeof((treadle_argument[]){__VA_ARGS__}) / sizeof(treadle_argument), (treadle_argument[]){__VA_ARGS__}
#define RANGE(size) &(treadle_space){.rank = 1, .sizes = {size}}

static const char SOURCE[] = "import treadle\n"
                             "from treadle import cuda\n"
                             "@treadle.kernel\n"
                             "def put(item, out, value):\n"
                             "    out[item.get_id(0)] = value\n"
                             "@treadle.kernel\n"
                             "def mirror(item, x, tile):\n"
                             "    i, k = item.get_global_id(0), item.get_local_id(0)\n"
                             "    tile[k] = x[i]\n"
                             "    treadle.group_barrier(item.get_group())\n"
                             "    x[i] = tile[len(tile) - 1 - k]\n"
                             "@cuda.jit\n"
                             "def places(out):\n"
                             "    x, y = cuda.grid(2)\n"
                             "    out[y, x] = 10 * y + x\n"
                             "@treadle.njit\n"
                             "def same(x, otherwise):\n"
                             "    return x if otherwise is None else otherwise\n"
                             "@treadle.njit(boundscheck=False)\n"
                             "def unchecked(x):\n"
                             "    return x[2]\n";

static treadle_device *cpu;
static treadle_program *program;
static treadle_kernel *put;
static const int32_t SEVEN = 7;

static treadle_buffer *wrap(int32_t *data, size_t length) {
    treadle_buffer *buffer;
    OK(treadle_buffer_wrap(data, TREADLE_INT32, 1, &length, NULL, &buffer));
    return buffer;
}

static void bad_handles(void) {
    int32_t data[2] = {0};
    size_t count;
    treadle_count counts[1];
    treadle_properties properties;
    treadle_queue *queue;
    treadle_kernel *kernel;
    treadle_function *function;
    treadle_buffer *made, *good = wrap(data, 2), *released = wrap(data, 2);
    OK(treadle_release(released));
    OK(treadle_queue_create(cpu, &queue));
    const struct {
        void *handle;
        const char *words;
    } cases[] = {{NULL, "got NULL"}, {released, "was released"}, {data, "no handle"}, {(void *)1, "no handle"},
                 {program, "got a program"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        void *bad = cases[i].handle;
#define REFUSED(call) FAILS(call, HANDLE, cases[i].words)
        treadle_queue *none = queue;
        REFUSED(treadle_queue_create(bad, &none));
        TRUE(none == NULL);
        REFUSED(treadle_device_properties(bad, &properties));
        REFUSED(treadle_queue_wait(bad));
        REFUSED(treadle_queue_submit(bad, put, RANGE(1), 0, NULL));
        REFUSED(treadle_queue_submit(queue, bad, RANGE(1), 0, NULL));
        REFUSED(treadle_buffer_create(bad, TREADLE_INT8, 0, NULL, &made));
        REFUSED(treadle_buffer_read(bad, data, sizeof data));
        REFUSED(treadle_buffer_write(bad, data, sizeof data));
        REFUSED(treadle_kernel_launch(bad, RANGE(1), 0, NULL));
        REFUSED(treadle_kernel_launch(put, RANGE(1), LIST(BUFFER(bad))));
        REFUSED(treadle_function_call(bad, 0, NULL, TREADLE_NONE, NULL));
        REFUSED(treadle_reduce(bad, NULL, TREADLE_INT32, data));
        REFUSED(treadle_inclusive_scan(good, NULL, bad));
        REFUSED(treadle_exclusive_scan(bad, good));
        REFUSED(treadle_transform(bad, "abs", good));
        REFUSED(treadle_copy_if(bad, "abs", good, &count));
        REFUSED(treadle_sort(bad, NULL, good));
        REFUSED(treadle_sort_by_key(good, good, NULL, good, bad));
        REFUSED(treadle_event_set_start(bad));
        REFUSED(treadle_event_set_reset(bad));
        REFUSED(treadle_event_set_read(bad, 1, counts));
        REFUSED(treadle_event_set_stop(bad, 1, counts));
        REFUSED(treadle_region_end(bad));
        if (bad != program) {
            REFUSED(treadle_kernel_create(bad, "put", &kernel));
            REFUSED(treadle_function_create(bad, "same", &function));
            REFUSED(treadle_release(bad));
        }
    }
    FAILS(treadle_kernel_create((void *)good, "put", &kernel), HANDLE, "expected a program, but got a buffer");
}

static void bad_values(void) {
    int32_t data[2] = {0};
    treadle_device *device;
    treadle_program *other;
    treadle_kernel *kernel;
    treadle_buffer *made, *good = wrap(data, 2);
    FAILS(treadle_device_find("abacus", &device), DEVICE, "no device 'abacus'");
    FAILS(treadle_device_find("cpu", NULL), INVALID, "NULL");
    FAILS(treadle_device_find("\xff", &device), INVALID, "utf-8");
    FAILS(treadle_device_properties(cpu, NULL), INVALID, "NULL");
    FAILS(treadle_program_create("a.py", NULL, &other), INVALID, "`source` is NULL");
    FAILS(treadle_program_create("a.py", "def (", &other), COMPILE, "a.py:1");
    FAILS(treadle_kernel_create(program, "absent", &kernel), INVALID, "no function `absent`");
    FAILS(treadle_buffer_create(cpu, 99, 0, NULL, &made), INVALID, "99");
    FAILS(treadle_buffer_create(cpu, TREADLE_INT8, 1, NULL, &made), INVALID, "`shape` is NULL");
    FAILS(treadle_buffer_create(cpu, TREADLE_INT8, SIZE_MAX, (size_t[]){1}, &made), INVALID, "cannot have");
    FAILS(treadle_buffer_create(cpu, TREADLE_INT8, 2, ((size_t[]){SIZE_MAX, 2}), &made), INVALID, "too big");
    FAILS(treadle_buffer_create(cpu, TREADLE_INT8, 1, (size_t[]){SIZE_MAX / 4}, &made), MEMORY, "cannot allocate");
    FAILS(treadle_buffer_wrap(NULL, TREADLE_INT8, 1, (size_t[]){1}, NULL, &made), INVALID, "`data` is NULL");
    FAILS(treadle_buffer_read(good, data, 7), INVALID, "8 bytes, not 7");
    FAILS(treadle_kernel_launch(put, NULL, 0, NULL), INVALID, "`space` is NULL");
    FAILS(treadle_kernel_launch(put, &(treadle_space){.rank = 4}, 0, NULL), INVALID, "not 4");
    FAILS(treadle_kernel_launch(put, (&(treadle_space){.kind = 9, .rank = 1}), 0, NULL), INVALID, "9");
    FAILS(treadle_kernel_launch(put, RANGE(SIZE_MAX), 0, NULL), INVALID, "2**63");
    FAILS(treadle_kernel_launch(put, RANGE(1), 1, NULL), INVALID, "`arguments` is NULL");
    FAILS(treadle_kernel_launch(put, RANGE(1), LIST(BUFFER(good), {TREADLE_INT32, NULL})), INVALID, "NULL");
    FAILS(treadle_kernel_launch(put, RANGE(1), LIST(BUFFER(good))), COMPILE, "value");
    FAILS(treadle_kernel_launch(put, RANGE(3), LIST(BUFFER(good), {TREADLE_INT32, &SEVEN})), FAULT, "calls.py:5");
    FAILS(treadle_transform(good, NULL, good), INVALID, "NULL");
    FAILS(treadle_transform(good, "lambda x: y", good), COMPILE, "`y` is not defined");

    OK(treadle_buffer_wrap_const(&SEVEN, TREADLE_INT32, 1, (size_t[]){1}, NULL, &made));
    FAILS(treadle_kernel_launch(put, RANGE(1), LIST(BUFFER(made), {TREADLE_INT32, &SEVEN})), COMPILE, "read");
    FAILS(treadle_buffer_write(made, data, 4), INVALID, "read-only");
    FAILS(treadle_sort(made, NULL, made), INVALID, "read-only");
}

static void launches(void) {
    int32_t x[6] = {0, 1, 2, 3, 4, 5}, copy[3];
    treadle_kernel *mirror, *places;
    treadle_buffer *tile, *odd, *fortran, *empty;
    OK(treadle_kernel_create(program, "mirror", &mirror));
    OK(treadle_buffer_local(TREADLE_INT32, 1, (size_t[]){3}, &tile));
    treadle_space groups = {.kind = TREADLE_ND_RANGE, .rank = 1, .sizes = {6}, .group = {3}};
    OK(treadle_kernel_launch(mirror, &groups, LIST(BUFFER(wrap(x, 6)), BUFFER(tile))));
    HOLDS(x, int32_t, 2, 1, 0, 5, 4, 3);
    FAILS(treadle_buffer_read(tile, copy, sizeof copy), INVALID, "local");

    OK(treadle_buffer_wrap(&x[5], TREADLE_INT32, 1, (size_t[]){3}, (ptrdiff_t[]){-8}, &odd));
    OK(treadle_buffer_read(odd, copy, sizeof copy));
    HOLDS(copy, int32_t, 3, 5, 1);

    OK(treadle_kernel_create(program, "places", &places));
    OK(treadle_buffer_wrap(x, TREADLE_INT32, 2, ((size_t[]){2, 3}), ((ptrdiff_t[]){4, 8}), &fortran));
    treadle_space grid = {.kind = TREADLE_GRID, .rank = 2, .sizes = {1, 2}, .group = {3, 1}};
    OK(treadle_kernel_launch(places, &grid, LIST(BUFFER(fortran))));
    HOLDS(x, int32_t, 0, 10, 1, 11, 2, 12);

    OK(treadle_buffer_wrap(NULL, TREADLE_INT32, 1, (size_t[]){0}, NULL, &empty));
    OK(treadle_kernel_launch(put, RANGE(0), LIST(BUFFER(empty), {TREADLE_INT32, &SEVEN})));

    treadle_queue *queue;
    OK(treadle_queue_create(cpu, &queue));
    OK(treadle_queue_submit(queue, put, RANGE(1), LIST(BUFFER(empty), {TREADLE_INT32, &SEVEN})));
    FAILS(treadle_queue_wait(queue), FAULT, "calls.py:5");
    OK(treadle_queue_wait(queue));
}

static void functions(void) {
    treadle_function *same, *unchecked;
    OK(treadle_function_create(program, "same", &same));
#define ROUND_TRIP(kind, type, value) do { \
        type given[2] = {value, 0}, got[2] = {0, 1}; \
        OK(treadle_function_call(same, LIST({kind, given}, {TREADLE_NONE, NULL}), kind, got)); \
        TRUE(got[0] == given[0] && got[1] == 1); \
    } while (0)
    ROUND_TRIP(TREADLE_BOOL, _Bool, 1);
    ROUND_TRIP(TREADLE_INT8, int8_t, INT8_MIN);
    ROUND_TRIP(TREADLE_INT16, int16_t, INT16_MIN);
    ROUND_TRIP(TREADLE_INT32, int32_t, INT32_MIN);
    ROUND_TRIP(TREADLE_INT64, int64_t, INT64_MIN);
    ROUND_TRIP(TREADLE_UINT8, uint8_t, UINT8_MAX);
    ROUND_TRIP(TREADLE_UINT16, uint16_t, UINT16_MAX);
    ROUND_TRIP(TREADLE_UINT32, uint32_t, UINT32_MAX);
    ROUND_TRIP(TREADLE_UINT64, uint64_t, UINT64_MAX);
    ROUND_TRIP(TREADLE_FLOAT32, float, 0.1f);
    ROUND_TRIP(TREADLE_FLOAT64, double, 0.1);
    ROUND_TRIP(TREADLE_COMPLEX64, float complex, 1 - 2 * I);
    ROUND_TRIP(TREADLE_COMPLEX128, double complex, 0.1 + 3 * I);
    int32_t x[3] = {1, 2, -300}, got;
    FAILS(treadle_function_call(same, LIST({TREADLE_INT32, &x[2]}, {0}), TREADLE_INT8, &got), INVALID, "int8");

    OK(treadle_function_create(program, "unchecked", &unchecked));
    OK(treadle_function_call(unchecked, LIST(BUFFER(wrap(x, 2))), TREADLE_INT32, &got));
    TRUE(got == -300);
}

static void algorithms(void) {
    int32_t x[5] = {3, 1, 4, 1, 5}, y[5], tags[5] = {0, 1, 2, 3, 4}, total;
    size_t count;
    treadle_buffer *in = wrap(x, 5), *out = wrap(y, 5), *values = wrap(tags, 5);
    OK(treadle_reduce(in, "operator.mul", TREADLE_INT32, &total));
    TRUE(total == 60);
    OK(treadle_inclusive_scan(in, "max", out));
    HOLDS(y, int32_t, 3, 3, 4, 4, 5);
    OK(treadle_exclusive_scan(in, out));
    HOLDS(y, int32_t, 0, 3, 4, 8, 9);
    OK(treadle_transform(out, "lambda x: x * x", out));
    HOLDS(y, int32_t, 0, 9, 16, 64, 81);
    OK(treadle_copy_if(in, "lambda x: x > 2", out, &count));
    TRUE(count == 3);
    HOLDS(y, int32_t, 3, 4, 5);
    OK(treadle_sort_by_key(in, values, NULL, out, values));
    HOLDS(tags, int32_t, 1, 3, 0, 2, 4);
    OK(treadle_sort(in, "operator.gt", in));
    HOLDS(x, int32_t, 5, 4, 3, 1, 1);
}

static void counters(void) {
    int32_t x[5];
    treadle_event_set *set;
    treadle_count counts[2];
    FAILS(treadle_event_set_create(1, (const char *[]){"kernel:joy"}, &set), COUNTER, "kernel:joy");
    FAILS(treadle_event_set_create(1, (const char *[]){NULL}, &set), INVALID, "NULL");
    OK(treadle_event_set_create(2, ((const char *[]){"kernel:launches", "kernel:bytes_written"}), &set));
    FAILS(treadle_event_set_stop(set, 2, counts), COUNTER, "not running");
    OK(treadle_event_set_start(set));
    OK(treadle_kernel_launch(put, RANGE(5), LIST(BUFFER(wrap(x, 5)), {TREADLE_INT32, &SEVEN})));
    FAILS(treadle_event_set_stop(set, 1, counts), INVALID, "2 events, not 1");
    OK(treadle_event_set_read(set, 2, counts));
    TRUE(counts[0].integer == 1 && counts[1].integer == 20 && counts[1].real == 20);
    OK(treadle_event_set_reset(set));
    OK(treadle_event_set_stop(set, 2, counts));
    TRUE(counts[1].integer == 0);

    treadle_region *region;
    OK(treadle_region_begin("once", &region));
    OK(treadle_region_end(region));
    FAILS(treadle_region_end(region), HANDLE, "released");
    OK(treadle_regions_save());
}

enum { THREADS = 4, ROUNDS = 2000 };
static treadle_buffer *shared[ROUNDS];
static atomic_int releases;

// Each thread reads each buffer and then releases it, unless another has been quicker.
static void *contend(void *unused) {
    TRUE(!strcmp(treadle_error_message(), ""));
    for (int round = 0; round < ROUNDS; round++) {
        int32_t own[1] = {0}, read = -1;
        treadle_status status = treadle_buffer_read(shared[round], &read, sizeof read);
        TRUE(status == TREADLE_ERROR_HANDLE || (status == TREADLE_OK && read == 0));
        releases += treadle_release(shared[round]) == TREADLE_OK;
        treadle_buffer *buffer = wrap(own, 1);
        OK(treadle_kernel_launch(put, RANGE(1), LIST(BUFFER(buffer), {TREADLE_INT32, &round})));
        TRUE(own[0] == round);
        OK(treadle_release(buffer));
    }
    return unused;
}

static void threads(void) {
    pthread_t all[THREADS];
    for (int i = 0; i < ROUNDS; i++)
        OK(treadle_buffer_create(cpu, TREADLE_INT32, 0, NULL, &shared[i]));
    for (int i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, contend, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
    TRUE(releases == ROUNDS);
}

int main(void) {
    size_t count;
    treadle_device *none;
    treadle_properties properties;
    OK(treadle_device_count(&count));
    FAILS(treadle_device_get(count, &none), INVALID, "no device");
    OK(treadle_device_get(0, &cpu));
    OK(treadle_device_properties(cpu, &properties));
    TRUE(!strcmp(properties.id, "cpu:0") && !properties.is_gpu && properties.has_float64);
    OK(treadle_program_create("calls.py", SOURCE, &program));
    OK(treadle_kernel_create(program, "put", &put));
    bad_handles();
    bad_values();
    launches();
    functions();
    algorithms();
    counters();
    threads();

    // Nothing waits for this, so its fault is shown at exit.
    treadle_queue *queue;
    OK(treadle_queue_create(cpu, &queue));
    OK(treadle_queue_submit(queue, put, RANGE(1), LIST(BUFFER(wrap(NULL, 0)), {TREADLE_INT32, &SEVEN})));
    printf("%s\n", treadle_version());
    return failures != 0;
}
