"""Numeric functions that only the compiler's library defines."""

from functools import cached_property
from typing import Any

import numpy as np

from .._native import typeof
from ..types import BaseTuple, Type, as_dtype
from ._jit import AlwaysCompiled, DeviceFunction, Kernel


class Intrinsic:
    """Called from Python, it runs the library's code, so that a debugger sees the bits that kernels get."""

    def __init__(self, module: str, name: str) -> None:
        self.__module__, self.__qualname__, self.__name__ = module, name, name.rpartition(".")[2]
        self._results: dict[Type, Type] = {}

    def __repr__(self) -> str:
        return f"<{self.__module__}.{self.__qualname__}>"

    def __reduce__(self) -> str:
        return self.__qualname__

    def __call__(self, *args: object) -> Any:
        if (types := typeof(args)) not in self._results:
            self._results[types] = DeviceFunction(lambda *args: self(*args), None, {})._result_type(args)
        result = self._results[types]
        kinds = result.types if isinstance(result, BaseTuple) else (result,)
        outputs = tuple(np.empty(1, as_dtype(kind)) for kind in kinds)
        self._kernel[1, 1](outputs, args)
        return (outputs[0][0], outputs[1][0]) if len(outputs) == 2 else outputs[0][0]

    @cached_property
    def _kernel(self) -> Kernel:
        def evaluate(outputs: Any, args: tuple[object, ...]) -> None:
            if len(outputs) == 2:
                outputs[0][0], outputs[1][0] = self(*args)
            else:
                outputs[0][0] = self(*args)

        return AlwaysCompiled(evaluate, None, {})
