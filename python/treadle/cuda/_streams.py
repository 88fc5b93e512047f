"""Streams and events. A launch or a copy is over when it returns, so a stream is always idle."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from time import perf_counter_ns
from typing import TYPE_CHECKING, Any, Self

from ..errors import CudaAPIError

if TYPE_CHECKING:
    from asyncio import Future

__all__ = [
    *("Event", "Stream", "default_stream", "event", "event_elapsed_time", "external_stream"),
    *("legacy_default_stream", "per_thread_default_stream", "stream", "synchronize"),
]

# CUDA's handles for its three default streams.
_DEFAULT, _LEGACY, _PER_THREAD = range(3)
_handles = count(_PER_THREAD + 1)


class Stream:
    """A queue of launches and copies."""

    def __init__(self, handle: int) -> None:
        self.handle = handle

    def __int__(self) -> int:
        return self.handle

    def __repr__(self) -> str:
        return f"<CUDA stream {self.handle}>"

    def synchronize(self) -> None:
        """Waits for all the work in the stream."""

    @contextmanager
    def auto_synchronize(self) -> Iterator[Self]:
        """Waits for the stream at the end of a `with` block."""
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[[Self, int, Any], object], arg: object = None) -> None:
        """Calls `callback(stream, 0, arg)` after the work so far. An exception in it becomes a warning."""
        try:
            callback(self, 0, arg)
        except Exception as error:
            warnings.warn(f"a stream's callback raised {error!r}", stacklevel=2)

    def async_done(self) -> "Future[Self]":
        """Something to `await`, which gives the stream after the work so far."""
        from asyncio import get_running_loop

        future: Future[Self] = get_running_loop().create_future()
        future.set_result(self)
        return future


class Event:
    """A point in a stream."""

    def __init__(self, timing: bool = True) -> None:
        self._timing = timing
        self._recorded_at: int | None = None

    def record(self, stream: Stream | int = 0) -> None:
        """Marks the end of the work so far."""
        self._recorded_at = perf_counter_ns()

    def query(self) -> bool:
        """Whether the work before the mark is over."""
        return True

    def synchronize(self) -> None:
        """Waits for the work before the mark."""

    def wait(self, stream: Stream | int = 0) -> None:
        """Makes later work in `stream` wait for the work before the mark."""

    def elapsed_time(self, evtend: "Event") -> float:
        """The milliseconds from this event to a later one."""
        return (evtend._nanoseconds() - self._nanoseconds()) / 1e6

    def _nanoseconds(self) -> int:
        if not self._timing:
            raise CudaAPIError("an event made with `timing=False` has no time")
        if self._recorded_at is None:
            raise CudaAPIError("an event has no time until `record` is called")
        return self._recorded_at


def stream() -> Stream:
    return Stream(next(_handles))


def default_stream() -> Stream:
    return Stream(_DEFAULT)


def legacy_default_stream() -> Stream:
    return Stream(_LEGACY)


def per_thread_default_stream() -> Stream:
    return Stream(_PER_THREAD)


def external_stream(ptr: int) -> Stream:
    """A stream that another library made."""
    if not isinstance(ptr, int):
        raise TypeError(f"the handle of a stream is an int, not {type(ptr).__name__}")
    return Stream(ptr)


def event(timing: bool = True) -> Event:
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """The milliseconds from one event to another."""
    return evtstart.elapsed_time(evtend)


def synchronize() -> None:
    """Waits for all the work on the device."""
