"""The part of `treadle profile` that lives in the program's process. `sitecustomize` starts it."""

import atexit
import os
import shlex
import sys
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from treadle._native import Recording


class Profiler:
    """Records from the program's own import of Treadle, which it sees as a finder that finds nothing.

    To import Treadle sooner would import NumPy before the program has set its environment.
    """

    def __init__(self, output: str) -> None:
        self.output, self.process, self.folder = output, os.getpid(), os.getcwd()
        self.command = shlex.join(sys.orig_argv[-len(sys.argv) :])
        sys.meta_path.insert(0, self)
        # The first to be registered runs last.
        atexit.register(self.report)

    @cached_property
    def recording(self) -> "Recording":
        recording: Recording = sys.modules["treadle._native"].Recording()
        return recording

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name.startswith("treadle.") and "treadle._native" in sys.modules and os.getpid() == self.process:
            _ = self.recording

    def report(self) -> None:
        if os.getpid() != self.process:
            return
        from traceback import format_exception_only

        from treadle.errors import TreadleError

        raised = getattr(sys, "last_value", None)
        failure = None if raised is None else _printable("".join(format_exception_only(raised)))
        try:
            table, page = self.recording.finish(_printable(self.command), self.folder, failure)
            with open(self.output, "wb") as file:
                file.write(page.encode())
        except (OSError, TreadleError) as error:
            print(f"treadle: cannot write the profile to {self.output}: {error}", file=sys.__stderr__)
            return
        # The program may have closed its output, or the reader of a pipe may have left.
        with suppress(OSError, ValueError):
            if output := sys.__stdout__:
                print(_printable(f"\n{table}\nWrote {self.output}", output.encoding), file=output)


def _printable(text: str, encoding: str = "utf-8") -> str:
    return text.encode(encoding, "backslashreplace").decode(encoding)
