"""Reduction with a user's operator."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, unwrap
from ._device_api import blockDim, blockIdx, threadIdx
from ._jit import jit

__all__ = ["Reduce", "reduce"]

# The tree is fixed by these, so a result has the same bits on any number of cores.
_THREADS = 128
_VALUES_PER_THREAD = 128


class Reduce:
    """Makes a function that reduces an array from an associative and commutative one of two values."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        combine: Any = jit(functor, device=True) if isinstance(functor, FunctionType) else functor

        def fold(values: NDArray[Any], partials: NDArray[Any]) -> None:
            threads = blockDim.x
            first = blockIdx.x * threads * _VALUES_PER_THREAD + threadIdx.x
            if first < values.size:
                total = values[first]
                for step in range(1, _VALUES_PER_THREAD):
                    index = first + step * threads
                    if index < values.size:
                        total = values.dtype.type(combine(total, values[index]))
                partials[blockIdx.x * threads + threadIdx.x] = total

        self._fold = jit(fold)

    def __call__(
        self,
        arr: Array | NDArray[Any],
        size: int | None = None,
        res: Array | NDArray[Any] | None = None,
        init: Any = 0,
        stream: object = 0,
    ) -> Any:
        """Reduces the first `size` elements and `init`, in the array's dtype.

        The result goes into `res[0]` if there is a `res`, and is returned otherwise.
        """
        if arr.ndim != 1:
            raise TypeError(f"only a 1-dimensional array can be reduced, and this has shape {arr.shape}")
        if res is not None and res.dtype != arr.dtype:
            raise TypeError(f"incompatible dtype: the result is {arr.dtype}, and `res` holds {res.dtype}")
        values, result = unwrap(arr)[:size], arr.dtype.type(init)
        while values.size > 1:
            values = self._shorten(values)
        if values.size:
            result = self._shorten(np.append(values, result))[0]
        if res is None:
            return result
        res[0] = result
        return None

    def _shorten(self, values: NDArray[Any]) -> NDArray[Any]:
        threads = _THREADS if values.size > _VALUES_PER_THREAD else 1
        whole_blocks, rest = divmod(values.size, threads * _VALUES_PER_THREAD)
        partials = np.empty(whole_blocks * threads + min(rest, threads), values.dtype)
        self._fold[whole_blocks + bool(rest), threads](values, partials)
        return partials


reduce = Reduce
