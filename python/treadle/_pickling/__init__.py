"""Pickles of the functions that another process cannot import.

Such a function travels as a *parcel*: a pickle of its own, inside the caller's, with all that it reads. Equal
parcels mean equal functions, so a process opens each once and keeps the function, with its compiled code.
"""

import pickle
import sys
from collections import OrderedDict
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from typing import Any, NamedTuple

from .names import find, is_importable
from .packer import Packer, Unpacker

# The functions that were used least recently are let go of beyond either of these.
_MOST_KEPT, _MOST_BYTES = 128, 256 << 20


class _Opened(NamedTuple):
    function: Any
    # As it was when it was opened. It differs once the function has written to an array that it captured.
    digest: bytes
    size: int


_opened: OrderedDict[bytes, _Opened] = OrderedDict()


def reduce(function: Any, *, is_snapshot: bool) -> str | tuple[Any, ...]:
    """A snapshot never loads as the function itself, whose globals may yet change."""
    if is_importable(function):
        return str(function.__qualname__)
    namesake = None if is_snapshot else (function.__module__, function.__qualname__)
    return load, (_pack(function), sys.implementation.cache_tag, namesake)


def token(function: Any) -> tuple[str, ...]:
    if is_importable(function):
        return "treadle", function.__module__, function.__qualname__
    return "treadle", _digest(function).hex()


class Snapshot(NamedTuple):
    """Loads as the plain function in it, with its source."""

    function: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (_pack(self.function), sys.implementation.cache_tag, None)


def load(parcel: bytes, python: str, namesake: tuple[str, str] | None) -> Any:
    """Pickles call this."""
    if python != sys.implementation.cache_tag:
        raise pickle.UnpicklingError(
            f"the function was pickled with its bytecode by {python}, and this is"
            f" {sys.implementation.cache_tag}: use one version of Python, or define it in a module"
        )
    key = sha256(parcel).digest()
    own = namesake and find(*namesake)
    if hasattr(own, "py_func") and _matches(own, key):
        return own
    kept = _opened.get(key)
    if kept is None or not _matches(kept.function, kept.digest):
        function, kernels = Unpacker(BytesIO(parcel)).load()
        for kernel in kernels:
            kernel._declare_signatures()
        kept = _opened[key] = _Opened(function, _digest(function), len(parcel))
        _trim(key)
    # There is no lock for a fork to leave held, so another thread may have dropped it.
    with suppress(KeyError):
        _opened.move_to_end(key)
    return kept.function


def _trim(newest: bytes) -> None:
    total = 0
    for count, (key, kept) in enumerate(reversed([*_opened.items()])):
        total += kept.size
        if key != newest and (count >= _MOST_KEPT or total > _MOST_BYTES):
            _opened.pop(key, None)


def _pack(function: Any) -> bytes:
    packer = Packer(file := BytesIO(), pickle.HIGHEST_PROTOCOL)
    try:
        # The list fills while the function is written.
        packer.dump((function, packer.kernels))
    except Exception as error:
        error.add_note(
            f"`{function.__qualname__}` is pickled with the variables that it and its callees read"
        )
        raise
    return file.getvalue()


def _digest(function: Any) -> bytes:
    return sha256(_pack(function)).digest()


def _matches(function: Any, digest: bytes) -> bool:
    try:
        return _digest(function) == digest
    except (pickle.PicklingError, TypeError):
        return False
