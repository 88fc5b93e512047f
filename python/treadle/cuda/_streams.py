"""Streams and events."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

from .. import _devices
from .._devices import Queue
from .._exchange import adopt_stream, as_queue
from .._native import current_gpu
from ..errors import CudaAPIError

if TYPE_CHECKING:
    from asyncio import Future

__all__ = [
    "Event", "Stream", "default_stream", "event", "event_elapsed_time", "external_stream",
    "legacy_default_stream", "per_thread_default_stream", "stream", "synchronize",
]  # fmt: skip

_thread = threading.local()


class Stream(Queue):
    """A queue of launches and copies. It keeps in order with the default stream."""

    @property
    def handle(self) -> int:
        """The vendor's. The CPU has none, so there it only tells streams apart."""
        return self.native or (id(self) if as_queue(self) else 0)

    def __int__(self) -> int:
        return self.handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.native

    def __repr__(self) -> str:
        return f"<CUDA stream {self.handle} on {self.device.id}>"

    def synchronize(self) -> None:
        """Waits for all the work in the stream."""
        _queue(self).wait()

    @contextmanager
    def auto_synchronize(self) -> Iterator[Self]:
        """Waits for the stream at the end of a `with` block."""
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[[Self, int, Any], object], arg: object = None) -> None:
        """Waits for the work so far, and calls `callback(stream, 0, arg)`. An exception becomes a warning."""
        self.synchronize()
        try:
            callback(self, 0, arg)
        except Exception as error:
            warnings.warn(f"a stream's callback raised {error!r}", stacklevel=2)

    def async_done(self) -> "Future[Self]":
        """Something to `await`, which gives the stream after the work so far."""
        from asyncio import get_running_loop

        end = _queue(self).record()

        def wait() -> Any:
            end.wait()
            return self

        return get_running_loop().run_in_executor(None, wait)


class Event:
    """A point in a stream. Until it is recorded, there is nothing to wait for."""

    def __init__(self, timing: bool = True) -> None:
        self._timing = timing
        self._recorded: _devices.Event | None = None

    def record(self, stream: object = 0) -> None:
        """Marks the end of the work so far."""
        self._recorded = _queue(stream).record()

    def query(self) -> bool:
        """Whether the work before the mark is over."""
        return not self._recorded or self._recorded.has_happened()

    def synchronize(self) -> None:
        """Waits for the work before the mark."""
        if self._recorded:
            self._recorded.wait()

    def wait(self, stream: object = 0) -> None:
        """Makes later work in `stream` wait for the work before the mark."""
        if self._recorded:
            _queue(stream).after(self._recorded)

    def elapsed_time(self, evtend: "Event") -> float:
        """The milliseconds from this event to a later one, which this waits for."""
        return 1000 * self._timed().seconds_until(evtend._timed())

    def _timed(self) -> _devices.Event:
        if not self._timing:
            raise CudaAPIError("an event made with `timing=False` has no time")
        if self._recorded is None:
            raise CudaAPIError("an event has no time until `record` is called")
        return self._recorded


def _queue(stream: object) -> Queue:
    """The default stream is that of the device which is current now."""
    return as_queue(stream) or current_gpu().default_queue


def stream() -> Stream:
    return Stream(current_gpu())


def default_stream() -> Stream:
    return Stream(_queue(0))


legacy_default_stream = default_stream


def per_thread_default_stream() -> Stream:
    """A stream that is the same each time for one thread and device."""
    streams: dict[str, Stream] = vars(_thread)
    if (key := current_gpu().id) not in streams:
        streams[key] = stream()
    return streams[key]


def external_stream(ptr: int) -> Stream:
    """A stream that another library made. It must exist whenever it is given work, or waited for."""
    if not isinstance(ptr, int):
        raise TypeError(f"the handle of a stream is an int, not {type(ptr).__name__}")
    return Stream(_queue(adopt_stream(ptr, None)))


def event(timing: bool = True) -> Event:
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    """The milliseconds from one event to another."""
    return evtstart.elapsed_time(evtend)


def synchronize() -> None:
    """Waits for all the work on the device."""
    current_gpu().wait()
