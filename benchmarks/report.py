"""The results as Markdown. Each function gives blocks, to be set apart by empty lines."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from benchmarks.idiom_forms import BLOCKS, COMPUTATIONS, IDIOMS, Form
from benchmarks.idioms import Idioms
from benchmarks.latency import Latencies
from benchmarks.targets import Verdict, speed
from benchmarks.throughput import Row, Throughput
from benchmarks.tools import DPEX, MEMORY, OPENCL, PEERS, Tool

# In the order of the fields of `Latency`, with the unit of each.
LATENCY_ROWS = (
    ("import after NumPy, ms", 1e-3),
    ("first compile and launch of a small kernel, ms", 1e-3),
    ("a later one, ms", 1e-3),
    ("launch with three small arrays, µs", 1e-6),
    ("peak memory for a first result, MiB", 2**20),
)


def kernels(throughput: Throughput) -> Iterator[str]:
    """Times, memory bandwidth, versions, and every reason for a gap."""
    tools = [tool for tool in throughput.versions if tool != MEMORY]
    comparisons = {"vs Intel": [OPENCL], "vs numba-dpex": [DPEX], "vs best peer": [*PEERS]}
    comparisons = {
        heading: rivals
        for heading, rivals in comparisons.items()
        if any(speed(row, rivals) for row in throughput.rows)
    }
    yield "## Kernels"
    yield _table(
        ["Best time, ms", *(tool.label for tool in tools), *comparisons],
        (
            [
                row.case.title,
                *(time(row, tool) for tool in tools),
                *(_ratio(speed(row, rivals)) for rivals in comparisons.values()),
            ]
            for row in throughput.rows
        ),
    )
    if streaming := [row for row in throughput.rows if MEMORY in row.seconds]:
        yield _table(
            ["Share of memory bandwidth", "Measured, GB/s", *(tool.label for tool in tools)],
            (_bandwidth(row, tools) for row in streaming),
        )
    notes = [f"{tool.label}: {version}" for tool, version in throughput.versions.items()]
    notes += _skipped(throughput.skipped)
    for row in throughput.rows:
        notes += (f"{tool.label} is wrong on {row.name}: {why}" for tool, why in row.wrong.items())
        notes += (f"{tool.label} failed on {row.name}: {why}" for tool, why in row.failed.items())
    yield _bullets(notes)


def idioms(outcome: Idioms) -> Iterator[str]:
    """A table for each computation."""
    yield "## CUDA idioms"
    headings = [f"{block} ({side}x{side})" for block, side in BLOCKS.items()]
    for name, computation in COMPUTATIONS.items():
        yield _table(
            [f"{computation.title}: ms by block size", "Range", *headings],
            (
                [
                    idiom,
                    _idiom_time(outcome, Form(name, idiom, min(BLOCKS)).baseline),
                    *(_idiom_time(outcome, Form(name, idiom, block)) for block in BLOCKS),
                ]
                for idiom in IDIOMS
            ),
        )
    if outcome.faults:
        yield _bullets(f"{form.computation}, {form.label}: {why}" for form, why in outcome.faults.items())


def latency(latencies: Latencies) -> Iterator[str]:
    """Start-up and small launches."""
    yield "## Latency"
    yield _table(
        ["Best of fresh processes", *(tool.label for tool in latencies.best)],
        (
            [title, *(number(best[field] / unit) for best in latencies.best.values())]
            for field, (title, unit) in enumerate(LATENCY_ROWS)
        ),
    )
    yield _bullets(["Numba compiles and calls a serial loop.", *_skipped(latencies.skipped)])


def targets(verdicts: Iterable[Verdict]) -> Iterator[str]:
    """Each target with its figure."""
    yield "## Targets"
    yield _table(["Target (checks on, geometric means)", "Measured", "Outcome"], verdicts)


def number(value: float) -> str:
    """Three significant digits or more, with no exponent."""
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def time(row: Row, tool: Tool) -> str:
    if tool in row.seconds:
        return number(row.seconds[tool] * 1e3)
    return "wrong" if tool in row.wrong else "failed" if tool in row.failed else ""


def _idiom_time(outcome: Idioms, form: Form) -> str:
    if form in outcome.faults:
        return "failed"
    compared = form.block and form.baseline in outcome.seconds
    return number(outcome.seconds[form] * 1e3) + (f" ({outcome.excess(form):+.0%})" if compared else "")


def _ratio(value: float | None) -> str:
    return f"{value:.2f}x" if value else ""


def _bandwidth(row: Row, tools: Sequence[Tool]) -> list[str]:
    least = row.seconds[MEMORY]
    shares = (f"{least / row.seconds[tool]:.0%}" if tool in row.seconds else "" for tool in tools)
    return [row.case.title, number(row.case.bytes_moved / least / 1e9), *shares]


def _skipped(reasons: dict[Tool, str]) -> list[str]:
    return [f"{tool.label} was skipped: {reason}" for tool, reason in reasons.items()]


def _bullets(notes: Iterable[str]) -> str:
    return "\n".join(f"- {textwrap.indent(note, '  ').strip()}" for note in notes)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded to read well in a terminal too."""
    lines = [heading, *rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first, *(":".rjust(width, "-") for width in widths)])
    padded = ([title.ljust(first), *map(str.rjust, cells, widths)] for title, *cells in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)
