"""numba.cuda's names: kernels, and the host's side of devices, arrays and streams."""

from ..errors import CudaSupportError as CudaSupportError
from . import cudadrv as cudadrv
from ._context import *  # noqa: F403
from ._device_api import *  # noqa: F403
from ._jit import *  # noqa: F403
from ._memory import *  # noqa: F403
from ._reduce import *  # noqa: F403
from ._streams import *  # noqa: F403
from .cudadrv import devicearray as devicearray
