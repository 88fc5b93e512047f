"""The section's table, and its targets judged."""

import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

from benchmarks import machine, markdown
from benchmarks.corners.catalogue import FAMILIES, FORMS, HELD_TO_AVX2, LAYOUTS, RUNNERS, SIZES, TREADLE
from benchmarks.corners.measure import Row, measure, started
from benchmarks.verdicts import Section, Verdict, met_or_missed

LEAST, MEAN = 0.9, 2.0
LONGEST_REASON = 300
WAYS = [(size, layout) for size in SIZES for layout in LAYOUTS]


def section(rounds: int) -> Section:
    runs = {"Corners": RUNNERS}
    if machine.targets().name == "AVX-512":
        runs["Corners, held to AVX2"] = HELD_TO_AVX2
    blocks, verdicts, is_faulty = [], [], False
    for title, runners in runs.items():
        with started(runners) as workers, tempfile.TemporaryDirectory() as folder:
            rows = [row for name in FAMILIES for row in measure(name, workers, Path(folder), rounds)]
        blocks += [f"## {title}", *tables(rows)]
        verdicts += _verdicts(title, rows)
        is_faulty |= has_faults(rows)
    return Section(blocks, verdicts, is_faulty)


def has_faults(rows: Sequence[Row]) -> bool:
    return any(TREADLE.name in row.faults for row in rows)


def tables(rows: Sequence[Row]) -> Iterator[str]:
    """Blocks of Markdown. A gain is the fastest peer's time over Treadle's."""
    groups = {name: [row for row in rows if row.variant.name == name] for name in FAMILIES}
    groups |= {f"All of `{f}`": [row for row in rows if FAMILIES[row.variant.name] == f] for f in FORMS}
    groups["All"] = [*rows]
    yield markdown.table(
        ["Gain on the fastest peer", *map(" ".join, WAYS), "Mean", "Peer for C: small, µs", "large, ms"],
        (
            [
                title,
                *(_mean([row for row in group if row.variant[1:] == way]) for way in WAYS),
                _mean(group),
                *(_rival(group, size) if title in FAMILIES else "" for size in SIZES),
            ]
            for title, group in groups.items()
            if group
        ),
    )
    # A tool that cannot start would otherwise say so for each variant.
    faults: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        for tool, reason in row.faults.items():
            faults.setdefault((tool, textwrap.shorten(reason, LONGEST_REASON)), []).append(
                " ".join(row.variant)
            )
    if faults:
        yield markdown.bullets(
            f"{tool}, on {first}{f' and {len(rest)} more' if rest else ''}: {reason}"
            for (tool, reason), (first, *rest) in faults.items()
        )


def _mean(rows: Sequence[Row]) -> str:
    gains = [row.gain for row in rows if row.gain]
    return "failed" if has_faults(rows) else markdown.ratio(geometric_mean(gains) if gains else None)


def _rival(rows: Sequence[Row], size: str) -> str:
    for row in rows:
        if row.variant[1:] == (size, "C") and row.rival:
            return (
                f"{row.rival} {markdown.number(row.seconds[row.rival] * (1e6 if size == 'small' else 1e3))}"
            )
    return ""


def _verdicts(title: str, rows: Sequence[Row]) -> list[Verdict]:
    mean_target = f"{title}: mean at least {MEAN:g}x the fastest peer"
    each_target = f"{title}: each at least {LEAST:g}x the fastest peer"
    gains = {row.variant: row.gain for row in rows if row.gain}
    if not gains:
        return [Verdict(mean_target), Verdict(each_target)]
    is_sound = not has_faults(rows)
    mean, worst = geometric_mean(gains.values()), min(gains, key=gains.__getitem__)
    under = sum(gain < LEAST for gain in gains.values())
    return [
        Verdict(mean_target, markdown.ratio(mean), met_or_missed(is_sound and mean >= MEAN)),
        Verdict(
            each_target,
            f"{markdown.ratio(gains[worst])} ({', '.join(worst)}); {under} of {len(gains)} under",
            met_or_missed(is_sound and not under),
        ),
    ]
