import numpy as np
import pytest

import treadle


def is_simulated(config):
    return config.option.oclgrind or config.pluginmanager.has_plugin("stand_in.plugin")


def pytest_ignore_collect(collection_path, config):
    """Simulated devices are slow, and the primitives are all that differs among devices."""
    return (is_simulated(config) and collection_path.name != "test_primitives.py") or None


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def on_device(device):
    return lambda array: treadle.asarray(array, device=device)


@pytest.fixture
def sizes(request, device):
    """Lengths around the ends of a warp, a group, a tile and a chunk of the CPU's, with the longest first."""
    if is_simulated(request.config):
        return [4000, 257]
    tiles = [256 * items for items in (1, 3, 5, 7, 9, 15)]
    ends = [32, *tiles, *([4096, 16384, 32768] if device.backend == "cpu" else [])]
    return [70_001, *sorted((end + step for end in ends for step in (-1, 0, 1)), reverse=True), 2, 1, 0]


@pytest.fixture
def long(request, device):
    """A length at which each group takes several tiles."""
    if is_simulated(request.config):
        pytest.skip("too long to simulate")
    return 70_001 * device.compute_units
