"""Where numba.cuda keeps the classes of its arrays."""

from . import devicearray

__all__ = ["devicearray"]
