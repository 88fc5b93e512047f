"""Runs the work-items of a launch in plain Python, one at a time and always in the same order.

A work-item that waits needs a stack of its own, so it keeps its thread and another thread goes on with the
launch. Only the thread whose turn it is runs, so the state here needs no lock.
"""

import sys
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import ContextVar, copy_context
from functools import lru_cache
from itertools import product
from math import prod
from queue import SimpleQueue
from threading import Thread
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple

Index = tuple[int, ...]
Scope = Literal["warp", "group", "grid"]
# The file, line and column of each call from the kernel to an operation, outermost first.
Site = tuple[tuple[str, int, int], ...]

WARP_SIZE = 32
# How often a work-item may ask the same thing and get the same answer before the others have a turn.
_PATIENCE = 100

_running: ContextVar["WorkItem | None"] = ContextVar("running", default=None)


def is_in_kernel() -> bool:
    return _running.get() is not None


def current() -> "WorkItem":
    """The work-item that this thread is running."""
    if (item := _running.get()) is None:
        raise NotImplementedError(
            "this can be used only inside a kernel, and cannot be called from host code"
        )
    return item


class _Abandoned(BaseException):
    """Unwinds a waiting work-item once the launch has failed."""


class _Wait(NamedTuple):
    scope: Scope
    site: Site
    # The lanes that a warp's operation waits for; None for those that come.
    mask: int | None
    offer: object


class WorkGroup:
    def __init__(self, launch: "Launch", index: Index) -> None:
        self.index = index
        # The group's arrays, under keys that their users choose.
        self.memory: dict[Hashable, Any] = {}
        self.items = [WorkItem(launch, self, *each) for each in enumerate(_indices(launch.group_shape))]
        self.runnable = len(self.items)


class WorkItem:
    def __init__(self, launch: "Launch", group: WorkGroup, rank: int, index: Index) -> None:
        self.launch = launch
        self.group = group
        # Its position in the group: as one number, and by dimension.
        self.rank = rank
        self.index = index
        self.has_ended = False
        self.waiting: _Wait | None = None
        self.offers: dict[int, Any] = {}
        # What wakes its thread, once it has started.
        self.turn: SimpleQueue[None] | None = None
        self._polls: Counter[Hashable] | None = None

    @property
    def lane(self) -> int:
        return self.rank % WARP_SIZE

    @property
    def global_index(self) -> Index:
        parts = zip(self.group.index, self.launch.group_shape, self.index, strict=True)
        return tuple(group * size + index for group, size, index in parts)

    def meet(self, scope: Scope, offer: object = None, mask: int | None = None) -> dict[int, Any]:
        """Waits at a barrier, and gives what each who came offered: by lane in a warp, or else by rank."""
        self.waiting = _Wait(scope, site(), mask, offer)
        self.launch.settle(self)
        self.launch.hand_over(self)
        return self.offers

    def poll(self, outcome: Hashable) -> None:
        """Notes an operation that changed nothing. Many with one outcome mean that it waits for another."""
        self._polls = self._polls or Counter()
        self._polls[outcome] += 1
        if self._polls[outcome] >= _PATIENCE:
            self._polls = None
            self.launch.defer(self)


class Launch:
    """`group_count` groups of `group_shape` work-items."""

    def __init__(self, group_count: Index, group_shape: Index, dynamic_bytes: int = 0) -> None:
        self.group_count = group_count
        self.group_shape = group_shape
        self.dynamic_bytes = dynamic_bytes
        self._unborn = _indices(group_count) if prod(group_count) else iter(())
        self._ready: deque[WorkItem] = deque()
        self._at_grid_barrier: list[WorkItem] = []
        # Turns given up since a work-item last ended or reached a barrier.
        self._deferrals = 0
        self._turns: list[SimpleQueue[None]] = []
        self._idle: list[SimpleQueue[None]] = []
        self._threads: list[Thread] = []
        self._is_over = False
        self._failure: BaseException | None = None

    def run(self, kernel: Callable[[WorkItem], None]) -> None:
        """Calls `kernel` for each work-item, and raises the first exception of any."""
        self._kernel = kernel
        self._carry()
        # After an interruption some work-item may still be running, perhaps for ever.
        if not isinstance(self._failure, KeyboardInterrupt):
            for thread in self._threads:
                thread.join()
        if self._failure is not None:
            raise self._failure

    def _carry(self) -> None:
        """Runs work-items on this thread for as long as the launch lasts."""
        turn: SimpleQueue[None] = SimpleQueue()
        self._turns.append(turn)
        outer = _running.get()
        try:
            while not self._is_over and self._has_next():
                item = self._ready.popleft()
                if item.turn is None:
                    item.turn = turn
                    _running.set(item)
                    self._kernel(item)
                    item.has_ended = True
                    self.settle(item)
                else:
                    self._idle.append(turn)
                    item.turn.put(None)
                    turn.get()
        except BaseException as failure:
            if not self._is_over:
                self._failure = failure
        _running.set(outer)
        if not self._is_over:
            self._is_over = True
            for other in self._turns:
                other.put(None)

    def _has_next(self) -> bool:
        if not self._ready and not self._admit_group():
            waiting, self._at_grid_barrier = self._at_grid_barrier, []
            self._release(_at_one_barrier(waiting, "launch"))
        return bool(self._ready)

    def _admit_group(self) -> bool:
        if (index := next(self._unborn, None)) is not None:
            self._ready += WorkGroup(self, index).items
        return index is not None

    def hand_over(self, item: WorkItem) -> None:
        """Lets the next work-item run, and returns when it is the turn of `item` again."""
        assert item.turn is not None
        if not self._is_over and self._has_next():
            if (turn := self._ready[0].turn) is not None:
                self._ready.popleft()
                turn.put(None)
            elif self._idle:
                self._idle.pop().put(None)
            else:
                self._start_thread()
            item.turn.get()
        if self._is_over:
            raise _Abandoned

    def _start_thread(self) -> None:
        tracer = sys.gettrace()

        def carry() -> None:
            # A debugger's breakpoints are in its trace function, which threads do not inherit.
            if sys.gettrace() is None:
                sys.settrace(tracer)
            self._carry()

        # It is listed first, since it has the turn from the moment that it starts.
        self._threads.append(Thread(target=copy_context().run, args=(carry,), daemon=True))
        try:
            self._threads[-1].start()
        except RuntimeError:
            self._threads.pop()
            raise

    def defer(self, item: WorkItem) -> None:
        """Gives the others a turn. If all of them only wait too, it must be for a later group."""
        self._deferrals += 1
        if self._deferrals > len(self._ready):
            self._deferrals = 0
            self._admit_group()
        self._ready.append(item)
        self.hand_over(item)

    def settle(self, item: WorkItem) -> None:
        """Releases those who no longer need to wait, now that `item` has ended or come to a barrier."""
        group = item.group
        group.runnable -= 1
        self._deferrals = 0
        first = item.rank - item.lane
        self._settle_warp([other for other in group.items[first : first + WARP_SIZE] if not other.has_ended])
        if group.runnable == 0:
            waiting = _at_one_barrier([other for other in group.items if not other.has_ended], "group")
            if any(wait.scope == "grid" for wait in waiting.values()):
                self._at_grid_barrier += waiting
            else:
                self._release(waiting)

    def _settle_warp(self, live: list[WorkItem]) -> None:
        waits = {item: item.waiting for item in live if item.waiting and item.waiting.scope == "warp"}
        for mask in dict.fromkeys(wait.mask for wait in waits.values() if wait.mask is not None):
            party = {item: wait for item, wait in waits.items() if wait.mask == mask}
            if all(item in party for item in live if mask >> item.lane & 1):
                self._release(party)
        if waits and all(item.waiting for item in live):
            # No more will come, so those who are furthest behind go on.
            earliest = min(wait.site for wait in waits.values())
            self._release({item: wait for item, wait in waits.items() if wait.site == earliest})

    def _release(self, party: dict[WorkItem, _Wait]) -> None:
        offers = {
            item.lane if wait.scope == "warp" else item.rank: wait.offer for item, wait in party.items()
        }
        for item in party:
            item.waiting, item.offers = None, offers
            item.group.runnable += 1
        self._ready += party


def _at_one_barrier(items: Iterable[WorkItem], whole: str) -> dict[WorkItem, _Wait]:
    waits = {item: item.waiting for item in items if item.waiting}
    sites = list(dict.fromkeys(wait.site for wait in waits.values()))
    if len(sites) > 1:
        partings = (pair for pair in zip(*sites[:2], strict=False) if pair[0] != pair[1])
        calls = next(partings, (sites[0][-1], sites[1][-1]))
        places = " and ".join(f"{file}:{line}" for file, line, _ in calls)
        raise RuntimeError(f"work-items of one {whole} wait at different barriers: {places}")
    return waits


def _indices(shape: Index) -> Iterator[Index]:
    """As `itertools.product` of ranges, which would first make a list of each."""
    if prod(shape) <= 1 << 16:
        return product(*map(range, shape))
    return ((first, *rest) for first in range(shape[0]) for rest in _indices(shape[1:]))


def site() -> Site:
    """Where the running work-item is."""
    calls = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code is not Launch._carry.__code__:
        if not frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
            calls.append(_position(frame.f_code, frame.f_lasti))
        frame = frame.f_back
    return tuple(reversed(calls))


@lru_cache(maxsize=1024)
def _position(code: CodeType, instruction: int) -> tuple[str, int, int]:
    """Python copies the test of a `while`, so one call can be several instructions."""
    line, _, column, _ = list(code.co_positions())[instruction // 2]
    return code.co_filename, line or 0, column or 0
