"""What `vectorize` and `guvectorize` share: a function with one *loop* for each list of types."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from . import types
from ._functions import AnySignature, signature_text
from ._native import parse_signature
from ._njit import Dispatcher, Modes
from .arrays import Array
from .errors import TypingError

Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
# The class of one of Python's own numbers takes the type that it meets, as in NumPy 2.
Kind = np.dtype[Any] | type

_ORDER_OF_KINDS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
_WEAK_KINDS = (int, float, complex)


class Part(Dispatcher):
    """One of the functions behind a ufunc."""

    _is_debuggable = False


class Loop(NamedTuple):
    function: Dispatcher
    # Those of the inputs, and then of the outputs.
    dtypes: tuple[np.dtype[Any], ...]


class Family(Dispatcher):
    """With signatures, a call takes the first loop to which its inputs cast safely. With none, it makes one."""

    nin: int
    nout: int
    _is_debuggable = False
    target: str
    identity: object
    _loops: dict[tuple[types.Type, ...], Loop]
    _chosen: dict[object, Loop]

    def __new__(cls, function: object, options: Mapping[str, Any]) -> Self:
        options = {"error_model": "numpy", **options}
        target, identity = options.pop("target", "cpu"), options.pop("identity", None)
        if target not in ("cpu", "parallel", "cuda"):
            raise ValueError(f"Unsupported target: {target}")
        if identity not in (None, 0, 1, "reorderable"):
            raise ValueError(f"Invalid identity value {identity!r}")
        self = super().__new__(cls, getattr(function, "py_func", function), None, options)
        self.target, self.identity = target, identity if identity != "reorderable" else None
        self._loops, self._chosen = {}, {}
        return self

    def _declare(self, signatures: AnySignature | Sequence[AnySignature] | None) -> Self:
        is_one = isinstance(signatures, str | types.Signature) or (
            isinstance(signatures, tuple) and signatures and isinstance(signatures[0], types.Type)
        )
        for signature in [signatures] if is_one else signatures or ():  # type: ignore[union-attr]
            self.add(signature)
        self._is_closed = bool(self._loops)
        return self

    def _modes(self) -> Modes:
        return super()._modes()._replace(role="generic", is_closed=False)

    def _make_loop(self, arguments: tuple[types.Type, ...], result: types.Type | None) -> Loop:
        raise NotImplementedError

    def _part(self, function: Callable[..., Any]) -> Part:
        """Runs the user's function many times, on the ufunc's target."""
        return Part(function, None, {"parallel": self.target == "parallel"})

    def add(self, sig: AnySignature) -> None:
        """Adds the loop for one more signature."""
        arguments, result = parse_signature(signature_text(sig))
        self._loops[arguments] = self._make_loop(arguments, result)
        self._chosen.clear()

    def disable_compile(self, val: bool = True) -> None:
        """From now on, inputs are cast to a loop that exists, or refused."""
        self._is_closed = val
        self._chosen.clear()

    def _choose(self, kinds: Sequence[Kind], casting: Casting = "safe", result: Any = None) -> Loop | None:
        """The first loop that takes inputs of these kinds, and gives `result` if there is one."""
        for loop in self._loops.values():
            fits = (_fits(kind, dtype, casting) for kind, dtype in zip(kinds, loop.dtypes, strict=False))
            if all(fits) and (result is None or loop.dtypes[-1] == result):
                return loop
        return None

    def _loop(self, arguments: Callable[[], tuple[types.Type, ...]], kinds: tuple[Kind, ...]) -> Loop:
        """`arguments` gives the types for a new loop."""
        if loop := self._chosen.get(key := tuple(map(_key, kinds))):
            return loop
        if self._is_closed:
            loop = self._choose(_as_compared(kinds[: self.nin]))
        elif not (loop := self._loops.get(wanted := arguments())):
            loop = self._loops[wanted] = self._make_loop(wanted, None)
        if loop is None:
            raise self._mismatch(kinds)
        return self._chosen.setdefault(key, loop)

    def _mismatch(self, kinds: Sequence[Kind]) -> TypingError:
        given = ", ".join(str(np.dtype(kind)) for kind in kinds[: self.nin])
        return TypingError(
            f"ufunc {self.__name__!r} not supported for the input types ({given}): it has {self.types}"
        )

    @property
    def nargs(self) -> int:
        return self.nin + self.nout

    @property
    def ntypes(self) -> int:
        return len(self._loops)

    @property
    def ufunc(self) -> Self:
        return self

    def _outputs(self, args: tuple[Any, ...], out: Any) -> list[Any]:
        """One for each output: an array, or None."""
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(
                f"{self.__name__}() takes from {self.nin} to {self.nargs} arguments, not {len(args)}"
            )
        if out is not None and len(args) > self.nin:
            raise TypeError("cannot specify 'out' as both a positional and keyword argument")
        given = args[self.nin :] if out is None else out if isinstance(out, tuple) else (out,)
        if len(given) > self.nout or not all(
            it is None or isinstance(it, np.ndarray | Array) for it in given
        ):
            raise TypeError(f"the outputs of {self.__name__}() must be at most {self.nout} arrays")
        if any(isinstance(it, np.ndarray) and not it.flags.writeable for it in given):
            raise ValueError("output array is read-only")
        return [*given, *[None] * (self.nout - len(given))]

    def _require_cast(self, dtype: np.dtype[Any], out: Any, casting: Casting) -> None:
        if not np.can_cast(dtype, out.dtype, casting):
            raise TypeError(
                f"Cannot cast ufunc {self.__name__!r} output from {dtype} to {out.dtype} with casting rule {casting!r}"
            )

    @property
    def types(self) -> list[str]:
        """Each loop in NumPy's letters: `dd->d`."""
        letters = ("".join(dtype.char for dtype in loop.dtypes) for loop in self._loops.values())
        return [f"{each[: self.nin]}->{each[self.nin :]}" for each in letters]


def as_operand(value: Any) -> Any:
    """An array, or one of Python's own numbers."""
    if type(value) in _WEAK_KINDS or isinstance(value, Array):
        return value
    array = np.asanyarray(value)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def kind_of(operand: Any) -> Kind:
    return getattr(operand, "dtype", type(operand))


def element_of(ty: types.Type) -> np.dtype[Any]:
    """The dtype of a number, or of an array's elements."""
    element = ty.dtype if isinstance(ty, types.Array) else ty
    if not isinstance(element, types.Boolean | types.Number | types.Record):
        raise TypingError(f"a ufunc works on numbers and arrays, not on {ty}")
    return types.as_dtype(element)


def _key(kind: Kind) -> object:
    # NumPy's dtypes are equal to Python's classes.
    return kind.__name__ if isinstance(kind, type) else (kind,)


def _as_compared(kinds: Sequence[Kind]) -> list[Kind]:
    """A Python number is weak only beside an array of its own kind or a higher one."""
    highest = max((_order(kind) for kind in kinds if not isinstance(kind, type)), default=-1)
    return [kind if _order(kind) <= highest else np.dtype(kind) for kind in kinds]


def _order(kind: Kind) -> int:
    return _ORDER_OF_KINDS.get(np.dtype(kind).kind, -1)


def _fits(kind: Kind, dtype: np.dtype[Any], casting: Casting) -> bool:
    return _order(kind) <= _order(dtype) if isinstance(kind, type) else np.can_cast(kind, dtype, casting)
