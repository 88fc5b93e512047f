"""The coordinator's handle on a worker process."""

import json
import select
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from benchmarks.environments import REPOSITORY, UnavailableError, last_words
from benchmarks.tools import Tool


class Worker:
    """A tool's process, started on demand and again after a crash.

    It is suspended between requests, so each tool keeps its own policy for waiting threads and
    none can spin during another's turn.
    """

    def __init__(self, tool: Tool) -> None:
        self.tool = tool
        self._process: subprocess.Popen[str] | None = None
        self._errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115

    def ask(self, *request: object) -> Any:
        """Calls a method of `serve.Server`. Raises `UnavailableError` if that fails in any way."""
        process = self._process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):  # A process that has died is reported below.
            print(json.dumps(request), file=process.stdin, flush=True)
        process.send_signal(signal.SIGCONT)
        if not select.select([process.stdout], [], [], self.tool.patience)[0]:
            self.close()
            raise UnavailableError(f"no answer in {self.tool.patience} seconds")
        if not (line := process.stdout.readline()):
            status = process.wait()
            self.close()
            self._errors.seek(0)
            raise UnavailableError(last_words(self._errors.read(), status))
        process.send_signal(signal.SIGSTOP)
        reply = json.loads(line)
        if "error" in reply:
            self.close()  # After some faults, a GPU's context fails every later call.
            raise UnavailableError(reply["error"])
        return reply["value"]

    def close(self) -> None:
        """Ends the process, if there is one."""
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _start(self) -> subprocess.Popen[str]:
        self._errors.seek(0)
        self._errors.truncate()
        return subprocess.Popen(
            self.tool.command("serve"),
            env=self.tool.variables(),
            cwd=REPOSITORY,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
            # If the coordinator is killed, the system hangs up on a suspended, orphaned group.
            process_group=0,
        )


@contextmanager
def started(
    tools: Iterable[Tool], versions: dict[Tool, str], skipped: dict[Tool, str]
) -> Iterator[list[Worker]]:
    """The workers that start. Each tool gets its version noted, or why it has none."""
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(Worker(tool))) for tool in tools]
        for worker in workers:
            try:
                versions[worker.tool] = worker.ask("version")
            except UnavailableError as error:
                skipped[worker.tool] = str(error)
        yield [worker for worker in workers if worker.tool in versions]
