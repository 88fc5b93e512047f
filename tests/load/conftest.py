import os
from pathlib import Path
from textwrap import dedent

import pytest

import treadle
from processes import check_python

PRELUDE = """
import itertools, os, signal, sys, threading, time, traceback
import numpy as np
import treadle
from benchmarks.workloads import ON_DEVICES, TEXTS, Workload
from treadle import algorithms, cuda, njit, prange

NAMES = [*(TEXTS if os.environ["TREADLE_DEVICE"] == "cpu:0" else ON_DEVICES)]

def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()

def in_child(work, *arguments):
    "The status of a fork that does the work, which is 0 or what that gives. One that hangs is killed."
    if (child := os.fork()) == 0:
        signal.alarm(100)
        try:
            os._exit(work(*arguments) or 0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
"""


@pytest.fixture
def script(tmp_path):
    """Runs text after the prelude in a new process, which must succeed in silence. Gives its lines."""

    def script(text, *arguments, **variables):
        (tmp_path / "script.py").write_text(PRELUDE + dedent(text))
        paths = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
        usual = {"PYTHONPATH": os.pathsep.join(paths), "TREADLE_DEVICE": "cpu:0", "TREADLE_CACHE": "0"}
        # Helpers are wanted on any machine, and NumPy's are not.
        usual |= {"TREADLE_NUM_THREADS": "3", "OPENBLAS_NUM_THREADS": "1"}
        # From 3.12, Python itself warns of a fork beside threads.
        usual["PYTHONWARNINGS"] = "ignore:This process:DeprecationWarning"
        done = check_python(tmp_path / "script.py", *map(str, arguments), variables=usual | variables)
        assert done.stderr == ""
        return done.stdout.splitlines()

    return script


@pytest.fixture(params=["cpu:0", "opencl:0"])
def either_device(request):
    if request.param not in [device.id for device in treadle.devices()]:
        pytest.skip("missing: an OpenCL device")
    return request.param
