// As timing.py. Its argument is the text of kernels.py.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <treadle.h>

enum { LARGE = 1 << 22, SIDE = 1024, SMALL = 16 };
static const double SECONDS = 0.15;

static void check(treadle_status status) {
    if (status != TREADLE_OK) {
        fprintf(stderr, "%s\n", treadle_error_message());
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static treadle_buffer *zeros(treadle_type type, size_t count) {
    treadle_device *cpu;
    treadle_buffer *buffer;
    check(treadle_device_find("cpu", &cpu));
    check(treadle_buffer_create(cpu, type, 1, &count, &buffer));
    return buffer;
}

#define BUFFER(handle) {TREADLE_BUFFER, handle}
#define MEASURE(name, calls, work, result) do { \
        check(work); \
        double best = INFINITY, start, total; \
        for (double end = now() + SECONDS; (start = now()) < end; best = fmin(best, (now() - start) / calls)) \
            for (int call = 0; call < calls; call++) \
                check(work); \
        check(treadle_reduce(result, "lambda a, b: np.float64(a) + b", TREADLE_FLOAT64, &total)); \
        printf("%s\t%g\t%.17g\n", name, best, total); \
    } while (0)

int main(int count, char **words) {
    treadle_program *program;
    treadle_kernel *scramble, *add, *mandelbrot;
    check(treadle_program_create("kernels.py", words[count - 1], &program));
    check(treadle_kernel_create(program, "scramble", &scramble));
    check(treadle_kernel_create(program, "add", &add));
    check(treadle_kernel_create(program, "mandelbrot", &mandelbrot));

    treadle_buffer *keys = zeros(TREADLE_UINT32, LARGE), *ordered = zeros(TREADLE_UINT32, LARGE);
    treadle_buffer *x = zeros(TREADLE_FLOAT64, LARGE), *out = zeros(TREADLE_FLOAT64, LARGE);
    treadle_buffer *image = zeros(TREADLE_FLOAT64, SIDE * SIDE), *ones, *twos;
    double few[2][SMALL];
    for (int i = 0; i < SMALL; i++)
        few[0][i] = 1;
    check(treadle_buffer_wrap(few[0], TREADLE_FLOAT64, 1, &(size_t){SMALL}, NULL, &ones));
    check(treadle_buffer_wrap(few[1], TREADLE_FLOAT64, 1, &(size_t){SMALL}, NULL, &twos));

    const treadle_space large = {.rank = 1, .sizes = {LARGE}}, small = {.rank = 1, .sizes = {SMALL}};
    const treadle_space square = {.rank = 2, .sizes = {SIDE, SIDE}};
    const treadle_argument inputs[] = {BUFFER(keys), BUFFER(x)}, pixels = BUFFER(image);
    const treadle_argument long_sum[] = {BUFFER(out), BUFFER(x), BUFFER(x)};
    const treadle_argument short_sum[] = {BUFFER(twos), BUFFER(ones), BUFFER(ones)};
    check(treadle_kernel_launch(scramble, &large, 2, inputs));
    MEASURE("mandelbrot", 1, treadle_kernel_launch(mandelbrot, &square, 1, &pixels), image);
    MEASURE("add", 1, treadle_kernel_launch(add, &large, 3, long_sum), out);
    MEASURE("inclusive_scan", 1, treadle_inclusive_scan(x, NULL, out), out);
    MEASURE("sort", 1, treadle_sort(keys, NULL, ordered), ordered);
    MEASURE("small launch", 1000, treadle_kernel_launch(add, &small, 3, short_sum), twos);
    return 0;
}
