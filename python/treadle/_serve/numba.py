"""The top level of `numba`."""

from typing import NamedTuple

import numpy as np

from .. import types as _types
from .._native import typeof
from ..types import *  # noqa: F403
from ..types import from_dtype
from . import VERSIONS

# As in Numba, `import *` brings the decorators too.
__all__ = ["from_dtype", "guvectorize", "jit", "njit", "prange", "stencil", "typeof", "vectorize"]  # noqa: F405
__all__ += _types.__all__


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
