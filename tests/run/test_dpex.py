"""What programs get for `numba_dpex`, `dpnp` and `dpctl`."""

import pytest

import treadle


def test_a_dpex_program(serve):
    script = """
        import dpctl.tensor as dpt
        import dpnp
        import numba_dpex as dpex
        from numba_dpex.core.types.kernel_api.index_space_ids import ItemType

        vector = dpex.usm_ndarray(1, "C", dpex.float32)

        @dpex.kernel((ItemType(1), vector, vector))
        def root(item: dpex.kernel_api.Item, out, x):
            out[item.get_id(0)] = dpnp.sqrt(x[item.get_id(0)])

        x = dpnp.arange(4, dtype=dpnp.float32) ** 2
        out = dpt.empty(4, dtype=dpt.float32, device=x.device)
        dpex.call_kernel(root, dpex.Range(4), out, x)
        print(dpt.asnumpy(out).tolist())
    """
    assert serve(script) == ["[0.0, 1.0, 2.0, 3.0]"]


def test_constructors_take_sycls_options(serve):
    serve("""
        import dpctl, dpctl.tensor as dpt, dpnp, treadle

        queue = dpctl.SyclQueue("opencl:cpu", property="in_order")
        for make in [
            lambda xp, **where: xp.zeros((2, 3), dtype=xp.int8, order="F", **where),
            lambda xp, **where: xp.full(2, 1.5, dtype=None, **where),
            lambda xp, **where: xp.array([[1, 2]], **where),
            lambda xp, **where: xp.linspace(0, 1, 5, **where),
            lambda xp, **where: xp.eye(2, **where),
            lambda xp, **where: xp.ones_like(xp.arange(3, **where)[1:]),
        ]:
            for xp, where in [(dpnp, {"sycl_queue": queue}), (dpt, {"device": "gpu,cpu"})]:
                array = make(xp, usm_type="shared", **where)
                assert isinstance(array, dpnp.ndarray) and isinstance(array, treadle.Array)
                assert (array.usm_type, array.sycl_queue) == ("shared", queue)
                np.testing.assert_array_equal(dpnp.asnumpy(array), make(np), strict=True)
    """)


def test_results_stay_on_the_device(serve):
    serve("""
        import dpnp, dpnp.linalg

        def compute(xp):
            x = xp.reshape(xp.arange(6.0), (2, 3))
            view = x[0]
            x += 1
            x[x > 5] = 0
            return xp.concatenate([view, (2 * xp.exp(-x) @ x.T).sum(axis=0) / xp.linalg.norm(x)]).astype("f4")

        result = compute(dpnp)
        assert type(result) is dpnp.ndarray and dpnp.allclose(result, compute(np))
        assert (str(result), float(result[:1])) == (str(compute(np)), 1)
    """)


def test_random_numbers(serve):
    serve("""
        import dpnp
        from dpnp.random import rand

        dpnp.random.seed(5)
        reference = np.random.RandomState(5)
        drawn = [rand(2, 3, device="cpu"), dpnp.random.uniform(1, 2, 4), dpnp.random.randint(9, size=3)]
        expected = [reference.rand(2, 3), reference.uniform(1, 2, 4), reference.randint(9, size=3)]
        assert [array.asnumpy().tolist() for array in drawn] == [array.tolist() for array in expected]
        assert dpnp.random.RandomState(1).normal(size=2, dtype=dpnp.float32).dtype == np.float32
    """)


def test_devices(serve):
    script = """
        import dpctl, dpnp

        device = dpctl.select_default_device()
        assert dpctl.get_devices(device_type=dpctl.device_type.cpu) == [device] == [dpnp.ones(1).device]
        assert device.is_cpu and not dpctl.has_gpu_devices()
        for mistake in (dpctl.select_gpu_device, lambda: dpnp.ones(1, device="level_zero:gpu")):
            try:
                mistake()
            except dpctl.SyclDeviceCreationError as error:
                print(str(error).partition(": ")[0])
        fails("`dpctl.program.create_program_from_spirv`", dpctl.program.create_program_from_spirv)
    """
    assert serve(script) == ["there is no device 'gpu'", "there is no device 'level_zero:gpu'"]


def test_an_array_of_no_dimensions_serves_as_a_number(serve):
    script = """
        import dpnp

        print(*range(dpnp.array(3)), f"{dpnp.array(0.5):.2f}")
    """
    assert serve(script) == ["0 1 2 0.50"]


@pytest.mark.parametrize("device", [device.id for device in treadle.devices()[1:]])
def test_arrays_and_events_on_another_device(serve, device):
    serve(f"""
        import dpctl, dpnp, numba_dpex as dpex

        @dpex.kernel
        def double(item, x):
            x[item.get_id(0)] *= 2

        queue = dpctl.SyclQueue("{device}")
        x = dpnp.arange(6, sycl_queue=queue).reshape(2, 3) + 1
        _, event = dpex.call_kernel_async(double, dpex.Range(3), (), x[1])
        assert isinstance(event, dpctl.SyclEvent) and event.device == x.device == queue.sycl_device
        x[0] += x[1]
        assert (x.device.id, x.sum(axis=1).asnumpy().tolist()) == ("{device}", [36, 30])
    """)


def test_dpjit_makes_and_computes_arrays(serve):
    script = """
        import dpnp
        from numba_dpex import dpjit, prange

        @dpjit
        def distances(points):
            out = dpnp.zeros(len(points), dtype=dpnp.float32)
            for i in prange(len(points)):
                out[i] = dpnp.sqrt(dpnp.sum(points[i] ** 2))
            return out + dpnp.ones_like(out)

        print(*dpnp.asnumpy(distances(dpnp.array([[3, 4], [5, 12]]))))
    """
    assert serve(script) == ["6.0 14.0"]


def test_dpjit_gives_dpnp_arrays(serve):
    serve("""
        import dpnp, numba, numba_dpex as dpex, treadle

        @dpex.dpjit
        def scale(x, n):
            out = dpnp.ones(n)
            for i in numba.prange(n):
                out[i] += x[i]
            return out, x[1:]

        for device in treadle.devices():
            x = dpnp.arange(3.0, device=device)
            out, view = scale(x, 3)
            with device:
                made = dpex.dpjit(lambda n: dpnp.arange(n) * 2)(3)
            for array in out, view, made:
                assert type(array) is dpnp.ndarray and array.device == x.device
                array += 1
            assert [it.tolist() for it in (out, x, made)] == [[2, 3, 4], [0, 2, 3], [1, 3, 5]]
    """)
