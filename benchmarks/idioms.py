"""Times Treadle's CUDA forms and their `Range` forms, which take turns in one worker."""

import math
import sys
from contextlib import closing
from dataclasses import dataclass, field

from benchmarks import idiom_forms
from benchmarks.environments import UnavailableError
from benchmarks.idiom_forms import COMPUTATIONS, Form
from benchmarks.throughput import TURN_SECONDS
from benchmarks.tools import TREADLE
from benchmarks.worker import Worker


@dataclass
class Idioms:
    """Every form has a best time, or a reason why it has none."""

    seconds: dict[Form, float] = field(default_factory=dict)
    faults: dict[Form, str] = field(default_factory=dict)

    def excess(self, form: Form) -> float:
        """How much longer a form takes than its `Range` form, as a share of that."""
        return self.seconds[form] / self.seconds[form.baseline] - 1


def measure(rounds: int) -> Idioms:
    """Checks each form, then gives the right ones so many turns."""
    outcome = Idioms()
    with closing(Worker(TREADLE)) as worker:
        for name in COMPUTATIONS:
            print(f"timing CUDA idioms: {name}", file=sys.stderr)
            for form in idiom_forms.forms(name) * rounds:
                if form not in outcome.faults and (fault := _turn(worker, form, outcome.seconds)):
                    outcome.faults[form] = fault
                    outcome.seconds.pop(form, None)
    return outcome


def _turn(worker: Worker, form: Form, best: dict[Form, float]) -> str:
    """Times a form, after checking it if this is its first turn. Says what went wrong, if anything."""
    try:
        if form not in best and (fault := worker.ask("idiom_fault", *form)):
            return f"wrong: {fault}"
        best[form] = min(worker.ask("idiom_time", TURN_SECONDS, *form), best.get(form, math.inf))
    except UnavailableError as error:
        return str(error)
    return ""
