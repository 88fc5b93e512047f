"""The decorators, and the objects that they make."""

import sys
from collections.abc import Callable, Mapping
from functools import cached_property, update_wrapper
from types import FunctionType, MethodType
from typing import Any, ClassVar, Self, TypeVar, overload

from . import types
from ._native import Function, NdRange, Range
from ._source import Definition
from .errors import UnsupportedError

AnySignature = str | types.Signature | tuple[types.Type, ...]
Signatures = AnySignature | list[AnySignature] | None

# Whatever their values, the result is one that the option allows.
_HARMLESS_OPTIONS = {
    "cache",
    "debug",
    "fastmath",
    "forceinline",
    "inline",
    "inline_threshold",
    "lineinfo",
    "no_cfunc_wrapper",
    "no_cpython_wrapper",
    "nogil",
    "opt",
}
_CHOICES: dict[str, tuple[object, ...]] = {
    "boundscheck": (None, True, False),
    "error_model": ("numpy",),
    "nopython": (True,),
    "parallel": (False,),
    "promotion": ("numba", "numpy"),
}


class Picklable:
    """How a compiled function is pickled and copied, and what Dask knows it by."""

    # The arguments of its native base, after the definition.
    _settings: dict[str, Any]

    def __reduce__(self) -> str | tuple[Any, ...]:
        from ._pickling import reduce

        # Pickle gives back the script's own function, and cloudpickle a copy. Dask relies on that: its
        # scheduler may load a task in this very process, and send it on after the globals have changed.
        is_snapshot = "cloudpickle" in sys._getframe(1).f_globals.get("__name__", "")
        return reduce(self, is_snapshot=is_snapshot)

    def __dask_tokenize__(self) -> tuple[str, ...]:
        from ._pickling import token

        return token(self)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _state(self) -> dict[str, Any]:
        """The attributes for a pickle. No call may change them, or it would change the token."""
        unneeded = ("__annotations__", "__annotate__", "__type_params__")
        return {
            name: value
            for name, value in vars(self).items()
            if name not in unneeded and not isinstance(getattr(type(self), name, None), cached_property)
        }


class Decorated(Function, Picklable):
    __name__: str
    __qualname__: str
    _is_kernel: ClassVar[bool] = False
    _is_cuda: ClassVar[bool] = False
    # Whether `TREADLE_DISABLE_JIT` applies.
    _is_debuggable: ClassVar[bool] = True

    def __new__(cls, function: object, signatures: Signatures, options: Mapping[str, object]) -> Self:
        definition = define(function)
        texts = [*map(signature_text, as_list(signatures))]
        check_options(options)
        settings = {
            **shared_settings(options),
            "signatures": texts,
            "is_kernel": cls._is_kernel,
            "is_cuda": cls._is_cuda,
            "is_debuggable": cls._is_debuggable,
        }
        self = super().__new__(cls, definition, **settings)
        update_wrapper(self, function)  # type: ignore[arg-type]
        self._settings = settings
        self._declare_signatures()
        return self

    def _declare_signatures(self) -> None:
        if not self._is_interpreted:
            self._compile_signatures()

    def __repr__(self) -> str:
        return f"<treadle.{type(self).__name__} {self.py_func.__qualname__}>"


class Kernel(Decorated):
    """What one work-item does. `treadle.call_kernel` launches it."""

    _is_kernel = True

    def _interpret(self, space: Range | NdRange, args: tuple[object, ...]) -> None:
        from .kernel_api import call_kernel

        call_kernel(self, space, *args)

    def __call__(self, /, *args: object, **kwargs: object) -> object:
        from ._scheduler import is_in_kernel

        if is_in_kernel():
            return self.py_func(*args, **kwargs)
        name = self.py_func.__name__
        raise TypeError(
            f"`{name}` is a kernel: launch it with `treadle.call_kernel({name}, Range(...), ...)`"
        )


class DeviceFunction(Decorated):
    """A function that kernels can call. Called from Python, it runs as Python."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.py_func(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else MethodType(self, instance)


def define(function: object) -> Definition:
    if not isinstance(function, FunctionType):
        raise TypeError(f"only a `def` or a lambda can be compiled, not {type(function).__name__}")
    return Definition(function)


def check_options(options: Mapping[str, object]) -> None:
    """Refuses any option that would change a result if it were ignored."""
    for name, value in options.items():
        if name in _HARMLESS_OPTIONS:
            continue
        if name not in _CHOICES:
            raise UnsupportedError(f"Treadle has no option `{name}`")
        if value not in _CHOICES[name]:
            choices = " or ".join(map(repr, _CHOICES[name]))
            raise UnsupportedError(f"in a kernel `{name}` can be {choices}, not {value!r}")


def shared_settings(options: Mapping[str, object]) -> dict[str, Any]:
    """What the native base of every kind of compiled function takes of its options."""
    boundscheck = options.get("boundscheck")
    return {
        "boundscheck": None if boundscheck is None else bool(boundscheck),
        "promotes_as_numpy": options.get("promotion") == "numpy",
    }


def as_list(signatures: Signatures) -> list[AnySignature]:
    return [] if signatures is None else signatures if isinstance(signatures, list) else [signatures]


def signature_text(signature: object) -> str:
    if isinstance(signature, str):
        return signature
    if isinstance(signature, types.Signature | tuple):
        return repr(signature)
    raise TypeError(f"{signature!r} is not a signature: write one as `void(float32[:], int64)`")


_D = TypeVar("_D")


def decorate(cls: Callable[..., _D], first: Any, options: Mapping[str, object]) -> _D | Callable[[Any], _D]:
    if callable(first) and not isinstance(first, types.Type):
        return cls(first, None, options)
    return lambda function: cls(function, first, options)


@overload
def kernel(function_or_signature: Callable[..., object], **options: object) -> Kernel: ...
@overload
def kernel(
    function_or_signature: Signatures = None, **options: object
) -> Callable[[Callable[..., object]], Kernel]: ...
def kernel(function_or_signature: Any = None, **options: object) -> Any:
    """Makes a kernel of a function that takes an `Item` or an `NdItem` first, and returns nothing.

    Used bare, it compiles at the first launch with each new list of argument types. Given a signature or
    a list of them, it compiles those at once and converts numbers to fit. A signature may leave out the
    item. `boundscheck=False` turns off the checks on indexing, and `promotion="numpy"` gives arithmetic
    NumPy 2's types instead of Numba's.
    """
    return decorate(Kernel, function_or_signature, options)


@overload
def device_func(function_or_signature: Callable[..., object], **options: object) -> DeviceFunction: ...
@overload
def device_func(
    function_or_signature: Signatures = None, **options: object
) -> Callable[[Callable[..., object]], DeviceFunction]: ...
def device_func(function_or_signature: Any = None, **options: object) -> Any:
    """Lets kernels call a function. It takes signatures and options as `kernel` does.

    Without `boundscheck`, its indexing is checked if its caller's is.
    """
    return decorate(DeviceFunction, function_or_signature, options)
