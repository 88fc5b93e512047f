"""`stencil`."""

from collections.abc import Callable, Collection, Sequence
from functools import partial, update_wrapper
from typing import Any, overload

from ._njit import Dispatcher, Modes
from .errors import NumbaValueError


def apply_stencil(*arguments: object) -> Any:
    """It exists only in compiled code."""


class Stencil(Dispatcher):
    """A function of arrays, which takes `out=` too. It is parallel if the function that calls it is."""

    _is_debuggable = False

    def _modes(self) -> Modes:
        return super()._modes()._replace(is_parallel=None)


@overload
def stencil(
    func_or_mode: Callable[..., object],
    *,
    neighborhood: Sequence[Sequence[int]] | None = None,
    cval: complex | None = None,
    standard_indexing: Collection[str] | str = (),
) -> Stencil: ...
@overload
def stencil(
    func_or_mode: str = "constant",
    *,
    neighborhood: Sequence[Sequence[int]] | None = None,
    cval: complex | None = None,
    standard_indexing: Collection[str] | str = (),
) -> Callable[[Callable[..., object]], Stencil]: ...
def stencil(
    func_or_mode: Callable[..., object] | str = "constant",
    *,
    neighborhood: Sequence[Sequence[int]] | None = None,
    cval: complex | None = None,
    standard_indexing: Collection[str] | str = (),
) -> Any:
    """Makes a function of arrays from a kernel that gives one element, and indexes from that element.

    `neighborhood` has the least and the greatest offset in each dimension, and can be left out if the
    kernel's are constants. Elements that lack some of their neighbours are `cval`, or zero. The parameters
    named in `standard_indexing` are indexed as usual.
    """
    if isinstance(func_or_mode, str):
        if func_or_mode != "constant":
            raise NumbaValueError(f"a stencil has only the mode 'constant', not {func_or_mode!r}")
        return partial(stencil, neighborhood=neighborhood, cval=cval, standard_indexing=standard_indexing)

    kernel = Dispatcher(getattr(func_or_mode, "py_func", func_or_mode), None, {})
    code = kernel.py_func.__code__
    parameters = code.co_varnames[: code.co_argcount]
    standard = {standard_indexing} if isinstance(standard_indexing, str) else set(standard_indexing)
    if wrong := standard - set(parameters[1:]):
        raise NumbaValueError(
            f"`standard_indexing` cannot have {min(wrong)!r}: only parameters after the first"
        )
    are_relative = tuple(name not in standard for name in parameters)
    declared = None if neighborhood is None else tuple(map(tuple, neighborhood))

    def apply(*arguments: object, out: object = None, neighborhood: object = declared) -> Any:
        return apply_stencil(kernel, arguments, are_relative, neighborhood, cval, out)

    apply.__name__ = kernel.__name__
    return update_wrapper(Stencil(apply, None, {}), kernel.py_func, updated=())
