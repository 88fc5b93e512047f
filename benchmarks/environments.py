"""Installs each peer in an environment of its own, and says how to run in it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import machine

REPOSITORY = Path(__file__).resolve().parent.parent
PEERS = REPOSITORY / ".peers"

# What Intel's current OpenCL runtime needs in place of the older copies that numba-dpex brings.
INTEL_LIBRARIES = ("tbb", "tbbmalloc", "imf", "svml", "irng", "intlc", "common_clang")

LINES_QUOTED = 3


class UnavailableError(Exception):
    """A tool cannot be installed or started; the message says why."""


@dataclass(frozen=True)
class Environment:
    """A folder under `.peers`, how to fill it, and the variables that its processes need."""

    name: str
    fill: Callable[[Path], None]
    variables: Callable[[Path], dict[str, str]]

    @property
    def folder(self) -> Path:
        return PEERS / self.name

    @property
    def receipt(self) -> Path:
        """A file that is empty after a good installation, and holds the reason for a failed one."""
        return PEERS / f"{self.name}.receipt"

    def why_missing(self) -> str:
        """Empty if the environment is ready."""
        if self.receipt.exists() and (reason := self.receipt.read_text()):
            return f"could not be installed: {reason}"
        if self.receipt.exists() and self.folder.exists():
            return ""
        return "not installed: run `python -m benchmarks install`"


def install(environments: Iterable[Environment]) -> None:
    """Installs those that are missing. One failure does not stop the rest."""
    PEERS.mkdir(exist_ok=True)
    for environment in environments:
        print(f"{environment.name}: ", end="", flush=True)
        if environment.why_missing():
            environment.receipt.unlink(missing_ok=True)
            try:
                environment.fill(environment.folder)
                environment.receipt.write_text("")
            except UnavailableError as error:
                environment.receipt.write_text(str(error))
        print(environment.why_missing() or "installed")


def run(*command: str | Path, variables: dict[str, str] | None = None) -> str:
    """The output of a command that has to succeed."""
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, env=variables, cwd=REPOSITORY, check=False
        )
    except OSError as error:
        raise UnavailableError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode:
        raise UnavailableError(last_words(done.stderr, done.returncode))
    return done.stdout


def last_words(errors: str, status: int) -> str:
    """Why a process failed: its status and the end of its standard error."""
    lines = errors.strip().splitlines()[-LINES_QUOTED:]
    return "\n".join([f"exit status {status}", *lines])


def _pip(folder: Path, *packages: str, python: str = sys.executable) -> None:
    run(python, "-m", "venv", folder)
    run(folder / "bin/python", "-m", "pip", "install", "--quiet", *packages)


def _conda(folder: Path, *packages: str) -> None:
    run("micromamba", "create", "--quiet", "-y", "-p", folder, "-c", "conda-forge", *packages)


def _fill_opencl(folder: Path) -> None:
    _pip(folder, "pyopencl", "intel-opencl-rt", "intel-cmplr-lib-rt")
    (folder / "vendors").mkdir(exist_ok=True)
    (folder / "vendors/intel.icd").write_text(f"{folder}/lib/libintelocl.so\n")


def _opencl_variables(folder: Path) -> dict[str, str]:
    return {
        "OCL_ICD_VENDORS": f"{folder}/vendors",
        "LD_LIBRARY_PATH": f"{folder}/lib",
        "CL_CONFIG_CPU_TARGET_ARCH": machine.targets().opencl,
        "PYOPENCL_NO_CACHE": "1",
    }


def _fill_dpex(folder: Path) -> None:
    if reason := OPENCL.why_missing():
        raise UnavailableError(f"it runs on Intel's OpenCL runtime ({reason})")
    _pip(
        folder,
        *("numba-dpex==0.23.0", "numba==0.59.1", "numpy<2"),
        *("dpctl==0.17.0", "dpnp==0.15.0", "intel-opencl-rt==2024.2.*"),
        # These releases have no wheels for a later Python.
        python=sys.executable if sys.version_info[:2] == (3, 11) else "python3.11",
    )
    (folder / "no-vendors").mkdir(exist_ok=True)
    (folder / "newer").mkdir(exist_ok=True)
    for name in INTEL_LIBRARIES:
        for library in (OPENCL.folder / "lib").glob(f"lib{name}.so*"):
            link = folder / "newer" / library.name
            link.unlink(missing_ok=True)
            link.symlink_to(library)


def _dpex_variables(folder: Path) -> dict[str, str]:
    """numba-dpex on the current Intel runtime, which is faster than the one it was built for."""
    return _opencl_variables(OPENCL.folder) | {
        "OCL_ICD_VENDORS": f"{folder}/no-vendors",
        "OCL_ICD_FILENAMES": f"{OPENCL.folder}/lib/libintelocl.so",
        "LD_LIBRARY_PATH": f"{folder}/newer:{folder}/lib",
        "ONEAPI_DEVICE_SELECTOR": "opencl:cpu",
    }


def _fill_pocl(folder: Path) -> None:
    if shutil.which("micromamba"):
        _conda(folder, "python=3.11", "numpy", "pyopencl", "pocl-cpu")
    elif Path("/etc/OpenCL/vendors/pocl.icd").exists():
        _pip(folder, "pyopencl")
    else:
        raise UnavailableError("it needs micromamba, or the system's package pocl-opencl-icd")


def _pocl_variables(folder: Path) -> dict[str, str]:
    own = folder / "etc/OpenCL/vendors"
    return {
        "OCL_ICD_VENDORS": str(own) if own.exists() else "/etc/OpenCL/vendors",
        "POCL_CACHE_DIR": f"{folder}/cache",
        "PYOPENCL_NO_CACHE": "1",
    }


def _fill_ispc(folder: Path) -> None:
    if shutil.which("micromamba"):
        _conda(folder, "python=3.11", "numpy", "ispc")
    elif shutil.which("ispc"):
        _pip(folder, "numpy")
    else:
        raise UnavailableError("it needs micromamba, or ispc on the PATH")


NUMBA = Environment(
    "numba",
    lambda folder: _pip(folder, "numba", "scipy"),
    lambda _: {"NUMBA_THREADING_LAYER": "omp"},  # Its fastest.
)
OPENCL = Environment("opencl", _fill_opencl, _opencl_variables)
DPEX = Environment("numba-dpex", _fill_dpex, _dpex_variables)
POCL = Environment("pocl", _fill_pocl, _pocl_variables)
TAICHI = Environment(
    "taichi",
    lambda folder: _pip(folder, "taichi"),
    lambda _: {"TI_SKIP_VERSION_CHECK": "ON"},  # Or it calls its makers' server on start-up.
)
ISPC = Environment("ispc", _fill_ispc, lambda folder: {"PATH": f"{folder}/bin:{os.environ['PATH']}"})
THRUST = Environment(
    "thrust", lambda folder: _pip(folder, "numpy", "nvidia-cuda-cccl>=13,<14", "tbb-devel"), lambda _: {}
)
PAPI = Environment("papi", lambda folder: _conda(folder, "papi=7.2"), lambda _: {})

# In order of installation: numba-dpex needs Intel's runtime.
ENVIRONMENTS = (NUMBA, OPENCL, DPEX, POCL, TAICHI, ISPC, THRUST, PAPI)
