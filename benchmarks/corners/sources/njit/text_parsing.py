"""A table of decimal numbers from the bytes of a CSV file."""

import numpy as np
from numba import njit

SIZES = 10, 50_000
COMMA, NEWLINE, MINUS, POINT, ZERO = b",\n-.0"


@njit
def parse_number(text, at):
    sign = 1.0
    if text[at] == MINUS:
        sign = -1.0
        at += 1
    digits, scale, is_fraction = 0, 1.0, False
    while text[at] != COMMA and text[at] != NEWLINE:
        if text[at] == POINT:
            is_fraction = True
        elif ZERO <= text[at] <= ZERO + 9:
            digits = 10 * digits + (text[at] - ZERO)
            if is_fraction:
                scale *= 10
        else:
            raise ValueError("not a number")
        at += 1
    return sign * digits / scale, at + 1


@njit
def run(text, columns):
    rows = 0
    for byte in text:
        if byte == NEWLINE:
            rows += 1
    table = np.empty((rows, columns))
    at = 0
    for row in range(rows):
        for column in range(columns):
            table[row, column], at = parse_number(text, at)
    return table


def problem(random, size):
    rows = random.normal(0, 300, (size, 5)).round(3).tolist()
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    return np.frombuffer(text.encode(), np.uint8), 5
