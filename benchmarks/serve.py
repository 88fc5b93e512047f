"""A worker process for kernels, with the tool named on its command line."""

import importlib
from pathlib import Path
from typing import Any

from benchmarks import cases, exchange, idiom_forms
from benchmarks.backends import Backend, Prepared
from benchmarks.clock import best_time
from benchmarks.replies import answer
from benchmarks.tools import DEVICE_TOOLS, MEMORY, SANITIZE_TOOLS, TOOLS, Tool

BATCHES_IN_A_TURN = 3


class Server:
    """The requests that a worker answers."""

    prepared: Prepared

    def __init__(self, tool: Tool) -> None:
        module, name = tool.backend.split(":")
        self.tool = tool
        self.backend: Backend = getattr(importlib.import_module(f"benchmarks.backends.{module}"), name)()

    def version(self) -> str:
        return self.backend.version

    def prepare(self, name: str, folder: str) -> str:
        """Compiles a case and launches it once. Says what is wrong with the result, if anything.

        Only this launch is checked, because the timed ones add to a result that accumulates.
        """
        case = cases.load(name)
        problem, expected = exchange.load(Path(folder))
        self.prepared = self.backend.prepare(getattr(case, self.tool.form), problem)
        self.prepared.launch()
        if self.tool == MEMORY:  # It moves the kernel's data without computing its result.
            return ""
        return case.tolerance.fault(self.prepared.result(), expected)

    def best_time(self, seconds: float) -> float:
        if clock := self.prepared.device_seconds:
            return min(clock() for _ in range(BATCHES_IN_A_TURN))
        return best_time(self.prepared.launch, seconds)

    def idiom_fault(self, *form: Any) -> str:
        return idiom_forms.fault(importlib.import_module("treadle"), idiom_forms.Form(*form))

    def idiom_time(self, seconds: float, *form: Any) -> float:
        launch = idiom_forms.launcher(importlib.import_module("treadle"), idiom_forms.Form(*form))
        return best_time(launch, seconds)


if __name__ == "__main__":
    answer(lambda name: Server((TOOLS | DEVICE_TOOLS | SANITIZE_TOOLS)[name]))
