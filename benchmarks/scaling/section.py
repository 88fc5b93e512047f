"""Compiles each shape of program at each length, in a process of its own, and judges the growth."""

import os
import sys
from collections.abc import Iterable, Sequence

from benchmarks import markdown
from benchmarks.environments import POCL, UnavailableError, run
from benchmarks.markdown import number
from benchmarks.scaling.shapes import SHAPES, Form
from benchmarks.verdicts import Section, Verdict, met_or_missed

LENGTHS = (100, 1000, 10_000)
MOST_GROWTH = 2
TARGET = f"Compiling: a line of the longest program costs at most {MOST_GROWTH}x one of the next"
_VARIABLES = {"TREADLE_CACHE": "0", "TREADLE_NUM_THREADS": "1", "TREADLE_DEVICE": "cpu"}
# A device that claims to have no SIMD gets a GPU's code.
_AS_A_GPU = POCL.variables(POCL.folder) | {"TREADLE_DEVICE": "opencl", "TREADLE_DEVICE_LACKS": "simd"}


def section(_rounds: int, shapes: Iterable[str] = SHAPES, lengths: Sequence[int] = LENGTHS) -> Section:
    """CPU time varies little, so there is one round."""
    rows, faults, growths = [], [], []
    programs = [(shape, form) for shape in shapes for form in SHAPES[shape].forms]
    for shape, form in programs:
        print(f"compiling: {shape}, as a {form}", file=sys.stderr)
        try:
            seconds, sizes = zip(*(_measure(shape, form, length) for length in lengths), strict=True)
        except UnavailableError as error:
            faults.append(f"{shape}, as a {form}: {error}")
            continue
        growth = [it[-1] / it[-2] * lengths[-2] / lengths[-1] for it in (seconds, sizes)]
        growths += growth
        figures = [*map(number, seconds), *(f"{size / 2**20:.0f}" for size in sizes)]
        rows.append([f"{shape}, {form}", *figures, *map(markdown.ratio, growth)])
    heading = ["Program", *(f"{length:,} lines, {unit}" for unit in ("s", "MiB") for length in lengths)]
    table = markdown.table([*heading, "Time a line", "Memory a line"], rows)
    worst = max(growths, default=0)
    verdict = Verdict(TARGET, markdown.ratio(worst), met_or_missed(worst <= MOST_GROWTH and not faults))
    return Section(["## Scaling", table, *filter(None, [markdown.bullets(faults)])], [verdict], bool(faults))


def _measure(shape: str, form: Form, length: int) -> tuple[float, float]:
    command = (sys.executable, "-m", "benchmarks.scaling.trial", shape, form, str(length))
    variables = os.environ | _VARIABLES | (_AS_A_GPU if form == "GPU source" else {})
    seconds, size = map(float, run(*command, variables=variables).split())
    return seconds, max(size, 1.0)
