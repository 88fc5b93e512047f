"""A user's overload, kept as data so that it can be pickled with the functions that need it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

from . import types
from ._native import Function, register_overload
from ._njit import Dispatcher

Receiver = type[types.Type] | types.Type


@dataclass(eq=False)
class Overload:
    kind: str
    # The function, or the name of the method or attribute.
    subject: object
    target: str
    # What chooses a function for some types, or else the compiled function that serves them all.
    choose: Callable[..., Any]
    receiver: Receiver | None = None
    options: Mapping[str, object] = field(default_factory=dict)

    def register(self) -> None:
        register_overload(self.kind, self.subject, self.target, self._select)
        REGISTERED.append(self)

    def _select(self, /, *args: types.Type, **kwargs: types.Type) -> Function | None:
        if isinstance(self.choose, Function):
            return self.choose
        if self.receiver is not None and not _is_receiver(args[0], self.receiver):
            return None
        try:
            signature(self.choose).bind(*args, **kwargs)
        except TypeError:
            return None
        chosen = self.choose(*args, **kwargs)
        if chosen is None or isinstance(chosen, Function):
            return chosen
        return Dispatcher(chosen, None, self.options)


REGISTERED: list[Overload] = []


def _is_receiver(actual: types.Type, wanted: Receiver) -> bool:
    return isinstance(actual, wanted) if isinstance(wanted, type) else actual == wanted
