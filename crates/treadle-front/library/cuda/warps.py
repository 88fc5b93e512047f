"""What the 32 threads of a warp do together. A mask has a bit for each lane that takes part."""

from typing import Any

import numpy as np

from ..conversions import bits_of
from ..intrinsics import (
    float32,
    int32,
    int64,
    like,
    overload,
    require,
    select,
    shuffle,
    trailing_zeros,
    uint32,
    wait_for_warp,
    warp_vote,
)
from .indices import WARP_SIZE, lane

LAST_LANE = WARP_SIZE - 1


@overload("treadle.cuda.syncwarp")
def syncwarp(mask: int = 0xFFFFFFFF) -> None:
    require(isinstance(mask, int))
    wait_for_warp(mask)


@overload("treadle.cuda.activemask")
def activemask() -> int:
    return uint32(warp_vote(True))


@overload("treadle.cuda.lanemask_lt")
def lanemask_lt() -> int:
    return (uint32(1) << uint32(lane())) - 1


@overload("treadle.cuda.ballot_sync")
def ballot_sync(mask: int, predicate: object) -> int:
    require(isinstance(mask, int))
    return int32(warp_vote(predicate, mask)) & int32(mask)


@overload("treadle.cuda.any_sync")
def any_sync(mask: int, predicate: object) -> bool:
    return ballot_sync(mask, predicate) != 0


@overload("treadle.cuda.all_sync")
def all_sync(mask: int, predicate: object) -> bool:
    return not any_sync(mask, not predicate)


@overload("treadle.cuda.eq_sync")
def eq_sync(mask: int, predicate: object) -> bool:
    return any_sync(mask, predicate) != any_sync(mask, not predicate)


def value_at(mask: int, value: Any, place: int) -> Any:
    if isinstance(value, complex):
        return complex(shuffle(value.real, place, mask), shuffle(value.imag, place, mask))
    require(isinstance(value, np.generic))
    if value.itemsize < 4:
        return like(value, shuffle(float32(value), place, mask))
    return shuffle(value, place, mask)


def lane_bits(mask: int, operand: int) -> int:
    """Only the low five bits of a lane or a distance count."""
    require(isinstance(mask, int) and isinstance(operand, int))
    return int32(operand) & LAST_LANE


@overload("treadle.cuda.shfl_sync")
def shfl_sync(mask: int, value: Any, src_lane: int) -> Any:
    return value_at(mask, value, lane_bits(mask, src_lane))


@overload("treadle.cuda.shfl_up_sync")
def shfl_up_sync(mask: int, value: Any, delta: int) -> Any:
    place = lane() - lane_bits(mask, delta)
    return value_at(mask, value, select(place >= 0, place, lane()))


@overload("treadle.cuda.shfl_down_sync")
def shfl_down_sync(mask: int, value: Any, delta: int) -> Any:
    place = lane() + lane_bits(mask, delta)
    return value_at(mask, value, select(place <= LAST_LANE, place, lane()))


@overload("treadle.cuda.shfl_xor_sync")
def shfl_xor_sync(mask: int, value: Any, lane_mask: int) -> Any:
    return value_at(mask, value, lane() ^ lane_bits(mask, lane_mask))


@overload("treadle.cuda.match_any_sync")
def match_any_sync(mask: int, value: Any) -> int:
    require(isinstance(value, (int, float)))
    bits, same = bits_of(value), int64(0)
    for place in range(WARP_SIZE):
        same |= int64(value_at(mask, bits, place) == bits) << place
    return int32(same) & ballot_sync(mask, True)


@overload("treadle.cuda.match_all_sync")
def match_all_sync(mask: int, value: Any) -> tuple[int, bool]:
    require(isinstance(value, (int, float)))
    bits, present = bits_of(value), ballot_sync(mask, True)
    agree = all_sync(mask, value_at(mask, bits, trailing_zeros(present) & LAST_LANE) == bits)
    return select(agree, present, 0), agree
