"""`jit`, `njit` and `dpjit`: functions that Python calls, compiled for the types of their arguments."""

from collections.abc import Callable, Collection, Mapping
from functools import update_wrapper
from types import CodeType, MethodType
from typing import Any, ClassVar, NamedTuple, Self, TextIO, overload

from . import types
from ._functions import (
    AnySignature,
    Decorated,
    Picklable,
    Signatures,
    as_list,
    check_options,
    decorate,
    define,
    shared_settings,
    signature_text,
)
from ._native import Compiled, Strided, typeof
from .errors import UnsupportedError

_UNSPELLED = (types.Dispatcher, types.EnumMember, types.FunctionType, types.NamedTuple, types.UnicodeType)
_FASTMATH_FLAGS = {"afn", "arcp", "contract", "fast", "ninf", "nnan", "nsz", "reassoc"}


class Modes(NamedTuple):
    """What the compiler reads of a function's options. None leaves a choice to its caller."""

    is_parallel: bool | None
    may_fuse: bool | None
    may_reorder: bool | None
    error_model: str | None
    releases_lock: bool
    locals: list[tuple[str, str]]
    signatures: list[str]
    is_closed: bool
    role: str = "plain"


class Dispatcher(Compiled, Picklable):
    """A compiled function. Python, other compiled functions and kernels can call it."""

    __name__: str
    __qualname__: str
    targetoptions: dict[str, Any]
    locals: dict[str, types.Type | str]
    # By their text. A signature has no types while it is being checked.
    _declared: dict[str, types.Signature | None]
    _is_closed: bool
    # Whether `TREADLE_DISABLE_JIT` applies.
    _is_debuggable: ClassVar[bool] = True
    _follows_data: ClassVar[bool] = False
    # Whether a call from Python goes to `_call`.
    _is_generic: ClassVar[bool] = False

    def __new__(cls, function: object, signatures: Signatures, options: Mapping[str, Any]) -> Self:
        check_function_options(options)
        settings = {
            **shared_settings(options),
            "is_debuggable": cls._is_debuggable,
            "follows_data": cls._follows_data,
            "is_generic": cls._is_generic,
        }
        self = super().__new__(cls, define(function), **settings)
        update_wrapper(self, self.py_func)
        self._settings = settings
        self.targetoptions = {"nopython": True, **options}
        self.locals = dict(self.targetoptions.pop("locals", None) or {})
        listed = as_list(signatures)
        self._declared = dict.fromkeys(map(spell_signature, listed))
        self._is_closed = bool(listed)
        if not self._is_interpreted:
            for signature in listed:
                self.compile(signature)
        return self

    __repr__ = Decorated.__repr__

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else MethodType(self, instance)

    def _returned(self, elements: Strided, model: Any) -> object:
        """The array for a result, which is like the argument `model` if there is one."""
        if model is not None:
            return model._derive(elements)
        from ._array import Array

        return elements._on_host() if elements.device.id == "cpu:0" else Array._of(elements)

    def _modes(self) -> Modes:
        flags = _fastmath_flags(self.targetoptions)
        return Modes(
            is_parallel=self.targetoptions.get("parallel") not in (None, False),
            may_fuse=None if flags is None else bool(flags & {"contract", "fast"}),
            may_reorder=None if flags is None else bool(flags & {"reassoc", "fast"}),
            error_model=self.targetoptions.get("error_model"),
            releases_lock=bool(self.targetoptions.get("nogil")),
            locals=[(name, ty if isinstance(ty, str) else repr(ty)) for name, ty in self.locals.items()],
            signatures=list(self._declared),
            is_closed=self._is_closed,
        )

    @property
    def nopython_signatures(self) -> list[types.Signature]:
        """Those that were declared, and then those that calls have needed."""
        declared = {it.args: it for it in self._declared.values() if it is not None}
        called = [] if self._is_closed else self._versions()
        return [
            *declared.values(),
            *(types.Signature(result, args) for args, result in called if args not in declared),
        ]

    @property
    def signatures(self) -> list[tuple[types.Type, ...]]:
        """The argument types of each of `nopython_signatures`."""
        return [signature.args for signature in self.nopython_signatures]

    @property
    def overloads(self) -> dict[tuple[types.Type, ...], "Version"]:
        """The same, by their argument types."""
        return {signature.args: Version(signature, self) for signature in self.nopython_signatures}

    def compile(self, sig: AnySignature) -> "Dispatcher":
        """Checks the function for one more signature, whose result type then applies to its calls."""
        text = spell_signature(sig)
        if self._is_closed and text not in self._declared:
            raise RuntimeError(f"compilation of `{self.__name__}` is disabled")
        if "..." in text and not isinstance(sig, str):
            # Only a call can say what the arguments are.
            self._declared[text] = sig if isinstance(sig, types.Signature) else types.none(*sig)
        else:
            args, result = self._check(text)
            self._declared[text] = types.Signature(result, args)
        return self

    def disable_compile(self, val: bool = True) -> None:
        """From now on, arguments are converted to a signature that exists, or refused."""
        if val and not self.signatures:
            raise RuntimeError(f"`{self.__name__}` has no signature yet")
        self._declared = {spell_signature(signature): signature for signature in self.nopython_signatures}
        self._is_closed = val
        self._forget_versions()

    def recompile(self) -> None:
        """Applies a change to `targetoptions`. A change to a global needs no such call."""
        self._forget_versions()

    def enable_caching(self) -> None:
        """Has no effect, as `cache=True` has none."""

    @property
    def __code__(self) -> CodeType:
        return self.py_func.__code__

    func_code = __code__

    @property
    def __defaults__(self) -> tuple[object, ...] | None:
        return self.py_func.__defaults__

    def inspect_types(self, file: TextIO | None = None, **options: object) -> None:
        """Prints each of `nopython_signatures`."""
        for signature in self.nopython_signatures:
            print(
                f"{self.__name__}({', '.join(map(str, signature.args))}) -> {signature.return_type}",
                file=file,
            )

    def parallel_diagnostics(self, signature: object = None, level: int = 1) -> None:
        """Prints the way to the report that takes its place."""
        print(f"`{self.__name__}.explain(*args)` says which loops are parallel, and which are widened")


class DeviceDispatcher(Dispatcher):
    """A compiled function whose parallel work runs on the device of its arrays."""

    _follows_data = True


class Version(NamedTuple):
    signature: types.Signature
    entry_point: Dispatcher


def spell_signature(signature: AnySignature) -> str:
    """A signature, in which a type that no text can spell takes any argument."""
    if not isinstance(signature, types.Signature | tuple):
        return signature_text(signature)

    def spell(ty: types.Type) -> str:
        if isinstance(ty, types.Omitted):
            return spell(typeof(ty.value))
        return "..." if isinstance(ty, _UNSPELLED) else repr(ty)

    result, args = (
        ("...", signature) if isinstance(signature, tuple) else (spell(signature.return_type), signature.args)
    )
    return f"{'' if result == '...' else result}({''.join(spell(ty) + ', ' for ty in args)})"


def check_function_options(options: Mapping[str, Any]) -> None:
    """Refuses any option that would change a result if it were ignored."""
    if options.get("forceobj"):
        raise UnsupportedError("object mode (`forceobj=True`) is not supported")
    if (model := options.get("error_model")) not in (None, "python", "numpy"):
        raise UnsupportedError(f"`error_model` can be 'python' or 'numpy', not {model!r}")
    if unknown := (_fastmath_flags(options) or set()) - _FASTMATH_FLAGS:
        raise ValueError(f"`fastmath` has no flag {min(unknown)!r}")
    own = {"error_model", "forceobj", "locals", "looplift", "nopython", "parallel"}
    own |= {"_nrt", "no_rewrites"}
    check_options({name: value for name, value in options.items() if name not in own})


def _fastmath_flags(options: Mapping[str, Any]) -> set[str] | None:
    given = options.get("fastmath")
    if isinstance(given, Mapping):
        return {flag for flag, is_set in given.items() if is_set}
    if isinstance(given, Collection):
        return set(given)
    return None if given is None else {"fast"} if given else set()


@overload
def jit(signature_or_function: Callable[..., object], **options: object) -> Dispatcher: ...
@overload
def jit(
    signature_or_function: Signatures = None, **options: object
) -> Callable[[Callable[..., object]], Dispatcher]: ...
def jit(signature_or_function: Any = None, **options: object) -> Any:
    """Compiles a function for the CPU, at its first call with each new list of argument types.

    Given a signature or a list of them, it checks those at once and converts arguments to fit.
    `parallel=True` runs `prange` loops and work on whole arrays on all cores. `fastmath` lets float
    operations be fused and reordered, `error_model="numpy"` lets floats be divided by zero, and `locals`
    gives variables their types. `boundscheck` and `promotion` are as for `kernel`.
    """
    return decorate(Dispatcher, signature_or_function, options)


njit = jit


@overload
def dpjit(signature_or_function: Callable[..., object], **options: object) -> Dispatcher: ...
@overload
def dpjit(
    signature_or_function: Signatures = None, **options: object
) -> Callable[[Callable[..., object]], Dispatcher]: ...
def dpjit(signature_or_function: Any = None, **options: object) -> Any:
    """`njit` with `parallel=True`, whose parallel loops and new arrays are on the device of its arrays."""
    return decorate(DeviceDispatcher, signature_or_function, {"parallel": True, **options})
