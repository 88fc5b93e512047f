"""Hand-written OpenCL C through pyopencl. The runtime picks the group size of a plain range."""

import math
from typing import Any

import numpy as np
import pyopencl as cl

from benchmarks.backends import Prepared
from benchmarks.case import Array, Problem

# By default OpenCL lets float32 division and square roots be off by up to 3 ulp.
STRICT = "-cl-fp32-correctly-rounded-divide-sqrt"


class _Runtime:
    def __init__(self, platform_name: str) -> None:
        platforms = [each for each in cl.get_platforms() if each.name == platform_name]
        if not platforms:
            raise LookupError(f"there is no OpenCL platform named {platform_name}")
        device = platforms[0].get_devices(cl.device_type.CPU)[0]
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        self.version = f"{device.driver_version}, {device.native_vector_width_float} float32 lanes"

    def prepare(self, form: str, problem: Problem) -> Prepared:
        (kernel,) = cl.Program(self.context, form).build([STRICT]).all_kernels()
        resident = [self._resident(argument) for argument in problem.arguments]
        local = (
            cl.LocalMemory(math.prod(shape) * np.dtype(dtype).itemsize) for shape, dtype in problem.local
        )
        kernel.set_args(*resident, *local, *map(np.int32, problem.extents))
        size, group = problem.space[::-1], problem.group[::-1] or None
        host: Array = np.empty_like(problem.arguments[0])

        def launch() -> None:
            cl.enqueue_nd_range_kernel(self.queue, kernel, size, group).wait()

        def result() -> Array:
            cl.enqueue_copy(self.queue, host, resident[0])
            return host

        return Prepared(launch, result)

    def _resident(self, argument: Any) -> Any:
        if not isinstance(argument, np.ndarray):
            return argument
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self.context, flags, hostbuf=argument)


class Intel(_Runtime):
    """Intel's CPU runtime."""

    def __init__(self) -> None:
        super().__init__("Intel(R) OpenCL")


class Pocl(_Runtime):
    """PoCL's CPU driver."""

    def __init__(self) -> None:
        super().__init__("Portable Computing Language")
