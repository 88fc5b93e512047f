"""The threads of parallel loops."""

from typing import Any

import numpy as np

from .intrinsics import int64, native, overload, require


@overload("treadle.get_num_threads")
def get_num_threads() -> Any:
    return native("thread_count", np.int64)


@overload("treadle.set_num_threads")
def set_num_threads(n: int) -> None:
    require(isinstance(n, int))
    native("set_thread_count", np.int64, int64(n))


@overload("treadle.get_thread_id")
def get_thread_id() -> Any:
    return native("thread_id", np.int64)
