"""What a driver, which brings its own LLVM and threads, must not do to the user's process."""

from textwrap import dedent

import pytest

import treadle
from processes import check_python

PRELUDE = """
import os, signal, sys, treadle

@treadle.kernel
def step(item, x):
    x[item.get_id(0)] += 1

def use(device):
    x = treadle.zeros(3, int, device=device)
    treadle.call_kernel(step, treadle.Range(3), x)
    print(*treadle.asnumpy(x), flush=True)
"""


@pytest.fixture
def run(tmp_path):
    if not any(device.backend == "opencl" for device in treadle.devices()):
        pytest.skip("missing: an OpenCL device")

    def run(text, **environment):
        script = tmp_path / "script.py"
        script.write_text(PRELUDE + dedent(text))
        done = check_python(script, variables=environment)
        return done.stdout.splitlines()

    return run


def test_signals_still_reach_their_handlers(run):
    script = """
        signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
        use("opencl:0")
        signal.raise_signal(signal.SIGUSR1)
        use("cpu:0")
    """
    assert run(script, TREADLE_CACHE="0") == ["1 1 1", "handled", "1 1 1"]


def test_a_forked_child_is_refused_and_keeps_the_cpu(run):
    script = """
        use("opencl:0")
        if os.fork() == 0:
            try:
                use("opencl:0")
            except treadle.errors.DeviceError as error:
                print("spawn" in str(error))
            use("cpu:0")
        else:
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run(script) == ["1 1 1", "True", "1 1 1"]


def test_with_no_platform_the_error_says_what_to_install(run, tmp_path):
    script = """
        try:
            use("opencl:0")
        except treadle.errors.DeviceError as error:
            print("pocl-opencl-icd" in str(error))
    """
    assert run(script, OCL_ICD_VENDORS=str(tmp_path), OCL_ICD_FILENAMES="") == ["True"]
