"""A quick look at some algorithms on the CPU."""

import argparse
import sys

from benchmarks import report
from benchmarks.algorithms import sections
from benchmarks.algorithms.cases import CASES, DISTRIBUTIONS
from benchmarks.algorithms.measure import LARGE
from benchmarks.algorithms.runners import NUMPY


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.algorithms", description=__doc__)
    parser.add_argument("names", nargs="+", choices=CASES, metavar="NAME", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--sizes", nargs="+", type=int, default=[LARGE], metavar="N")
    parser.add_argument("--data", nargs="+", choices=DISTRIBUTIONS, default=["uniform"])
    parser.add_argument("--thrust", action="store_true", help="time it too, and not only NumPy")
    options = parser.parse_args()
    peers = sections.PEERS if options.thrust else [NUMPY]
    section = sections.on_cpu(5, options.names, options.sizes, options.data, peers)
    print(*section.blocks, *report.targets(one for one in section.verdicts if one.figure), sep="\n\n")
    return int(section.is_faulty)


if __name__ == "__main__":
    sys.exit(main())
