"""The pieces that every section's report is made of."""

import textwrap
from collections.abc import Iterable, Sequence

from benchmarks.tools import Tool


def number(value: float) -> str:
    """Three significant digits or more, with no exponent."""
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def ratio(value: float | None) -> str:
    return f"{value:.2f}x" if value else ""


def skipped(reasons: dict[Tool, str]) -> list[str]:
    return [f"{tool.label} was skipped: {reason}" for tool, reason in reasons.items()]


def bullets(notes: Iterable[str]) -> str:
    return "\n".join(f"- {textwrap.indent(note, '  ').strip()}" for note in notes)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded to read well in a terminal too."""
    lines = [heading, *rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first, *(":".rjust(width, "-") for width in widths)])
    padded = ([title.ljust(first), *map(str.rjust, cells, widths)] for title, *cells in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)
