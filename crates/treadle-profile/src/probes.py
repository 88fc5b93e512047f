"""The kernels that measure a device's roofs. Their numbers all have the type of their arrays."""


def stream(item, x, y, factor):
    # Both are updated in place, so no cache line is fetched only to be overwritten.
    i = item.get_id(0)
    x[i], y[i] = factor * x[i], factor * y[i]


def multiply_add(item, x, trips, factor):
    # Six independent chains hide the latency of an FMA. At two registers each, they still fit sixteen.
    i = item.get_id(0)
    a = x[i]
    b, c, d = a + factor, a - factor, a * factor
    e, f = a + b, a + c
    for _ in range(trips):
        a, b, c = a * factor + factor, b * factor + factor, c * factor + factor
        d, e, f = d * factor + factor, e * factor + factor, f * factor + factor
    x[i] = a + b + c + d + e + f
