"""`out = compute(a, b)` on every element, written with `Range` and in the usual idioms of numba.cuda."""

import importlib
import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from benchmarks.case import Array, Compiled, Item, Library, Tolerance

Body: TypeAlias = Callable[..., None]

BLOCKS = {32: 8, 256: 16, 1024: 32}
"""The threads of a 1-D block, and the side of the square block that stands for it in 2-D."""
KEPLER_STEPS = 24
TOLERANCE = Tolerance(absolute=1e-5)


class Computation(NamedTuple):
    """A function of two float32 numbers, and the arrays that it is mapped over."""

    title: str
    shape: tuple[int, int]
    """Odd, so that no block divides it. The 1-D forms see the same arrays flat."""
    compute: Callable[[float, float], float]
    reference: Callable[[Array, Array], Array]


def _add(a: float, b: float) -> float:
    return a + b


def _kepler(mean: float, eccentricity: float) -> float:
    anomaly = mean
    for _ in range(KEPLER_STEPS):
        anomaly = mean + eccentricity * math.sin(anomaly)
    return anomaly


def _kepler_reference(mean: Array, eccentricity: Array) -> Array:
    anomaly = mean.astype(np.float64)
    for _ in range(KEPLER_STEPS):
        anomaly = mean + eccentricity * np.sin(anomaly)
    return anomaly


COMPUTATIONS = {
    "streaming": Computation("Vector sum f32, 4001 x 3999", (4001, 3999), _add, np.add),
    "compute-heavy": Computation(
        "Kepler's equation f32, 1001 x 999", (1001, 999), _kepler, _kepler_reference
    ),
}


def _range_1d(compute: Compiled) -> Body:
    def range_1d(item: Item, out: Array, a: Array, b: Array) -> None:
        i = item.get_id(0)
        out[i] = compute(a[i], b[i])

    return range_1d


def _range_2d(compute: Compiled) -> Body:
    def range_2d(item: Item, out: Array, a: Array, b: Array) -> None:
        i, j = item.get_id(0), item.get_id(1)
        out[i, j] = compute(a[i, j], b[i, j])

    return range_2d


def _guarded(cuda: Library, compute: Compiled) -> Body:
    def guarded(out: Array, a: Array, b: Array) -> None:
        i = cuda.grid(1)
        if i < out.size:
            out[i] = compute(a[i], b[i])

    return guarded


def _grid_stride(cuda: Library, compute: Compiled) -> Body:
    def grid_stride(out: Array, a: Array, b: Array) -> None:
        for i in range(cuda.grid(1), out.size, cuda.gridsize(1)):
            out[i] = compute(a[i], b[i])

    return grid_stride


def _x_last(cuda: Library, compute: Compiled) -> Body:
    def x_last(out: Array, a: Array, b: Array) -> None:
        x, y = cuda.grid(2)
        if y < out.shape[0] and x < out.shape[1]:
            out[y, x] = compute(a[y, x], b[y, x])

    return x_last


def _x_first(cuda: Library, compute: Compiled) -> Body:
    def x_first(out: Array, a: Array, b: Array) -> None:
        x, y = cuda.grid(2)
        if x < out.shape[0] and y < out.shape[1]:
            out[x, y] = compute(a[x, y], b[x, y])

    return x_first


class Idiom(NamedTuple):
    """A way to spread an array over a grid."""

    body: Callable[[Library, Compiled], Body]
    axes: tuple[int, ...] = (0,)
    """The array's axis for the grid's x, then for its y."""
    blocks: int = 0
    """The size of a fixed grid. Otherwise the grid just covers the array."""


IDIOMS = {
    "if i < n": Idiom(_guarded),
    "grid-stride, 16 blocks": Idiom(_grid_stride, blocks=16),
    "grid-stride, 1024 blocks": Idiom(_grid_stride, blocks=1024),
    "2-D, a[y, x]": Idiom(_x_last, axes=(1, 0)),
    "2-D, a[x, y]": Idiom(_x_first, axes=(0, 1)),
}
RANGES = {"1-D Range": 1, "2-D Range": 2}


class Form(NamedTuple):
    """One timed launch, by the keys of the tables above."""

    computation: str
    spelling: str
    """One of `IDIOMS` or of `RANGES`."""
    block: int = 0
    """One of `BLOCKS`, or 0 for a `Range`."""

    @property
    def dimensions(self) -> int:
        return len(IDIOMS[self.spelling].axes) if self.block else RANGES[self.spelling]

    @property
    def baseline(self) -> "Form":
        """The `Range` form that this one is measured against."""
        return Form(self.computation, f"{self.dimensions}-D Range")

    @property
    def label(self) -> str:
        if not self.block:
            return self.spelling
        return f"{self.spelling}, block {'x'.join(map(str, self.threads))}"

    @property
    def threads(self) -> tuple[int, ...]:
        return (self.block,) if self.dimensions == 1 else (BLOCKS[self.block],) * 2


def forms(computation: str) -> list[Form]:
    """Every form of a computation."""
    ranges = [Form(computation, spelling) for spelling in RANGES]
    return ranges + [Form(computation, spelling, block) for spelling in IDIOMS for block in BLOCKS]


def fault(library: Library, form: Form) -> str:
    """What is wrong with the result of a launch into an unwritten array, if anything."""
    (out, _, _), expected = _data(form.computation)
    out.fill(np.nan)
    launcher(library, form)()
    return TOLERANCE.fault(out, expected)


@cache
def launcher(library: Library, form: Form) -> Callable[[], Any]:
    """What runs the form and waits for it."""
    compute = COMPUTATIONS[form.computation].compute
    arrays, _ = _data(form.computation)
    if form.dimensions == 1:
        arrays = [array.ravel() for array in arrays]
    shape = arrays[0].shape
    if not form.block:
        body = _range_1d if form.dimensions == 1 else _range_2d
        kernel = library.kernel(body(library.device_func(compute)))
        return partial(library.call_kernel, kernel, library.Range(*shape), *arrays)

    cuda = importlib.import_module(f"{library.__name__}.cuda")
    idiom = IDIOMS[form.spelling]
    kernel = cuda.jit(idiom.body(cuda, cuda.jit(device=True)(compute)))
    covering = tuple(math.ceil(shape[axis] / form.threads[0]) for axis in idiom.axes)
    configured = kernel[idiom.blocks or covering, form.threads]

    def launch() -> None:
        configured(*arrays)
        cuda.synchronize()

    return launch


@cache
def _data(name: str) -> tuple[list[Array], Array]:
    """The arguments and the right result. All forms share them, so none has better-placed memory."""
    computation = COMPUTATIONS[name]
    a, b = np.random.default_rng(0).random((2, *computation.shape), np.float32)
    return [np.empty_like(a), a, b], computation.reference(a, b)
