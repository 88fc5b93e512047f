"""NumPy's `__array_ufunc__`, by which the arrays of Dask, xarray and pandas take over a call of a ufunc."""

import operator
from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, TypeVar, cast

import numpy as np

from ._loops import Family, is_on_device

_Method = TypeVar("_Method", bound=Callable[..., Any])
_NUMPYS_OWN = np.ndarray.__array_ufunc__


def overridable(method: _Method) -> _Method:
    """Offers the calls of a ufunc's method to its operands first."""
    name = "__call__" if method.__name__ == "_call" else method.__name__
    # Only a reduction takes options by position.
    options = [*signature(method).parameters][2:] if name in ("reduce", "accumulate") else []

    @wraps(method)
    def offer(self: Family, /, *args: Any, **kwargs: Any) -> Any:
        out = kwargs.get("out")
        takers = [*filter(_overrides, (*args, *(out if isinstance(out, tuple) else (out,))))]
        if not takers:
            return method(self, *args, **kwargs)
        if options:
            args, kwargs = args[:1], dict(zip(options, args[1:], strict=False), **kwargs)
        elif name == "__call__":
            self._require_count(args, out)
            if len(args) > self.nin:
                args, kwargs["out"] = (
                    args[: self.nin],
                    (*args[self.nin :], *[None] * (self.nargs - len(args))),
                )
        out = kwargs.pop("out", None)
        outputs = out if isinstance(out, tuple) else (out,)
        if any(it is not None for it in outputs):
            kwargs["out"] = outputs
        return _hand_over(self, name, takers, args, kwargs)

    return cast(_Method, offer)


def _overrides(operand: object) -> bool:
    hook = getattr(type(operand), "__array_ufunc__", _NUMPYS_OWN)
    return hook is not _NUMPYS_OWN and not is_on_device(operand)


def _hand_over(ufunc: Family, method: str, takers: list[Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Asks one operand of each class: from left to right, but a subclass before its base."""
    name, waiting = ufunc.__name__, {type(it): it for it in takers}
    refusal = f"{name}() does not support operands of type {', '.join(cls.__name__ for cls in waiting)}"
    if any(cls.__array_ufunc__ is None for cls in waiting):
        raise TypeError(refusal)
    is_ambiguous = name == "divmod" or name in vars(np) or hasattr(operator, f"__{name}__")
    while waiting:
        cls = next(it for it in waiting if not any(it in other.__mro__[1:] for other in waiting))
        del waiting[cls]
        taker = next(it for it in takers if type(it) is cls)
        result = taker.__array_ufunc__(_Renamed(ufunc) if is_ambiguous else ufunc, method, *args, **kwargs)
        if result is not NotImplemented:
            return result
    raise TypeError(refusal)


class _Renamed:
    """A ufunc whose name is also NumPy's. Given one called `add`, pandas would do its own addition."""

    def __init__(self, ufunc: Family) -> None:
        self.ufunc, self.__name__ = ufunc, f"treadle_{ufunc.__name__}"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.ufunc(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.ufunc, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Renamed, (self.ufunc,)
