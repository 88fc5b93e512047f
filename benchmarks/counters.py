"""Reading an event set, beside PAPI 7.2. Run as a module, this times the two from Python."""

import ctypes
import statistics
import sys
import timeit

from benchmarks import markdown
from benchmarks.environments import PAPI, UnavailableError, run
from benchmarks.markdown import number, ratio
from benchmarks.verdicts import Section, Verdict, met_or_missed

LIBRARY = PAPI.folder / "lib/libpapi.so"
PAPI_VERSION = 0x0702_0000
TURNS, READS = 400, 250
TARGET = "Reading an event set is no slower than PAPI's"

SOFTWARE = ("perf::PAGE-FAULTS", "perf::TASK-CLOCK", "perf::MINOR-FAULTS", "perf::MAJOR-FAULTS")
HARDWARE = ("PAPI_TOT_INS", "PAPI_TOT_CYC")
NATIVE = ("cargo", "run", "--quiet", "--release", "--package", "treadle-counters", "--example", "beside_papi")


def section(rounds: int) -> Section:
    """For each case, the median process, in which the two took turns."""
    from treadle import counters

    print("timing the counters", file=sys.stderr)
    opening = {event.name for event in counters.available("perf") if event.is_available}
    reason = PAPI.why_missing() or ("" if "perf:page-faults" in opening else "perf events do not open here")
    if reason:
        return Section(["## Counters", f"PAPI was skipped: {reason}"], [Verdict(TARGET)], False)
    sets = {"1 event": SOFTWARE[:1], "2 events": SOFTWARE[:2], "4 events": SOFTWARE}
    sets |= {"2 hardware events": HARDWARE} if opening >= {*HARDWARE} else {}
    cases = {f"Rust and C, {name}": (*NATIVE, str(LIBRARY), "0", *events) for name, events in sets.items()}
    cases["Rust and C, 2 events, 3 idle workers"] = (*NATIVE, str(LIBRARY), "3", *SOFTWARE[:2])
    cases |= {f"Python, {name}": (sys.executable, "-m", __name__, *events) for name, events in sets.items()}
    times = {}
    for name, command in cases.items():
        try:
            pairs = [[*map(float, run(*command).split())] for _ in range(rounds)]
        except UnavailableError as error:
            return Section(["## Counters", f"{name} failed: {error}"], [Verdict(TARGET)], True)
        times[name] = sorted(pairs, key=lambda pair: pair[1] / pair[0])[rounds // 2]
    rows = [
        [name, number(ours * 1e9), number(theirs * 1e9), ratio(theirs / ours)]
        for name, (ours, theirs) in times.items()
    ]
    least = min(theirs / ours for ours, theirs in times.values())
    table = markdown.table(["ns for a read", "Treadle", "PAPI", "Speed"], rows)
    return Section(["## Counters", table], [Verdict(TARGET, ratio(least), met_or_missed(least >= 1))], False)


def _from_python(events: list[str]) -> list[float]:
    """PAPI is called as cheaply as ctypes can: it keeps the GIL, and its values stay in a C array."""
    from treadle.counters import EventSet

    papi, handle = ctypes.PyDLL(str(LIBRARY)), ctypes.c_int(-1)
    failed = papi.PAPI_library_init(PAPI_VERSION) != PAPI_VERSION or papi.PAPI_create_eventset(
        ctypes.byref(handle)
    )
    if (
        failed
        or any(papi.PAPI_add_named_event(handle, name.encode()) for name in events)
        or papi.PAPI_start(handle)
    ):
        sys.exit("PAPI cannot count the events")
    ours = EventSet(*events)
    ours.start()
    values = (ctypes.c_longlong * len(events))()
    names = {"ours": ours.read, "theirs": papi.PAPI_read, "handle": handle.value, "values": values}
    timers = [timeit.Timer(call, globals=names) for call in ("ours()", "theirs(handle, values)")]
    turns = [[timer.timeit(READS) / READS for timer in timers] for _ in range(TURNS)]
    return [statistics.median(side) for side in zip(*turns, strict=True)]


if __name__ == "__main__":
    print(*_from_python(sys.argv[1:]))
