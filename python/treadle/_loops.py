"""What `vectorize` and `guvectorize` share: a function with one *loop* for each list of types."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from . import types
from ._functions import AnySignature, signature_text
from ._native import parse_signature
from ._njit import Dispatcher, Modes
from .errors import TypingError

Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]
# The class of one of Python's own numbers takes the type that it meets, as in NumPy 2.
Kind = np.dtype[Any] | type

_ORDER_OF_KINDS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
_WEAK_KINDS = (int, float, complex)


class Part(Dispatcher):
    """One of the functions behind a ufunc."""

    _is_debuggable = False

    def _modes(self) -> Modes:
        modes = super()._modes()
        return modes._replace(error_model="ufunc") if modes.error_model == "numpy" else modes


class Loop(NamedTuple):
    function: Dispatcher
    # Those of the inputs, and then of the outputs.
    dtypes: tuple[np.dtype[Any], ...]


class Family(Dispatcher):
    """A call takes the first loop to which its inputs cast safely. With no signatures, it makes one."""

    nin: int
    nout: int
    _is_debuggable = False
    _is_generic = True
    target: str
    identity: object
    _loops: dict[tuple[types.Type, ...], Loop]
    # The loops that were asked for by signature, and not by a call.
    _added: list[tuple[types.Type, ...]]
    _chosen: dict[tuple[Kind, ...], Loop]
    # For the calls, as `describe` has them, whose arguments can go to compiled code as they are.
    _direct: dict[object, Loop]

    def __new__(cls, function: object, options: Mapping[str, Any]) -> Self:
        options = {"error_model": "numpy", **options}
        target, identity = options.pop("target", "cpu"), options.pop("identity", None)
        if target not in ("cpu", "parallel", "cuda"):
            raise ValueError(f"Unsupported target: {target}")
        if identity not in (None, 0, 1, "reorderable"):
            raise ValueError(f"Invalid identity value {identity!r}")
        self = super().__new__(cls, getattr(function, "py_func", function), None, options)
        self.target, self.identity = target, identity if identity != "reorderable" else None
        self._loops, self._added, self._chosen, self._direct = {}, [], {}, {}
        return self

    def _declare(self, signatures: Any) -> Self:
        is_one = isinstance(signatures, str | types.Signature) or (
            isinstance(signatures, tuple) and signatures and isinstance(signatures[0], types.Type)
        )
        for signature in [signatures] if is_one else signatures or ():
            self.add(signature)
        self._is_closed = bool(self._loops)
        return self

    def _modes(self) -> Modes:
        return super()._modes()._replace(role="generic", is_closed=False)

    def _state(self) -> dict[str, Any]:
        loops = {key: loop for key, loop in [*self._loops.items()] if self._is_closed or key in self._added}
        return super()._state() | {"_loops": loops, "_chosen": {}, "_direct": {}}

    def _make_loop(self, arguments: tuple[types.Type, ...], result: types.Type | None) -> Loop:
        raise NotImplementedError

    def _part(self, function: Callable[..., Any]) -> Part:
        """Runs the user's function many times, on the ufunc's target."""
        function.__name__ = self.__name__
        return Part(function, None, {"nogil": True, "parallel": self.target == "parallel"})

    def add(self, sig: AnySignature) -> None:
        """Adds the loop for one more signature."""
        arguments, result = parse_signature(signature_text(sig))
        self._loops[arguments] = self._make_loop(arguments, result)
        self._added.append(arguments)
        self._forget_choices()

    def disable_compile(self, val: bool = True) -> None:
        """From now on, inputs are cast to a loop that exists, or refused."""
        self._is_closed = val
        self._forget_choices()

    def _forget_choices(self) -> None:
        self._chosen, self._direct = {}, {}
        self._forget_versions()

    def _choose(self, kinds: Sequence[Kind], casting: Casting = "safe", result: Any = None) -> Loop | None:
        """The first loop that takes inputs of these kinds, and gives `result` if there is one."""
        for loop in self._loops.values():
            fits = (_fits(kind, dtype, casting) for kind, dtype in zip(kinds, loop.dtypes, strict=False))
            if all(fits) and (result is None or loop.dtypes[-1] == result):
                return loop
        return None

    def _loop(self, arguments: Callable[[], tuple[types.Type, ...]], kinds: tuple[Kind, ...]) -> Loop:
        """`arguments` gives the types for a new loop."""
        if loop := self._chosen.get(kinds):
            return loop
        if self._is_closed:
            loop = self._choose(_as_compared(kinds[: self.nin]))
        elif not (loop := self._loops.get(wanted := arguments())):
            loop = self._loops[wanted] = self._make_loop(wanted, None)
        if loop is None:
            raise self._mismatch(kinds)
        return self._chosen.setdefault(kinds, loop)

    def _remember(self, key: object, loop: Loop, args: tuple[Any, ...]) -> None:
        """Lets calls like this one, which has succeeded, go straight to its loop if they can."""

        def is_ready(value: Any, dtype: np.dtype[Any]) -> bool:
            is_plain = type(value) in (np.ndarray, *_WEAK_KINDS) or isinstance(value, np.number)
            return is_plain and np.dtype(kind_of(value)) == dtype

        if key and self.target != "cuda" and len(args) == self.nin and all(map(is_ready, args, loop.dtypes)):
            self._direct[key] = loop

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

    def _require_count(self, args: tuple[Any, ...], out: Any) -> None:
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(
                f"{self.__name__}() takes from {self.nin} to {self.nargs} arguments, not {len(args)}"
            )
        if out is not None and len(args) > self.nin:
            raise TypeError("cannot specify 'out' as both a positional and keyword argument")

    def _outputs(self, args: tuple[Any, ...], out: Any) -> list[Any]:
        """One for each output: an array, or None."""
        self._require_count(args, out)
        given = args[self.nin :] if out is None else out if isinstance(out, tuple) else (out,)
        if len(given) > self.nout or not all(
            it is None or isinstance(it, np.ndarray) or is_on_device(it) for it in given
        ):
            raise TypeError(f"the outputs of {self.__name__}() must be at most {self.nout} arrays")
        if any(isinstance(it, np.ndarray) and not it.flags.writeable for it in given):
            raise ValueError("output array is read-only")
        return [*given, *[None] * (self.nout - len(given))]

    def _require_cast(self, dtype: np.dtype[Any], out: Any, casting: Casting) -> None:
        if not np.can_cast(dtype, out.dtype, casting):
            raise TypeError(
                f"Cannot cast ufunc {self.__name__!r} output from {dtype} to {out.dtype}"
                f" with casting rule {casting!r}"
            )

    @property
    def types(self) -> list[str]:
        """Each loop in NumPy's letters: `dd->d`."""
        letters = ("".join(dtype.char for dtype in loop.dtypes) for loop in self._loops.values())
        return [f"{each[: self.nin]}->{each[self.nin :]}" for each in letters]


def is_on_device(value: object) -> bool:
    """Whether it is a `treadle.Array`, whose module is slow to import."""
    return hasattr(value, "__cuda_ndarray__")


def as_operand(value: Any) -> Any:
    """An array, or one of Python's own numbers."""
    if type(value) in _WEAK_KINDS or is_on_device(value):
        return value
    array = np.asanyarray(value)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def describe(args: tuple[Any, ...]) -> tuple[object, ...]:
    """All that the choice of a loop depends on."""
    return tuple([(it.dtype, it.ndim) if type(it) is np.ndarray else type(it) for it in args])


def kind_of(operand: Any) -> Kind:
    return getattr(operand, "dtype", type(operand))


def element_of(ty: types.Type) -> np.dtype[Any]:
    """The dtype of a number, or of an array's elements."""
    element = ty.dtype if isinstance(ty, types.Array) else ty
    if not isinstance(element, types.Boolean | types.Number | types.Record):
        raise TypingError(f"a ufunc works on numbers and arrays, not on {ty}")
    return types.as_dtype(element)


def _as_compared(kinds: Sequence[Kind]) -> list[Kind]:
    """A Python number is weak only beside an array of its own kind or a higher one."""
    highest = max((_order(kind) for kind in kinds if not isinstance(kind, type)), default=-1)
    return [kind if _order(kind) <= highest else np.dtype(kind) for kind in kinds]


def _order(kind: Kind) -> int:
    return _ORDER_OF_KINDS.get(np.dtype(kind).kind, -1)


def _fits(kind: Kind, dtype: np.dtype[Any], casting: Casting) -> bool:
    return _order(kind) <= _order(dtype) if isinstance(kind, type) else np.can_cast(kind, dtype, casting)
