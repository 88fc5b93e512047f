"""Counts what a program does: Linux's events, kernels' flops and bytes, GPUs' counters and its own events."""

import atexit
import html
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import _GeneratorContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from ._native import Components, Counter, EventSet, Region
from .errors import TreadleError

__all__ = [
    "CallError",
    "ConflictError",
    "Counter",
    "CounterError",
    "Event",
    "EventSet",
    "InvalidError",
    "Line",
    "Measurement",
    "NotRunningError",
    "RunningError",
    "UnavailableError",
    "UnknownEventError",
    "available",
    "components",
    "define",
    "measure",
    "region",
    "save_regions",
]

Components.install()


class CounterError(TreadleError):
    """The base of the errors below."""


class RunningError(CounterError):
    """The set is running, or this thread runs another set of the same component."""


class NotRunningError(CounterError):
    """The set is not running in this process."""


class UnknownEventError(CounterError, ValueError):
    """No component has an event of this name."""


class UnavailableError(CounterError):
    """The event exists, but does not open here."""


class ConflictError(CounterError):
    """Events cannot be counted together."""


class InvalidError(CounterError, ValueError):
    """An argument makes no sense."""


class CallError(CounterError):
    """A call to a vendor's library or to the system failed."""

    def __init__(self, message: str, call: str, code: int) -> None:
        super().__init__(message, call, code)
        self.call = call
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0])


class Event(NamedTuple):
    name: str
    description: str
    unit: str
    is_level: bool
    """Whether it is read as it stands, like a temperature, and does not add up over time."""
    reason: str | None
    """Why it does not open."""

    @property
    def is_available(self) -> bool:
        return self.reason is None


class Line(NamedTuple):
    """What one line of source added to one event."""

    event: str
    kernel: str
    file: str
    line: int
    value: float


def components() -> list[str]:
    return Components.names()


def available(component: str | None = None) -> list[Event]:
    """Tries each event of one component, or of all. One that cannot list any has a row `component:*`."""
    names = components() if component is None else [component]
    return [Event(*row) for name in names for row in Components.events(name)]


def define(name: str, description: str = "", *, unit: str = "", is_level: bool = False) -> Counter:
    """Makes the event `user:name`. Defining it again gives the same counter."""
    return Counter._define(name, description, unit, is_level)


class Measurement(Mapping[str, float]):
    """The values of some events over a `with` block. Inside the block, they are those so far."""

    def __init__(self, events: EventSet) -> None:
        self._set = events

    def __enter__(self) -> Self:
        self._set._start_alongside()
        return self

    def __exit__(self, *_: object) -> None:
        if self._set.is_running:  # The child of a fork leaves the block too.
            self._set.stop()

    def __getitem__(self, event: str) -> float:
        return self._set.read()[event]

    def __iter__(self) -> Iterator[str]:
        return iter(self._set.events)

    def __len__(self) -> int:
        return len(self._set.events)

    @property
    def coverage(self) -> dict[str, float]:
        """The share of the time in which each event was really counted. Under 1, its value is an estimate."""
        self._set.read()
        return self._set.coverage

    def lines(self) -> list[Line]:
        """The values by line of source, of the events that know them."""
        return [Line(*row) for row in self._set._lines()]

    def __repr__(self) -> str:
        rows = self._totals()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        padded = ([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])] for name, *cells in rows)
        return "\n".join(map("  ".join, padded))

    def _repr_html_(self) -> str:
        places: dict[tuple[str, str, int], dict[str, str]] = {}
        lines = self.lines()
        for line in lines:
            places.setdefault((line.kernel, line.file, line.line), {})[line.event] = _number(line.value)
        events = list(dict.fromkeys(line.event for line in lines))
        rows = [
            [kernel, f"{Path(file).name}:{number}", *(values.get(event, "") for event in events)]
            for (kernel, file, number), values in sorted(places.items())
        ]
        return _table(self._totals()) + (_table([["Kernel", "Line", *events], *rows]) if rows else "")

    def _totals(self) -> list[list[str]]:
        columns = zip(self._set.read().items(), self._set._units, self._set.coverage.values(), strict=True)
        rows = [[name, _number(value), unit, f"{share:.1%}"] for (name, value), unit, share in columns]
        return [["Event", "Value", "Unit", "Covered"], *rows]


def measure(*events: str, multiplex: bool = False) -> Measurement:
    """Counts the events over a `with` block. Such blocks may nest, and may lie inside any running set."""
    return Measurement(EventSet(*events, multiplex=multiplex))


def region(name: str) -> "_GeneratorContextManager[None]":
    """Records `PAPI_EVENTS` over a `with` block or a decorated function, to be saved at exit as PAPI does."""
    if not isinstance(name, str):  # A bare `@region` would give a function that never runs.
        raise TypeError(f'a region needs a name, as in `region("solve")`, not {name!r}')
    return _region(name)


@contextmanager
def _region(name: str) -> Iterator[None]:
    if (refusals := Region.prepare()) is not None:
        _save_at_exit()
        for refusal in refusals:
            warnings.warn(f"an event of PAPI_EVENTS is left out: {refusal}", RuntimeWarning, stacklevel=3)
    begun = Region(name)
    try:
        yield
    finally:
        begun.end()


def save_regions() -> Path | None:
    """Writes the regions that have ended, without waiting for the exit. Gives the file, if there are any."""
    return Region.save()


def _save_at_exit() -> None:
    atexit.unregister(save_regions)  # A forked child has its parent's handlers.
    if (multiprocessing := sys.modules.get("multiprocessing")) and multiprocessing.parent_process():
        # Its children may end without `atexit`.
        multiprocessing.util.Finalize(None, save_regions, exitpriority=0)
    else:
        atexit.register(save_regions)


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(row("td", cells) for cells in rows[1:])
    return f"<table><thead>{row('th', rows[0])}</thead><tbody>{body}</tbody></table>"
