"""Reduction with a user's operator."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from numpy.typing import NDArray

from ..arrays import Array
from ._device_api import blockDim, blockIdx, threadIdx
from ._jit import jit
from ._memory import device_array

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
        values, result = arr[:size], arr.dtype.type(init)
        while values.size > 1:
            values = self._shorten(values, stream)
        if values.size:
            pair = self._like(values, 2, stream)
            pair[:1], pair[1] = values, result
            result = self._shorten(pair, stream)[0]
        if res is None:
            return result
        res[0] = result
        return None

    def _shorten(self, values: Array | NDArray[Any], stream: object) -> Array:
        threads = _THREADS if values.size > _VALUES_PER_THREAD else 1
        whole_blocks, rest = divmod(values.size, threads * _VALUES_PER_THREAD)
        partials = self._like(values, whole_blocks * threads + min(rest, threads), stream)
        self._fold[whole_blocks + bool(rest), threads, stream](values, partials)
        return partials

    @staticmethod
    def _like(values: Array | NDArray[Any], count: int, stream: object) -> Array:
        if isinstance(values, Array):
            return Array(count, None, values.dtype, stream, device=values.device)
        return device_array(count, values.dtype, stream=stream)


reduce = Reduce
