"""The columns of the table: which form of a case each tool runs, with what, and where."""

import os
import sys
from dataclasses import dataclass, field

from benchmarks import environments
from benchmarks.environments import Environment, UnavailableError


@dataclass(frozen=True)
class Tool:
    """One way to run a case."""

    name: str
    label: str
    form: str
    """The field of `Case` that it runs."""
    backend: str
    """`module:class` within `benchmarks.backends`."""
    environment: Environment | None = None
    """None for the coordinator's own."""
    settings: dict[str, str] = field(default_factory=dict, compare=False)
    patience: int = 120
    """The seconds after which a request counts as failed."""

    def command(self, module: str) -> list[str]:
        """The command that runs a module of this package for this tool."""
        python = sys.executable
        if self.environment:
            if reason := self.environment.why_missing():
                raise UnavailableError(reason)
            python = str(self.environment.folder / "bin/python")
        return [python, "-m", f"benchmarks.{module}", self.name]

    def variables(self) -> dict[str, str]:
        """The environment variables for that command."""
        own = self.environment.variables(self.environment.folder) if self.environment else {}
        return {**os.environ, **own, **self.settings}


def _treadle(name: str, label: str, boundscheck: str) -> Tool:
    settings = {"TREADLE_BOUNDSCHECK": boundscheck, "TREADLE_CACHE": "0", "TREADLE_DEVICE": "cpu:0"}
    return Tool(name, label, "kernel", "kernel:Treadle", settings=settings)


TREADLE = _treadle("treadle", "Treadle", "1")
UNCHECKED = _treadle("unchecked", "Treadle, no checks", "0")
DPEX = Tool("numba-dpex", "numba-dpex", "kernel", "kernel:Dpex", environments.DPEX)
OPENCL = Tool("opencl", "OpenCL C, Intel", "opencl", "opencl:Intel", environments.OPENCL)
POCL = Tool("pocl", "OpenCL C, PoCL", "opencl", "opencl:Pocl", environments.POCL)
NUMBA = Tool("numba", "Numba", "numba", "numba:Numba", environments.NUMBA)
TAICHI = Tool("taichi", "Taichi", "taichi", "taichi:Taichi", environments.TAICHI)
ISPC = Tool("ispc", "ISPC", "ispc", "native:Ispc", environments.ISPC)
MEMORY = Tool("memory", "Memory loop", "memory", "native:Memory")

_CHECKED = TREADLE.settings | {"TREADLE_LAYERS": "sanitize"}
SANITIZED = Tool("sanitized", "Sanitized kernels", "kernel", "kernel:Treadle", settings=_CHECKED)
PRANGE = Tool("prange", "Treadle, prange", "numba", "kernel:Loops", settings=TREADLE.settings)
SANITIZED_PRANGE = Tool("sanitized-prange", "Sanitized prange", "numba", "kernel:Loops", settings=_CHECKED)


def _on_opencl(name: str, label: str, runtime: Environment) -> Tool:
    """In the coordinator's environment, where Treadle is, with only this runtime in sight."""
    settings = TREADLE.settings | runtime.variables(runtime.folder) | {"TREADLE_DEVICE": "opencl:0"}
    return Tool(name, label, "kernel", "kernel:Resident", settings=settings)


ON_INTEL = _on_opencl("treadle-intel", "Treadle, Intel", environments.OPENCL)
ON_POCL = _on_opencl("treadle-pocl", "Treadle, PoCL", environments.POCL)

# The driver has a cache of its own.
_ON_GPU = TREADLE.settings | {"CUDA_CACHE_DISABLE": "1", "TREADLE_DEVICE": "cuda:0"}
ON_CUDA = Tool("treadle-cuda", "Treadle, CUDA", "cuda", "cuda:Treadle", settings=_ON_GPU, patience=40)
NUMBA_CUDA = Tool("numba-cuda", "numba-cuda", "cuda", "cuda:Numba", settings=_ON_GPU, patience=40)

PEERS = (DPEX, OPENCL, POCL, NUMBA, TAICHI, ISPC)
TOOLS = {tool.name: tool for tool in (TREADLE, UNCHECKED, *PEERS, MEMORY)}
DEVICE_TOOLS = {tool.name: tool for tool in (ON_INTEL, ON_POCL, ON_CUDA, NUMBA_CUDA)}
SANITIZE_TOOLS = {tool.name: tool for tool in (SANITIZED, PRANGE, SANITIZED_PRANGE)}
