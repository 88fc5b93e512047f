"""The oracle's work-items, and how those of a group take turns.

One that waits is a generator. It yields nothing at a barrier, or a `Meeting`, whose answer it is sent.
"""

import math
import operator
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .scalars import CLASSES, Int64

Int32 = CLASSES["int32"]
WARP = 32


class AtomicRef:
    def __init__(self, array, index):
        self.array, self.index = array, index
        self.load()

    def load(self):
        return self.array[self.index]

    def exchange(self, value):
        old, self.array[self.index] = self.load(), value
        return old


def _define_update(name, combine):
    def update(self, value):
        return self.exchange(combine(self.load(), self.array.element(value)))

    setattr(AtomicRef, f"fetch_{name}", update)


for _name in "add", "sub", "and", "or", "xor":
    _define_update(_name, getattr(operator, f"__{_name}__"))
_define_update("min", min)
_define_update("max", max)


class Item:
    """A work-item, and its group too."""

    def __init__(self, ids, sizes, group):
        self.ids, self.sizes, self.group = ids, sizes, group

    def get_id(self, dimension):
        return Int64(self.ids[dimension])

    get_global_id = get_id

    def get_global_range(self, dimension):
        return Int64(self.sizes[dimension])

    def get_group(self):
        return self

    def get_local_linear_id(self):
        return Int64(np.ravel_multi_index(self.ids, self.group, mode="wrap"))

    def get_local_linear_range(self):
        return Int64(math.prod(self.group))

    def get_group_id(self, dimension):
        return Int64(self.ids[dimension] // self.group[dimension])


class Meeting(NamedTuple):
    # The lanes of the warp that take part, or None for the whole group.
    mask: int | None
    value: object
    # Of what each brought, by lane, and of one's own lane.
    answer: Callable


def _shuffle(source):
    """The program must not use what comes from a lane that is not there."""

    def meet(mask, value, operand):
        return Meeting(mask, value, lambda values, lane: values.get(source(lane, int(operand)), value))

    return staticmethod(meet)


def _vote(answer):
    return staticmethod(lambda mask, value: Meeting(mask, value, lambda values, _: answer(values, value)))


def _count(answer):
    return staticmethod(lambda value: Meeting(None, value, lambda values, _: Int32(answer(values.values()))))


def _lanes(values, test):
    return Int32(sum(1 << lane for lane, value in values.items() if test(value)))


def _atomic(method):
    return lambda array, index, value: getattr(AtomicRef(array, index), method)(value)


def _along_axes(number):
    @lru_cache(4096)
    def along(ids, group):
        numbers = [*map(number, ids[::-1], group[::-1]), number(0, 1)]
        return SimpleNamespace(**dict(zip("xyz", map(Int32, numbers), strict=False)))

    return property(lambda self: along(self.item.ids, self.item.group))


class Cuda:
    """The module, as the thread `item` sees it. Its x is the last dimension."""

    item = memory = None

    threadIdx, blockIdx = _along_axes(operator.mod), _along_axes(operator.floordiv)
    blockDim = _along_axes(lambda _, size: size)
    local = SimpleNamespace(array=lambda size, kind: Array(np.ones(size, kind.name)))
    atomic = SimpleNamespace(
        exch=_atomic("exchange"),
        **{
            it: _atomic(f"fetch_{it.strip('_')}") for it in ("add", "sub", "min", "max", "and_", "or_", "xor")
        },
    )

    shfl_sync = _shuffle(lambda _, source: source % WARP)
    shfl_up_sync, shfl_down_sync = _shuffle(operator.sub), _shuffle(operator.add)
    shfl_xor_sync = _shuffle(operator.xor)
    ballot_sync = _vote(lambda values, _: _lanes(values, bool))
    any_sync = _vote(lambda values, _: any(values.values()))
    all_sync = _vote(lambda values, _: all(values.values()))
    eq_sync = _vote(lambda values, _: len({*map(bool, values.values())}) == 1)
    match_any_sync = _vote(lambda values, own: _lanes(values, own.__eq__))
    syncthreads_count, syncthreads_and, syncthreads_or = _count(sum), _count(all), _count(any)

    @staticmethod
    def syncwarp(mask):
        return Meeting(mask, None, lambda *_: None)

    @property
    def shared(self):
        return SimpleNamespace(array=lambda size, kind: self.memory)

    @property
    def laneid(self):
        return Int32(int(self.item.get_local_linear_id()) % WARP)

    def grid(self, rank):
        ids = tuple(map(Int64, self.item.ids[::-1]))
        return ids if rank > 1 else ids[0]

    def gridsize(self, rank):
        return self.item.get_global_range(0)


def answers(waiting):
    """For those that may go on, by their places in the group. Warps meet before the group does."""
    found = {}
    for place, meeting in waiting.items():
        if meeting and meeting.mask is not None:
            first, mask = place - place % WARP, int(meeting.mask)
            lanes = [lane for lane in range(WARP) if mask >> lane & 1 and first + lane in waiting]
            others = {lane: waiting[first + lane] for lane in lanes}
            if all(it and it.mask == mask for it in others.values()):
                found[place] = meeting.answer({lane: it.value for lane, it in others.items()}, place % WARP)
    if found:
        return found
    if any(it and it.mask is not None for it in waiting.values()):
        raise RuntimeError("a warp cannot meet")
    values = {place: it and it.value for place, it in waiting.items()}
    return {place: it and it.answer(values, place) for place, it in waiting.items()}
