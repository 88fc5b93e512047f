"""A process that compiles one program under caps, and prints its seconds and the bytes that it added."""

import resource
import sys
import time
from pathlib import Path
from typing import cast

import numpy as np

from benchmarks.scaling.shapes import Form, Trial

MOST_SECONDS, MOST_BYTES = 120, 6 << 30


def _status(name: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0]) << 10


def main(shape: str, form: Form, lines: int) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    # The first compilation of a process also loads LLVM and the library.
    Trial(shape, form, 12).run()
    before = _status("VmRSS")
    start = time.process_time()
    trial = Trial(shape, form, lines)
    results = trial.run()
    seconds, added = time.process_time() - start, _status("VmHWM") - before
    np.testing.assert_allclose(results, trial.expected(), rtol=1e-9)
    print(seconds, added)


if __name__ == "__main__":
    main(sys.argv[1], cast(Form, sys.argv[2]), int(sys.argv[3]))
