"""The two sections of the report, with their targets."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from benchmarks import markdown
from benchmarks.algorithms.cases import CASES, DISTRIBUTIONS
from benchmarks.algorithms.measure import LARGE, SIZES, SMALL, STREAMING, Outcome, Row, measure, problems
from benchmarks.algorithms.runners import CUPY, MEMORY, NUMPY, OMP, ON_CUDA, TBB, TREADLE
from benchmarks.markdown import number
from benchmarks.tools import Tool
from benchmarks.verdicts import Section, Verdict, met_or_missed, speed_beside, summarise

PEERS = (NUMPY, OMP, TBB)
SORTS = ("sort_u32", "sort_f64", "sort_by_key")
SCANS = ("scan_i64", "scan_f64")
ON_GPU = ("sum", "scan_f64", "copy_if", "sort_u32")
# Far more than a GPU's cache holds, and enough that the cost of a call hardly counts.
GPU_SIZE = 2**26
# Compiling and the threads' own buffers add this share of an input to the peak.
MEMORY_SLACK = 0.25


def on_cpu(
    rounds: int,
    names: Iterable[str] = CASES,
    sizes: Sequence[int] = SIZES,
    distributions: Sequence[str] = tuple(DISTRIBUTIONS),
    peers: Sequence[Tool] = PEERS,
) -> Section:
    outcome = measure(problems(names, sizes, distributions), [TREADLE, *peers, MEMORY], rounds)
    blocks = ["## Algorithms", *_tables(outcome, TREADLE, peers)]
    is_faulty = TREADLE in outcome.skipped or any(TREADLE in row.faults for row in outcome.rows)
    return Section(blocks, [*_cpu_verdicts(outcome.rows)], is_faulty)


def on_gpu(rounds: int) -> Section:
    outcome = measure(problems(ON_GPU, [GPU_SIZE], ["uniform"]), [ON_CUDA, CUPY], rounds)
    verdicts = [
        _judge(
            f"{CASES[name].title} on a GPU at least 0.9x CuPy",
            [row for row in outcome.rows if row.problem.name == name],
            lambda row: speed_beside(row.seconds, [CUPY], ON_CUDA),
            0.9,
        )
        for name in ON_GPU
    ]
    is_faulty = any(ON_CUDA not in row.seconds for row in outcome.rows)
    return Section(["## Algorithms on the GPU", *_tables(outcome, ON_CUDA, [CUPY])], verdicts, is_faulty)


def _tables(outcome: Outcome, ours: Tool, peers: Sequence[Tool]) -> Iterator[str]:
    for size in sorted({row.problem.size for row in outcome.rows}):
        rows = [row for row in outcome.rows if row.problem.size == size]
        tools = [tool for tool in outcome.versions if any(tool in row.seconds for row in rows)]
        unit, scale = ("ms", 1e3) if size >= LARGE else ("µs", 1e6)
        yield markdown.table(
            [f"{size:,} elements, {unit}", "Data", *(tool.label for tool in tools), "vs best peer"],
            (
                [
                    CASES[row.problem.name].title,
                    row.problem.distribution,
                    *(number(row.seconds[tool] * scale) if tool in row.seconds else "" for tool in tools),
                    markdown.ratio(speed_beside(row.seconds, peers, ours)),
                ]
                for row in rows
            ),
        )
    notes = [f"{tool.label}: {version}" for tool, version in outcome.versions.items()]
    for row in outcome.rows:
        notes += (
            f"{_label(row)}, {row.problem.size}: {tool.label} {why}" for tool, why in row.faults.items()
        )
    yield markdown.bullets([*notes, *markdown.skipped(outcome.skipped)])


def _cpu_verdicts(rows: list[Row]) -> Iterator[Verdict]:
    def large(names: Iterable[str]) -> list[Row]:
        return [row for row in rows if row.problem.size == LARGE and row.problem.name in names]

    def against(*rivals: Tool) -> Callable[[Row], float | None]:
        return lambda row: speed_beside(row.seconds, rivals, TREADLE)

    def excess(row: Row) -> float | None:
        return (row.seconds[TREADLE] - row.seconds[NUMPY]) * 1e6 if NUMPY in row.seconds else None

    everything, small = large(CASES), [row for row in rows if row.problem.size == SMALL]
    yield _judge("Algorithms: mean at least 2x the best peer", everything, against(*PEERS), 2, is_mean=True)
    yield _judge("Algorithms: each at least 1x its best peer", everything, against(*PEERS), 1)
    yield _judge("Sorts: each at least 1.5x NumPy", large(SORTS[:2]), against(NUMPY), 1.5)
    target = "Reduce, scan and compaction: each at 80% of memory bandwidth"
    yield _judge(target, large(STREAMING), against(MEMORY), 0.8, "{:.0%}")
    target = "100 elements: each call within 2 µs of NumPy's"
    yield _judge(target, small, excess, 2, "{:+.2f} µs", is_limit=True)
    for target, names, copies in (
        ("Sorts: at most one extra copy", SORTS, 1),
        ("Scans: no extra copy", SCANS, 0),
    ):
        limit = copies + MEMORY_SLACK
        yield _judge(target, large(names), lambda row: row.extra_copies, limit, "{:.2f}", is_limit=True)


def _judge(
    target: str,
    rows: list[Row],
    figure: Callable[[Row], float | None],
    bound: float,
    form: str = "{:.2f}x",
    *,
    is_mean: bool = False,
    is_limit: bool = False,
) -> Verdict:
    """By the worst row or the mean. `bound` is the least that the figure may be, unless it `is_limit`."""
    if faulty := [row for row in rows if not {TREADLE, ON_CUDA} & {*row.seconds}]:
        return Verdict(target, f"no right result for {_label(faulty[0])}", "missed")
    figures = {_label(row): value for row in rows if (value := figure(row)) is not None}
    if not figures:
        return Verdict(target)
    value, remark = summarise(figures, is_mean=is_mean, is_limit=is_limit)
    return Verdict(
        target, form.format(value) + remark, met_or_missed(value <= bound if is_limit else value >= bound)
    )


def _label(row: Row) -> str:
    return f"{row.problem.name}, {row.problem.distribution}"
