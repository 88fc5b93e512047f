"""The names that CUDA kernels use.

The compiler knows each by its name. Their bodies are what runs under `TREADLE_DISABLE_JIT=1`.
"""

from . import _atomics, _blocks, _numbers, _warps
from ._atomics import *  # noqa: F403
from ._blocks import *  # noqa: F403
from ._numbers import *  # noqa: F403
from ._warps import *  # noqa: F403

__all__: list[str] = []
__all__ += _atomics.__all__
__all__ += _blocks.__all__
__all__ += _numbers.__all__
__all__ += _warps.__all__
