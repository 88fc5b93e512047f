"""Nests whose rows take turns. CPython gives the expected outcomes, to the bit."""

import numpy as np
import pytest

from simd.against_cpython import agree

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(3, 30), (11, 19), (14, 40), (9, 4)])
def test_relaxing_in_place_reads_new_and_old_neighbours(shape):
    def relax(u, f):
        largest, place = 0.0, -1
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                new = (u[i, j - 1] + u[i - 1, j + 1] + u[i + 1, j - 1] + u[i, j + 1] - f[i, j]) / 4.1
                change = abs(new - u[i, j])
                if change > largest:
                    largest, place = change, 100 * i + j
                u[i, j] = new
        return largest, place

    agree(relax, RANDOM.random(shape), RANDOM.random(shape))


def test_rows_may_run_backwards_with_work_at_their_ends():
    def warp(table, x, y, ends):
        for i in range(len(x) - 1, -1, -1):
            table[i, len(y)] = i / 7
            for j in range(len(y) - 1, -1, -1):
                table[i, j] = (x[i] - y[j]) / 3 + min(table[i + 1, j], table[i, j + 1], table[i + 1, j + 1])
            ends[i] = table[i, 0]

    agree(warp, np.ones((14, 31)), RANDOM.random(13), RANDOM.random(30), np.zeros(13))


@pytest.mark.parametrize("end", [0, -1])
def test_rows_that_share_one_array_start_from_what_the_last_has_left(end):
    def smooth(row, x):
        for i in range(len(x)):
            row[0] = row[end] / 2
            for j in range(1, len(row)):
                row[j] = (row[j] + row[j - 1]) / 2.1 + x[i]

    agree(smooth, RANDOM.random(40), RANDOM.random(13))


@pytest.mark.parametrize("width", [5, 19, 20, 21, 30])
def test_rows_of_a_flat_array_may_overlap(width):
    def smooth(u, width, length):
        for i in range(1, 13):
            for j in range(1, length):
                u[i * width + j] = (u[i * width + j - 1] + u[(i - 1) * width + j + 1]) / 2.1

    agree(smooth, RANDOM.random(500), width, 20)


def test_a_row_that_fails_leaves_the_later_ones_unwritten():
    def smooth(u, weights, picks):
        for i in range(1, u.shape[0]):
            for j in range(1, u.shape[1]):
                u[i, j] = (u[i, j - 1] + u[i - 1, j]) / 2.1 * weights[picks[i, j]]

    picks = np.zeros((13, 40), int)
    picks[2, 35], picks[3, 2] = 7, 9
    agree(smooth, RANDOM.random((13, 40)), np.ones(3), picks)
