"""Cells typed into IPython's own shell, and sent to a real Jupyter kernel."""

import pytest

from processes import check_python

CELLS = [
    "import numpy as np, treadle",
    "@treadle.njit\ndef step(x):\n    return x + 1",
    "@treadle.kernel\ndef fill(item, out):\n    out[item.get_id(0)] = step(item.get_id(0))",
    "out = np.zeros(3)\ntreadle.call_kernel(fill, treadle.Range(3), out)\nprint(out)",
    "@treadle.njit\ndef step(x):\n    return 10 * x",
    "treadle.call_kernel(fill, treadle.Range(3), out)\nprint(out)",
    "treadle.njit(lambda x: print('compiled', x))(7)",
]
PRINTED = ["[1. 2. 3.]", "[ 0. 10. 20.]", "compiled 7"]
FAULTY = "treadle.call_kernel(fill, treadle.Range(4), out)"
FAULT = ["index 3 is out of bounds", "out[item.get_id(0)] = step"]


@pytest.fixture(autouse=True)
def settings(tmp_path, monkeypatch):
    for name in "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR":
        monkeypatch.setenv(name, str(tmp_path))


def test_ipython():
    pytest.importorskip("IPython")
    typed = "".join(f"{cell}\n\n" for cell in [*CELLS, FAULTY])
    shown = check_python("-m", "IPython", "--simple-prompt", "--colors=nocolor", input=typed).stdout
    assert [text for text in PRINTED + FAULT if text not in shown] == [], shown


@pytest.fixture
def kernel():
    pytest.importorskip("ipykernel")
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel()
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def outputs(client, cell, on_output=lambda: None):
    """The contents of a cell's messages, by their kinds."""
    found = {}

    def keep(message):
        found.setdefault(message["msg_type"], []).append(message["content"])
        if message["msg_type"] == "stream":
            on_output()

    client.execute_interactive(cell, output_hook=keep, timeout=120)
    return found


def test_jupyter(kernel):
    manager, client = kernel
    printed = [part["text"] for cell in CELLS for part in outputs(client, cell).get("stream", [])]
    assert "".join(printed).splitlines() == PRINTED

    (error,) = outputs(client, FAULTY)["error"]
    assert all(text in "".join(error["traceback"]) for text in FAULT), error

    assert "zeros_like" in str(client.complete("treadle.zer", reply=True, timeout=120)["content"]["matches"])

    (report,) = outputs(client, "fill.explain(out)")["execute_result"]
    assert "<table" in report["data"]["text/html"]

    # Jupyter needs the GIL to send what was printed, which is the cue to interrupt.
    spin = "@treadle.njit(nogil=True)\ndef spin(x):\n    while x[0] >= 0:\n        x[1] += 1"
    outputs(client, f"{spin}\nspin(-out - 1)")
    endless = "print('spinning', flush=True)\nspin(out)"
    (error,) = outputs(client, endless, on_output=manager.interrupt_kernel)["error"]
    assert error["ename"] == "KeyboardInterrupt"

    (result,) = outputs(client, "step(4)")["execute_result"]
    assert result["data"]["text/plain"] == "40"
