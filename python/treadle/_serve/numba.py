"""The top level of `numba`."""

from typing import NamedTuple

import numpy as np

from .. import types as _types
from .._gufuncs import guvectorize
from .._native import get_num_threads, get_thread_id, set_num_threads, typeof
from .._njit import jit, njit
from .._parallel import literal_unroll, pndindex, prange
from .._stencil import stencil
from .._ufuncs import vectorize
from ..types import *  # noqa: F403
from ..types import from_dtype
from . import VERSIONS

# As in Numba, `import *` brings the decorators too.
__all__ = ["from_dtype", "guvectorize", "jit", "njit", "prange", "stencil", "typeof", "vectorize"]
__all__ += [
    "get_num_threads",
    "get_thread_id",
    "literal_unroll",
    "pndindex",
    "set_num_threads",
    *_types.__all__,
]


def threading_layer() -> str:
    """The layer of Numba's that is most like ours: threads may launch at once, and `fork` is safe."""
    return "tbb"


class _Version(NamedTuple):
    major: int
    minor: int
    patch: int
    short: tuple[int, int]
    full: tuple[int, int, int]
    string: str


_major, _minor, _patch = map(int, VERSIONS["numba"].split("."))
version_info = _Version(_major, _minor, _patch, (_major, _minor), (_major, _minor, _patch), VERSIONS["numba"])
numpy_version = tuple(map(int, np.__version__.split(".")[:2]))
