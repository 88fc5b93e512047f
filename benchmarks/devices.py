"""The sections that put Treadle on another device than the CPU, beside one peer on the same device."""

from collections.abc import Callable, Sequence
from functools import partial

from benchmarks import latency, report, targets, throughput
from benchmarks.case import Case
from benchmarks.tools import NUMBA_CUDA, ON_CUDA
from benchmarks.verdicts import Section


def _kernels(title: str, speeds: Sequence[targets.Speed], chosen: dict[str, Case], rounds: int) -> Section:
    pairs = {target.ours: target.rivals[0] for target in speeds}
    times = throughput.measure(chosen, [tool for pair in pairs.items() for tool in pair], rounds)
    faulty = {tool for row in times.rows for tool in row.wrong | row.failed}
    faulty |= {ours for ours in times.skipped if pairs.get(ours) in times.versions}
    started = {ours: theirs for ours, theirs in pairs.items() if {ours, theirs} & {*times.versions}}
    return Section(
        [f"## {title}", *report.pairs(times, started)],
        [*targets.judge_throughput(times, speeds)],
        bool(faulty & {*pairs}),
    )


def _gpu_latency(_: dict[str, Case], rounds: int) -> Section:
    latencies = latency.measure((ON_CUDA, NUMBA_CUDA), rounds)
    is_faulty = ON_CUDA in latencies.skipped and NUMBA_CUDA in latencies.best
    return Section([*report.latency(latencies)], [*targets.judge_gpu_latency(latencies)], is_faulty)


SECTIONS: dict[str, Callable[[dict[str, Case], int], Section]] = {
    "opencl": partial(_kernels, "Treadle on OpenCL", targets.OPENCL_SPEEDS),
    "gpu": partial(_kernels, "Kernels on the GPU", targets.GPU_SPEEDS),
    "gpu-latency": _gpu_latency,
}
