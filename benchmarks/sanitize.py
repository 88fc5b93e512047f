"""Times the race checker against a normal run, on the kernels and on their `prange` forms."""

from benchmarks import report, targets, throughput
from benchmarks.case import Case
from benchmarks.tools import PRANGE, SANITIZED, SANITIZED_PRANGE, TREADLE
from benchmarks.verdicts import Section

MOST_SLOWDOWN = 50
SPEEDS = [
    targets.Speed(
        f"{checked.label}: each at most {MOST_SLOWDOWN}x slower",
        covers,
        [normal],
        1 / MOST_SLOWDOWN,
        each=True,
        show=lambda speed: f"{1 / speed:.1f}x",
        ours=checked,
    )
    for checked, normal, covers in (
        (SANITIZED, TREADLE, lambda _: True),
        (SANITIZED_PRANGE, PRANGE, lambda case: case.numba is not None),
    )
]


def section(chosen: dict[str, Case], rounds: int) -> Section:
    """A race that is reported in a correct kernel is a failure."""
    pairs = {target.rivals[0]: target.ours for target in SPEEDS}
    times = throughput.measure(chosen, [tool for pair in pairs.items() for tool in pair], rounds)
    return Section(
        ["## The race checker", *report.pairs(times, pairs, "Slowdown")],
        [*targets.judge_throughput(times, SPEEDS)],
        any(row.wrong or row.failed for row in times.rows) or bool(times.skipped),
    )
