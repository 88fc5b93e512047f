"""What kernels do with memory in plain Python, whether `kernel_api` or `cuda` spells it."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import LocalAccessor, Strided, copy
from ._scheduler import Launch, WorkItem, current, is_in_kernel
from .errors import KernelHasReturnValueError, TypingError
from .types import as_dtype


class Mirrors:
    """Device arrays on the host, for one launch. Those that share a buffer share its copy."""

    def __init__(self) -> None:
        self._copies: dict[object, NDArray[Any]] = {}
        # The buffers that some array may write, whether or not it was the first to come.
        self._written: dict[object, Strided] = {}

    def host(self, array: Strided) -> NDArray[Any]:
        if (host := array._on_host()) is not None:
            array.device.wait()
            return host
        native, offset, size = array._export()
        key, whole = (array.device, native, size), array._view(-offset, np.dtype(np.uint8), [size], [1])
        if key not in self._copies:
            self._copies[key] = np.empty(size, np.uint8)
            copy(self._copies[key], whole, None)
        if array._is_writable:
            self._written[key] = whole
        host = np.ndarray(array.shape, array.dtype, self._copies[key], offset, array.strides)
        host.flags.writeable = array._is_writable
        return host

    def copy_back(self) -> None:
        for key, whole in self._written.items():
            copy(whole, self._copies[key], None)


def interpret(
    launch: Launch,
    function: Callable[..., object],
    arguments: Callable[[WorkItem], tuple[object, ...]],
    describe: Callable[[WorkItem], str],
) -> None:
    """Calls `function` with the `arguments` of each work-item. An exception gains a note of which."""
    name, mirrors = getattr(function, "__name__", function), Mirrors()

    def run(item: WorkItem) -> None:
        try:
            result = function(*(in_kernel(argument, mirrors) for argument in arguments(item)))
        except Exception as error:
            error.add_note(f"in {describe(item)} of kernel `{name}`")
            raise
        if result is not None:
            raise KernelHasReturnValueError(f"kernel `{name}` returns {result!r}, but may not return a value")

    try:
        launch.run(run)
    finally:
        mirrors.copy_back()


def in_kernel(argument: Any, mirrors: Mirrors | None = None) -> Any:
    """An argument as compiled code sees it: memory is an array, and the fields of records are attributes."""
    if isinstance(argument, LocalAccessor):
        return group_array(argument, argument.shape, argument.dtype)
    if isinstance(argument, tuple):
        return getattr(argument, "_make", tuple)(in_kernel(item, mirrors) for item in argument)
    if isinstance(argument, Strided):
        argument = (mirrors or Mirrors()).host(argument)
    if isinstance(argument, np.ndarray | np.void) and argument.dtype.names:
        return np.asarray(argument).view(np.recarray)[()]
    return argument


def private_array(shape: Any, dtype: object) -> NDArray[Any]:
    """Zeros stand for unspecified contents, so that runs repeat."""
    array: NDArray[Any] = in_kernel(np.zeros(shape, as_dtype(dtype)))
    return array


def group_array(key: Hashable, shape: Any, dtype: object) -> NDArray[Any]:
    """The array that the running work-item's group has under `key`."""
    memory = current().group.memory
    if key not in memory:
        memory[key] = private_array(shape, dtype)
    array: NDArray[Any] = memory[key]
    return array


def fence() -> None:
    """Turns keep accesses in order already, but a loop around a fence may be waiting for another's store."""
    if is_in_kernel():
        current().poll("fence")


def _increment(old: Any, limit: Any) -> Any:
    return 0 if old >= limit else old + 1


def _decrement(old: Any, limit: Any) -> Any:
    return limit if old == 0 or old > limit else old - 1


# What each operation stores, from the old value and its operands, and the kinds of dtype that it takes.
_ATOMICS: dict[str, tuple[Callable[..., Any], str]] = {
    "load": (lambda old: old, "iuf"),
    "exchange": (lambda old, value: value, "iuf"),
    "compare and swap": (
        lambda old, expected, new: new if old.tobytes() == expected.tobytes() else old,
        "iuf",
    ),
    "add": (np.add, "iuf"),
    "subtract": (np.subtract, "iuf"),
    "min": (np.fmin, "iuf"),
    "max": (np.fmax, "iuf"),
    "min that keeps NaN": (min, "iuf"),
    "max that keeps NaN": (max, "iuf"),
    "and": (np.bitwise_and, "iu"),
    "or": (np.bitwise_or, "iu"),
    "xor": (np.bitwise_xor, "iu"),
    "increment": (_increment, "u"),
    "decrement": (_decrement, "u"),
}


def atomic(operation: str, array: Any, index: Any, *operands: object) -> Any:
    """Updates one element, and gives its old value."""
    update, kinds = _ATOMICS[operation]
    dtype = array.dtype
    if dtype.kind not in kinds or dtype.itemsize not in (4, 8):
        names = [str(np.dtype(f"{kind}{size}")) for kind in kinds for size in (4, 8)]
        raise TypingError(f"an atomic {operation} takes an array of {', '.join(names)}, not of {dtype}")
    old = array[index]
    if not isinstance(old, np.generic):
        raise TypingError(f"an atomic {operation} needs {array.ndim} integer indices, not {index!r}")
    values = [cast(operand, dtype) for operand in operands]
    with np.errstate(all="ignore"):
        new = dtype.type(update(old, *values))
    if new.tobytes() != old.tobytes():
        array[index] = new
    elif is_in_kernel():
        current().poll((operation, str(index), *(value.tobytes() for value in (old, *values))))
    return old


def cast(value: Any, dtype: np.dtype[Any]) -> Any:
    """Integers wrap, as they do in compiled code."""
    return np.asarray(value).astype(dtype)[()]
