"""The source text of functions.

Text is taken when a function is decorated. It is used only if compiling it gives that function's own
code object, so an edit to the file can never change what runs.
"""

import linecache
import sys
import warnings
import weakref
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import accumulate, count
from opcode import EXTENDED_ARG, opmap
from types import CodeType, FunctionType, ModuleType
from typing import Any, ClassVar

from .errors import UnsupportedError

# The first line, last line and UTF-8 column of a `def` statement or a lambda.
_Position = tuple[int, int, int | None]

# Where the globals of an unpickled function keep what came with it: texts by file, and overloads.
CARRIED_TEXTS, CARRIED_OVERLOADS = "__treadle_texts__", "__treadle_overloads__"

_ALLOW_TOP_LEVEL_AWAIT = 0x2000
_FUTURE_ANNOTATIONS = 0x1000000
# Code objects are equal whatever their files.
_SILENT_FILE = "<text that treadle checks>"


class Definition:
    """A function, and the versions of its file that had been seen when it was decorated."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self._versions = remember_file(function)

    def locate(self) -> tuple[str, int, str, int]:
        """The file, the number of a line, the text from there, and the byte at which the function starts."""
        code, file = self.function.__code__, _file_of(self.function)
        for version in self._versions:
            if position := version.find(self.function):
                first, last, column = position
                if column is None:
                    raise UnsupportedError("Treadle needs the columns that `-X no_debug_ranges` removes")
                if column == 0 and code.co_name != "<lambda>":
                    return file, first, "\n".join(version.rows[first - 1 : last]) + "\n", 0
                # Anything but a top-level `def` parses only with the text around it.
                return file, 1, version.text, version.offsets[first - 1] + column

        name = f"`{code.co_name}` ({file}:{code.co_firstlineno})"
        if self._versions and not file.startswith("<"):
            problem = f"the text of {name} is not the code that Python is running: if the file has been"
            problem += " edited, reload it; if the code is generated,"
        else:
            problem = f"Python kept no source for {name}: define it in a file or a notebook, send it to"
            problem += " a worker inside a `treadle.portable` function, or"
        raise UnsupportedError(f"{problem} pass its text to `treadle.from_source`")

    def overloads(self) -> list[object]:
        """Those that came with the function, if it came from another process."""
        return list(self.function.__globals__.get(CARRIED_OVERLOADS, ()))

    def defaults(self) -> list[tuple[str, object]]:
        """The parameters that have defaults, with their values."""
        last_first = zip(self._parameters()[::-1], (self.function.__defaults__ or ())[::-1], strict=False)
        return [*last_first, *(self.function.__kwdefaults__ or {}).items()]

    def describe_parameter(self, position: int) -> str:
        """What a message calls the positional argument at `position`."""
        code, names = self.function.__code__, self._parameters()
        name = f"`{names[position]}`" if position < len(names) else str(position + 1)
        return f"argument {name} of `{code.co_name}` ({code.co_filename}:{code.co_firstlineno})"

    def _parameters(self) -> tuple[str, ...]:
        code = self.function.__code__
        return code.co_varnames[: code.co_argcount]


class _Version:
    """The text of a file at one time. Each way of compiling it is tried once at most."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.text = "".join(lines).replace("\r\n", "\n")
        self._indexes: dict[object, dict[CodeType, _Position]] = {}

    @cached_property
    def rows(self) -> list[str]:
        """The lines that Python counts, without their ends."""
        return self.text.split("\n")

    @cached_property
    def offsets(self) -> list[int]:
        """The byte at which each row starts."""
        return [0, *accumulate(len(row.encode()) + 1 for row in self.rows)]

    def find(self, function: FunctionType) -> _Position | None:
        code = function.__code__
        key = _comparable(code)
        flags = code.co_flags & _FUTURE_ANNOTATIONS | _ALLOW_TOP_LEVEL_AWAIT
        for split in (_whole_file, _rewritten_by_pytest, _statement_by_statement):
            if (split, flags) not in self._indexes:
                # The text has given its warnings once. `catch_warnings` is not safe in threads.
                warnings.filterwarnings("ignore", module=_SILENT_FILE)
                try:
                    modules = [
                        compile(unit, _SILENT_FILE, "exec", flags, dont_inherit=True)
                        for unit in split(self.text, function.__globals__)
                    ]
                except (SyntaxError, ValueError):
                    modules = []
                self._indexes[split, flags] = dict(pair for module in modules for pair in _functions(module))
            if position := self._indexes[split, flags].get(key):
                return position
        return None


def _whole_file(text: str, namespace: dict[str, Any]) -> Iterator[Any]:
    yield text


def _rewritten_by_pytest(text: str, namespace: dict[str, Any]) -> Iterator[Any]:
    if rewriter := namespace.get("@pytest_ar"):
        import ast

        tree = ast.parse(text, _SILENT_FILE)
        config = getattr(namespace.get("__loader__"), "config", None)
        rewriter.rewrite_asserts(tree, text.encode(), namespace.get("__file__"), config)
        yield tree


def _statement_by_statement(text: str, namespace: dict[str, Any]) -> Iterator[Any]:
    """As IPython runs a cell. The bytecode differs, because it depends on the imports in sight."""
    import ast

    for statement in ast.parse(text, _SILENT_FILE).body:
        yield ast.Module([statement], [])


def _functions(parent: CodeType) -> Iterator[tuple[CodeType, _Position]]:
    """Each code object under `parent`. The instruction that loads one has its exact position."""
    constants, bytecode, load = parent.co_consts, parent.co_code, opmap["LOAD_CONST"]
    if CodeType not in map(type, constants):
        return
    argument = 0
    for opcode, byte, position in zip(bytecode[::2], bytecode[1::2], parent.co_positions(), strict=False):
        argument = argument << 8 | byte
        if opcode == load and isinstance(child := constants[argument], CodeType):
            first, last, column, _ = position
            yield _comparable(child), (first or 1, last or 1, column)
            yield from _functions(child)
        if opcode != EXTENDED_ARG:
            argument = 0


def _comparable(constant: Any) -> Any:
    """`constant` with text in place of each NaN in it, since a NaN is not equal to its copy."""
    if isinstance(constant, CodeType):
        return constant.replace(co_consts=_comparable(constant.co_consts))
    if isinstance(constant, tuple | frozenset):
        return type(constant)(map(_comparable, constant))
    return (..., repr(constant)) if constant != constant else constant


# Newest first. Each definition keeps its own, so these serve only functions that are yet to be decorated.
_versions_by_file: dict[str, tuple[_Version, ...]] = {}
_MOST_FILES, _MOST_VERSIONS = 256, 16


def remember_file(function: FunctionType) -> tuple[_Version, ...]:
    """Reads the file of `function` if it has changed, and gives the versions of it that have been read."""
    code = function.__code__
    if carried := function.__globals__.get(CARRIED_TEXTS, {}).get(code.co_filename):
        return tuple(carried.values())
    file = _file_of(function)
    linecache.checkcache(file)
    lines = linecache.getlines(file, function.__globals__)
    if not lines and hasattr(linecache, "_getlines_from_code"):
        # Where the prompts of Python 3.13.3 and later keep their input.
        lines = linecache._getlines_from_code(code)
    if not lines and file == "<string>" and sys.argv[:1] == ["-c"]:
        lines = _command_lines()
    versions = _versions_by_file.get(file, ())
    if lines and not (versions and (versions[0].lines is lines or versions[0].lines == lines)):
        versions = _versions_by_file[file] = (_Version(lines), *versions)[:_MOST_VERSIONS]
        for oldest in [*_versions_by_file][:-_MOST_FILES]:
            _versions_by_file.pop(oldest, None)
            linecache.checkcache(oldest)  # It forgets a file that is gone.
    return versions


def _file_of(function: FunctionType) -> str:
    """Cloudpickle drops the file's name from the code of a plain function, but not from its globals."""
    file = function.__code__.co_filename
    return str(function.__globals__.get("__file__", file)) if file == "<dynamic-code>" else file


def text_of(function: FunctionType) -> str | None:
    """The version of its file that defines `function`."""
    return next((version.text for version in remember_file(function) if version.find(function)), None)


def carry_text(namespace: dict[str, Any], file: str, text: str) -> None:
    """Gives the functions with these globals a text for `file`, which this machine may lack."""
    namespace.setdefault(CARRIED_TEXTS, {}).setdefault(file, {}).setdefault(text, _Version([text]))


def _command_lines() -> list[str]:
    """The text after `python -c`, which comes just before the program's own arguments."""
    return [line + "\n" for command in sys.orig_argv[-len(sys.argv) :][:1] for line in command.split("\n")]


class _GeneratedFile:
    """Keeps generated text where tracebacks and `remember_file` look, until its functions are gone."""

    _numbers = count(1)
    _watchers: ClassVar[dict[str, object]] = {}

    def __init__(self, text: str) -> None:
        self.name = f"<from_source {next(self._numbers)}>"
        # Ctrl-C would be lost in a `__del__`. These callbacks run no Python code.
        caches: tuple[dict[str, Any], ...] = (linecache.cache, _versions_by_file, self._watchers)
        self._watchers[self.name] = [weakref.ref(self, partial(cache.pop, self.name)) for cache in caches]
        lines = [line + "\n" for line in text.split("\n")]
        linecache.cache[self.name] = (len(text), None, lines, self.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (self.name,)


def from_source(text: str, /, **names: object) -> ModuleType:
    """Runs generated `text` as a module, whose decorated functions can then be compiled.

    The text may be indented as a whole. It sees `treadle`, and any `names` given, as globals.
    """
    from textwrap import dedent

    text = dedent(text.replace("\r\n", "\n"))
    file = _GeneratedFile(text)
    module = ModuleType(file.name)
    vars(module).update({"__treadle_file__": file, "treadle": sys.modules["treadle"], **names})
    exec(compile(text, file.name, "exec", dont_inherit=True), vars(module))
    return module
