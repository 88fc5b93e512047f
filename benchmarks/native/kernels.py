"""The text that all three languages compile."""

from typing import Any

import treadle

SIDE = 1024


@treadle.kernel
def scramble(item: Any, keys: Any, x: Any) -> None:
    i = item.get_id(0)
    keys[i] = (i * i + i) // 2 * 2654435761
    x[i] = i % 1000


@treadle.kernel
def add(item: Any, out: Any, x: Any, y: Any) -> None:
    i = item.get_id(0)
    out[i] = x[i] + y[i]


@treadle.kernel
def mandelbrot(item: Any, out: Any) -> None:
    row, column = item.get_id(0), item.get_id(1)
    real, imaginary = 3 * column / SIDE - 2, 3 * row / SIDE - 1.5
    x, y, steps = 0.0, 0.0, 0
    while steps < 256 and x * x + y * y <= 4:
        x, y = x * x - y * y + real, 2 * x * y + imaginary
        steps += 1
    out[row * SIDE + column] = steps
