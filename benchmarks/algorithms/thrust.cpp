// Thrust's form of each case. It takes the length of its first input, its inputs and then its outputs, and
// gives the length of the outputs.
#include <cstdint>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/extrema.h>
#include <thrust/merge.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

using thrust::device;

template <class T> long scan(long n, T *x, T *out) {
    return thrust::inclusive_scan(device, x, x + n, out) - out;
}

template <class T> long sorted(long n, T *x, T *out) {
    thrust::sort(device, out, thrust::copy(device, x, x + n, out));
    return n;
}

extern "C" {

long sum(long n, float *x, float *out) {
    *out = thrust::reduce(device, x, x + n);
    return 1;
}

long min_element(long n, float *x, int64_t *out) {
    *out = thrust::min_element(device, x, x + n) - x;
    return 1;
}

long scan_i64(long n, int64_t *x, int64_t *out) { return scan(n, x, out); }
long scan_f64(long n, double *x, double *out) { return scan(n, x, out); }
long sort_u32(long n, uint32_t *x, uint32_t *out) { return sorted(n, x, out); }
long sort_f64(long n, double *x, double *out) { return sorted(n, x, out); }

long sort_by_key(long n, uint32_t *keys, uint32_t *values, uint32_t *keys_out, uint32_t *values_out) {
    thrust::copy(device, keys, keys + n, keys_out);
    thrust::copy(device, values, values + n, values_out);
    thrust::stable_sort_by_key(device, keys_out, keys_out + n, values_out);
    return n;
}

long copy_if(long n, float *x, float *out) {
    return thrust::copy_if(device, x, x + n, out, [](float value) { return value < 0.5f; }) - out;
}

long reduce_by_key(long n, uint32_t *keys, double *values, uint32_t *keys_out, double *values_out) {
    return thrust::reduce_by_key(device, keys, keys + n, values, keys_out, values_out).first - keys_out;
}

long unique(long n, uint32_t *x, uint32_t *out) { return thrust::unique_copy(device, x, x + n, out) - out; }

long lower_bound(long n, uint32_t *table, uint32_t *needles, int64_t *out) {
    return thrust::lower_bound(device, table, table + n, needles, needles + n / 10, out) - out;
}

long merge(long n, uint32_t *a, uint32_t *b, uint32_t *out) {
    return thrust::merge(device, a, a + n, b, b + n, out) - out;
}

long set_intersection(long n, uint32_t *a, uint32_t *b, uint32_t *out) {
    return thrust::set_intersection(device, a, a + n, b, b + n, out) - out;
}
}
