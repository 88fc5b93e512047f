"""Other libraries' arrays, through DLPack and `__cuda_array_interface__`."""

import contextlib
import ctypes
import gc
import os
import time
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treadle
from treadle import Queue, Range, call_kernel, call_kernel_async, cuda
from treadle.errors import DeviceError, TypingError

HOST = np.arange(12, dtype=np.float32).reshape(3, 4)


@treadle.kernel
def increment(item, x):
    x[item.get_id(0), item.get_id(1)] += 1


@treadle.kernel
def double(item, out, x):
    out[item.get_id(0), item.get_id(1)] = 2 * x[item.get_id(0), item.get_id(1)]


class Tensor:
    """Speaks only DLPack."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack__(self, **options):
        self.streams.append(options.get("stream"))
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class OldTensor(Tensor):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


class Described:
    """Has only the interface."""

    def __init__(self, array, **changes):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__ | changes


@pytest.fixture
def has_streams(device):
    if device.backend not in ("cuda", "hip"):
        assert not hasattr(treadle.zeros(1), "__cuda_array_interface__")
        pytest.skip("only CUDA and HIP have the interface and streams")


@pytest.mark.parametrize("key", [np.s_[:], np.s_[1:, ::2], np.s_[::-1, ::-3], np.s_[:0]], ids=range(4))
def test_a_kernel_writes_through_dlpack(key, device):
    array, expected = treadle.asarray(HOST), HOST.copy()
    expected[key] += 1
    tensor = Tensor(array[key])
    call_kernel(increment, Range(*expected[key].shape), tensor)
    assert_array_equal(array, expected)
    assert set(tensor.streams) == {{"cuda": 1, "hip": 0}.get(device.backend)}


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f2", "i8", "c8"])
@pytest.mark.parametrize("producer", [Tensor, OldTensor])
def test_dlpack_shares_memory(dtype, producer, device):
    array = treadle.asarray(HOST, dtype)
    shared = treadle.from_dlpack(producer(array.T))
    array[1] = 0
    assert shared.device == device
    assert_array_equal(shared.copy_to_host(), treadle.asnumpy(array).T, strict=True)


def test_a_captured_array_may_be_another_librarys():
    table, out = Tensor(treadle.asarray(HOST)), np.zeros(1)

    @treadle.kernel
    def look_up(item, out):
        out[0] = table[2, 1]

    call_kernel(look_up, Range(1), out)
    assert out[0] == 9


def test_numpy_shares_the_cpus_memory_and_can_ask_for_a_copy_of_any(device):
    array = treadle.asarray(HOST)
    if device.backend == "cpu":
        assert np.from_dlpack(array[1]).ctypes.data - np.from_dlpack(array).ctypes.data == 16
    else:
        with pytest.raises(BufferError, match="can only be copied"):
            array.__dlpack__(dl_device=(1, 0), copy=False)
    if np.lib.NumpyVersion(np.__version__) >= "2.1.0":
        copy = np.from_dlpack(array, device="cpu", copy=True)
        array[...] = 0
        assert_array_equal(copy, HOST)


def test_what_dlpack_cannot_say():
    records = treadle.zeros(2, "u1, f4")
    for array in (records, records["f1"], treadle.zeros(2, ">f4")):
        with pytest.raises(BufferError):
            array.__dlpack__()
    with pytest.raises(ValueError, match="stream"):
        treadle.zeros(1).__dlpack__(stream=-5)


def test_a_read_only_array_stays_so():
    frozen = np.broadcast_to(HOST, HOST.shape)
    if np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("this NumPy cannot give a read-only array")
    array = treadle.from_dlpack(frozen)
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 1
    with pytest.raises(TypingError, match="read-only"):
        call_kernel(increment, Range(1, 1), Tensor(array))


def test_the_interface_shares_memory(has_streams, device):
    array, expected = treadle.asarray(HOST), HOST.copy()
    expected[::-1, 1::2] += 1
    call_kernel(increment, Range(3, 2), Described(array[::-1, 1::2]))
    assert_array_equal(cuda.as_cuda_array(Described(array)), expected)
    assert array[1].device_ctypes_pointer.value == array.__cuda_array_interface__["data"][0] + 16
    assert treadle.asarray(Described(array[:0])).shape == (0, 4)

    records = treadle.ones(2, np.dtype("u1, f8", align=True))
    assert (
        cuda.from_cuda_array_interface(records.__cuda_array_interface__).dtype.fields == records.dtype.fields
    )


def test_the_interface_names_no_device(has_streams, device):
    for other in treadle.devices():
        if other.backend == device.backend:
            assert treadle.from_dlpack(Described(treadle.zeros(1, device=other))).device == other


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"stream": 0}, ValueError, "ambiguous"),
        ({"mask": 1}, TypeError, "mask"),
        ({"strides": (4,)}, ValueError, "do not match"),
        ({"data": (HOST.ctypes.data, False)}, DeviceError, "Treadle cannot use"),
    ],
)
def test_a_bad_interface(has_streams, changes, error, words):
    with pytest.raises(error, match=words):
        cuda.as_cuda_array(Described(treadle.asarray(HOST), **changes))


def test_the_interface_can_forbid_writing(has_streams):
    array = treadle.asarray(HOST)
    with pytest.raises(TypingError, match="read-only"):
        call_kernel(
            increment, Range(1, 1), Described(array, data=(array.__cuda_array_interface__["data"][0], True))
        )


def test_an_owner_lives_until_its_launch_ends(has_streams, device):
    out, foreign = treadle.empty_like(HOST), Described(treadle.asarray(HOST))
    is_alive = weakref.ref(foreign)
    event, _ = call_kernel_async(double, Range(3, 4), [], out, foreign)
    del foreign
    gc.collect()
    assert is_alive() or event.has_happened()
    assert_array_equal(out, 2 * HOST)
    # The thread that lets go of it may be another.
    for _ in range(1000):
        time.sleep(0.01 * bool(is_alive()))
    assert not is_alive()


class ForeignStream:
    """Made through the vendor's own calls, and in no order with the default stream."""

    def __init__(self, device):
        self.is_cuda = device.backend == "cuda"
        name = "libcuda.so.1" if self.is_cuda else "libamdhip64.so"
        self.library, stream = ctypes.CDLL(os.environ.get("STAND_IN_LIBRARY", name)), ctypes.c_void_p()
        self.call("cuCtxSetCurrent", "hipSetDevice", device.native[self.is_cuda])
        self.call("cuStreamCreate", "hipStreamCreateWithFlags", ctypes.addressof(stream), 1)
        self.handle = stream.value

    def call(self, in_cuda, in_hip, *numbers):
        assert self.library[in_cuda if self.is_cuda else in_hip](*map(ctypes.c_uint64, numbers)) == 0

    def fill(self, address, value):
        self.call("cuMemsetD32Async", "hipMemsetD32Async", address, value, 1, self.handle)

    def close(self):
        self.call("cuStreamSynchronize", "hipStreamSynchronize", self.handle)
        self.call("cuStreamDestroy_v2", "hipStreamDestroy", self.handle)
        self.call("cuCtxSetCurrent", "hipSetDevice", 0)


def test_we_wait_for_the_stream_that_an_interface_names(has_streams, device):
    array = treadle.zeros((1, 1), np.int32)
    device.wait()
    with contextlib.closing(ForeignStream(device)) as stream:
        stream.fill(array.__cuda_array_interface__["data"][0], 41)
        call_kernel(increment, Range(1, 1), Described(array, stream=stream.handle))
    assert array[0, 0] == 42


def test_the_stream_that_dlpack_names_waits_for_us(has_streams, device):
    array = treadle.zeros((1, 1), np.int32)
    address = array.__cuda_array_interface__["data"][0]
    with contextlib.closing(ForeignStream(device)) as stream:
        with Queue():
            call_kernel_async(increment, Range(1, 1), [], array)
        array.__dlpack__(stream=stream.handle)
        stream.fill(address, 41)
    assert array[0, 0] == 41


class Unfinished(Tensor):
    """As JAX's arrays: the interface says only that it is read-only, and DLPack waits for its stream."""

    def __init__(self, array, stream):
        self.array, self.stream, interface = array, stream, array.__cuda_array_interface__
        del interface["stream"]
        self.__cuda_array_interface__ = interface | {"version": 2, "data": (interface["data"][0], True)}

    def __dlpack__(self, stream=None):
        self.stream.call("cuStreamSynchronize", "hipStreamSynchronize", self.stream.handle)
        return self.array.__dlpack__(stream=stream)


def test_we_wait_for_a_read_only_array_whose_interface_names_no_stream(has_streams, device):
    array, out = treadle.zeros((1, 1), np.int32), treadle.zeros((1, 1), np.int32)
    device.wait()
    with contextlib.closing(ForeignStream(device)) as stream:
        theirs = Unfinished(array, stream)
        stream.fill(theirs.__cuda_array_interface__["data"][0], 21)
        call_kernel(double, Range(1, 1), out, theirs)
        with pytest.raises(TypingError, match="read-only"):
            call_kernel(increment, Range(1, 1), theirs)
    assert out[0, 0] == 42


@cuda.jit
def count(x):
    x[0] += 1


@pytest.mark.parametrize("name", ["cuda_stream", "ptr"])
def test_a_stream_without_the_protocol_is_found_by_its_handle(has_streams, device, name):
    x = treadle.zeros(1, np.int32)
    address = x.__cuda_array_interface__["data"][0]
    with contextlib.closing(ForeignStream(device)) as stream:
        count[1, 1, SimpleNamespace(synchronize=lambda: None, **{name: stream.handle})](x)
        stream.fill(address, 41)
        stream.call("cuStreamSynchronize", "hipStreamSynchronize", stream.handle)
        assert x[0] == 41


@pytest.mark.parametrize("producer", [Tensor, Described])
def test_their_stream_waits_for_what_the_default_one_has_made(has_streams, device, producer):
    x = treadle.zeros(1, np.int32)
    address, theirs = x.__cuda_array_interface__["data"][0], producer(x)
    with contextlib.closing(ForeignStream(device)) as stream:
        ours = cuda.external_stream(stream.handle)
        count[1, 1, ours](x)
        device.wait()
        stream.call("cuMemsetD32Async", "hipMemsetD32Async", address, 41, 1, 0)
        count[1, 1, ours](theirs)
        ours.synchronize()
        assert x[0] == 42


def test_their_stream_may_be_destroyed_without_a_wait_of_ours(has_streams, device):
    x = treadle.zeros(1, np.int32)
    with contextlib.closing(ForeignStream(device)) as stream:
        count[1, 1, cuda.external_stream(stream.handle)](x)
        count[1, 1, cuda.external_stream(stream.handle)](x[:0])
    with pytest.raises(IndexError):
        device.wait()
    assert x[0] == 1


def test_a_kernel_runs_on_another_librarys_stream(has_streams):
    class Stream:
        queue = Queue()

        def __cuda_stream__(self):
            return 0, self.queue.native

    x = treadle.zeros(1)
    for stream in (Stream(), Stream(), cuda.external_stream(Stream.queue.native)):
        count[1, 1, stream](x)
    assert x[0] == 3


@pytest.fixture(params=["torch", "cupy", "jax.numpy"])
def library(request, device):
    """How a real library puts an array on the device, and whether that can be written."""
    if device.backend == "opencl" or (request.param == "cupy" and not device.is_gpu):
        pytest.skip("the library has no such device")
    module = pytest.importorskip(request.param)
    if request.param == "torch":
        if device.is_gpu and module.cuda.device_count() <= device.number:
            pytest.skip("PyTorch has no such GPU")
        place = f"cuda:{device.number}" if device.is_gpu else "cpu"
        return module, lambda host: module.tensor(host, device=place), True
    if request.param == "cupy":
        if not module.cuda.is_available():
            pytest.skip("CuPy has no GPU")
        module.cuda.Device(device.number).use()
        return module, module.asarray, True
    jax = pytest.importorskip("jax")
    if device.is_gpu and jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    place = jax.devices("gpu" if device.is_gpu else "cpu")[device.number]
    return module, lambda host: jax.device_put(host, place), False


def test_real_libraries(library):
    module, put, is_writable = library
    theirs, ours = put(HOST) + 1, treadle.empty_like(HOST)
    call_kernel_async(double, Range(3, 4), [], ours, theirs)
    assert (module.from_dlpack(ours) + 1).tolist() == (2 * HOST + 3).tolist()
    if is_writable:
        call_kernel_async(increment, Range(4, 3), [], theirs.T)
        assert theirs.tolist() == (HOST + 2).tolist()
        module.from_dlpack(ours[1:])[...] = 7
        assert treadle.asnumpy(ours)[1:].tolist() == [[7] * 4] * 2
    else:
        with pytest.raises(TypingError, match="read-only"):
            call_kernel(increment, Range(3, 4), theirs)
