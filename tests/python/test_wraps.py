"""Memory that is wrapped again, in whole or in part."""

from concurrent.futures import ThreadPoolExecutor

import memseam
import numpy as np
import pytest
from memseam import Flag


@pytest.mark.parametrize("way", ["wrap", "from_dlpack"])
def test_a_cell_runs_again(device, add, flags, way):
    words = np.zeros(100, np.uint32)
    before = device.stats()["buffers"]
    for _ in range(3):
        words += 10
        buffer = getattr(device, way)(words, flags)
        add(buffer, 1)
        buffer.host_access(write=False)
    assert (words == 33).all() and device.stats()["buffers"] == before + 1


@pytest.mark.parametrize("promise", [Flag.CONSTANT, Flag.MANUAL, Flag.READ_ONLY, Flag.TRACK])
def test_a_new_wrap_sees_what_the_array_holds_now(device, promise):
    words, copy = np.zeros(100, np.uint32), device.alloc(100, np.uint32)
    for value in 1, 2, 3:
        words[:] = value
        buffer = device.wrap(words, promise | Flag.MIRROR)
        copy.copy_from(buffer)
        assert (copy == value).all() and buffer.flags & promise


@pytest.mark.parametrize(
    "keys",
    [
        [np.s_[:], np.s_[10:20]],
        [np.s_[10:20], np.s_[:]],
        [np.s_[:60], np.s_[40:]],
        [np.s_[::2], np.s_[1::2]],
        [np.s_[:10], np.s_[90:], np.s_[5:95], np.s_[::-1]],
    ],
)
def test_overlaps(device, add, flags, keys):
    words, expected = np.zeros(100, np.uint32), np.zeros(100, np.uint32)
    buffers = []
    for key in keys:
        buffers.append(device.wrap(words[key], flags))
        add(buffers[-1], 1)
    for buffer, key in zip(buffers, keys):
        add(buffer, 10)
        expected[key] += 11
    for buffer in buffers:
        buffer.release()
    assert np.array_equal(words, expected)


def test_losing_one_wrap_brings_its_results_home(device, add, flags):
    words = np.zeros(100, np.uint32)
    with device.wrap(words, flags):
        add(device.wrap(words[:10]), 1)
        assert words.sum() == 10


def test_each_wrap_keeps_its_own_flags(device, add):
    words = np.zeros(100, np.uint32)
    frozen = device.wrap(words, Flag.READ_ONLY)
    manual = device.wrap(words, Flag.MANUAL | Flag.MIRROR)
    plain = device.wrap(words[:10])
    add(plain, 1)
    device.finish()
    assert words[0] == 1 and manual.placement == "mirrored"
    with pytest.raises(memseam.ReadOnlyError):
        add(frozen, 1)


def test_the_array_of_an_allocated_buffer(device, add, flags):
    buffer = device.alloc(10, np.uint32, flags)
    add(device.wrap(buffer.array[5:]), 2)
    assert np.asarray(buffer).tolist() == [0] * 5 + [2] * 5


def test_a_refused_wrap_changes_nothing(cpu):
    words = np.zeros(100, np.uint32)
    part = cpu.wrap(words[:10], Flag.MIRROR)
    with pytest.raises(memseam.Error, match="clash"):
        cpu.wrap(words, Flag.IN_PLACE | Flag.MIRROR)
    with part.lend() as loan:
        tensor = np.from_dlpack(loan)
        with pytest.raises(memseam.BusyError, match="lent"):
            cpu.wrap(words)
    with pytest.raises(memseam.BusyError, match="still holds"):
        cpu.wrap(words)
    cpu.wrap(words[:10], Flag.MIRROR).fill(3)
    del tensor
    whole = cpu.wrap(words)
    part[5:].fill(4)
    assert np.asarray(whole)[4:11].tolist() == [3, 4, 4, 4, 4, 4, 0]


def test_threads_wrap_parts_that_overlap(cpu):
    words = np.zeros(4096, np.uint32)

    def work(start):
        for turn in range(100):
            with cpu.wrap(words[start : start + 1100 + turn % 7], Flag.MIRROR) as buffer:
                buffer[200:900].fill(turn)
            assert words[start + 500] == turn

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [0, 1000, 2000]))
