"""The processes that run programs which import `numba`."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import environments, tools
from benchmarks.environments import Environment


def _fill_stumpy(folder: Path) -> None:
    """Without its dependency on Numba, so that either tool can put the folder on its path."""
    python = environments.NUMBA.folder / "bin/python"
    environments.run(
        python,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--upgrade",
        "--no-deps",
        "--target",
        folder,
        "stumpy",
        "scipy",
    )


STUMPY = Environment("stumpy", _fill_stumpy, lambda _: {})


@dataclass(frozen=True)
class Runner(tools.Tool):
    """A tool whose modules are those of one package. Treadle runs them under `treadle run`."""

    package: str = "programs"

    def command(self, module: str) -> list[str]:
        python, *arguments = super().command(f"{self.package}.{module}")
        return [python, *([] if self.environment else ["-m", "treadle", "run"]), *arguments]

    def variables(self) -> dict[str, str]:
        # Settings that pin OpenBLAS to an older CPU would flatter Treadle.
        return {
            name: value for name, value in super().variables().items() if not name.startswith("OPENBLAS_")
        }

    def with_settings(self, **settings: str) -> "Runner":
        return replace(self, settings=self.settings | settings)

    def with_fastmath(self) -> "Runner":
        return self.with_settings(BENCHMARK_FASTMATH="1")

    def with_stumpy(self) -> "Runner":
        folders = filter(None, [str(STUMPY.folder), os.environ.get("PYTHONPATH")])
        return self.with_settings(PYTHONPATH=os.pathsep.join(folders))


TREADLE = Runner(**vars(tools.TREADLE))
NUMBA = Runner(**vars(tools.NUMBA))
NUMPY = replace(NUMBA, name="numpy", label="NumPy").with_settings(NUMBA_DISABLE_JIT="1")
