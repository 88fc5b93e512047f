"""The kernels. Each module here defines a `CASE`, and adding such a module adds a row."""

import importlib
import pkgutil

from benchmarks.case import Case


def load(name: str) -> Case:
    """The case in the module of this name."""
    case: Case = importlib.import_module(f"{__name__}.{name}").CASE
    return case


def load_all() -> dict[str, Case]:
    """Every case by name, suite after suite."""
    found = {module.name: load(module.name) for module in pkgutil.iter_modules(__path__)}
    return dict(sorted(found.items(), key=lambda entry: entry[1].suite))
