"""Random tables of accesses and barriers, against the definition of a race."""

import itertools
import re

import numpy as np
import pytest

from treadle import cuda
from treadle.errors import SanitizerError

BLOCKS, THREADS, STEPS, CELLS = 2, 64, 5, 4
NOTHING, READ, WRITE, UPDATE = range(4)
NONE, WARP, GROUP = range(3)


def conflict(one, other, kinds, places, barriers, is_local):
    (early, first), (late, second) = sorted([one, other])
    if first == second or places[one] != places[other] or kinds[one] == kinds[other] != WRITE:
        return False
    if first // THREADS != second // THREADS:
        return not is_local
    needed = WARP if first // 32 == second // 32 else GROUP
    return barriers[early:late].max(initial=NONE) < needed


@pytest.mark.parametrize("is_local", [False, True], ids=["global", "local"])
@pytest.mark.parametrize("has_warps", [False, True], ids=["groups", "warps"])
def test_a_race_is_reported_if_and_only_if_there_is_one(either_width, is_local, has_warps):
    @cuda.jit
    def play(out, memory, kinds, places, barriers):
        i, cells = cuda.grid(1), memory
        if is_local:
            cells = cuda.shared.array(CELLS, np.int32)
            if cuda.threadIdx.x < CELLS:
                cells[cuda.threadIdx.x] = 0
            cuda.syncthreads()
        for step in range(len(barriers)):
            kind, place = kinds[step, i], places[step, i]
            if kind == READ:
                out[i] = cells[place]
            elif kind == WRITE:
                cells[place] = 1
            elif kind == UPDATE:
                cuda.atomic.add(cells, place, 1)
            if barriers[step] == GROUP:
                cuda.syncthreads()
            elif has_warps and barriers[step] == WARP:
                cuda.syncwarp()

    random, outcomes = np.random.default_rng(7), []
    for _ in range(300):
        kinds = np.zeros((STEPS, BLOCKS * THREADS), np.int64)
        places = random.integers(0, CELLS, kinds.shape)
        barriers = random.choice([NONE, WARP, GROUP] if has_warps else [NONE, GROUP], STEPS)
        threads = random.choice([0, 1, 2, 9, 31, 32, 33, 63, 64, 65], 7)
        kinds[random.integers(0, STEPS, 7), threads] = random.choice([READ, READ, WRITE, UPDATE], 7)
        pairs = itertools.combinations(zip(*np.nonzero(kinds)), 2)
        racers = [{x[1], y[1]} for x, y in pairs if conflict(x, y, kinds, places, barriers, is_local)]
        try:
            play[BLOCKS, THREADS](
                np.zeros(kinds.shape[1]), np.zeros(CELLS, np.int32), kinds, places, barriers
            )
            assert not racers
        except SanitizerError as error:
            named = re.findall(r"threadIdx \((\d+), 0, 0\) of blockIdx \((\d+)", str(error))
            assert {int(block) * THREADS + int(thread) for thread, block in named} in racers
        outcomes.append(bool(racers))
    assert 20 < sum(outcomes) < 280
