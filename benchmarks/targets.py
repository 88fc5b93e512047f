"""Treadle's speed targets, each judged from the figures of one run."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from benchmarks import cases, tools
from benchmarks.case import Case, Suite
from benchmarks.idiom_forms import COMPUTATIONS
from benchmarks.idioms import Idioms
from benchmarks.latency import Latencies
from benchmarks.throughput import Row, Throughput
from benchmarks.tools import DPEX, ISPC, MEMORY, NUMBA, OPENCL, PEERS, TREADLE, UNCHECKED, Tool
from benchmarks.verdicts import Verdict, met_or_missed, speed_beside, summarise


class Speed(NamedTuple):
    """A bound on Treadle's speed, with checks on, over that of the fastest of some rivals."""

    target: str
    covers: Callable[[Case], bool]
    rivals: Sequence[Tool]
    bound: float
    each: bool = False
    """Whether it bounds every kernel, or their geometric mean."""
    show: Callable[[float], str] = "{:.2f}x".format
    ours: Tool = TREADLE


def _any(_: Case) -> bool:
    return True


def _classic(case: Case) -> bool:
    return case.suite == Suite.CLASSIC


def _any_range(case: Case) -> bool:
    return case.suite in (Suite.CLASSIC, Suite.VARIED)


def _hand_tuned(case: Case) -> bool:
    return case.suite in (Suite.CLASSIC_GROUPS, Suite.CONTENDED)


def _barriers(case: Case) -> bool:
    return case.suite in (Suite.CLASSIC_GROUPS, Suite.VARIED_GROUPS)


SPEEDS = (
    Speed("Classic kernels: mean at least 1.4x OpenCL C on Intel", _classic, [OPENCL], 1.4),
    Speed("Classic kernels: each at least 0.9x its best peer", _classic, PEERS, 0.9, each=True),
    Speed(
        "Streaming kernels: each at least 90% of memory bandwidth",
        lambda case: case.memory is not None,
        [MEMORY],
        0.9,
        each=True,
        show="{:.0%}".format,
    ),
    Speed("Range kernels: mean at least 2x numba-dpex", _any_range, [DPEX], 2.0),
    Speed("Range kernels: each at least 0.9x numba-dpex", _any_range, [DPEX], 0.9, each=True),
    Speed(
        "Range kernels: checks cost at most 5% in the mean",
        _any_range,
        [UNCHECKED],
        1 / 1.05,
        show=lambda speed: f"{1 / speed - 1:.1%}",
    ),
    Speed(
        "Matmul, reduction, histogram: each in at most 1.5x hand-tuned ISPC's time",
        _hand_tuned,
        [ISPC],
        1 / 1.5,
        each=True,
        show=lambda speed: f"{1 / speed:.2f}x",
    ),
    Speed("Barrier kernels: mean at least 2.5x numba-dpex", _barriers, [DPEX], 2.5),
    Speed("Barrier kernels: mean at least 2x OpenCL C on Intel", _barriers, [OPENCL], 2.0),
    Speed("Barrier kernels: each at least 0.9x numba-dpex", _barriers, [DPEX], 0.9, each=True),
    Speed("Barrier kernels: each at least 0.9x OpenCL C on Intel", _barriers, [OPENCL], 0.9, each=True),
)

OPENCL_SPEEDS = tuple(
    Speed(
        f"{ours.label}: mean time within 10% of hand-written OpenCL C",
        _any,
        [theirs],
        1 / 1.1,
        show=lambda speed: f"{1 / speed - 1:+.1%}",
        ours=ours,
    )
    for ours, theirs in ((tools.ON_INTEL, OPENCL), (tools.ON_POCL, tools.POCL))
)
GPU_SPEEDS = (
    Speed("GPU kernels: mean at least 1.2x numba-cuda", _any, [tools.NUMBA_CUDA], 1.2, ours=tools.ON_CUDA),
    Speed(
        "GPU kernels: each at least 0.95x numba-cuda",
        _any,
        [tools.NUMBA_CUDA],
        0.95,
        each=True,
        ours=tools.ON_CUDA,
    ),
)


def speed(row: Row, rivals: Sequence[Tool], ours: Tool = TREADLE) -> float | None:
    return speed_beside(row.seconds, rivals, ours)


def judge_throughput(throughput: Throughput, speeds: Sequence[Speed] = SPEEDS) -> Iterator[Verdict]:
    """A target over kernels that were not all timed says so; Treadle's own faults miss it."""
    for target in speeds:
        rows = [row for row in throughput.rows if target.covers(row.case)]
        if faults := [row.name for row in rows if target.ours in row.wrong | row.failed]:
            yield Verdict(target.target, f"no right result for {', '.join(faults)}", "missed")
        else:
            yield _judge_speed(target, rows)


def _judge_speed(target: Speed, rows: list[Row]) -> Verdict:
    speeds = {row.name: ratio for row in rows if (ratio := speed(row, target.rivals, target.ours))}
    if not speeds:
        return Verdict(target.target)
    value, remark = summarise(speeds, is_mean=not target.each)
    outcome = met_or_missed(value >= target.bound)
    total = sum(map(target.covers, cases.load_all().values()))
    if len(speeds) < total:
        outcome += f" ({len(speeds)} of {total} kernels timed)"
    return Verdict(target.target, target.show(value) + remark, outcome)


def judge_idioms(idioms: Idioms) -> Iterator[Verdict]:
    """The slowest CUDA form of each computation, against its `Range` form."""
    for name in COMPUTATIONS:
        target = f"CUDA idioms, {name}: each within 15% of Range's time"
        if faults := sum(form.computation == name for form in idioms.faults):
            yield Verdict(target, f"no right result for {faults} forms", "missed")
            continue
        worst = max(
            (form for form in idioms.seconds if form.computation == name and form.block), key=idioms.excess
        )
        excess = idioms.excess(worst)
        yield Verdict(target, f"{excess:+.0%} ({worst.label})", met_or_missed(excess <= 0.15))


def judge_latency(latencies: Latencies) -> Iterator[Verdict]:
    """The targets for start-up and small launches."""

    def judge(
        target: str, rival: Tool, field: str, compare: Callable[[float, float], tuple[str, bool]]
    ) -> Verdict:
        if TREADLE not in latencies.best or rival not in latencies.best:
            return Verdict(target)
        figure, met = compare(*(getattr(latencies.best[tool], field) for tool in (TREADLE, rival)))
        return Verdict(target, figure, met_or_missed(met))

    def share(bound: float) -> Callable[[float, float], tuple[str, bool]]:
        return lambda ours, theirs: (f"{ours / theirs:.1%}", ours <= bound * theirs)

    def ten_times(ours: float, theirs: float) -> tuple[str, bool]:
        return f"{theirs / ours:.1f}x", theirs >= 10 * ours

    def excess(ours: float, theirs: float) -> tuple[str, bool]:
        return f"{(ours - theirs) * 1e6:+.2f} µs", ours <= theirs + 0.5e-6

    yield judge("Import in at most 10% of Numba's time", NUMBA, "imported", share(0.1))
    yield judge("First compile at least 10x numba-dpex", DPEX, "first_compile", ten_times)
    yield judge("Later compile at least 10x numba-dpex", DPEX, "later_compile", ten_times)
    yield judge("Small launch within 0.5 µs of a serial Numba call", NUMBA, "launch", excess)
    yield judge("Peak memory at most 50% of Numba's", NUMBA, "memory", share(0.5))


def judge_gpu_latency(latencies: Latencies) -> Iterator[Verdict]:
    """The targets for launches and compiles on a GPU."""
    ours, theirs = map(latencies.best.get, (tools.ON_CUDA, tools.NUMBA_CUDA))
    for title, field, bound in (
        ("Launch", "launch", 5),
        ("First compile", "first_compile", 4),
        ("Later compile", "later_compile", 4),
    ):
        target = f"{title} on a GPU at least {bound}x numba-cuda"
        if ours and theirs:
            ratio = getattr(theirs, field) / getattr(ours, field)
            yield Verdict(target, f"{ratio:.1f}x", met_or_missed(ratio >= bound))
        else:
            yield Verdict(target)
