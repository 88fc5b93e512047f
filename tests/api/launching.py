"""Short ways to launch a kernel and see what it wrote."""

import numpy as np

import treadle


def result(kernel, *args, dtype=np.float64):
    """What one work-item of `kernel(item, out, *args)` leaves in `out[0]`."""
    out = np.zeros(1, dtype)
    treadle.call_kernel(kernel, treadle.Range(1), out, *args)
    return out[0]


def call(function, *args, dtype=np.float64):
    """The value of the device function `function(*args)` in a kernel."""
    return result(_apply, function, args, dtype=dtype)


@treadle.kernel
def _apply(item, out, function, args):
    out[0] = function(*args)
