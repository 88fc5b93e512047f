"""The kernels' times as a picture: one panel for each."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks import machine, report
from benchmarks.throughput import Row, Throughput
from benchmarks.tools import MEMORY, TREADLE, UNCHECKED, Tool

COLUMNS = 3
COLOURS = {TREADLE: "#c2410c", UNCHECKED: "#f5b78c", MEMORY: "#cfd6de"}
PEER_COLOUR = "#64748b"


def draw(throughput: Throughput, path: Path) -> None:
    """Writes the picture, in the format that the path's suffix names."""
    columns = min(COLUMNS, len(throughput.rows))
    lines = math.ceil(len(throughput.rows) / columns)
    figure = Figure(figsize=(4.8 * columns, 0.6 + 2.2 * lines), layout="constrained")
    figure.suptitle(f"Milliseconds a launch: shorter is better\n{machine.describe()}")
    for position, row in enumerate(throughput.rows, start=1):
        tools = [tool for tool in throughput.versions if getattr(row.case, tool.form)]
        _panel(figure.add_subplot(lines, columns, position), row, tools)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def _panel(axes: Axes, row: Row, tools: list[Tool]) -> None:
    bars = axes.barh(
        [tool.label for tool in tools],
        [row.seconds.get(tool, 0.0) for tool in tools],
        color=[COLOURS.get(tool, PEER_COLOUR) for tool in tools],
    )
    axes.bar_label(bars, [report.time(row, tool) for tool in tools], padding=3, fontsize=9)
    axes.set_title(row.case.title, loc="left", fontsize=10, fontweight="bold")
    axes.set_xlim(0, 1.15 * max(row.seconds.values(), default=1.0))
    axes.set_xticks([])
    axes.invert_yaxis()
    axes.tick_params(length=0, labelsize=9)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
