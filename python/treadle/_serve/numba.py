"""The top level of `numba`."""

from typing import NamedTuple

import numpy as np

from .. import _gufuncs, _njit, _ufuncs
from .. import types as _types
from .._native import get_num_threads, get_thread_id, set_num_threads, typeof
from .._parallel import (
    get_parallel_chunksize,
    literal_unroll,
    literally,
    parallel_chunksize,
    pndindex,
    prange,
    set_parallel_chunksize,
)
from .._stencil import stencil
from ..types import *  # noqa: F403
from ..types import from_dtype, optional
from . import VERSIONS
from .lacking import deferring

# As in Numba, `import *` brings the decorators too.
__all__ = ["from_dtype", "guvectorize", "jit", "njit", "prange", "stencil", "typeof", "vectorize"]
__all__ += [
    "get_num_threads",
    "get_parallel_chunksize",
    "get_thread_id",
    "literal_unroll",
    "literally",
    "optional",
    "parallel_chunksize",
    "pndindex",
    "set_num_threads",
    "set_parallel_chunksize",
    *_types.__all__,
]

jit = njit = deferring("numba.jit", _njit.jit)
vectorize = deferring("numba.vectorize", _ufuncs.vectorize)
guvectorize = deferring("numba.guvectorize", _gufuncs.guvectorize)


def threading_layer() -> str:
    """The layer of Numba's that is most like ours: threads may launch at once, and `fork` is safe."""
    return "tbb"


def is_nonelike(ty: object) -> bool:
    """Whether an overload was given None, or nothing, for an argument."""
    return ty is None or isinstance(ty, _types.NoneType | _types.Omitted)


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
