"""Storage chooses the device, or else `device=` does."""

import itertools

import numpy as np
import pytest

import treadle
import treadle.algorithms as ta
from algorithms.references import plain
from treadle.errors import ExecutionQueueInferenceError
from treadle.extending import overload

SIZE = 300


def is_on_cpu(): ...


overload(is_on_cpu, target="cpu")(lambda: lambda: True)
overload(is_on_cpu, target="gpu")(lambda: lambda: False)


def backends(x, **options):
    return set(plain(ta.transform(x, lambda _: is_on_cpu(), **options)))


@pytest.fixture
def _host_is_the_default():
    with treadle.device("cpu"):
        yield


@pytest.fixture
def other(device):
    """An array on the CPU, in a test on another device."""
    if device.backend == "cpu":
        pytest.skip("it takes two devices")
    return treadle.arange(SIZE, device="cpu")


def test_the_default_device_serves_if_nothing_chooses(device):
    assert backends(np.arange(SIZE)) == backends(ta.counting(SIZE)) == {device.backend == "cpu"}


@pytest.mark.usefixtures("_host_is_the_default")
def test_storage_or_the_argument_chooses(device, on_device):
    x, expected = np.arange(SIZE), {device.backend == "cpu"}
    assert backends(on_device(x)) == backends(x, device=device) == expected
    assert backends(ta.counting(SIZE), device=device.id) == expected
    assert backends(ta.counting(SIZE), out=on_device(np.empty(SIZE, bool))) == expected


@pytest.mark.usefixtures("_host_is_the_default")
def test_sequences_with_no_storage_fit_any_device_in_any_order(device, on_device):
    sequences = ta.counting(SIZE), ta.constant(2, SIZE), on_device(np.arange(SIZE))
    for order in itertools.permutations(sequences):
        result = ta.transform(ta.zipped(*order), lambda three: three[0] + three[1] + three[2])
        assert (result.device, plain(result)) == (device, list(range(2, 2 * SIZE + 2, 2)))


def test_results_are_of_the_inputs_kind(device, on_device):
    x = np.arange(SIZE)
    assert type(ta.reverse(x, device=device)) is np.ndarray
    assert type(ta.reduce(x, device=device)) is np.int64
    assert ta.reverse(on_device(x)).device == ta.reduce(on_device(x)).device == device


MIXTURES = {
    "inputs": lambda x, other: ta.merge(x, other),
    "lazy": lambda x, other: ta.copy(ta.permuted(x, ta.reversed(other))),
    "out": lambda x, other: ta.copy(x, out=other),
    "device": lambda x, other: ta.sort(x, device=other.device),
    "captured": lambda x, other: ta.transform(x, lambda i: other[i]),
}


@pytest.mark.parametrize("name", MIXTURES)
def test_two_devices_are_both_named(name, device, on_device, other):
    with pytest.raises(ExecutionQueueInferenceError) as caught:
        MIXTURES[name](on_device(np.arange(SIZE)), other)
    assert device.id in str(caught.value) and "cpu:0" in str(caught.value)


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(Exception, match="opencl:99"):
        ta.reduce(np.arange(SIZE), device="opencl:99")
