"""Functions that are too large to compile at once."""

import numpy as np
import pytest

import treadle


def test_a_large_function_is_compiled_in_pieces_that_print_fail_and_recurse(capfd):
    branch = """
    if which == {0}:
        for i in range(count):
            total += np.exp(x[i] / {0}.5) + np.sin(x[i])
            if x[i] < 0:
                print({0}, i)
                total += f(np.abs(x), which + 1, count)
"""
    branches = "".join(map(branch.format, range(30)))
    text = f"import numpy as np\n@jit\ndef f(x, which, count):\n    total = 0.0{branches}    return total"
    plain = {"jit": lambda function: function}
    exec(text, plain)
    f = treadle.from_source("from treadle import njit as jit\n" + text).f
    x = np.arange(-1.0, 40.0) / 8
    for which in (3.0, 29.0, 30.0):
        wanted = plain["f"](x, which, len(x)), capfd.readouterr().out
        assert (f(x, which, len(x)), capfd.readouterr().out) == (pytest.approx(wanted[0]), wanted[1])
    with pytest.raises(IndexError, match="index 41 is out of bounds"):
        f(x, 3.0, 50)
