"""Devices, streams and events in `treadle.cuda`."""

import asyncio
import time

import pytest

from treadle import cuda
from treadle.errors import DeviceError


def test_every_way_to_the_device(capsys, device):
    found = cuda.list_devices()[device.number]
    with cuda.gpus[device.number]:
        assert found is cuda.gpus.current is cuda.current_context().device is cuda.get_current_device()
    assert cuda.detect()
    assert device.name in capsys.readouterr().out
    with pytest.raises(cuda.CudaSupportError, match="no device 99"):
        cuda.select_device(99)


def test_a_selected_device_stays_current_until_closing(device, monkeypatch):
    last = cuda.select_device(len(cuda.gpus) - 1)
    monkeypatch.setenv("TREADLE_DEVICE", "cpu")
    assert cuda.to_device([1]).device.id == last.uuid == f"{device.backend}:{last.id}"
    cuda.close()
    assert cuda.to_device([1]).device.id == "cpu:0"


def test_the_limit_on_threads_is_that_of_a_launch():
    @cuda.jit
    def count(total):
        cuda.atomic.add(total, 0, 1)

    device, total = cuda.get_current_device(), cuda.to_device([0])
    count[device.MULTIPROCESSOR_COUNT, device.MAX_THREADS_PER_BLOCK](total)
    assert total[0] == device.MULTIPROCESSOR_COUNT * device.MAX_THREADS_PER_BLOCK
    with pytest.raises(Exception, match=str(device.MAX_THREADS_PER_BLOCK)):
        count[1, device.MAX_THREADS_PER_BLOCK + 1](total)


def test_memory_information():
    free, total = cuda.current_context().get_memory_info()
    assert 2**20 < free <= total


def test_arrays_outlive_closing():
    with cuda.defer_cleanup(), cuda.profiling():
        array = cuda.to_device([1, 2])
    cuda.synchronize()
    cuda.close()
    assert list(array) == [1, 2]


def test_an_array_keeps_its_stream():
    first, second = cuda.stream(), cuda.stream()
    array = cuda.device_array(4, stream=first)
    assert len({int(first), int(second), int(cuda.default_stream())}) == 3
    assert array[1:].stream is first
    assert array.bind(second).stream is second


def test_callbacks_come_after_the_work_before_them():
    seen, array = [], cuda.device_array(1, int)
    with cuda.stream().auto_synchronize() as stream:
        for value in (3, 4):
            array.setitem(0, value, stream)
            stream.add_callback(lambda *given: seen.append((*given, array[0])), "argument")
    assert seen == [(stream, 0, "argument", 3), (stream, 0, "argument", 4)]
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        stream.add_callback(lambda *given: 1 / 0)


def test_awaiting_streams():
    async def wait(streams):
        return await asyncio.gather(*(stream.async_done() for stream in streams))

    streams = [cuda.stream(), cuda.stream()]
    assert asyncio.run(wait(streams)) == streams


def test_events_measure_milliseconds():
    start, end = cuda.event(), cuda.event()
    before = time.perf_counter()
    start.record()
    start.synchronize()
    time.sleep(0.002)
    end.record(cuda.stream())
    end.synchronize()
    assert end.query()
    assert 1.9 <= cuda.event_elapsed_time(start, end) <= 1000 * (time.perf_counter() - before)
    assert end.elapsed_time(start) == -start.elapsed_time(end)


def test_events_with_no_time():
    recorded, untimed = cuda.event(), cuda.event(timing=False)
    recorded.record()
    untimed.record()
    with pytest.raises(DeviceError, match="timing=False"):
        recorded.elapsed_time(untimed)
    with pytest.raises(DeviceError, match="until `record`"):
        recorded.elapsed_time(cuda.event())
