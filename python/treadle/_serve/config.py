"""The settings that libraries read from `numba.config`. Assigning to one changes nothing in Treadle."""

import os as _os
import sys as _sys

from .._devices import device as _device

NUMBA_DEFAULT_NUM_THREADS = _device("cpu").compute_units
NUMBA_NUM_THREADS = int(_os.environ.get("TREADLE_NUM_THREADS") or NUMBA_DEFAULT_NUM_THREADS)
THREADING_LAYER = "default"
THREADING_LAYER_PRIORITY = ["tbb", "omp", "workqueue"]

DISABLE_JIT = int(_os.environ.get("TREADLE_DISABLE_JIT") == "1")
BOUNDSCHECK = int(_os.environ.get("TREADLE_BOUNDSCHECK") != "0")
CACHE_DIR = ""
CPU_NAME = CPU_FEATURES = None
OPT = 3
DEBUG = DEBUG_CACHE = DEBUGINFO_DEFAULT = DEVELOPER_MODE = FULL_TRACEBACKS = NRT_STATS = 0
DISABLE_PERFORMANCE_WARNINGS = PARALLEL_DIAGNOSTICS = 0

DISABLE_CUDA = ENABLE_CUDASIM = 0
CUDA_DEBUGINFO_DEFAULT = CUDA_PER_THREAD_DEFAULT_STREAM = CUDA_USE_NVIDIA_BINDING = 0
CUDA_LOW_OCCUPANCY_WARNINGS = CUDA_WARN_ON_IMPLICIT_COPY = 0
CUDA_ARRAY_INTERFACE_SYNC = 1

IS_32BITS = IS_OSX = IS_WIN32 = USING_SVML = False
MACHINE_BITS = 64
PYVERSION = _sys.version_info[:2]


def reload_config() -> None:
    """Treadle reads none of Numba's environment variables."""
