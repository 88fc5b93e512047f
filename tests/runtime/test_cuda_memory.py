"""Allocation and copies in `treadle.cuda`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treadle
from treadle import cuda
from treadle.errors import DeviceError

HOST = np.arange(12.0).reshape(3, 4)


@cuda.jit
def increment(x):
    x[cuda.grid(1)] += 1


@pytest.mark.parametrize(
    "host", [HOST, HOST.T, np.array(3), np.empty((0, 2)), np.broadcast_to(HOST[0], (2, 4)), [1, 2]]
)
def test_there_and_back(host):
    array = cuda.to_device(host, cuda.stream())
    assert type(array) is treadle.Array is cuda.cudadrv.devicearray.DeviceNDArray
    assert_array_equal(array.copy_to_host(), np.asarray(host), strict=True)


def test_a_kernel_changes_the_host_only_through_a_copy():
    host = np.zeros(4)
    array = cuda.to_device(host)
    increment[2, 2](array)
    assert not host.any()
    assert array.copy_to_host(host) is host
    assert host.all()


def test_a_record():
    record = np.array([(1, 2.5)], "i4, f8")[0]
    on_device = cuda.to_device(record)
    on_device["f0"] = 5
    assert on_device.copy_to_host().item() == (5, 2.5)
    assert record["f0"] == 1


def test_copies_into_an_array_that_exists():
    array = cuda.device_array((3, 1, 4), order="F")
    assert cuda.to_device(HOST, to=array) is array
    cuda.to_device(-HOST, to=array, copy=False)
    assert_array_equal(array.copy_to_host()[:, 0], HOST)

    column = cuda.device_array(3)
    column.copy_to_device(HOST[:, 1])
    column[1:].copy_to_device(column[:2])
    assert list(column) == [1, 1, 5]


@pytest.mark.parametrize(
    "make", [cuda.device_array, cuda.pinned_array, cuda.mapped_array, cuda.managed_array]
)
def test_layouts(make):
    assert make(3).dtype == np.float64
    assert make((2, 3), np.int16, order="F").strides == (2, 4)
    padded = make((2, 3), np.int16, strides=(16, 2))
    padded[...] = 1
    assert padded.strides == (16, 2)
    with pytest.raises(ValueError, match="do not match the shape"):
        make((2, 3), strides=(8,))


@pytest.mark.parametrize("make", [cuda.device_array_like, cuda.pinned_array_like, cuda.mapped_array_like])
@pytest.mark.parametrize("model", [HOST, HOST.T, HOST[::2, ::2], HOST.T[::2], HOST[:0]])
def test_layouts_like_another(make, model):
    for made in (make(model), make(treadle.asarray(model))):
        assert (made.shape, made.dtype) == (model.shape, model.dtype)
        assert made.strides == np.empty_like(model).strides or not model.size


@pytest.mark.parametrize("make", [cuda.mapped_array, cuda.managed_array])
def test_arrays_that_both_sides_see(make):
    array = make(4, np.int32)
    array.copy_to_device(np.arange(4, dtype=np.int32))
    increment[1, 4](array)
    cuda.as_cuda_array(array)[0] = 9
    assert isinstance(array, np.ndarray)
    assert array.tolist() == array.copy_to_host().tolist() == [9, 2, 3, 4]


def test_mapping_and_pinning():
    a, b = np.zeros(2), np.zeros(2)
    with cuda.pinned(a, b), cuda.mapped(a) as one, cuda.mapped(a, b, stream=cuda.stream()) as (_, other):
        one[0], other[1] = 1, 2
    assert [*a, *b] == [1, 0, 0, 2]
    with pytest.raises(TypeError, match="not list"), cuda.pinned([1]):
        pass


def test_a_mapped_array_may_be_a_kernels_argument():
    host = np.zeros(4)
    with cuda.mapped(host) as mapped:
        increment[1, 2](mapped[::2])
    assert host.tolist() == [1, 0, 1, 0]


def test_pinned_copies_on_streams():
    source, result = cuda.pinned_array((2, 50_000)), cuda.pinned_array((2, 50_000))
    source[...], streams = np.arange(50_000), [cuda.stream(), cuda.stream()]
    for row, stream in enumerate(streams):
        array = cuda.to_device(source[row], stream)
        increment[2, 2, stream](array)
        array.copy_to_host(result[row], stream)
    for stream in streams:
        stream.synchronize()
    assert_array_equal(result, source + (np.arange(50_000) < 4))


def test_hints_say_what_is_copied_back():
    kept, changed = np.zeros(2), np.zeros(2)
    increment[1, 2](cuda.In(kept))
    increment[1, 2](cuda.InOut(changed))
    assert [*kept, *changed] == [0, 0, 1, 1]


def test_what_counts_as_a_device_array():
    class OnGpu:
        __cuda_array_interface__ = None

    array = cuda.to_device(HOST)
    assert cuda.to_device(array) is cuda.as_cuda_array(array) is array
    assert [cuda.is_cuda_array(each) for each in (array, OnGpu(), HOST)] == [True, True, False]
    with pytest.raises(TypeError, match="ndarray is not a device array"):
        cuda.as_cuda_array(HOST)
    with pytest.raises(DeviceError, match="OnGpu is in a GPU's memory"):
        cuda.to_device(OnGpu())


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda a: a.copy_to_device(HOST.astype(np.float32)), TypeError, "incompatible dtype.*float32"),
        (lambda a: a.copy_to_device(HOST[0]), ValueError, r"incompatible shape.*\(4,\) into \(3, 4\)"),
        (lambda a: a.copy_to_device(HOST.tolist()), TypeError, "not list"),
        (lambda a: a[:, 0].copy_to_device(HOST[:, 1]), ValueError, "non-contiguous"),
        (lambda a: a.copy_to_host(np.empty((4, 3))), ValueError, "incompatible shape"),
        (lambda a: a.copy_to_host(np.frombuffer(bytes(96)).reshape(3, 4)), ValueError, "read-only"),
        (lambda a: cuda.to_device(HOST[:, ::2]), ValueError, "non-contiguous"),
    ],
)
def test_copies_are_checked(mistake, error, words):
    array = cuda.to_device(HOST)
    with pytest.raises(error, match=words):
        mistake(array)
    assert_array_equal(array, HOST)
