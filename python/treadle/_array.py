"""An array that lives on a device. NumPy works out its views, and the runtime makes its copies."""

import ctypes
import operator
import sys
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import DTypeLike, NDArray

from . import _devices, _exchange, _layout
from ._devices import Device, Queue
from ._exchange import as_queue
from ._layout import Layout, Order, Shape
from ._native import Strided, copy

Place = Device | str | None


class Array(Strided):
    """An array in a device's memory. Making one from a NumPy array, or the reverse, copies the elements.

    The constructor is that of Numba's `DeviceNDArray`. Indexing gives a view or a number; one element of a
    structured array is a view too. Reading waits for the launches before it, and raises their faults.
    """

    __slots__ = ("__weakref__", "stream")
    __cuda_ndarray__ = True
    _memory_kind: ClassVar[str] = "device"

    stream: object

    def __new__(
        cls,
        shape: Shape,
        strides: Shape | None = None,
        dtype: DTypeLike | None = None,
        stream: object = 0,
        *,
        order: Order = "C",
        device: Place = None,
    ) -> Self:
        return cls._new(_layout.new_layout(shape, dtype, strides, order), _devices.device(device), stream)

    @classmethod
    def _new(cls, layout: Layout, device: Device, stream: object = 0) -> Self:
        return cls._of(Strided._allocate(device, cls._memory_kind, *layout), stream)

    @classmethod
    def _of(cls, elements: Strided, stream: object = 0) -> Self:
        self = Strided.__new__(cls, elements)
        self.stream = stream
        return self

    @classmethod
    def _copy_of(
        cls, source: Strided | NDArray[Any], order: Order, device: Device, stream: object = 0
    ) -> Self:
        array = cls._new(_layout.layout_like(source, order=order), device, stream)
        copy(array, source, as_queue(stream))
        return array

    def _derive(self, elements: Strided, stream: object = 0) -> Self:
        return self._of(elements, stream or self.stream)

    def _from_host(self, result: NDArray[Any], stream: object = 0) -> Self:
        """The array for what NumPy made of `_host`: a view, or a copy where no view could serve."""
        found = Strided._under(result)
        return self._derive(self._copy_of(result, "K", self.device) if found is None else found, stream)

    def _outlined(self, outline: NDArray[Any], stream: object = 0) -> Self:
        """The view for a view of `_outline()`."""
        found = Strided._under(outline)
        assert found is not None
        return self._derive(found, stream)

    @property
    def _host(self) -> NDArray[Any]:
        """The elements, once the device is done with them: in place if the host can reach them."""
        host = self._on_host()
        if host is None:
            return self.copy_to_host()
        self.device.wait()
        return host

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    alloc_size = nbytes

    @property
    def flags(self) -> Any:
        # Nothing reads this array, which reaches far beyond its memory.
        return as_strided(
            np.empty(1, self.dtype), self.shape, self.strides, writeable=self._is_writable
        ).flags

    def __iter__(self) -> Iterator[Any]:
        return map(self.getitem, range(len(self)))

    def __repr__(self) -> str:
        return f"<treadle.Array of {self.dtype} with shape {self.shape} on {self.device.id}>"

    def _select(self, key: Any) -> tuple[Strided | None, bool]:
        """The view for an index, unless it needs a copy, and whether NumPy would give a scalar."""
        dtype = self.dtype
        if dtype.names and not self.ndim and isinstance(key, int | np.integer):
            key = dtype.names[operator.index(key)]
        if dtype.names and isinstance(key, str | list) and key and isinstance(key[0], str):
            # NumPy checks the names.
            part = np.empty(0, dtype)[key].dtype
            view = (
                _field(self, key) if isinstance(key, str) else self._view(0, part, self.shape, self.strides)
            )
            return view, not view.ndim
        outline = self._outline()
        found = outline[key]
        if isinstance(found, np.ndarray):
            return Strided._under(found), False
        indices: Any = (*map(operator.index, key if isinstance(key, tuple) else [key]), ...)
        return Strided._under(outline[indices]), True

    def getitem(self, key: Any, stream: object = 0) -> Any:
        if self._is_number_at(key) and (host := self._on_cpu()) is not None:
            return host[key]
        key = unwrap(key)
        found, is_scalar = self._select(key)
        if found is None:
            return self._from_host(self._host[key], stream)
        view = self._derive(found, stream)
        if not is_scalar or view.dtype.names:
            return view
        value = np.empty((), view.dtype)
        view._read(value, stream)
        return value[()]

    def setitem(self, key: Any, value: Any, stream: object = 0) -> None:
        if type(value) in (int, float) and self._is_number_at(key) and (host := self._on_cpu()) is not None:
            host[key] = value
            return None
        key, queue = unwrap(key), as_queue(stream or self.stream)
        target, _ = self._select(key)
        if target is not None:
            return _overwrite(target, _broadcast(value, target), queue)
        host = self._host
        host[key] = unwrap(value)
        if Strided._under(host) is None:
            copy(self, host, queue)

    __getitem__ = getitem
    __setitem__ = setitem

    def bind(self, stream: object = 0) -> Self:
        """A view whose operations use `stream` unless they name another."""
        view = self._derive(self)
        view.stream = stream
        return view

    def reshape(self, *shape: Any, order: Literal["C", "F", "A"] = "C") -> Self:
        nearest: Any = _layout.nearest_order(self, order) if order == "A" else order
        outline = self._outline().reshape(*shape, order=nearest)
        if _layout.is_dense(self, nearest):
            return self._derive(self._view(0, *_layout.new_layout(outline.shape, self.dtype, None, nearest)))
        found = Strided._under(outline)
        return (
            self.ravel(nearest).reshape(outline.shape, order=nearest)
            if found is None
            else self._derive(found)
        )

    def ravel(self, order: Order = "C", stream: object = 0) -> Self:
        if order == "K":
            return self.transpose(_layout.axes_in_memory(self)).ravel("C", stream)
        order, stream = _layout.nearest_order(self, order), stream or self.stream
        flat = _layout.new_layout(self.size, self.dtype, None, order)
        dense = self if _layout.is_dense(self, order) else self._copy_of(self, order, self.device, stream)
        return self._derive(dense._view(0, *flat), stream)

    def squeeze(self, axis: int | tuple[int, ...] | None = None, stream: object = 0) -> Self:
        return self._outlined(self._outline().squeeze(axis), stream)

    def transpose(self, *order: Any, axes: Sequence[int] | None = None) -> Self:
        return self._outlined(self._outline().transpose(*(order or [axes])))

    @property
    def T(self) -> Self:
        return self.transpose()

    def view(self, dtype: DTypeLike) -> Self:
        return self._derive(self._view(0, *_layout.reinterpreted(self, np.dtype(dtype))))

    def split(self, section: int, stream: object = 0) -> Iterator[Self]:
        """Views of `section` elements each. The last may be shorter."""
        if self.ndim != 1:
            raise ValueError(f"only a 1-dimensional array can be split, and this has shape {self.shape}")
        if section < 1:
            raise ValueError(f"a section needs at least one element, not {section}")
        return (self.getitem(slice(start, start + section), stream) for start in range(0, self.size, section))

    def _read(self, host: NDArray[Any], stream: object = 0) -> NDArray[Any]:
        copy(host, self, as_queue(stream or self.stream))
        return host

    def _copy_out(self, order: Order, stream: object = 0) -> NDArray[Any]:
        if self.is_c_contiguous() and (host := self._copy_on_cpu(order)) is not None:
            return host
        dtype, shape, strides = _layout.layout_like(self, order=order)
        return self._read(np.ndarray(shape, dtype, strides=strides if self.size else None), stream)

    def copy_to_host(self, ary: NDArray[Any] | None = None, stream: object = 0) -> NDArray[Any]:
        """The elements, in a new NumPy array or in `ary`. Only a pinned one on a stream is not waited for."""
        if ary is None:
            return self._copy_out("K", stream)
        _transfer(self, ary, stream or self.stream)
        return ary

    def copy_to_device(self, ary: "Array | NDArray[Any]", stream: object = 0) -> None:
        """Overwrites the elements with those of `ary`."""
        _transfer(ary, self, stream or self.stream)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("NumPy gets a copy of a device array: `np.from_dlpack` shares the CPU's memory")
        return np.asarray(self.copy_to_host(), dtype)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return _exchange.interface_of(self)

    @property
    def device_ctypes_pointer(self) -> ctypes.c_void_p:
        """The address of the first element on a GPU, for a C library."""
        return ctypes.c_void_p(self.__cuda_array_interface__["data"][0])

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        place = self.__dlpack_device__()
        if dl_device not in (None, place):
            if dl_device != (1, 0) or copy is False:
                raise BufferError(f"an array on {self.device.id} can only be copied, and only to the CPU")
            return self._copy_of(self, "K", Device("cpu")).__dlpack__(stream=stream, max_version=max_version)
        return _exchange.capsule_of(
            self._copy_of(self, "K", self.device) if copy else self, stream, max_version
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return _exchange.dlpack_device(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._copy_of, (self._host, "K", self.device)


def unwrap(value: Any) -> Any:
    """`value`, with each `Array` in it or in its tuples and lists replaced by its `_host`."""
    if type(value) in (tuple, list):
        return type(value)(map(unwrap, value))
    return value._host if isinstance(value, Array) else value


def unmasked(value: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """As `np.asarray`, which would drop a mask in silence."""
    if (masks := sys.modules.get("numpy.ma")) and isinstance(value, masks.MaskedArray):
        raise TypeError("a device array has no mask, so it cannot stand for a masked array: use its `.data`")
    return np.asarray(value, dtype)


def as_ours(value: Any) -> Any:
    """`value`, or an `Array` on the same memory if it is another library's on a GPU."""
    if isinstance(value, np.ndarray | Array) or not _exchange.is_on_gpu(value):
        return value
    shared = _exchange.share(value)
    return Array._of(shared) if isinstance(shared, Strided) else shared


def _broadcast(value: Any, target: Strided) -> Strided | NDArray[Any]:
    """`value` with the dtype and shape of `target`, as an assignment in NumPy would make it."""
    value = as_ours(value)
    is_ready = isinstance(value, Array) and value.dtype == target.dtype
    source = value._outline() if is_ready else unmasked(unwrap(value), target.dtype)
    while source.ndim > target.ndim and len(source) == 1:
        source = source[0, ...]
    try:
        spread = np.broadcast_to(source, target.shape)
    except ValueError:
        raise ValueError(f"could not broadcast shape {source.shape} into shape {target.shape}") from None
    if is_ready:
        elements: Strided = value._view(0, value.dtype, spread.shape, spread.strides)
        return elements
    return spread


def _transfer(source: object, target: object, stream: object) -> None:
    """Copies elements, with numba.cuda's checks. Axes of length 1 need not match."""
    source, target = _as_array(source), _as_array(target)
    if source.dtype != target.dtype:
        raise TypeError(f"incompatible dtype: cannot copy {source.dtype} into {target.dtype}")
    _layout.require_contiguous(target, "the destination")
    if source.shape != target.shape:
        if source.squeeze().shape != target.squeeze().shape:
            raise ValueError(f"incompatible shape: cannot copy {source.shape} into {target.shape}")
        source, target = source.squeeze(), target.squeeze()
    _overwrite(target, source, as_queue(stream))


def _overwrite(target: Strided | NDArray[Any], source: Strided | NDArray[Any], queue: Queue | None) -> None:
    """The gaps between a record's fields may be the fields of another view, and so are left alone."""
    if not _layout.has_gaps(target.dtype):
        return copy(target, source, queue)
    # The two may overlap, so all is read before a field is written.
    ours = [each for each in (target, source) if isinstance(each, Strided)]
    whole = Array._copy_of(source, "K", ours[0].device, queue)
    for name in target.dtype.names or ():
        _overwrite(
            _field(target, name) if isinstance(target, Strided) else target[name], _field(whole, name), queue
        )


def _field(array: Strided, name: str) -> Strided:
    assert array.dtype.fields
    dtype, offset = array.dtype.fields[name][:2]
    return array._view(offset, *_layout.expanded(dtype, array.shape, array.strides))


def _as_array(array: object) -> Array | NDArray[Any]:
    array = as_ours(array)
    if not isinstance(array, Array | np.ndarray | np.void):
        raise TypeError(f"a copy needs a NumPy array or a device array, not {type(array).__name__}")
    return array if isinstance(array, Array) else unmasked(array)
