"""Wrapping, allocating and running kernels, on the device that MEMSEAM_DEVICE names."""

import array
import re
import threading
import time
import weakref
from pathlib import Path

import memseam
import numpy as np
import pytest
from conftest import CPU_KERNEL, only_on
from memseam import Flag


def test_write_dispatch_wait_read(device, add, flags):
    words = np.full(1000, 200, np.uint32)
    with device.wrap(words, flags) as buffer:
        add(buffer, 25)
        device.finish()
        assert (words == 225).all()
        words[7] = 1
        add(buffer, 25)
        assert device.submit().wait()
        assert words[7] == 26 and (np.delete(words, 7) == 250).all()
        assert buffer.placement in buffer.explain()


@pytest.mark.parametrize("key", [np.s_[::3], np.s_[::-1], np.s_[90:10:-7], np.s_[5:6], np.s_[4:4]])
@pytest.mark.parametrize("sliced_by", ["numpy", "memseam"])
def test_strides(device, add, flags, key, sliced_by):
    words = np.arange(100, dtype=np.uint32)
    expected = words.copy()
    expected[key] += 9
    with device.wrap(words[key] if sliced_by == "numpy" else words, flags) as buffer:
        view = buffer if sliced_by == "numpy" else buffer[key]
        add(view, 9)
        assert np.array_equal(view.host_access(), expected[key])
    assert np.array_equal(words, expected)


@pytest.mark.parametrize("key", [1, (..., 2), (1, 2, 3), (None, slice(None, None, -1), 0)])
def test_indexing_agrees_with_numpy(device, key):
    cube = np.asfortranarray(np.arange(60.0).reshape(3, 4, 5))[:, ::-1]
    assert np.array_equal(device.wrap(cube)[key].array, cube[key])


def test_origin_finds_the_first_element(device):
    assert device.wrap(np.zeros(10, np.uint32)[::-1]).origin == 36


@pytest.mark.parametrize("dtype", ["M8[s]", ">i4", "f2", "U3", [("x", "f4"), ("n", "u1")]])
def test_any_plain_dtype(device, flags, dtype):
    source = np.arange(12).astype(dtype).reshape(3, 4)
    target = device.alloc(source.shape, dtype, flags)
    target.copy_from(device.wrap(source, flags))
    assert target.host_access().dtype == source.dtype
    assert np.array_equal(target.array, source)


def test_buffer_objects(device, add):
    words, raw = array.array("I", [1, 2, 3]), bytearray(8)
    with device.wrap(words) as buffer, device.wrap(raw) as other:
        add(buffer, 1)
        other.fill(5)
        with pytest.raises(BufferError):
            raw.extend(b"moved")
    assert list(words) == [2, 3, 4] and raw == b"\5" * 8
    raw.extend(b"moved")
    assert device.wrap(b"text").flags & Flag.READ_ONLY


def test_buffer_keeps_its_array(device, add, flags):
    words = np.ones(100, np.uint32)
    watcher = weakref.ref(words)
    buffer = device.wrap(words, flags)
    del words
    add(buffer, 1)
    assert watcher() is not None and (buffer.host_access() == 2).all()
    del buffer
    assert watcher() is None


def test_losing_a_buffer_brings_results_home(device, add, flags):
    words = np.ones(100, np.uint32)
    add(device.wrap(words, flags), 1)
    assert (words == 2).all()


def test_release_lets_go_while_an_array_lives(device, flags):
    words = np.zeros(8, np.uint32)
    for value in (1, 2):
        with device.wrap(words, flags) as buffer:
            buffer.fill(value)
            seen = buffer.host_access()
        assert (words == value).all()
    del words
    assert (seen == 2).all()


@pytest.mark.parametrize("promise", [Flag.READ_ONLY, Flag.CONSTANT])
@pytest.mark.parametrize("kept", ["array", "imported array", "tensor"])
def test_release_waits_for_readers(cpu, promise, kept):
    words, result = np.ones(8, np.uint32), cpu.alloc(8, np.uint32)
    wrap = cpu.from_dlpack if kept == "imported array" else cpu.wrap
    with wrap(words, promise) as buffer:
        if kept == "tensor":
            with buffer.lend() as loan:
                keeper = np.from_dlpack(loan)
        else:
            keeper = buffer.array
        cpu.kernel("delay", cpu=CPU_KERNEL(lambda *_: time.sleep(0.02)))(1)
        result.copy_from(buffer)
    words[:] = 0
    assert (result.host_access() == 1).all()
    del keeper


def test_fields_that_a_view_leaves_out_are_not_overwritten(device):
    records = np.ones(3, [("a", "u1"), ("b", "f8"), ("c", "u2")])
    with device.wrap(records[["a", "c"]]) as buffer:
        other = device.alloc(3, buffer.dtype)
        other.fill((2, 3))
        for write in (
            lambda: buffer.fill((2, 3)),
            lambda: buffer.copy_from(other),
            lambda: memseam.overwrites(buffer),
        ):
            with pytest.raises(ValueError, match="between the fields"):
                write()
    assert records.tolist() == [(1, 1, 1)] * 3


def test_array_keeps_allocated_memory(device, flags):
    with device.alloc(1000, np.int32, flags) as buffer:
        buffer.fill(-3)
        kept = buffer.host_access()
    device.trim()
    device.alloc(1000, np.int32, flags).array[:] = 1
    assert (kept == -3).all()


def test_load(device, tmp_path):
    np.arange(10, dtype=np.float32).tofile(tmp_path / "weights")
    loaded = device.load(tmp_path / "weights", offset=16).view(np.float32, (2, 3))
    copy = device.alloc((2, 3), np.float32)
    copy.copy_from(loaded)
    assert copy.host_access().tolist() == [[4, 5, 6], [7, 8, 9]]
    assert not loaded.array.flags.writeable


def test_manual_moves_only_what_is_named(device, add):
    words = np.zeros(1 << 16, np.uint32)
    with device.wrap(words, Flag.MANUAL | Flag.MIRROR) as buffer:
        add(buffer[:8], 1)
        before = device.stats()["bytes_uploaded"]
        buffer[:4].host_access(write=True)[:] = 10
        add(buffer[:8], 1)
        assert buffer[:8].host_access(write=False).tolist() == [11] * 4 + [2] * 4
        assert 0 < device.stats()["bytes_uploaded"] - before < words.nbytes // 4


def test_waiting_releases_the_gil(cpu):
    # The kernel is Python, so it could not even start if the waiter held the GIL.
    go, done = threading.Event(), threading.Event()
    kernel = cpu.kernel("block", cpu=CPU_KERNEL(lambda *_: go.wait(30) and done.set()))
    kernel(1)
    assert not cpu.submit().wait(timeout=0.01)
    threading.Timer(0.05, go.set).start()
    cpu.finish()
    assert done.is_set()


def test_the_manuals_loop_moves_each_array_once(device, capsys, monkeypatch):
    only_on(device, "opencl")
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    example = re.findall(r"```python\n(import memseam.*?)```", page, re.DOTALL)[0]
    wrap, totals = memseam.Device.wrap, {}
    monkeypatch.setattr(memseam.Device, "wrap", lambda self, array: wrap(self, array, Flag.MIRROR))
    monkeypatch.setattr(memseam.Device, "close", lambda self: totals.update(self.stats()))
    exec(example, {})  # noqa: S102
    assert capsys.readouterr().out.endswith("15.0\n")
    assert totals["bytes_uploaded"] == 8_000_000 and totals["bytes_downloaded"] < 4_200_000


def test_devices(device):
    if device.api != "cpu":
        pytest.skip("listing loads every driver, so once is enough")
    found = {info.which.split(":")[0]: info for info in memseam.devices()}
    assert found["cpu"].kind == "software"
    assert memseam.Device(found["cpu"].which).name == found["cpu"].name
    assert not found.keys() & memseam.problems().keys()
    assert device.limits()["group_threads"] >= 64
