"""The results as Markdown. Each function gives blocks, to be set apart by empty lines."""

from collections.abc import Iterable, Iterator, Sequence

from benchmarks import markdown
from benchmarks.idiom_forms import BLOCKS, COMPUTATIONS, IDIOMS, Form
from benchmarks.idioms import Idioms
from benchmarks.latency import Latencies
from benchmarks.markdown import number
from benchmarks.targets import speed
from benchmarks.throughput import Row, Throughput
from benchmarks.tools import DPEX, MEMORY, NUMBA, OPENCL, PEERS, Tool
from benchmarks.verdicts import Verdict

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
    yield markdown.table(
        ["Best time, ms", *(tool.label for tool in tools), *comparisons],
        (
            [
                row.case.title,
                *(time(row, tool) for tool in tools),
                *(markdown.ratio(speed(row, rivals)) for rivals in comparisons.values()),
            ]
            for row in throughput.rows
        ),
    )
    if streaming := [row for row in throughput.rows if MEMORY in row.seconds]:
        yield markdown.table(
            ["Share of memory bandwidth", "Measured, GB/s", *(tool.label for tool in tools)],
            (_bandwidth(row, tools) for row in streaming),
        )
    yield _notes(throughput)


def pairs(throughput: Throughput, peers: dict[Tool, Tool], ratio: str = "Speed") -> Iterator[str]:
    """Treadle on some devices, each with its peer."""

    def cells(row: Row) -> Iterator[str]:
        for ours, theirs in peers.items():
            yield from (
                time(row, ours, 1e-6),
                time(row, theirs, 1e-6),
                markdown.ratio(speed(row, [theirs], ours)),
            )

    if peers:
        headings = (text for ours, theirs in peers.items() for text in (ours.label, theirs.label, ratio))
        yield markdown.table(
            ["Best time, µs", *headings], ([row.case.title, *cells(row)] for row in throughput.rows)
        )
    yield _notes(throughput)


def _notes(throughput: Throughput) -> str:
    """Versions, and every reason for a gap."""
    lines = [f"{tool.label}: {version}" for tool, version in throughput.versions.items()]
    lines += markdown.skipped(throughput.skipped)
    for row in throughput.rows:
        lines += (f"{tool.label} is wrong on {row.name}: {why}" for tool, why in row.wrong.items())
        lines += (f"{tool.label} failed on {row.name}: {why}" for tool, why in row.failed.items())
    return markdown.bullets(lines)


def idioms(outcome: Idioms) -> Iterator[str]:
    """A table for each computation."""
    yield "## CUDA idioms"
    headings = [f"{block} ({side}x{side})" for block, side in BLOCKS.items()]
    for name, computation in COMPUTATIONS.items():
        yield markdown.table(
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
        yield markdown.bullets(
            f"{form.computation}, {form.label}: {why}" for form, why in outcome.faults.items()
        )


def latency(latencies: Latencies) -> Iterator[str]:
    """Start-up and small launches."""
    yield "## Latency"
    yield markdown.table(
        ["Best of fresh processes", *(tool.label for tool in latencies.best)],
        (
            [title, *(number(best[field] / unit) for best in latencies.best.values())]
            for field, (title, unit) in enumerate(LATENCY_ROWS)
        ),
    )
    serial = ["Numba compiles and calls a serial loop."] if NUMBA in latencies.best else []
    if notes := [*serial, *markdown.skipped(latencies.skipped)]:
        yield markdown.bullets(notes)


def targets(verdicts: Iterable[Verdict]) -> Iterator[str]:
    """Each target with its figure."""
    yield "## Targets"
    yield markdown.table(["Target (checks on, geometric means)", "Measured", "Outcome"], verdicts)


def time(row: Row, tool: Tool, unit: float = 1e-3) -> str:
    if tool in row.seconds:
        return number(row.seconds[tool] / unit)
    return "wrong" if tool in row.wrong else "failed" if tool in row.failed else ""


def _idiom_time(outcome: Idioms, form: Form) -> str:
    if form in outcome.faults:
        return "failed"
    compared = form.block and form.baseline in outcome.seconds
    return number(outcome.seconds[form] * 1e3) + (f" ({outcome.excess(form):+.0%})" if compared else "")


def _bandwidth(row: Row, tools: Sequence[Tool]) -> list[str]:
    least = row.seconds[MEMORY]
    shares = (f"{least / row.seconds[tool]:.0%}" if tool in row.seconds else "" for tool in tools)
    return [row.case.title, number(row.case.bytes_moved / least / 1e9), *shares]
