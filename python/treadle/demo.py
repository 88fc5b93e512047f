"""Draws the Mandelbrot set with a kernel and with NumPy: `python -m treadle.demo`."""

import argparse
import struct
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

import treadle

Counts = NDArray[np.int32]
Axis = NDArray[np.float64]


@treadle.kernel
def mandelbrot(item: treadle.Item, counts: Counts, xs: Axis, ys: Axis, limit: int) -> None:
    row, column = item.get_id(0), item.get_id(1)
    cx, cy = xs[column], ys[row]
    x = y = 0.0
    steps = 0
    while steps < limit and x * x + y * y <= 4.0:
        x, y = x * x - y * y + cx, 2.0 * x * y + cy
        steps += 1
    counts[row, column] = steps


def mandelbrot_in_numpy(counts: Counts, xs: Axis, ys: Axis, limit: int) -> None:
    """Drops each point as it escapes, and works a row at a time to stay in the cache."""
    counts[:] = limit
    for row, cy in zip(counts, ys, strict=True):
        columns, cx, x, y = np.arange(xs.size), xs, np.zeros_like(xs), np.zeros_like(xs)
        for steps in range(limit):
            xx, yy = x * x, y * y
            x, y = xx - yy + cx, 2.0 * x * y + cy
            inside = xx + yy <= 4.0
            if not inside.all():
                row[columns[~inside]] = steps
                columns, cx, x, y = columns[inside], cx[inside], x[inside], y[inside]
                if not columns.size:
                    break


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """A picture of shape (height, width, 3), as 8-bit RGB with no filtering."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    height, width, _ = pixels.shape
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    data = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels)))
    return b"\x89PNG\r\n\x1a\n" + header + data + chunk(b"IEND", b"")


def colour(counts: Counts, limit: int) -> NDArray[np.uint8]:
    """From navy through gold to white with the steps taken, and black inside the set."""
    depth = np.log1p(np.arange(limit + 1)) / np.log1p(limit)
    stops, reds, greens, blues = zip(
        (0.1, 4, 8, 40), (0.45, 24, 84, 170), (0.7, 250, 190, 60), (1.0, 255, 255, 255), strict=True
    )
    palette = np.stack([np.interp(depth, stops, channel) for channel in (reds, greens, blues)], axis=1)
    palette[limit] = 0
    return palette.astype(np.uint8)[counts]


def milliseconds(work: Callable[[], None]) -> float:
    start = perf_counter()
    work()
    return 1e3 * (perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m treadle.demo", description=__doc__)
    parser.add_argument("--size", type=int, default=1024, help="pixels on each side (default: %(default)s)")
    parser.add_argument("--output", type=Path, default="mandelbrot.png", help="(default: %(default)s)")
    options = parser.parse_args()
    size, limit = options.size, 256
    if size < 1:
        parser.error("--size must be at least 1")

    xs, ys = np.linspace(-2.1, 0.7, size), np.linspace(1.4, -1.4, size)
    counts, expected = np.empty((2, size, size), np.int32)

    def launch() -> None:
        treadle.call_kernel(mandelbrot, treadle.Range(size, size), counts, xs, ys, limit)

    first = milliseconds(launch)
    ours = min(milliseconds(launch) for _ in range(5))
    theirs = milliseconds(lambda: mandelbrot_in_numpy(expected, xs, ys, limit))

    # A kernel may fuse a multiplication and an addition, which can move a point on the set's very edge.
    different = np.count_nonzero(counts != expected)
    if different > counts.size / 1000:
        sys.exit(f"{different} of {counts.size} pixels differ from NumPy's")
    options.output.write_bytes(encode_png(colour(counts, limit)))

    print(f"Mandelbrot set, {size} x {size}, up to {limit} steps: wrote {options.output}")
    print(f"NumPy   {theirs:8.1f} ms")
    print(f"Treadle {ours:8.1f} ms ({first:.0f} ms the first time, with compilation)")
    print(f"{theirs / ours:.0f}x faster; {counts.size - different} of {counts.size} pixels equal NumPy's")


if __name__ == "__main__":
    main()
