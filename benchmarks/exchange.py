"""A problem and its expected result as files, which every worker's NumPy can read."""

import json
from pathlib import Path

import numpy as np

from benchmarks.case import Array, Local, Problem


def save(folder: Path, problem: Problem, expected: Array) -> None:
    """Fills an empty folder."""
    shape = (problem.space, len(problem.arguments), problem.extents, problem.group, problem.local)
    (folder / "shape.json").write_text(json.dumps(shape))
    np.save(folder / "expected.npy", expected)
    for position, argument in enumerate(problem.arguments):
        np.save(folder / f"{position}.npy", argument)


def load(folder: Path) -> tuple[Problem, Array]:
    """A private copy of what was saved."""
    space, count, extents, group, local = json.loads((folder / "shape.json").read_text())
    arrays = (np.load(folder / f"{position}.npy") for position in range(count))
    arguments = [array if array.ndim else array[()] for array in arrays]
    local = tuple(Local(tuple(shape), dtype) for shape, dtype in local)
    problem = Problem(tuple(space), arguments, tuple(extents), tuple(group), local)
    return problem, np.load(folder / "expected.npy")
