import numpy as np
import pytest

from treadle import cuda


@cuda.reduce
def total(a, b):
    return a + b


@pytest.mark.parametrize("size", [0, 1, 2, 127, 128, 129, 1000, 16383, 16384, 16385, 16384 + 129, 2**21 + 5])
@pytest.mark.not_under_oclgrind("too long")
def test_each_element_and_init_count_once(size):
    values = np.random.default_rng(size).integers(-1000, 1000, size)
    assert total(values, init=17) == total(cuda.to_device(values), init=17) == values.sum() + 17


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32, np.complex128])
def test_the_result_has_the_arrays_dtype(dtype):
    values = (np.arange(900) % 7).astype(dtype)[::3]
    result = total(values)
    assert type(result) is dtype
    assert result == values.sum(dtype=dtype)


@pytest.mark.not_under_oclgrind("too long")
def test_long_float32_sums_do_not_stall():
    assert total(np.broadcast_to(np.float32(1), 2**25)) == 2**25


def test_operators_of_each_kind():
    @cuda.jit(device=True)
    def smaller(a, b):
        return a if a < b else b

    values = np.random.default_rng(0).uniform(1, 2, 500)
    assert cuda.Reduce(smaller)(values, init=np.inf) == values.min()
    assert cuda.reduce(lambda a, b: max(a, b))(values) == values.max()


def test_size_and_res():
    result = cuda.to_device([-1, -1])
    assert total(np.arange(10), size=4, res=result) is None
    assert list(result) == [6, -1]


def test_bad_input():
    with pytest.raises(TypeError, match="1-dimensional"):
        total(np.ones((2, 2)))
    with pytest.raises(TypeError, match="incompatible dtype"):
        total(np.ones(2), res=cuda.device_array(1, int))
