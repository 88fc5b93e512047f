"""The processes that run the algorithms."""

from dataclasses import dataclass

from benchmarks import environments, tools


@dataclass(frozen=True)
class Runner(tools.Tool):
    """A tool whose modules are this package's. Its `backend` is a class of `backends`."""

    def command(self, module: str) -> list[str]:
        return super().command(f"algorithms.{module}")


TREADLE = Runner("treadle", "Treadle", "treadle", "Treadle", settings=tools.TREADLE.settings)
NUMPY = Runner("numpy", "NumPy", "numpy", "Numpy")
OMP = Runner("omp", "Thrust OMP", "", "ThrustOmp", environments.THRUST)
TBB = Runner("tbb", "Thrust TBB", "", "ThrustTbb", environments.THRUST)
MEMORY = Runner("memory", "Memory loop", "", "Memory")
ON_CUDA = Runner("treadle-cuda", "Treadle", "treadle", "Resident", None, tools.ON_CUDA.settings, patience=20)
CUPY = Runner("cupy", "CuPy", "numpy", "Cupy", None, {"CUPY_ACCELERATORS": "cub"}, patience=20)

RUNNERS = {runner.name: runner for runner in (TREADLE, NUMPY, OMP, TBB, MEMORY, ON_CUDA, CUPY)}
