"""The loop of a worker process, which answers one line of JSON with another."""

import json
import os
import sys
from collections.abc import Callable


def answer(start: Callable[[str], object]) -> None:
    """Serves requests with the methods of what `start` makes from the tool's name."""
    # Peers print banners, which must not mix with the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    server = start(sys.argv[1])
    for line in sys.stdin:
        request, *arguments = json.loads(line)
        try:
            reply = {"value": getattr(server, request)(*arguments)}
        except Exception as error:  # Whatever a tool raises is its outcome for this case.
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)
