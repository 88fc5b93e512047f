"""A process reads its layers once, and reports when it ends, so each test here runs a script."""

from textwrap import dedent

import pytest

import stand_in
import treadle
from processes import run_python

PRELUDE = """
import numpy as np
import treadle
from treadle import cuda

@treadle.kernel
def scale(item, out, x, factor):
    i = item.get_id(0)
    out[i] = factor * x[i]

@treadle.njit(parallel=True)
def squares(out):
    for i in treadle.prange(out.size):  # the loop
        out[i] = i * i
"""


class Script:
    def __init__(self, folder):
        self.path = folder / "script.py"

    def run(self, text, *command, **variables):
        self.path.write_text(PRELUDE + dedent(text))
        return run_python(*command, self.path, cwd=self.path.parent, variables=variables)

    def line(self, comment):
        """The number of the line that ends with this comment."""
        lines = self.path.read_text().splitlines()
        return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


@pytest.fixture
def script(tmp_path):
    return Script(tmp_path)


@pytest.fixture
def variables(request, tmp_path):
    """Those that make the first device of an adapter the default."""
    adapter, libraries = request.param, {}
    if adapter in ("cuda", "hip"):
        if not stand_in.is_available():
            pytest.skip(stand_in.MISSING)
        libraries = stand_in.install(tmp_path / "libraries")
    elif not any(device.backend == adapter for device in treadle.devices()):
        pytest.skip("missing: an OpenCL device")
    return libraries | {"TREADLE_DEVICE": f"{adapter}:0"}
