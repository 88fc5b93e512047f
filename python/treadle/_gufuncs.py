"""`guvectorize`."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple, Self, cast

import numpy as np

from . import types
from ._loops import Casting, Family, Loop, Part, as_operand, describe, element_of, is_on_device, kind_of
from ._native import current_gpu, may_share_memory
from ._njit import Dispatcher
from ._protocols import overridable
from .errors import TypingError

_CORE = r"\((?:\w+(?:,\w+)*,?)?\)"
_LAYOUT = re.compile(rf"{_CORE}(?:,{_CORE})*(?:->(?:{_CORE}(?:,{_CORE})*)?)?")


class Plan(NamedTuple):
    """How a function takes its operands, whose last axes are their *cores*."""

    ranks: tuple[int, ...]
    # Whether each is passed as an array of one element, if its core has no axes.
    are_boxed: tuple[bool, ...]
    # For each axis of each core, the first of them that has the same name.
    firsts: tuple[int, ...]
    dtypes: tuple[np.dtype[Any], ...]
    output_count: int


def apply_generalized(*arguments: object) -> None:
    """It exists only in compiled code."""


def new_outputs(*arguments: object) -> Any:
    """It exists only in compiled code."""


class Runner(Part):
    """Calls a function on the cores of operands. Compiled code passes it them all; Python calls `run`."""

    _function: Dispatcher
    _plan: Plan
    _is_cuda: bool

    def __new__(cls, function: Dispatcher, plan: Plan, target: str) -> Self:
        def apply(*operands: object) -> None:
            apply_generalized(function, operands, plan)

        apply.__name__ = function.__name__
        self = super().__new__(cls, apply, None, {"nogil": True, "parallel": target == "parallel"})
        self._function, self._plan, self._is_cuda = function, plan, target == "cuda"
        return self

    def run(self, inputs: Sequence[Any], outputs: Sequence[Any], stream: object) -> list[Any]:
        """Gives the outputs, and makes those that are None."""
        ranks, dtypes = self._plan.ranks, self._plan.dtypes[len(inputs) :]
        pairs = [(it, rank) for it, rank in zip([*inputs, *outputs], ranks, strict=True) if it is not None]
        if any(operand.ndim < rank for operand, rank in pairs):
            raise ValueError(f"an operand does not have enough dimensions: the cores have {ranks}")
        shape = np.broadcast_shapes(*(operand.shape[: operand.ndim - rank] for operand, rank in pairs))
        device = next((_device_of(operand) for operand, _ in pairs if is_on_device(operand)), None)
        cores = self._core_shapes([*inputs, *outputs])[len(inputs) :]
        results = list(outputs)
        for position, (core, dtype) in enumerate(zip(cores, dtypes, strict=True)):
            if results[position] is None and self._is_cuda and device:
                from .arrays import empty

                results[position] = empty(shape + core, dtype, device=device)
            elif results[position] is None:
                results[position] = np.empty(shape + core, dtype)
        if self._is_cuda:
            self._kernel.forall(prod(shape), stream=stream)(*inputs, *results)
        else:
            self(*inputs, *results)
        return results

    def _core_shapes(self, operands: Sequence[Any]) -> list[tuple[int, ...]]:
        extents: dict[int, int] = {}
        firsts, shapes = iter(self._plan.firsts), []
        for operand, rank in zip(operands, self._plan.ranks, strict=True):
            names = [next(firsts) for _ in range(rank)]
            given = () if operand is None else operand.shape[operand.ndim - rank :]
            extents = dict(zip(names, given, strict=False)) | extents
            if not extents.keys() >= set(names):
                raise ValueError("an output has a core dimension that no input has, so it must be passed")
            shapes.append(tuple(extents[name] for name in names))
        return shapes

    @cached_property
    def evaluate(self) -> Part:
        """On the CPU, what `run` gives for inputs alone, with no work in Python."""
        plan = self._plan

        def evaluate(*inputs: object) -> Any:
            outputs = new_outputs(inputs, plan)
            self(*inputs, *outputs)
            return outputs[0] if len(outputs) == 1 else outputs

        evaluate.__name__ = self.__name__
        return Part(evaluate, None, {"nogil": True})

    @cached_property
    def _kernel(self) -> Any:
        from .cuda import grid
        from .cuda._jit import AlwaysCompiled

        function, plan = self._function, self._plan

        def apply(*operands: object) -> None:
            apply_generalized(function, operands, plan, grid(1))

        apply.__name__ = self.__name__
        return AlwaysCompiled(apply, None, {})


class GUFunc(Family):
    """A function of small arrays that works on stacks of them, as NumPy's generalised ufuncs do."""

    signature: str
    _cores: list[list[str]]
    _written: set[int]

    def __new__(cls, function: object, signatures: Any, layout: str, options: Mapping[str, Any]) -> Self:
        options = dict(options)
        written, _ = options.pop("writable_args", ()), options.pop("is_dynamic", None)
        self = super().__new__(cls, function, options)
        self.signature = "".join(layout.split())
        if not _LAYOUT.fullmatch(self.signature):
            raise ValueError(f"cannot read the layout {layout!r}: write one as '(m,n),(n)->(m)'")
        self._cores = [re.findall(r"\w+", core) for core in re.findall(_CORE, self.signature)]
        self.nin = self.signature.partition("->")[0].count("(")
        self.nout = len(self._cores) - self.nin
        parameters = self.py_func.__code__.co_varnames
        self._written = {parameters.index(it) if isinstance(it, str) else it for it in written}
        return self._declare(signatures)

    def _make_loop(self, arguments: tuple[types.Type, ...], result: types.Type | None) -> Loop:
        ranks = tuple(map(len, self._cores))
        given = [ty.ndim if isinstance(ty, types.Array) else 0 for ty in arguments]
        allowed = [{rank or 1, rank if place < self.nin else rank or 1} for place, rank in enumerate(ranks)]
        if len(given) != len(ranks) or not all(map(set.__contains__, allowed, given)):
            raise TypingError(f"the types {arguments} do not fit the layout {self.signature}")
        function = Part(self.py_func, None, {**self.targetoptions, "locals": self.locals})
        # What only a CUDA kernel can do is checked at the first launch.
        if self.target != "cuda":
            function._check(repr(arguments))
        names = [name for core in self._cores for name in core]
        dtypes = tuple(map(element_of, arguments))
        plan = Plan(ranks, tuple(map(bool, given)), tuple(map(names.index, names)), dtypes, self.nout)
        return Loop(Runner(function, plan, self.target), dtypes)

    def _loop_for(self, kinds: Sequence[Any]) -> Loop:
        def arguments() -> tuple[types.Type, ...]:
            if len(kinds) < self.nargs:
                raise TypeError(f"{self.__name__}() has no signatures, so its outputs must be passed")
            ranks = [len(core) or int(place >= self.nin) for place, core in enumerate(self._cores)]
            pairs = zip(map(types.from_dtype, kinds), ranks, strict=True)
            return tuple(types.Array(element, rank, "A") if rank else element for element, rank in pairs)

        return self._loop(arguments, tuple(kinds))

    def _select(self, *args: types.Type, **kwargs: types.Type) -> Callable[..., Any] | None:
        """The loop for a call in compiled code, which passes every operand and casts no array."""
        if kwargs or len(args) != self.nargs:
            return None
        kinds = [element_of(ty) for ty in args]
        is_array = [isinstance(ty, types.Array) for ty in args]
        for loop in self._loops.values() if self._is_closed else [self._loop_for(kinds)]:
            castings: list[Casting] = ["no" if it else "same_kind" for it in is_array]
            if all(map(np.can_cast, kinds, loop.dtypes, castings)) and all(is_array[self.nin :]):
                return loop.function
        return None

    @overridable
    def _call(
        self,
        /,
        *args: Any,
        out: Any = None,
        axis: int | None = None,
        axes: Sequence[int | Sequence[int]] | None = None,
        keepdims: bool = False,
        casting: Casting = "same_kind",
        stream: object = 0,
    ) -> Any:
        key = out is None and axis is None and axes is None and not keepdims and describe(args)
        if known := self._direct.get(key):
            evaluate = cast(Part, cast(Runner, known.function).evaluate)
            made = evaluate(*args)
            self._add_shortcut(args, evaluate, None if _unpacked(made) is made else _unpacked)
            return _unpacked(made)

        outputs = self._outputs(args, out)
        given = [*map(as_operand, args[: self.nin])]
        loop = self._loop_for([kind_of(it) for it in [*given, *outputs] if it is not None])
        places, dtypes = self._core_axes(axis, axes, keepdims), loop.dtypes[self.nin :]
        kept = (..., *[0] * (len(self._cores[0]) if keepdims else 0))

        inputs = [apart(operand, dtype, outputs) for operand, dtype in zip(given, loop.dtypes, strict=False)]
        targets = []
        for output, dtype, place in zip(outputs, dtypes, places[self.nin :], strict=True):
            if output is not None:
                self._require_cast(dtype, output, casting)
            targets.append(None if output is None else _to_end(output, place)[kept])
        direct = [
            None if it is None else apart(it, dtype, ()) for it, dtype in zip(targets, dtypes, strict=True)
        ]
        results = cast(Runner, loop.function).run([*map(_to_end, inputs, places)], direct, stream)

        self._remember(key, loop, args)

        written = [(given[place], inputs[place]) for place in self._written if place < self.nin]
        for target, result in [*written, *zip(targets, results, strict=True)]:
            if target is not None and target is not result:
                target[...] = result
        for position, (result, place) in enumerate(zip(results, places[self.nin :], strict=True)):
            if outputs[position] is None:
                whole = _from_end(result[(..., *[None] * (len(kept) - 1))], place)
                outputs[position] = whole[()] if whole.ndim == 0 else whole
        return outputs[0] if self.nout == 1 else tuple(outputs) or None

    def _core_axes(self, axis: int | None, axes: Any, keepdims: bool) -> list[tuple[int, ...]]:
        """Where the axes of each operand's core are. With `keepdims`, an output has those of an input."""
        ranks = [len(core) for core in self._cores]
        if keepdims:
            if len(set(ranks[: self.nin])) != 1 or any(ranks[self.nin :]):
                raise TypeError(
                    f"`keepdims` needs inputs with like cores and outputs with none, not {self.signature}"
                )
            ranks = [ranks[0]] * self.nargs
        if axis is not None:
            if (
                axes is not None
                or max(ranks) > 1
                or len({name for core in self._cores for name in core}) != 1
            ):
                raise TypeError(
                    f"`axis` needs a single shared core dimension and no `axes`, not {self.signature}"
                )
            return [(axis,) * rank for rank in ranks]
        listed = [(it,) if np.ndim(it) == 0 else tuple(it) for it in axes or ()]
        if axes is not None and (len(listed) < self.nin or [*map(len, listed)] != ranks[: len(listed)]):
            raise ValueError(f"`axes` must list the core axes of each operand of {self.signature}")
        return [*listed, *(tuple(range(-rank, 0)) for rank in ranks[len(listed) :])]


def apart(operand: Any, dtype: np.dtype[Any], outputs: Sequence[Any]) -> Any:
    """`operand` as an array of `dtype` that none of the `outputs` can overwrite."""
    # NumPy 1.26 would wrap it.
    if (
        type(operand) is int
        and dtype.kind in "iu"
        and not np.iinfo(dtype).min <= operand <= np.iinfo(dtype).max
    ):
        raise OverflowError(f"Python integer {operand} out of bounds for {dtype}")
    is_array = isinstance(operand, np.ndarray) or is_on_device(operand)
    is_shared = is_array and any(it is not None and may_share_memory(operand, it) for it in outputs)
    if is_on_device(operand) and not isinstance(operand, np.ndarray):
        from .arrays import asarray

        return asarray(operand, dtype, copy=is_shared or None)
    return np.array(operand, dtype, subok=True) if is_shared else np.asanyarray(operand, dtype)


def _unpacked(made: Any) -> Any:
    """One new output or a tuple of them, as a call gives them: the same object if that will do."""
    if not isinstance(made, tuple):
        return made if made.ndim else made[()]
    return (made if all(it.ndim for it in made) else tuple(map(_unpacked, made))) or None


def _device_of(operand: Any) -> Any:
    """A mapped array has NumPy's `device`."""
    return current_gpu() if isinstance(operand, np.ndarray) else operand.device


def _order(rank: int, axes: tuple[int, ...]) -> Any:
    """The axes of an array, with these last."""
    return np.moveaxis(np.broadcast_to(0, range(rank)), axes, range(-len(axes), 0)).shape


def _to_end(array: Any, axes: tuple[int, ...]) -> Any:
    return array if axes == tuple(range(-len(axes), 0)) else array.transpose(_order(array.ndim, axes))


def _from_end(array: Any, axes: tuple[int, ...]) -> Any:
    if axes == tuple(range(-len(axes), 0)):
        return array
    return array.transpose(np.argsort(_order(array.ndim, axes)).tolist())


def guvectorize(*args: Any, **options: object) -> Callable[[Any], GUFunc]:
    """Makes a generalised ufunc of a function that writes its results to its last arguments.

    It takes a list of signatures and a layout such as "(m,n),(n)->(m)". With only a layout, it compiles for
    whatever it is given, and the outputs must be passed. `writable_args` names the inputs that it writes.
    The other options are those of `vectorize`.
    """
    if len(args) not in (1, 2):
        raise TypeError("`guvectorize` takes a list of signatures and a layout, or a layout alone")
    return lambda function: GUFunc(function, args[0] if len(args) == 2 else None, args[-1], options)
