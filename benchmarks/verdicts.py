"""What every section gives the report, and how it judges its figures."""

from collections.abc import Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.tools import Tool


class Verdict(NamedTuple):
    """A line of the table of targets."""

    target: str
    figure: str = ""
    outcome: str = "not measured"


class Section(NamedTuple):
    blocks: list[str]
    verdicts: list[Verdict]
    is_faulty: bool
    """Whether Treadle failed, was wrong, or did not start where its peer did."""


def speed_beside(seconds: Mapping[Tool, float], rivals: Sequence[Tool], ours: Tool) -> float | None:
    """How many times as fast Treadle is as the fastest of the rivals, if both were timed."""
    times = [seconds[rival] for rival in rivals if rival in seconds]
    return min(times) / seconds[ours] if times and ours in seconds else None


def summarise(figures: Mapping[str, float], *, is_mean: bool, is_limit: bool = False) -> tuple[float, str]:
    """The geometric mean, or else the worst, which a remark names. Under a limit, that is the greatest."""
    if is_mean:
        return geometric_mean(figures.values()), ""
    worst = (max if is_limit else min)(figures, key=figures.__getitem__)
    return figures[worst], f" ({worst})"


def met_or_missed(met: bool) -> str:
    return "met" if met else "missed"
