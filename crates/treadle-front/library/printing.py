"""Printing what has a length that is known only at run time."""

from typing import Any

import numpy as np

from .intrinsics import overload, require

# As in NumPy, an array of more elements shows only the edges of each axis.
MOST_ELEMENTS = 1000
EDGE = 3


@overload("treadle.print_items")
def print_items(x: Any) -> None:
    if isinstance(x, np.ndarray):
        require(x.dtype.kind != "V")
        print_array(x, 1, x.size > MOST_ELEMENTS)
    elif isinstance(x, list):
        print_between("[", x, "]")
    elif isinstance(x, tuple):
        print_between("(", x, ",)" if len(x) == 1 else ")")
    elif not isinstance(x, set):
        print(f"{x!r}", end="")
    elif len(x) == 0:
        print("set()", end="")
    else:
        print_between("{", x, "}")


def print_between(opening: str, items: Any, closing: str) -> None:
    print(opening, end="")
    for position, item in enumerate(items):
        if position > 0:
            print(", ", end="")
        print_items(item)
    print(closing, end="")


def print_array(array: Any, indent: int, is_abridged: bool) -> None:
    if array.ndim == 0:
        return print(array[()], end="")
    skipped = max(len(array) - 2 * EDGE - 1, -1) if is_abridged else -1
    print("[", end="")
    for count in range(len(array) - max(skipped, 0)):
        if count > 0:
            for _ in range(array.ndim - 1):
                print()
            for _ in range(indent if array.ndim > 1 else 1):
                print(" ", end="")
        if count == EDGE and skipped >= 0:
            print("...", end="")
        else:
            print_array(array[count + max(skipped, 0) * (count > EDGE), ...], indent + 1, is_abridged)
    print("]", end="")
