"""`vectorize`."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from math import prod
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import types
from ._functions import AnySignature
from ._gufuncs import Plan, Runner, apart
from ._loops import Casting, Family, Kind, Loop, Part, as_operand, describe, element_of, is_on_device, kind_of
from ._njit import Modes
from ._parallel import prange
from ._protocols import overridable
from .errors import TypingError

_Function = Callable[..., Any]


class _Elementwise(Part):
    def _modes(self) -> Modes:
        return super()._modes()._replace(role="elementwise")


class Ufunc(Family):
    """A function of numbers that works on whole arrays, as NumPy's ufuncs do."""

    nout = 1
    signature = None
    _is_reorderable: bool

    def __new__(cls, function: object, signatures: Any, options: Mapping[str, Any]) -> Self:
        self = super().__new__(cls, function, options)
        self.nin = self.py_func.__code__.co_argcount
        self._is_reorderable = options.get("identity") is not None
        return self._declare(signatures)

    def _make_loop(self, arguments: tuple[types.Type, ...], result: types.Type | None) -> Loop:
        function = _Elementwise(self.py_func, None, {**self.targetoptions, "locals": self.locals})
        text = repr(arguments if result is None else result(*arguments))
        # What only a CUDA kernel can do is checked at the first launch.
        if result is None or self.target != "cuda":
            result = function._check(text)[1]
        if any(isinstance(ty, types.Array) for ty in (*arguments, result)):
            raise TypingError(f"`vectorize` is for functions of numbers, not {result(*arguments)}")
        function._declared, function._is_closed = {text: result(*arguments)}, True
        return Loop(function, tuple(map(element_of, (*arguments, result))))

    def _loop_for(self, *kinds: Kind, result: DTypeLike | None = None) -> Loop:
        if result is None:
            return self._loop(lambda: tuple(map(types.from_dtype, kinds)), kinds)
        if not self._is_closed:
            self.add(types.from_dtype(result)(*[types.from_dtype(result)] * self.nin))
        loop = self._choose(kinds, "safe", result) or self._choose(kinds, "same_kind", result)
        if loop is None:
            raise self._mismatch(kinds)
        return loop

    def _select(self, *args: types.Type, out: types.Type | None = None) -> Callable[..., Any] | None:
        """The loop for a call in compiled code. Where none takes a number safely, it is taken as weak."""
        if not self.nin <= len(args) <= self.nin + (out is None):
            return None
        dtypes = [element_of(ty) for ty in args[: self.nin]]
        if self._is_closed and not self._choose(dtypes):
            pairs = zip(args, dtypes, strict=False)
            weak = [it if isinstance(ty, types.Array) else type(it.type().item()) for ty, it in pairs]
            loop = self._choose(weak)
            return loop.function if loop else None
        return self._loop_for(*dtypes).function

    @overridable
    def _call(
        self,
        /,
        *args: Any,
        out: Any = None,
        dtype: DTypeLike | None = None,
        casting: Casting = "same_kind",
        stream: object = 0,
    ) -> Any:
        key = out is dtype is None and describe(args)
        if not (loop := self._direct.get(key)):
            (out,) = self._outputs(args, out)
            operands = [*map(as_operand, args[: self.nin])]
            loop = self._loop_for(*map(kind_of, operands), result=dtype)
            self._remember(key, loop, args)
            pairs = zip(operands, loop.dtypes, strict=False)
            args = tuple(it if hasattr(it, "dtype") else apart(it, wanted, ()) for it, wanted in pairs)
            if out is not None:
                self._require_cast(loop.dtypes[-1], out, casting)
        if self.target == "cuda":
            inputs = [it if it is out else apart(it, it.dtype, [out]) for it in args]
            (result,) = self._runner(loop).run(inputs, [out], stream)
            return result[()] if out is None and result.ndim == 0 else result
        if key in self._direct:
            evaluate = self._evaluator(loop.function)
            finish = None if any(getattr(it, "ndim", 0) for it in args) else loop.dtypes[-1].type
            self._add_shortcut(args, evaluate, finish)
            return finish(evaluate(*args)) if finish else evaluate(*args)
        result = self._apply(loop.function, out, *args)
        if out is not None:
            return out
        return result if type(result) is np.ndarray else loop.dtypes[-1].type(result)

    @cached_property
    def _apply(self) -> Part:
        def apply(function: _Function, out: Any, *operands: Any) -> Any:
            return function(*operands, out=out)

        return self._part(apply)

    @cached_property
    def _evaluator(self) -> Callable[[_Function], Part]:
        """For a loop's function, one that takes only the inputs."""

        def make(function: _Function) -> Part:
            def evaluate(*operands: Any) -> Any:
                return function(*operands)

            return self._part(evaluate)

        return cache(make)

    @cached_property
    def _runners(self) -> dict[_Function, Runner]:
        return {}

    def _runner(self, loop: Loop) -> Runner:
        function = loop.function

        def store(*cores: Any) -> None:
            cores[-1][0] = function(*cores[:-1])

        if function not in self._runners:
            store.__name__ = self.__name__
            plan = Plan((0,) * self.nargs, (False,) * self.nin + (True,), (), loop.dtypes, 1)
            self._runners[function] = Runner(Part(store, None, {}), plan, "cuda")
        return self._runners[function]

    @overridable
    def reduce(
        self,
        array: ArrayLike,
        axis: int | tuple[int, ...] | None = 0,
        dtype: DTypeLike | None = None,
        out: NDArray[Any] | None = None,
        keepdims: bool = False,
        initial: Any = None,
        *,
        stream: object = 0,
    ) -> Any:
        """Combines the elements along axes, in order. On the "cuda" target a vector is combined as a tree."""
        operand: Any = array if is_on_device(array) else np.asanyarray(array)
        function, dtype = self._binary_loop("reduce", operand.dtype, dtype)
        initial = self.identity if initial is None else initial
        is_plain = axis in (0, None) and out is None and not keepdims and dtype == operand.dtype
        if self.target == "cuda" and is_plain and operand.ndim == 1 and operand.size:
            rest, first = (operand[1:], operand[0]) if initial is None else (operand, initial)
            return self._tree(function)(rest, init=first, stream=stream)

        axes = range(operand.ndim) if axis is None else axis if isinstance(axis, tuple) else (axis,)
        moved = np.moveaxis(np.asanyarray(operand), axes, range(-len(axes), 0))
        if len(axes) > 1 and not self._is_reorderable:
            raise ValueError(
                f"reduction operation {self.__name__!r} is not reorderable, so it takes one axis"
            )
        shape, reduced = moved.shape[: moved.ndim - len(axes)], moved.shape[moved.ndim - len(axes) :]
        rows = moved.reshape(prod(shape), prod(reduced))
        if initial is not None:
            totals = np.full(len(rows), initial, dtype)
        elif rows.shape[1]:
            totals, rows = rows[:, 0].astype(dtype), rows[:, 1:]
        else:
            raise ValueError(f"zero-size array to reduction operation {self.__name__} which has no identity")
        self._fold(function, totals, rows)
        totals = totals.reshape(shape)
        return _deliver(np.expand_dims(totals, tuple(axes)) if keepdims else totals, out)

    @overridable
    def accumulate(
        self, array: ArrayLike, axis: int = 0, dtype: DTypeLike | None = None, out: NDArray[Any] | None = None
    ) -> Any:
        """The result of `reduce` so far, at each element along an axis."""
        moved = np.moveaxis(np.asanyarray(array), axis, -1)
        function, dtype = self._binary_loop("accumulate", moved.dtype, dtype)
        totals = moved.astype(dtype, order="C")
        self._scan(function, totals.reshape(prod(moved.shape[:-1]), moved.shape[-1]))
        return _deliver(np.moveaxis(totals, -1, axis), out)

    @overridable
    def outer(self, a: ArrayLike, b: ArrayLike, /, **options: Any) -> Any:
        """The function of each element of `a` with each of `b`."""
        return self(np.asanyarray(a)[(..., *[None] * np.ndim(b))], b, **options)

    @overridable
    def at(self, a: NDArray[Any], indices: Any, b: ArrayLike | None = None, /) -> None:
        """Updates `a[indices]` in place, once for each time that an index is given."""
        others = [] if b is None else [as_operand(b)]
        if 1 + len(others) != self.nin:
            raise ValueError(
                f"`at` was given {1 + len(others)} operands, but {self.__name__}() takes {self.nin}"
            )
        loop = self._loop_for(a.dtype, *map(kind_of, others))
        lines: tuple[NDArray[Any], ...] = np.indices(a.shape, sparse=True)
        grids = (np.broadcast_to(line, a.shape)[indices] for line in lines)
        places = np.asarray(np.ravel_multi_index(tuple(grids), a.shape))
        values = np.broadcast_to(others[0], places.shape).ravel() if others else None
        self._update(loop.function, a, places.ravel(), values)

    def _binary_loop(self, method: str, given: np.dtype[Any], wanted: DTypeLike | None) -> tuple[Any, Any]:
        """A function that can take its own result again, and the dtype of that."""
        if self.nin != 2:
            raise ValueError(f"{method} only supported for binary functions")
        loop = self._loop_for(given, given, result=wanted)
        if wanted is None:
            loop = self._loop_for(loop.dtypes[-1], given)
        return loop.function, loop.dtypes[-1]

    @cached_property
    def _tree(self) -> _Function:
        from .cuda import Reduce

        return cache(Reduce)

    @cached_property
    def _fold(self) -> Part:
        def fold(function: _Function, totals: NDArray[Any], rows: NDArray[Any]) -> None:
            if len(rows) > 1 and abs(rows.strides[0]) < abs(rows.strides[1]):
                for column in rows.T:
                    function(totals, column, totals)
            else:
                for i in prange(len(rows)):
                    total = totals[i]
                    for value in rows[i]:
                        total = function(total, value)
                    totals[i] = total

        return self._part(fold)

    @cached_property
    def _scan(self) -> Part:
        def scan(function: _Function, rows: NDArray[Any]) -> None:
            for i in prange(len(rows)):
                for j in range(1, rows.shape[1]):
                    rows[i, j] = function(rows[i, j - 1], rows[i, j])

        return self._part(scan)

    @cached_property
    def _update(self) -> Part:
        def update(function: _Function, target: NDArray[Any], places: NDArray[Any], values: Any) -> None:
            for i, place in enumerate(places):
                old = target.flat[place]
                target.flat[place] = function(old) if values is None else function(old, values[i])

        return self._part(update)


def _deliver(result: NDArray[Any], out: NDArray[Any] | None) -> Any:
    if out is None:
        return result[()] if result.ndim == 0 else result
    if out.shape != result.shape:
        raise ValueError(f"the output has shape {out.shape}, but the result has {result.shape}")
    out[...] = result
    return out


@overload
def vectorize(ftylist_or_function: Callable[..., object], **options: object) -> Ufunc: ...
@overload
def vectorize(
    ftylist_or_function: AnySignature | Sequence[AnySignature] = (), **options: object
) -> Callable[[Callable[..., object]], Ufunc]: ...
def vectorize(ftylist_or_function: Any = (), **options: object) -> Any:
    """Makes a ufunc of a function of numbers, for a list of signatures or else for whatever it is given.

    `target` is "cpu", "parallel" or "cuda". `identity` is what `reduce` starts from: 0 or 1, or
    "reorderable" or None for the first element. The other options are those of `njit`.
    """
    if callable(ftylist_or_function):
        return Ufunc(ftylist_or_function, None, options)
    return lambda function: Ufunc(function, ftylist_or_function, options)
