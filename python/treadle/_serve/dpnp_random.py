"""`dpnp.random`, with NumPy's streams. Its generator is not the one behind `np.random`."""

from typing import Any

import numpy as np

from .._array import unwrap
from .dpnp import placing


class RandomState:
    """NumPy's `RandomState`, with results on a device."""

    def __init__(self, seed: Any = None, device: object = None, sycl_queue: object = None) -> None:
        self._generator = np.random.RandomState(seed)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        draw = getattr(self._generator, name)

        def construct(*args: Any, dtype: Any = None, **options: Any) -> Any:
            drawn = draw(*unwrap(args), **options)
            return drawn if dtype is None else np.asarray(drawn, dtype)

        return placing(construct)


_shared = RandomState()
ranf = sample = _shared.random_sample


def __getattr__(name: str) -> Any:
    return getattr(_shared, name)
