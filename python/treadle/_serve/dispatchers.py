"""The classes of Numba's compiled functions, for `isinstance`."""

from .._gufuncs import GUFunc
from .._njit import Dispatcher
from .._stencil import Stencil
from .._ufuncs import Ufunc

__all__ = ["CPUDispatcher", "DUFunc", "Dispatcher", "GUFunc", "StencilFunc"]

CPUDispatcher = Dispatcher
DUFunc = Ufunc
StencilFunc = Stencil
