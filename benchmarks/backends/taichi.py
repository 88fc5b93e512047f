"""Taichi's CPU back end, with fast maths off."""

from collections.abc import Callable
from typing import Any

import numpy as np
import taichi as ti
from taichi.lang.util import to_taichi_type

from benchmarks.backends import Prepared
from benchmarks.case import Compiled, Library, Problem


class Taichi:
    """Runs on fields, whose fixed shapes make them faster than Taichi's ndarrays."""

    version = ".".join(map(str, ti.__version__))

    def prepare(self, form: Callable[[Library], Compiled], problem: Problem) -> Prepared:
        # Starting afresh frees the last case's fields, and gives literals this case's precision.
        single = problem.arguments[0].dtype == np.float32
        precision = ti.f32 if single else ti.f64
        ti.init(arch=ti.cpu, default_fp=precision, fast_math=False, offline_cache=False)
        kernel = form(ti)
        resident = [_resident(argument) for argument in problem.arguments]

        def launch() -> None:
            kernel(*resident)
            ti.sync()

        return Prepared(launch, resident[0].to_numpy)


def _resident(argument: Any) -> Any:
    if not isinstance(argument, np.ndarray):
        return argument.item()
    field = ti.field(to_taichi_type(argument.dtype), argument.shape)
    field.from_numpy(argument)
    return field
