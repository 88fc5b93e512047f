"""Rewrites the list at the end of `docs/numpy.md` from the library's overloads.

Run it with `python tools/list_numpy.py`.
"""

import ast
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
LIBRARY = ROOT / "crates/treadle-front/library"
PAGE = ROOT / "docs/numpy.md"
MARK = "<!-- The rest is written by tools/list_numpy.py. -->\n"
LINE_LENGTH = 110

# Each heading has the modules and packages of the library that it covers.
TOPICS = {
    "Making arrays": "constructors containers.to_arrays routines.grids routines.windows",
    "Shapes and views": "arrays axes iterators shapes routines.strides",
    "Elementwise functions": "numpy_arithmetic numpy_floats math_floats math_complex math_integers",
    "Reductions and cumulative functions": "reductions extremes scans",
    "Selecting and comparing": "selections routines.logic",
    "Joining and rearranging": "routines.joins routines.rearranging routines.triangles",
    "Sorting, searching and sets": "routines.sorting routines.searching routines.sets",
    "Statistics": "routines.quantiles routines.histograms routines.statistics",
    "Differences and polynomials": "routines.differences routines.polynomials",
    "Linear algebra": "linear_algebra",
    "Random numbers": "sampling",
}
OTHER = "Other"
# Other classes have methods in the same modules. NumPy 2 dropped `ptp`.
ARRAY_NAMES = {*dir(np.ndarray), "ptp"}


def page() -> str:
    """The page as it should be."""
    entries: dict[str, dict[str, list[str]]] = {topic: defaultdict(list) for topic in (*TOPICS, OTHER)}
    for path in sorted(LIBRARY.rglob("*.py")):
        topic = _topic(path.relative_to(LIBRARY).with_suffix("").parts)
        for name, options in _overloads(path, has_array_methods=topic != OTHER):
            entries[topic][name] += options
    sections = (f"\n### {topic}\n\n{_paragraph(names)}\n" for topic, names in entries.items() if names)
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "".join(sections)


def _topic(parts: tuple[str, ...]) -> str:
    names = {parts[0], ".".join(parts)}
    return next((topic for topic, modules in TOPICS.items() if names & {*modules.split()}), OTHER)


def _overloads(path: Path, has_array_methods: bool) -> Iterator[tuple[str, list[str]]]:
    """Each name as the page shows it, with its optional parameters."""
    for function in ast.parse(path.read_text(encoding="utf-8")).body:
        if not isinstance(function, ast.FunctionDef):
            continue
        signature = function.args
        optional = signature.args[max(len(signature.args) - len(signature.defaults), 0) :]
        options = [parameter.arg for parameter in optional + signature.kwonlyargs]
        for call in (decorator for decorator in function.decorator_list if isinstance(decorator, ast.Call)):
            for name in map(ast.literal_eval, call.args):
                if ast.unparse(call.func) in ("overload_method", "overload_attribute"):
                    if has_array_methods and name in ARRAY_NAMES:
                        yield f".{name}", options
                elif name.startswith("numpy."):
                    yield "np" + name.removeprefix("numpy"), options
                elif name.startswith("random."):
                    yield name, options


def _paragraph(entries: dict[str, list[str]]) -> str:
    """A method that has a function's name is marked on the function."""
    shown = []
    for name, options in sorted(entries.items()):
        if f"np{name}" not in entries:
            mark = "†" if name.startswith("np.") and name.removeprefix("np") in entries else ""
            listed = f"({','.join(dict.fromkeys(options))})" if options else ""
            shown.append(f"`{name.removeprefix('np.') if '.random.' not in name else name}{listed}`{mark}")
    return textwrap.fill(", ".join(shown), LINE_LENGTH, break_long_words=False, break_on_hyphens=False)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
