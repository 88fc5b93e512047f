"""A random permutation that needs no memory: a Feistel network on the two digits of an index."""

from typing import Any

from ..intrinsics import int64, uint32, uint64
from .terms import at

ROUNDS = (1, 3, 5, 7)


def mixed(x: int) -> int:
    """The last step of MurmurHash3."""
    x = (x ^ x >> 16) * uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * uint32(0xC2B2AE35)
    return x ^ x >> 16


def round_key(seed: int, number: int) -> int:
    return mixed(mixed(uint32(seed) + uint32(number) * uint32(0x9E3779B9)) + uint32(seed >> 32))


def permute(i: int, rows: int, bits: int, seed: int) -> int:
    """A permutation of the numbers below `rows << bits`."""
    mask = uint32((1 << bits) - 1)
    row, column = uint32(i >> bits), uint32(i) & mask
    for number in ROUNDS:
        row += uint32(uint64(mixed(column + round_key(seed, number))) * uint64(rows) >> 32)
        row = min(row, row - uint32(rows))
        column = (column + mixed(row + round_key(seed, number + 1))) & mask
    return int64(row) << bits | int64(column)


def shuffled(source: Any, shape: Any, seed: int, i: int) -> Any:
    length, rows, bits = shape
    # Following a cycle until it is back in range keeps the map one to one.
    i = permute(i, rows, bits, seed)
    while i >= length:
        i = permute(i, rows, bits, seed)
    return at(source, i)
