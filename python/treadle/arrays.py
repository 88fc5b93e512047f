"""Arrays that live on a device."""

import operator
from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, Literal, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _devices
from ._devices import Device

__all__ = [
    *("Array", "arange", "asarray", "asnumpy", "empty", "empty_like", "full", "full_like"),
    *("ones", "ones_like", "zeros", "zeros_like"),
]

Shape = SupportsIndex | Sequence[SupportsIndex]
Order = Literal["C", "F", "A", "K"]
Place = Device | str | None

# A cache line, and the widest vector.
ALIGNMENT = 64


class Array:
    """An array in a device's memory. Making one from a NumPy array, or the reverse, copies the elements.

    The constructor is that of Numba's `DeviceNDArray`. Indexing gives a view or a number; one element of a
    structured array is a view too.
    """

    __slots__ = ("__weakref__", "_host", "device", "stream")
    __cuda_ndarray__ = True

    # Launches read this slot. For one record it holds the `np.void` that views the memory.
    _host: NDArray[Any]
    device: Device
    stream: object

    def __init__(
        self,
        shape: Shape,
        strides: Shape | None = None,
        dtype: DTypeLike | None = None,
        stream: object = 0,
        *,
        order: Order = "C",
        device: Place = None,
    ) -> None:
        self.device = _devices.device(device)
        self._host = allocate(shape, dtype, strides, order)
        self.stream = stream

    @classmethod
    def _around(cls, host: Any, device: Device, stream: object = 0) -> Self:
        self = cls.__new__(cls)
        self._host, self.device, self.stream = host, device, stream
        return self

    def _derive(self, result: Any, stream: object = 0) -> Self:
        """The array for what NumPy made of this one: a view, or a copy where no view could serve."""
        if isinstance(result, np.ndarray) and not np.may_share_memory(result, self._host):
            result = _copy(result)
        return self._around(result, self.device, stream or self.stream)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._host.shape

    @property
    def strides(self) -> tuple[int, ...]:
        return self._host.strides

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._host.dtype

    @property
    def ndim(self) -> int:
        return self._host.ndim

    @property
    def size(self) -> int:
        return self._host.size

    @property
    def itemsize(self) -> int:
        return self._host.itemsize

    @property
    def nbytes(self) -> int:
        return self._host.nbytes

    alloc_size = nbytes

    @property
    def flags(self) -> Any:
        return self._host.flags

    def is_c_contiguous(self) -> bool:
        return self._host.flags.c_contiguous

    def is_f_contiguous(self) -> bool:
        return self._host.flags.f_contiguous

    def __len__(self) -> int:
        return len(self._host)

    def __iter__(self) -> Iterator[Any]:
        return map(self.getitem, range(len(self)))

    def __repr__(self) -> str:
        return f"<treadle.Array of {self.dtype} with shape {self.shape} on {self.device.id}>"

    def getitem(self, key: Any, stream: object = 0) -> Any:
        found = self._host[unwrap(key)]
        return self._derive(found, stream) if isinstance(found, np.ndarray | np.void) else found

    def setitem(self, key: Any, value: Any, stream: object = 0) -> None:
        self._host[unwrap(key)] = unwrap(value)

    __getitem__ = getitem
    __setitem__ = setitem

    def bind(self, stream: object = 0) -> Self:
        """A view whose operations use `stream` unless they name another."""
        return self._around(self._host, self.device, stream)

    def reshape(self, *shape: Any, order: Literal["C", "F", "A"] = "C") -> Self:
        return self._derive(self._host.reshape(*shape, order=order))

    def ravel(self, order: Order = "C", stream: object = 0) -> Self:
        return self._derive(self._host.ravel(order), stream)

    def squeeze(self, axis: int | tuple[int, ...] | None = None, stream: object = 0) -> Self:
        return self._derive(self._host.squeeze(axis), stream)

    def transpose(self, *order: Any, axes: Sequence[int] | None = None) -> Self:
        return self._derive(self._host.transpose(*(order or [axes])))

    @property
    def T(self) -> Self:
        return self.transpose()

    def view(self, dtype: DTypeLike) -> Self:
        return self._derive(self._host.view(dtype))

    def split(self, section: int, stream: object = 0) -> Iterator[Self]:
        """Views of `section` elements each. The last may be shorter."""
        if self.ndim != 1:
            raise ValueError(f"only a 1-dimensional array can be split, and this has shape {self.shape}")
        if section < 1:
            raise ValueError(f"a section needs at least one element, not {section}")
        return (self.getitem(slice(start, start + section), stream) for start in range(0, self.size, section))

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: object = 0) -> NDArray[Any]:
        """The elements, in a new NumPy array or in `ary`."""
        if ary is None:
            return np.asarray(self._host).copy(order="K")
        _transfer(self._host, ary)
        return ary

    def copy_to_device(self, ary: "Array | NDArray[Any]", stream: object = 0) -> None:
        """Overwrites the elements with those of `ary`."""
        _transfer(ary, self._host)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("NumPy gets a copy of a device array: `np.from_dlpack` shares its memory")
        return np.asarray(self.copy_to_host(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self._host.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._host.__dlpack_device__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (type(self), self._host, self.device)


def asarray(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    device: Place = None,
    copy: bool | None = None,
) -> Array:
    """A copy of `x` on a device. An `Array` that already fits is given back, unless `copy` is true."""
    place = _place(x, device)
    host = np.asarray(unwrap(x), dtype, order)
    if isinstance(x, Array) and host is x._host and place == x.device and not copy:
        return x
    if copy is False:
        raise ValueError("`copy=False` needs an `Array` that has the right dtype, order and device")
    return Array._around(_copy(host), place)


def asnumpy(x: ArrayLike, order: Order = "C") -> NDArray[Any]:
    """A NumPy array with the elements of `x`: a copy, if that is on a device."""
    return np.array(x._host, order=order) if isinstance(x, Array) else np.asarray(x, order=order)


def empty(shape: Shape, dtype: DTypeLike | None = None, order: Order = "C", *, device: Place = None) -> Array:
    return Array(shape, None, dtype, order=order, device=device)


def zeros(shape: Shape, dtype: DTypeLike | None = None, order: Order = "C", *, device: Place = None) -> Array:
    return _filled(empty(shape, dtype, order, device=device), np.zeros((), dtype))


def ones(shape: Shape, dtype: DTypeLike | None = None, order: Order = "C", *, device: Place = None) -> Array:
    return _filled(empty(shape, dtype, order, device=device), 1)


def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: Place = None,
) -> Array:
    value = np.asarray(fill_value, dtype)
    return _filled(empty(shape, value.dtype, order, device=device), value)


def arange(
    start: Any, stop: Any = None, step: Any = 1, dtype: DTypeLike | None = None, *, device: Place = None
) -> Array:
    return asarray(np.arange(start, stop, step, dtype=dtype), device=device)


def empty_like(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: Shape | None = None,
    device: Place = None,
) -> Array:
    """A new array with the shape, dtype, order of axes and device of `x`, unless told otherwise."""
    return Array._around(allocate_like(x, dtype, order, shape), _place(x, device))


def zeros_like(x: ArrayLike, *args: Any, **options: Any) -> Array:
    """As `empty_like`."""
    array = empty_like(x, *args, **options)
    return _filled(array, np.zeros((), array.dtype))


def ones_like(x: ArrayLike, *args: Any, **options: Any) -> Array:
    """As `empty_like`."""
    return full_like(x, 1, *args, **options)


def full_like(x: ArrayLike, fill_value: ArrayLike, *args: Any, **options: Any) -> Array:
    """As `empty_like`."""
    return _filled(empty_like(x, *args, **options), fill_value)


def allocate(shape: Shape, dtype: DTypeLike | None, strides: Shape | None, order: Order) -> NDArray[Any]:
    """Aligned host memory that holds no particular values."""
    extents, element = _integers("shape", shape), np.dtype(dtype)
    if element.hasobject:
        raise TypeError("a device array cannot hold Python objects")
    if order not in ("C", "F"):
        raise ValueError(f"the order of a new array is 'C' or 'F', not {order!r}")
    steps = None if strides is None else _integers("strides", strides)
    size = prod(extents) * element.itemsize
    if steps is not None:
        if len(steps) != len(extents):
            raise ValueError(f"the strides {steps} do not match the shape {extents}")
        reach = sum((extent - 1) * step for extent, step in zip(extents, steps, strict=True))
        size = reach + element.itemsize if size else 0
    memory = np.empty(size + ALIGNMENT, np.uint8)
    return np.ndarray(extents, element, memory, -memory.ctypes.data % ALIGNMENT, steps, order)


def allocate_like(
    x: ArrayLike, dtype: DTypeLike | None = None, order: Order = "K", shape: Shape | None = None
) -> NDArray[Any]:
    """As `allocate`, with no gaps, and by default with the axes of `x` in the same order in memory."""
    model = np.asarray(unwrap(x))
    extents = model.shape if shape is None else _integers("shape", shape)
    element = model.dtype if dtype is None else dtype
    if order == "K" and not model.flags.forc and len(extents) == model.ndim and 0 not in model.strides:
        axes = sorted(range(model.ndim), key=lambda axis: -abs(model.strides[axis]))
        return allocate([extents[axis] for axis in axes], element, None, "C").transpose(np.argsort(axes))
    if order in ("K", "A"):
        order = "F" if model.flags.fnc else "C"
    return allocate(extents, element, None, order)


def unwrap(value: Any) -> Any:
    """`value`, with each `Array` in it or in its tuples and lists replaced by the memory that it holds."""
    if type(value) in (tuple, list):
        return type(value)(map(unwrap, value))
    return value._host if isinstance(value, Array) else value


def require_contiguous(host: NDArray[Any], role: str) -> None:
    """Refuses what a GPU could not copy as one block. An axis that is broadcast takes no room."""
    if (
        not host.flags.forc
        and not host[tuple(slice(None if step else 1) for step in host.strides)].flags.forc
    ):
        raise ValueError(f"{role} is non-contiguous, with strides {host.strides}: copy one block of memory")


def _transfer(source: object, target: object) -> None:
    """Copies elements, with numba.cuda's checks. Axes of length 1 need not match."""
    source, target = _memory_of(source), _memory_of(target)
    if source.dtype != target.dtype:
        raise TypeError(f"incompatible dtype: cannot copy {source.dtype} into {target.dtype}")
    if source.squeeze().shape != target.squeeze().shape:
        raise ValueError(f"incompatible shape: cannot copy {source.shape} into {target.shape}")
    require_contiguous(target, "the destination")
    np.copyto(target.squeeze(), source.squeeze())


def _memory_of(array: object) -> NDArray[Any]:
    host = unwrap(array)
    if not isinstance(host, np.ndarray | np.void):
        raise TypeError(f"a copy needs a NumPy array or a device array, not {type(array).__name__}")
    return np.asarray(host)


def _copy(host: NDArray[Any]) -> NDArray[Any]:
    memory = allocate_like(host)
    memory[...] = host
    return memory


def _restore(cls: type[Array], host: NDArray[Any], device: Device) -> Array:
    memory = _copy(host)
    return cls._around(memory[()] if isinstance(host, np.void) else memory, device)


def _filled(array: Array, value: ArrayLike) -> Array:
    np.copyto(array._host, unwrap(value), casting="unsafe")
    return array


def _place(x: object, device: Place) -> Device:
    return x.device if device is None and isinstance(x, Array) else _devices.device(device)


def _integers(role: str, given: Any) -> tuple[int, ...]:
    try:
        numbers = tuple(map(operator.index, given if np.iterable(given) else [given]))
    except TypeError:
        raise TypeError(f"the {role} of an array must be integers, not {given!r}") from None
    if any(number < 0 for number in numbers):
        raise ValueError(f"the {role} of an array cannot be negative: {numbers}")
    return numbers
