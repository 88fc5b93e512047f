"""A quick look at some shapes, or at other lengths."""

import argparse
import sys

from benchmarks.scaling.section import LENGTHS, section
from benchmarks.scaling.shapes import SHAPES

parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"any of: {', '.join(SHAPES)}")
parser.add_argument("--lines", nargs="+", type=int, default=LENGTHS, help="two lengths or more")
options = parser.parse_args()
if unknown := set(options.shapes) - set(SHAPES):
    parser.error(f"there is no shape {min(unknown)!r}")
if len(options.lines) < 2:
    parser.error("growth needs two lengths")
outcome = section(1, options.shapes or SHAPES, sorted(options.lines))
print(*outcome.blocks, sep="\n\n")
sys.exit(outcome.is_faulty)
