"""Compares Treadle with CPython on random programs, one for each seed."""

import argparse
import os
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from .programs import FORMS
from .settings import ON_CPU, Setting, setting_of
from .shrink import shrink
from .worker import Job, Worker

# One seed in so many is also run at every setting of the CPU, and one in so many is explained.
EVERYWHERE_ONE_IN, EXPLAINED_ONE_IN = 1009, 101
PROGRESS_EVERY = 1000


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--count", type=int, default=1000, help="how many programs (default: 1000)")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes (default: 1)")
    parser.add_argument(
        "--setting",
        type=Setting.parse,
        metavar="DEVICE/ISA/WIDTH/LAYERS",
        help="such as opencl:0 or cpu:0/avx2/8 (default: each of the CPU's in turn)",
    )
    parser.add_argument(
        "--forms", type=lambda text: text.split(","), default=[*FORMS], help=f"any of {','.join(FORMS)}"
    )
    parser.add_argument(
        "--shrink", action="store_true", help="print the smallest form of each program that fails"
    )
    parser.add_argument("--stop", action="store_true", help="stop at the first that fails")
    return parser.parse_args()


class Run:
    def __init__(self, options):
        self.options, self.tally, self.lock = options, Counter(), threading.Lock()
        self.seeds = iter(range(options.seed, options.seed + options.count))

    def jobs(self, seed):
        setting = self.options.setting or setting_of(seed)
        yield Job(
            seed, setting, setting, self.options.forms, seed % EXPLAINED_ONE_IN == 0 and setting.width != "1"
        )
        if seed % EVERYWHERE_ONE_IN == EVERYWHERE_ONE_IN - 1 and not self.options.setting:
            yield from (Job(seed, setting, other, self.options.forms) for other in ON_CPU if other != setting)

    def work(self):
        with Worker() as worker:
            for seed in self.seeds:
                for job in self.jobs(seed):
                    problem, tally = worker.attempt(job)
                    if problem:
                        self.report(job, problem, worker)
                    with self.lock:
                        self.tally += tally + Counter(
                            [f"at {job.setting}", *["disagreements"] * bool(problem)]
                        )
                with self.lock:
                    self.tally["programs"] += 1
                    if self.tally["programs"] % PROGRESS_EVERY == 0:
                        print(self.tally["programs"], "programs", file=sys.stderr)
                if self.options.stop and self.tally["disagreements"]:
                    return

    def report(self, job, problem, worker):
        print(f"seed {job.origin} at {job.setting} {problem[:400]}", flush=True)
        if self.options.shrink:
            kind = problem.split()[0]
            smallest = shrink(job, lambda edited: (worker.attempt(edited)[0] or "").startswith(kind))
            print(f"{smallest.case()}\n{worker.attempt(smallest)[0]}\n", flush=True)


def main():
    run = Run(parse_options())
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(run.options.jobs) as pool:
        # Nothing is compiled twice, and PoCL would compile a kernel again for each shape of group.
        os.environ.update(TREADLE_CACHE="0", POCL_CACHE_DIR=folder, POCL_WORK_GROUP_SPECIALIZATION="0")
        try:
            for work in [pool.submit(run.work) for _ in range(run.options.jobs)]:
                work.result()
        finally:
            for _ in run.seeds:  # After Ctrl-C, this ends the others.
                pass
    for name, count in sorted(run.tally.items()):
        print(f"{count:9} {name}")
    return bool(run.tally["disagreements"])


if __name__ == "__main__":
    sys.exit(main())
