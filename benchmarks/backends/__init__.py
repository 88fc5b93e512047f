"""How each tool compiles and launches a case. A module here is imported only by its worker."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from benchmarks.case import Array, Problem


class Prepared(NamedTuple):
    """A problem whose data is already in the tool's own memory."""

    launch: Callable[[], object]
    """Runs the kernel, and waits for it unless there is a `device_seconds`."""
    result: Callable[[], Array]
    device_seconds: Callable[[], float] | None = None
    """Times a launch by the device's own clock."""


class Backend(Protocol):
    """A started tool."""

    version: str

    def prepare(self, form: Any, problem: Problem) -> Prepared:
        """Readies the tool's form of a case."""
