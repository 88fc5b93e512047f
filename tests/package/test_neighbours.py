"""Treadle in one process with other libraries that bring an LLVM, a C++ library or a pool of threads."""

import subprocess
from importlib.util import find_spec

import pytest

from processes import check_python
from treadle import _native

PARTS = {
    "treadle": """
import treadle
ours = treadle.njit(parallel=True)(lambda x: (x * x).sum())
assert ours(np.ones(100_000)) == 100_000
""",
    "numba": """
import numba
theirs = numba.njit(parallel=True)(lambda x: (x * x).sum())
assert theirs(np.ones(100_000)) == 100_000
""",
    "torch": """
import torch
theirs = lambda x: (torch.from_numpy(x) @ torch.from_numpy(x)).item()
assert theirs(np.ones(100_000)) == 100_000
""",
}
# New types make both compile again, now that both are loaded.
TOGETHER = """
x = (np.arange(100_000) % 7).astype(np.float32)
assert ours(x) == theirs(x) == ours(x[::-1]) == (x * x).sum()
try:
    treadle.njit(lambda x: x[len(x)])(x)
except IndexError:
    print("together")
"""


@pytest.mark.parametrize("is_first", [True, False], ids=["first", "second"])
@pytest.mark.parametrize("library", ["numba", "torch"])
def test_either_order_of_imports(library, is_first):
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    order = [library, "treadle"] if is_first else ["treadle", library]
    script = "".join(["import numpy as np", *(PARTS[name] for name in order), TOGETHER])
    assert check_python("-c", script).stdout == "together\n"


def test_the_extension_exports_only_its_entry():
    """Or another library's calls of LLVM could be bound to ours."""
    command = ["nm", "--dynamic", "--defined-only", "--format=just-symbols", _native.__file__]
    symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert symbols == ["PyInit__native"]
