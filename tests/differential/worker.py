"""Tries programs in a child process, so that a crash or a hang is blamed on the program that caused it."""

import multiprocessing
import signal
import time
import traceback
from collections import Counter
from typing import NamedTuple

from .choices import Part
from .compare import Case, disagreement, expected_outcomes
from .settings import Setting

# A program is killed after so many seconds of the processor's time, or of the clock's.
CPU_SECONDS, CLOCK_SECONDS = 20, 900


class Job(NamedTuple):
    origin: int | Part
    # The sizes of the calls suit this one.
    made_for: Setting
    setting: Setting
    forms: tuple[str, ...]
    explains: bool = False

    def case(self):
        return Case.make(self.origin, self.made_for, self.forms)


def attempt(job):
    """The disagreement, if there is one, and counts of what was tried."""
    started, tally = time.process_time(), Counter()
    try:
        case = job.case()
        expected = expected_outcomes(case)
        problem = disagreement(case, expected, job.setting, tally if job.explains else None)
    except Exception:
        return f"broke: {traceback.format_exc(-2)}", tally
    tally.update([f"form: {case.program.form}", *["raised"] * any(outcome.failures for outcome in expected)])
    tally[f"milliseconds: {case.program.form}"] = round(1000 * (time.process_time() - started))
    return problem, tally


def _serve(connection):
    while job := connection.recv():
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        signal.alarm(CLOCK_SECONDS)
        answer = attempt(job)
        signal.alarm(0)
        connection.send(answer)


class Worker:
    def __enter__(self):
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=[theirs], daemon=True)
        self.process.start()
        theirs.close()
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.join()

    def attempt(self, job):
        try:
            self.connection.send(job)
            return self.connection.recv()
        except (EOFError, ConnectionError):
            self.process.join()
            code = self.process.exitcode
            self.__enter__()
            has_hung = -code in (signal.SIGPROF, signal.SIGALRM)
            return "hung" if has_hung else f"crashed with exit code {code}", Counter()
