"""The section's tables, and its targets judged."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import markdown
from benchmarks.markdown import number
from benchmarks.programs.measure import Calls, Outcome, Pair
from benchmarks.tools import NUMBA, TREADLE
from benchmarks.verdicts import Verdict, met_or_missed, summarise

MILLISECOND, MEBIBYTE = 1e-3, 2**20
# In the order of the fields of `Calls`: a title, its unit, the target, and the gain that meets it.
CALL_ROWS = (
    (
        "import to a first parallel result, ms",
        1e-3,
        "Import to a first parallel result: at least 10x Numba",
        10,
    ),
    ("serial call with three small arrays, µs", 1e-6, "A serial call: at least 1x Numba", 1),
    ("parallel call with three small arrays, µs", 1e-6, "A small parallel call: at least 4x Numba", 4),
)


def tables(outcome: Outcome) -> Iterator[str]:
    """Blocks of Markdown."""
    yield "## Programs"
    yield markdown.table(
        ["Numba / Treadle", "Time, ms", "Gain", "With fastmath, ms", "Gain", "Compile, ms", "Peak, MiB"],
        (
            [
                name,
                *_timed(pair),
                *_timed(outcome.fastmath[name]),
                _both(pair, "compiling", MILLISECOND),
                _both(pair, "memory", MEBIBYTE),
            ]
            for name, pair in outcome.strict.items()
        ),
    )
    yield markdown.table(
        ["Matrix products: NumPy / Treadle", "Time, ms", "Gain"],
        ([name, *_timed(pair)] for name, pair in outcome.products.items()),
    )
    yield markdown.table(
        ["stumpy: Numba / Treadle", "First call, ms", "Warm, ms", "Gain"],
        ([name, _both(pair, "first", MILLISECOND), *_timed(pair)] for name, pair in outcome.profiles.items()),
    )
    yield markdown.table(
        ["Best of fresh processes", *(tool.label for tool in outcome.calls)],
        (
            [title, *(number(calls[field] / unit) for calls in outcome.calls.values())]
            for field, (title, unit, _, _) in enumerate(CALL_ROWS)
        ),
    )
    pairs = outcome.strict | outcome.products | outcome.profiles
    pairs |= {f"{name} with fastmath": pair for name, pair in outcome.fastmath.items()}
    notes = [f"{name}, {pair.fault}" for name, pair in pairs.items() if pair.fault] + markdown.skipped(
        outcome.skipped
    )
    if notes:
        yield markdown.bullets(notes)


def verdicts(outcome: Outcome) -> Iterator[Verdict]:
    """A gain is the rival's time or memory over Treadle's."""
    strict = outcome.strict
    yield _mean("Programs: mean at least 3x Numba", strict, "warm", 3)
    yield _worst("Programs: each at least 0.9x Numba", strict, "warm", 0.9)
    yield _mean("Programs with fastmath: mean at least 2x Numba", outcome.fastmath, "warm", 2)
    yield _mean("Programs: compiles at least 10x Numba in the mean", strict, "compiling", 10)
    yield _worst("Programs: Numba's peak memory at least 1x Treadle's on each", strict, "memory", 1)
    yield _worst("Matrix products: each within 10% of NumPy's time", outcome.products, "warm", 1 / 1.1)
    yield _judge(
        "stumpy gives Numba's results", outcome.profiles, "warm", lambda gains: (f"{len(gains)} right", True)
    )
    for field, (_, _, target, bound) in zip(Calls._fields, CALL_ROWS, strict=True):
        if {TREADLE, NUMBA} <= outcome.calls.keys():
            gain = getattr(outcome.calls[NUMBA], field) / getattr(outcome.calls[TREADLE], field)
            yield Verdict(target, markdown.ratio(gain), met_or_missed(gain >= bound))
        else:
            yield Verdict(target)


def _mean(target: str, pairs: dict[str, Pair], figure: str, bound: float) -> Verdict:
    return _judge(target, pairs, figure, partial(_assess, bound=bound, is_mean=True))


def _worst(target: str, pairs: dict[str, Pair], figure: str, bound: float) -> Verdict:
    return _judge(target, pairs, figure, partial(_assess, bound=bound, is_mean=False))


def _assess(gains: dict[str, float], bound: float, *, is_mean: bool) -> tuple[str, bool]:
    gain, remark = summarise(gains, is_mean=is_mean)
    return markdown.ratio(gain) + remark, gain >= bound


def _judge(
    target: str, pairs: dict[str, Pair], figure: str, assess: Callable[[dict[str, float]], tuple[str, bool]]
) -> Verdict:
    """A fault of Treadle's misses the target, whatever the other programs measure."""
    gains = {name: gain for name, pair in pairs.items() if (gain := pair.gain(figure))}
    faults = sum(pair.is_our_fault for pair in pairs.values())
    if not gains and not faults:
        return Verdict(target)
    shown, met = assess(gains) if gains else ("", False)
    if faults:
        return Verdict(target, shown, f"missed (no right result for {faults})")
    untimed = f" ({len(gains)} of {len(pairs)} timed)" if len(gains) < len(pairs) else ""
    return Verdict(target, shown, met_or_missed(met) + untimed)


def _timed(pair: Pair) -> tuple[str, str]:
    return _both(pair, "warm", MILLISECOND), markdown.ratio(pair.gain("warm"))


def _both(pair: Pair, figure: str, unit: float) -> str:
    if not pair.theirs:
        return ""
    sides = pair.theirs, pair.ours
    return " / ".join(number(getattr(side, figure) / unit) if side else "failed" for side in sides)
