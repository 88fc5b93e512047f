"""The served modules. Each looks a name up in some of Treadle's own, and otherwise gives a `Lacking`."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import VERSIONS
from .lacking import Lacking, lacking

# Where each module's names come from, in order. A module that is not listed has those of its parent, which
# covers the long paths to where the originals define things, such as `numba.core.types.scalars`.
_SOURCES: dict[str, Sequence[str]] = {
    "numba": ["treadle._serve.numba", "treadle.errors"],
    "numba.core.config": ["treadle._serve.config"],
    "numba.core.dispatcher": ["treadle._serve.dispatchers"],
    "numba.core.errors": ["treadle.errors"],
    "numba.core.extending": ["treadle.extending"],
    "numba.core.registry": ["treadle._serve.dispatchers"],
    "numba.core.types": ["treadle.types"],
    "numba.cuda": ["treadle.cuda", "treadle.errors"],
    "numba.cuda.cudadrv.devicearray": ["treadle.cuda.cudadrv.devicearray"],
    "numba.cuda.cudadrv.devices": ["treadle.cuda"],
    "numba.cuda.cudadrv.driver": ["treadle.cuda", "treadle.errors"],
    "numba.cuda.cudadrv.error": ["treadle.errors"],
    "numba.cuda.random": ["treadle.cuda.random"],
    "numba.np.numpy_support": ["treadle.types", "treadle._serve.numba"],
    "numba.np.ufunc": ["treadle._serve.dispatchers", "treadle._serve.numba"],
    "numba.stencils": ["treadle._serve.dispatchers", "treadle._serve.numba"],
    "numba.typed": ["treadle.typed"],
    "numba_dpex": ["treadle._serve.numba_dpex", "treadle"],
    "numba_dpex.core.exceptions": ["treadle.errors"],
    "numba_dpex.core.types": ["treadle._serve.numba_dpex", "treadle.types"],
    "numba_dpex.kernel_api": ["treadle.kernel_api"],
    "dpctl": ["treadle._serve.dpctl"],
    "dpctl.tensor": ["treadle._serve.dpnp", "numpy"],
    "dpnp": ["treadle._serve.dpnp", "numpy"],
    "dpnp.fft": ["numpy.fft"],
    "dpnp.linalg": ["numpy.linalg"],
    "dpnp.random": ["treadle._serve.dpnp_random"],
    "llvmlite": [],
}
# Two paths to one module, so that a setting made through either is seen through both.
_ALIASES = {
    "numba.config": "numba.core.config",
    "numba.cuda.devicearray": "numba.cuda.cudadrv.devicearray",
    "numba.errors": "numba.core.errors",
    "numba.extending": "numba.core.extending",
    "numba.types": "numba.core.types",
    "numba_dpex.config": "numba.core.config",
    "numba_dpex.core.config": "numba.core.config",
    "numba_dpex.experimental": "numba_dpex",
    "numba_dpex.types": "numba_dpex.core.types",
}
_LISTED = {path.rsplit(".", up)[0] for path in [*_SOURCES, *_ALIASES] for up in range(path.count(".") + 1)}


def specification(path: str) -> ModuleSpec:
    return ModuleSpec(path, _Loader(), origin="served by Treadle", is_package=True)


class _Loader(Loader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return (ModuleType if spec.name in _LISTED else _UnlistedModule)(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__
        if path in _ALIASES:
            sys.modules[path] = import_module(_ALIASES[path])
            return
        sources = _sources(path)
        exported = list(getattr(sources[0], "__all__", _public_names(sources[0]))) if sources else []
        vars(module).update(
            __getattr__=partial(_look_up, module, sources),
            __dir__=lambda: sorted({*vars(module), *(name for it in sources for name in _public_names(it))}),
            __all__=exported,
            __file__=__file__,
        )
        if path in VERSIONS:
            vars(module)["__version__"] = VERSIONS[path]


class _UnlistedModule(ModuleType):
    """Importing one hides its parent's function of the same name, as with `numba.experimental.jitclass`."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        parent, _, name = self.__name__.rpartition(".")
        return _find(parent, _sources(parent), name)(*args, **kwargs)


def _sources(path: str) -> list[object]:
    path = _ALIASES.get(path, path)
    if path in _SOURCES:
        return list(map(import_module, _SOURCES[path]))
    parent, _, name = path.rpartition(".")
    inherited = _sources(parent)
    # What is a module in the original may be any namespace here, as `cuda.cg` is.
    namesake = _find(parent, inherited, name)
    return inherited if isinstance(namesake, Lacking) else [namesake, *inherited]


def _look_up(module: ModuleType, sources: list[object], name: str) -> object:
    path = f"{module.__name__}.{name}"
    if name.startswith("__"):
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    found = import_module(path) if path in _LISTED else _find(module.__name__, sources, name)
    setattr(module, name, found)
    return found


def _find(path: str, sources: list[object], name: str) -> Any:
    for source in sources:
        if _offers(source, name):
            return getattr(source, name)
    return lacking(f"{path}.{name}")


def _public_names(source: object) -> list[str]:
    return [name for name in dir(source) if not name.startswith("_") and _offers(source, name)]


def _offers(source: object, name: str) -> bool:
    """Whether `source` has `name`, other than for its annotations: `Any` is also one of Numba's types."""
    if not hasattr(source, name):
        return False
    return getattr(getattr(source, name), "__module__", None) not in ("typing", "collections.abc")
