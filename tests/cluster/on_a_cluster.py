"""A user's script, whose file is gone by the time that its functions reach the workers."""

import os
import signal
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import treadle
from treadle._source import Definition

if __name__ == "__main__":
    SCALE = 2.0

    @treadle.njit(parallel=True)
    def scaled(block):
        return SCALE * block

    @treadle.stencil
    def laplace(a):
        return a[-1, 0] + a[1, 0] + a[0, -1] + a[0, 1] - 4 * a[0, 0]

    @treadle.kernel
    def square(item, x):
        x[item.get_id(0), item.get_id(1)] **= 2

    @treadle.vectorize
    def subtract(a, b):
        return a - SCALE * b

    @treadle.njit
    def total(block, axis=None, keepdims=False):
        return np.full((1, 1), block.sum())

    def squared(block):
        treadle.call_kernel(square, treadle.Range(*block.shape), block := block.copy())
        return block

    def count_compiles():
        locate, Definition.seen = Definition.locate, []
        Definition.locate = lambda it: it.seen.append(it.function.__name__) or locate(it)

    def fatal_once(block):
        """The first worker to get here dies, with the blocks that it holds."""
        try:
            Path("killed").touch(exist_ok=False)
        except FileExistsError:
            return scaled(block)
        os.kill(os.getpid(), signal.SIGKILL)

    dask.config.set({"tokenize.ensure-deterministic": True})
    host = np.random.default_rng(0).integers(0, 9, (48, 48)).astype(float)
    x = da.from_array(host, 12)
    # With no dashboard the scheduler still has an HTTP server, which would take port 8787.
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        client.run(count_compiles)
        os.rename(__file__, "moved.py")
        print("threads", *client.run(treadle.get_num_threads).values())

        def compiles():
            return sorted(client.run(lambda: Definition.seen.count("scaled")).values())

        def on_each_worker():
            workers = [*client.nthreads()]
            return client.gather([client.submit(scaled, host, workers=it, pure=False) for it in workers * 10])

        on_each_worker()
        before = compiles()
        assert np.array_equal(on_each_worker(), [2 * host] * 20) and compiles() == before and min(before) > 0
        print("map_blocks", np.array_equal(x.map_blocks(scaled).compute(), 2 * host))
        print("kernel", np.array_equal(x.map_blocks(squared, dtype=float).compute(), host**2))
        print("ufunc", np.array_equal(subtract(x, x).compute(), -host))
        expected = sum(np.roll(host, shift, axis) for shift in (1, -1) for axis in (0, 1)) - 4 * host
        overlapped = x.map_overlap(laplace, depth=1, boundary="periodic")
        print("map_overlap", np.array_equal(overlapped.compute(), expected))
        print(
            "reduction",
            da.reduction(x, total, total, keepdims=True, dtype=float).compute().item() == host.sum(),
        )

        # These wait for their argument until the global has changed.
        late, futures = client.submit(lambda: time.sleep(0.3) or 1.0), []
        for SCALE in (3.0, 4.0, 2.0):
            futures.append(client.submit(scaled, late))
        print("globals", *client.gather(futures))

        # The worker that takes the dead one's place imports the script.
        os.rename("moved.py", __file__)
        wait(held := x.map_blocks(scaled).persist())
        result = held.map_blocks(fatal_once, meta=host).compute()
        print("killed", Path("killed").exists(), np.array_equal(result, 4 * host))
