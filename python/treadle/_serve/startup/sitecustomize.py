"""Installs the import hook of `treadle run`, which puts this folder on PYTHONPATH.

Every Python process under the program runs this file, whatever its version. So the file imports nothing
large, and does nothing in an environment that lacks Treadle.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.util import find_spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.machinery import ModuleSpec
    from importlib.metadata import Distribution, DistributionFinder


class TreadleFinder:
    """Serves some packages, and everything under them."""

    def __init__(self, *packages: str) -> None:
        self.packages = packages

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package = name.partition(".")[0]
        # The submodules of a package that was found elsewhere are its own affair.
        if package not in self.packages or path:
            return None
        from treadle._serve.modules import specification

        return specification(name)

    def find_distributions(self, context: DistributionFinder.Context) -> Iterator[Distribution]:
        package = (context.name or "").lower().replace("-", "_")
        if package in self.packages:
            from treadle._serve.metadata import ServedDistribution

            yield ServedDistribution(package)


def _run_hidden_sitecustomize() -> None:
    this = sys.modules.pop(__name__)
    if find_spec(__name__):
        import_module(__name__)
    else:
        sys.modules[__name__] = this


# The processes that the program starts do not inherit this.
if profile := os.environ.pop("TREADLE_PROFILE", None):
    import_module("_treadle_profiler").Profiler(profile)
sys.path.remove(os.path.dirname(__file__))
if find_spec("treadle"):
    sys.meta_path.insert(0, TreadleFinder("numba", "numba_dpex", "dpnp", "dpctl"))
    # Libraries count on Numba to have brought it. Being last, this gives way to a real one.
    sys.meta_path.append(TreadleFinder("llvmlite"))
_run_hidden_sitecustomize()
