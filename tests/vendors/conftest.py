"""A process loads a vendor's library once, so each test here makes a process of its own."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import stand_in
import treadle

# What would lead to libraries that are installed on this machine.
CLEARED = ["CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "HIP_PATH", "CONDA_PREFIX", "TREADLE_LIBRARY_PATH"]

CHILD = """
import importlib, pickle, sys
module, name, arguments, answer = pickle.load(sys.stdin.buffer)
result = getattr(importlib.import_module(f"vendors.{module}"), name)(*arguments)
with open(answer, "wb") as opened:
    pickle.dump(result, opened)
"""


@pytest.fixture(autouse=True)
def _needs_the_vendors_files():
    if not stand_in.is_available():
        pytest.skip(stand_in.MISSING)


@pytest.fixture
def alone(tmp_path):
    """Calls a function of a test module in a new process with more variables, and gives its result."""

    def call(function, *arguments, packages=(), **variables):
        environment = {name: value for name, value in os.environ.items() if name not in CLEARED}
        roots = [Path(file).parent.parent for file in (__file__, treadle.__file__)]
        environment["PYTHONPATH"] = os.pathsep.join(map(str, [*roots, *packages]))
        environment["OCL_ICD_VENDORS"] = str(tmp_path / "none")
        answer = tmp_path / "answer"
        subprocess.run(
            [sys.executable, "-X", "faulthandler", "-c", CHILD],
            input=pickle.dumps(
                (Path(function.__code__.co_filename).stem, function.__name__, arguments, answer)
            ),
            env=environment | {name: str(value) for name, value in variables.items()},
            check=True,
            timeout=300,
        )
        return pickle.loads(answer.read_bytes())

    return call


@pytest.fixture
def install(tmp_path):
    return lambda *arguments, **options: stand_in.install(tmp_path / "libraries", *arguments, **options)
