"""`cuda.jit`: configurations, limits, signatures and the dispatcher's attributes."""

import pickle
import re

import numpy as np
import pytest

import treadle
from treadle import cuda, float32, float64, int32, void
from treadle.errors import DeviceError, KernelHasReturnValueError, TypingError, UnsupportedError


def scale(x, factor):
    """Multiplies in place."""
    i = cuda.grid(1)
    if i < x.size:
        x[i] *= factor


@cuda.jit
def shapes(out):
    out[0], out[1], out[2] = cuda.gridDim.x, cuda.gridDim.y, cuda.gridDim.z
    out[3], out[4], out[5] = cuda.blockDim.x, cuda.blockDim.y, cuda.blockDim.z


@pytest.mark.parametrize(
    ("configuration", "expected"),
    [
        ((2, 3), [2, 1, 1, 3, 1, 1]),
        (((2, 3), [4, 5, 6]), [2, 3, 1, 4, 5, 6]),
        ((np.int32(2), (np.uint8(3), np.int64(4))), [2, 1, 1, 3, 4, 1]),
        (((1, 2, 3), (1, 1, 64), 0), [1, 2, 3, 1, 1, 64]),
        ((1, 1024, cuda.stream(), np.int64(16)), [1, 1, 1, 1024, 1, 1]),
        ((1, 1, None, 0), [1] * 6),
    ],
)
def test_each_form_of_a_configuration(configuration, expected):
    for configured in shapes[configuration], shapes.configure(*configuration):
        out = np.zeros(6, int)
        configured(out)
        assert out.tolist() == [*configured.griddim, *configured.blockdim] == expected


@pytest.mark.parametrize(
    ("configuration", "error", "words"),
    [
        (4, ValueError, "at least the griddim and blockdim"),
        ((1, 1, 0, 0, 0), ValueError, "at most a stream"),
        ((0, 1), ValueError, "grid along x must be from 1 to 2147483647, not 0"),
        ((2**31, 1), ValueError, "2147483647"),
        (((1, 65536), 1), ValueError, "grid along y must be from 1 to 65535"),
        (((1, 1, 65536), 1), ValueError, "grid along z must be from 1 to 65535"),
        ((1, -1), ValueError, "block along x"),
        ((1, 1025), ValueError, "1024"),
        ((1, (32, 33)), ValueError, "1056 threads is over the limit of 1024"),
        ((1, (1, 1, 65)), ValueError, "block along z must be from 1 to 64"),
        (((2**31 - 1, 65535, 65535), 1024), ValueError, "at most 2"),
        ((2**70, 1), ValueError, "size of a grid"),
        (((1,) * 4, 1), ValueError, "1, 2 or 3 integers"),
        ((1, ()), ValueError, "1, 2 or 3 integers"),
        ((2.0, 1), TypeError, "grid must be an integer, not float"),
        ((1, (1, np.float32(1))), TypeError, "block must be an integer, not float32"),
        ((1, 1, 512), TypeError, "must be a stream"),
        ((1, 1, 0, -1), ValueError, "dynamic shared memory"),
        ((1, 1, 0, 227 * 1024 + 1), ValueError, "232448 bytes"),
    ],
)
def test_an_impossible_configuration_is_refused(configuration, error, words):
    with pytest.raises(error, match=words):
        shapes[configuration]


def test_the_limits_on_shared_memory():
    def with_doubles(count):
        @cuda.jit
        def kernel(out):
            fixed = cuda.shared.array(count, float64)
            fixed[count - 1] = cuda.shared.array(0, float64).size
            out[0] = fixed[count - 1]

        return kernel

    out = np.zeros(1)
    with pytest.raises(ValueError, match="49160 bytes of static shared memory, over the limit of 49152"):
        with_doubles(6145)[1, 1](out)
    with pytest.raises(ValueError, match="limit of 232448"):
        with_doubles(6144)[1, 1, 0, 179 * 1024 + 1](out)
    assert out[0] == 0
    with_doubles(6144)[1, 1, 0, 179 * 1024](out)
    assert out[0] == 179 * 128


def test_only_a_configured_cuda_kernel_launches():
    with pytest.raises(ValueError, match=r"launch configuration was not specified.*shapes\[blocks"):
        shapes(np.zeros(6))
    with pytest.raises(TypeError, match="device function"):
        cuda.jit(scale, device=True)[1, 1]
    with pytest.raises(TypeError, match="call_kernel"):
        treadle.kernel(scale)[1, 1]
    with pytest.raises(TypeError, match=r"treadle\.kernel"):
        treadle.call_kernel(shapes, treadle.Range(1), np.zeros(6))
    with pytest.raises(TypingError, match="argument `out` of `shapes`"):
        shapes[1, 1]([0] * 6)


@pytest.mark.usefixtures("either_way")
class TestEitherWay:
    @pytest.mark.parametrize(("tasks", "threads"), [(0, 0), (1, 0), (300, 0), (300, 7)])
    def test_forall(self, tasks, threads):
        x = np.ones(tasks)
        cuda.jit(scale).forall(tasks, threads)(x, 3)
        assert (x == 3).all()

    def test_a_kernel_can_be_called_as_a_device_function(self):
        inner = cuda.jit(scale)
        twice = cuda.jit("f8(f8)", device=True)(lambda x: 2 * x)

        @cuda.jit
        def outer(x):
            inner(x, twice(4))

        x = np.ones(5)
        outer[2, 3](x)
        assert (x == 8).all()

    def test_a_fault_names_the_block_and_the_thread(self):
        @cuda.jit
        def kernel(out):
            x, y = cuda.grid(2)
            out[int(x == 6 and y == 3) * 9] = 1

        with pytest.raises(
            IndexError, match=re.escape("threadIdx (2, 1, 0) of blockIdx (1, 1, 0) of kernel")
        ):
            kernel[(2, 3), (4, 2)](np.zeros(1))

    def test_a_kernel_may_not_return_a_value(self):
        with pytest.raises(KernelHasReturnValueError):
            cuda.jit(lambda: 1)[1, 1]()


def test_forall_refuses_a_negative_count():
    with pytest.raises(ValueError, match="negative"):
        shapes.forall(-1)


@pytest.mark.parametrize(
    "signature", ["void(f4[:], i4)", "(f4[:], i4)", void(float32[:], int32), (float32[:], int32)]
)
def test_a_signature_compiles_at_once_and_converts(signature):
    kernel = cuda.jit(signature)(scale)
    assert kernel.specialized
    x = np.ones(3, "f4")
    kernel[1, 3](x, 2.75)
    assert (x == 2).all()
    assert kernel.signatures == [(float32[:], int32)]
    with pytest.raises(TypingError, match="no signature"):
        kernel[1, 3](np.ones(3), 2)


def test_a_list_of_signatures():
    kernel = cuda.jit(["void(f4[::1], f4)", void(float64[::1], float64)])(scale)
    x = np.ones(1)
    kernel[1, 1](x, 0.1)
    assert x[0] == 0.1
    assert not kernel.specialized
    assert list(kernel.overloads) == [(float32[::1], float32), (float64[::1], float64)]


def test_a_bad_signature_is_refused_at_once():
    with pytest.raises(KernelHasReturnValueError):
        cuda.jit("f4(f4[:], f4)")(scale)
    with pytest.raises(TypingError, match="no work-item"):
        cuda.jit("void(Item(1), f4)")(scale)


def test_options_are_ignored_only_if_they_are_harmless():
    options = {
        "debug": True,
        "fastmath": True,
        "inline": "always",
        "lineinfo": True,
        "opt": False,
        "link": [],
    }
    kernel = cuda.jit(cache=True, max_registers=16, launch_bounds=(128, 2), **options)(scale)
    assert kernel.targetoptions["max_registers"] == 16
    for name, value in ("link", ["add.cu"]), ("extensions", [object()]), ("colour", 1):
        with pytest.raises(UnsupportedError, match=name):
            cuda.jit(**{name: value})(scale)


def test_specialize():
    kernel, x = cuda.jit(scale), np.ones(2)
    special = kernel.specialize(x, 1)
    assert special is kernel.specialize(x, 5) is not kernel.specialize(x, 5.0)
    assert (special.specialized, kernel.specialized, kernel.signatures) == (True, False, [])
    assert (x == 1).all()
    special[1, 2](x, 2.5)
    assert (x == 2).all()
    with pytest.raises(RuntimeError, match="already specialized"):
        special.specialize(x, 1)


def test_the_attributes_that_libraries_read():
    kernel = cuda.jit(scale)
    assert (kernel.__name__, kernel.__doc__) == ("scale", "Multiplies in place.")
    assert kernel.py_func is kernel.__wrapped__ is scale
    assert isinstance(kernel, cuda.CUDADispatcher) and isinstance(cuda.jit(scale, True), cuda.CUDADispatcher)
    assert pickle.loads(pickle.dumps(shapes)) is shapes


def test_a_version_reports_its_memory():
    @cuda.jit
    def kernel(out):
        tile, mine = cuda.shared.array((4, 5), float32), cuda.local.array(7, float64)
        tile[0, 0] = mine[0] = out[0]

    version = kernel.compile("void(f8[:])")
    assert (version.shared_mem_per_block, version.local_mem_per_thread) == (80, 56)
    assert kernel.get_shared_mem_per_block() == {(float64[:],): 80}
    assert kernel.get_max_threads_per_block(void(float64[:])) == 1024
    assert kernel.specialize(np.zeros(1)).get_local_mem_per_thread() == 56


def test_the_most_cooperating_blocks_can_be_launched():
    @cuda.jit("void(i8[::1])")
    def kernel(count):
        cuda.atomic.add(count, 0, 1)
        cuda.cg.this_grid().sync()
        count[1] = count[0]

    (version,) = kernel.overloads.values()
    blocks, count = version.max_cooperative_grid_blocks(2), np.zeros(2, np.int64)
    kernel[blocks, 2](count)
    assert count[1] == 2 * blocks
    with pytest.raises(ValueError, match=str(blocks)):
        kernel[blocks + 1, 2](count)


def test_explain_speaks_of_axes():
    kernel, x = cuda.jit(scale), np.ones(4096)
    for report in kernel.explain(x, 2.0), kernel[16, 256].explain(x, 2.0):
        assert str(report).startswith("scale(array(float64, 1d, C), float64)")
        assert f"gang width {report.gang_width} along x" in str(report)
    assert (x == 1).all()


def test_a_launch_may_have_all_the_shared_memory_that_the_device_offers():
    @cuda.jit
    def kernel(out):
        out[0] = cuda.shared.array(0, np.uint8).size

    out, offered = np.zeros(1), cuda.get_current_device().MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    kernel[1, 1, 0, offered](out)
    assert out[0] == offered
    with pytest.raises(ValueError, match=str(offered)):
        kernel[1, 1, 0, offered + 1](out)


def test_inspecting_a_kernel(capsys):
    @cuda.jit("void(float32, int8)")
    def kernel(x, n):
        pass

    kernel.inspect_types()
    assert capsys.readouterr().out == "kernel(float32, int8)\n"
    assert kernel.nopython_signatures == [void(float32, treadle.int8)]
    with pytest.raises(UnsupportedError, match=r"kernel\.explain"):
        kernel.inspect_asm()


def test_the_cpu_does_not_stand_in_for_a_missing_device(monkeypatch):
    monkeypatch.setenv("TREADLE_DEVICE", "hip:7")
    with pytest.raises(DeviceError, match="'hip:7', which TREADLE_DEVICE names"):
        cuda.jit(lambda x: None)[1, 1](np.zeros(1))
