"""Single numbers that an algorithm leaves on a device."""

from typing import Any

from numpy.lib.mixins import NDArrayOperatorsMixin

from .._array import Array


class Scalar(Array, NDArrayOperatorsMixin):
    """An array of no dimensions. A kernel takes it as it is; to use it as a number waits for it."""

    def item(self) -> Any:
        return self.__array__().item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return self.__array__().__index__()

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __str__(self) -> str:
        return str(self[()])


def only_element(array: Array) -> Scalar:
    return Scalar._of(array._view(0, array.dtype, (), ()))
