"""The top level of `numba`."""

from typing import NamedTuple

import numpy as np

from .. import types as _types
from .._native import typeof
from ..extending import register_jitable
from ..types import *  # noqa: F403
from ..types import from_dtype
from . import VERSIONS

# As in Numba, `import *` brings the decorators too.
__all__ = ["from_dtype", "guvectorize", "jit", "njit", "prange", "stencil", "typeof", "vectorize"]  # noqa: F405
__all__ += ["literal_unroll", *_types.__all__]

# Outside a function that is compiled with `parallel=True`, it is no more than this.
prange = range


@register_jitable
def literal_unroll(container: object) -> object:
    """Any loop over a tuple of mixed types is unrolled."""
    return container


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
