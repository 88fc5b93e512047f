"""Draws the calls of a program: sizes, numbers, and arrays that are just long enough, or just too short.

Every array is cut from a longer buffer, so that a stray write is seen.
"""

import math
from typing import NamedTuple

import numpy as np

from .choices import part
from .programs import GROUPED

MARGIN = 24
MUCH_CALLED_SHARE = LARGE_SHARE = 0.002
# Arrays whose contents the program relies on, or that have a tolerance, share their buffers with none.
APART = ("keys", "order", "zeros", "rough", "tally", "cells", "flags", "pairs", "sums")


class View(NamedTuple):
    # The array for which the buffer was made.
    buffer: str
    dtype: str
    shape: tuple[int, ...]
    # In elements.
    offset: int
    strides: tuple[int, ...]

    def of(self, buffers):
        item = np.dtype(self.dtype).itemsize
        strides = [stride * item for stride in self.strides]
        return np.ndarray(self.shape, self.dtype, buffers[self.buffer], self.offset * item, strides)

    def ends(self):
        """Its lowest and highest element in the buffer."""
        reaches = [
            max(extent - 1, 0) * stride for extent, stride in zip(self.shape, self.strides, strict=True)
        ]
        return tuple(self.offset + sum(side(reach, 0) for reach in reaches) for side in (min, max))


class Call(NamedTuple):
    buffers: dict[str, np.ndarray]
    arguments: dict[str, View | np.generic]
    # Of a launch.
    sizes: tuple[int, ...]
    group: tuple[int, ...]
    local: tuple[int, str] | None

    def copied(self):
        """New buffers, and the arguments in them."""
        buffers = {name: buffer.copy() for name, buffer in self.buffers.items()}
        return buffers, [it.of(buffers) if isinstance(it, View) else it for it in self.arguments.values()]


class Caller:
    def __init__(self, choices, program, width):
        """`width` is that of the gang, or 0 if the compiler chooses."""
        self.choices, self.pick, self.chance = choices, choices.pick, choices.chance
        self.program, self.width = program, width

    @part
    def calls(self):
        """After enough different calls, a version must serve several kinds."""
        calls = [self.call() for _ in range(1 + self.chance(0.03) + 9 * self.chance(MUCH_CALLED_SHARE))]
        if self.chance(0.1):
            calls[0] = self.spoiled(calls[0])
        elif self.chance(0.06):
            calls.append(self.spoiled(calls[0]))
        return calls

    @part
    def spoiled(self, call):
        """With one index, and perhaps only one, out of bounds."""
        names = [name for name, it in call.arguments.items() if isinstance(it, View) and 0 not in it.shape]
        if not names:
            return call
        name = self.pick(*names)
        view, buffers = call.arguments[name], call.buffers
        if name == "keys" and self.chance(0.7):
            buffers = buffers | {name: buffers[name].copy()}
            key = self.pick(int(view.of(buffers).max()) + 1, 1000, -3, -1000, 1 << 40)
            view.of(buffers)[self.choices.below(min(view.shape[0], 60))] = np.int64(key).astype(view.dtype)
        else:
            shape, axis = list(view.shape), self.choices.below(len(view.shape))
            shape[axis] = max(shape[axis] - self.pick(1, 1, 1, 2, 9), 0)
            view = view._replace(shape=tuple(shape))
        return call._replace(buffers=buffers, arguments=call.arguments | {name: view})

    @part
    def sizes(self):
        """Whole gangs, or nearly. Unless a width is forced, a small launch runs only plain code."""
        unit = max(self.width, 16) if self.width else 64
        n = unit * self.pick(1, 2, *[3] * (unit < 64)) + self.pick(0, 0, 0, 1, 2, 5, -1, unit // 2 + 1)
        if self.chance(0.04):
            n = self.pick(1, 0, 2, 3, 7, 300)
        sizes = {"n": n, "m": self.pick(2, 1, 3, 20 if n < 20 else 2), "k": self.pick(1, 0, 2, 3), "2": 2}
        if self.program.form in GROUPED:
            group = {"n": self.pick(4, 1, 5, 16, 24, 32, 64, 70), "m": self.pick(1, min(sizes["m"], 3))}
            if self.program.has_whole_warps:
                rows = [(32, 1), (64, 1), *[(16, 2), (8, 4), (32, 2)] * (len(self.program.dimensions) > 1)]
                group["n"], group["m"] = self.pick(*rows)
            sizes["m"] += -sizes["m"] % group["m"]
            sizes["n"] = group["n"] * self.pick(1, 2, 3 if group["n"] < 64 else 1)
            group = tuple(group[name] for name in self.program.dimensions)
            return sizes | {"size": math.prod(group)}, group
        if self.program.form == "nest":
            return sizes | {"n": self.pick(18, 17, 21, 37), "m": self.pick(5, 6, 9, 11)}, ()
        if self.program.form == "serial" and self.chance(0.06):  # Several strips.
            sizes["n"] = self.pick(257, 320, 530)
        if self.program.form == "strided":
            group = self.pick(16, 1, 24, 32)
            return sizes | {"grid": group * max(self.pick(1, 2, 9, -(-sizes["n"] // group)), 1)}, (group,)
        if self.chance(LARGE_SHARE):  # Enough to be shared among threads.
            sizes["n"] = self.pick(3000, 5003)
        if self.program.is_cuda:
            others = [self.pick(1, 2) for _ in self.program.dimensions[1:]]
            return sizes, (*others, self.pick(32, 1, 16, 24, 64, 128))
        return sizes, ()

    @part
    def layout(self, name, shape, oddness):
        order, step, padding = range(len(shape))[::-1], 1, 0
        form = self.pick("step", "reversed", "fortran", "padded", "flat") if self.chance(oddness) else ""
        if form == "step" or (form == "padded" and len(shape) == 1):
            step = self.pick(2, 3)
        order, padding = order[:: -1 if form == "fortran" else 1], 3 * (form == "padded")
        strides = [0] * len(shape)
        for axis in order:
            strides[axis], step = step, step * (max(shape[axis], 1) + padding)
        axis = self.choices.below(len(shape))
        if form == "reversed":
            strides[axis] *= -1
        is_free = name not in APART and (self.program.may_overlap_itself or self.is_only_read(name))
        if form == "flat" and is_free:
            strides[axis] = self.pick(0, 1)
        view = View(name, self.program.types[name], shape, 0, tuple(strides))
        return view._replace(offset=MARGIN - view.ends()[0])

    def is_only_read(self, name):
        return not self.program.is_ordered and name[0] in "xpa"

    @part
    def overlap(self, views):
        """Moves an array into the buffer of another, in a way that gives no race."""
        names = [name for name in views if name not in APART and views[name].buffer == name]

        def may_share(x, y):
            types = views[x].dtype, views[y].dtype
            # A sum that is fed its own results is no longer exact in every order.
            if self.program.form == "sums" and "float" in types[0]:
                return False
            return x != y and (types[0] == types[1] or all("int" in name for name in types))

        pairs = [(x, y) for x in names for y in names if may_share(x, y)]
        if not pairs:
            return
        guest, host = self.pick(*pairs, *[("q1", "q0")] * 9 * (("q1", "q0") in pairs))
        moved, other = views[guest]._replace(buffer=host), views[host]
        if self.program.is_ordered or (self.is_only_read(guest) and self.is_only_read(host)):
            shift = self.pick(0, 1, -1, 2, -3, 4, 8, -16, 17)
            views[guest] = moved._replace(offset=moved.offset + shift)
        elif moved.dtype != other.dtype:
            return
        elif guest[0] == host[0] and guest[0] in "yq":  # They have the same index for each trip.
            shape = tuple(map(max, moved.shape, other.shape))
            views[guest] = views[host] = other if other.shape == shape else moved
        else:
            for parity, (name, view) in enumerate([(host, other), (guest, moved)]):
                strides = tuple(2 * stride for stride in view.strides)
                views[name] = view._replace(offset=2 * view.offset + parity, strides=strides)

    @part
    def numbers(self, generator, dtype, count):
        dtype = np.dtype(dtype)
        if dtype.kind == "b":
            return generator.random(count) < self.pick(0.5, 0.05, 0.95)
        is_wild, has_specials = self.chance(0.8 if self.program.is_narrow else 0.3), self.chance(0.25)
        is_tame = dtype.kind == "f" and self.program.form == "sums"
        if dtype.kind in "iu":
            info = np.iinfo(dtype)
            low, high = (info.min, info.max) if is_wild else (max(info.min, -6), 40)
            numbers = generator.integers(low, high, count, dtype, endpoint=True)
            specials = [info.min, info.max, info.max // 2 + 1, max(info.min, -1), 0]
        else:
            numbers = (
                generator.normal(0, 30, count)
                if is_wild and not is_tame
                else generator.integers(-400, 400, count) / 8
            )
            specials = [np.nan, np.inf, -np.inf, 0.0, -0.0]
            specials += (
                [] if is_tame else [2.0**15, 1e-7] if dtype.itemsize == 2 else [2.0**31, -(2.0**63), 1e-20]
            )
        numbers = numbers.astype(dtype)
        if has_specials:
            places = generator.random(count) < 0.15
            numbers[places] = generator.choice(np.array(specials, dtype), places.sum())
        return numbers

    def buffer(self, name, views, generator, sizes):
        own = views[name]
        item = np.dtype(own.dtype).itemsize
        sharing = [view for view in views.values() if view.buffer == name]
        count = max((view.ends()[1] + MARGIN) * np.dtype(view.dtype).itemsize for view in sharing) // item + 1
        if name == "keys":
            return generator.integers(0, max(sizes["n"], 1), count).astype(own.dtype)
        if name == "tally" and "float" in own.dtype:
            return generator.integers(0, 9, count).astype(own.dtype)
        if name in ("zeros", "order"):
            buffer = np.zeros(count, own.dtype)
            own.of({name: buffer})[:] = generator.permutation(own.shape[0]) if name == "order" else 0
            return buffer
        return self.numbers(generator, own.dtype, count)

    @part
    def call(self):
        program, generator = self.program, np.random.default_rng(self.choices.below(1000))
        (sizes, group), oddness = self.sizes(), self.pick(0.0, 0.0, 0.2, 0.6)
        views = {}
        for name, axes in program.needs.items():
            shape = tuple(max(0, *(eval(need, {}, sizes) for need in axes[axis])) for axis in sorted(axes))
            views[name] = self.layout(name, shape, oddness)
        if self.chance(0.3 if program.is_ordered or program.form == "prange" else 0.15):
            self.overlap(views)
        buffers = {
            name: self.buffer(name, views, generator, sizes) for name in views if views[name].buffer == name
        }
        arguments = {}
        for name, dtype in program.types.items():
            if name in sizes:
                arguments[name] = np.int64(sizes[name])
            else:
                arguments[name] = views[name] if name in views else self.numbers(generator, dtype, 1)[0]
        local = (sizes["size"], program.local_type) if program.local_type else None
        launch = tuple(sizes[name] for name in program.dimensions)
        if program.is_cuda:
            launch = tuple(max(size + -size % unit, unit) for size, unit in zip(launch, group, strict=True))
        return Call(buffers, arguments, launch, group, local)
