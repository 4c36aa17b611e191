"""A buffer behaves as an array does, on shared memory and on a mirror alike."""

import itertools

import memseam
import numpy as np
import pytest
from memseam import Flag

PLACES = [Flag.NONE, Flag.MIRROR, Flag.DEVICE_ONLY]


def test_an_edit_after_host_access_is_kept(device, add, flags):
    words = np.zeros(1000, np.uint32)
    with device.wrap(words, flags) as buffer:
        for access in buffer.host_access, lambda: np.asarray(buffer):
            add(buffer, 1)
            access()
            words += 10
        add(buffer, 1)
        assert not buffer.host_access(write=False).flags.writeable
    assert (words == 23).all()


def test_host_access_to_a_constant(device, flags):
    constant, copy = device.wrap(np.zeros(4), flags | Flag.CONSTANT), device.alloc(4, "f8")
    constant.host_access()[:] = 3
    copy.copy_from(constant)
    assert not constant.host_access().flags.writeable and (copy == 3).all()
    with pytest.raises(memseam.ReadOnlyError):
        constant.host_access(write=True)


def test_overwriting_downloads_nothing(device, add):
    buffer = device.wrap(np.zeros(1 << 14, np.uint32), Flag.MIRROR)
    buffer.fill(3)
    before = device.stats()["bytes_downloaded"]
    buffer.host_access(overwrite=True)[:] = 5
    assert device.stats()["bytes_downloaded"] == before
    add(buffer[:2], 1)
    assert np.asarray(buffer)[:3].tolist() == [6, 6, 5]


def test_leaving_with_brings_an_allocated_buffer_home(device, add, flags):
    with device.alloc(100, np.uint32, flags) as buffer:
        out = buffer[10:].array
        add(buffer, 1)
    assert (out == 1).all()


def test_what_an_array_has(device):
    array = np.arange(24.0).reshape(2, 3, 4)[:, :, ::2]
    buffer = device.wrap(array)
    for name in "size", "nbytes", "ndim", "itemsize", "shape", "strides", "dtype":
        assert getattr(buffer, name) == getattr(array, name)
    assert len(buffer) == 2 and [np.asarray(row).sum() for row in buffer] == [30, 102]
    assert np.array_equal(buffer.T, array.T)
    assert np.array_equal(buffer.transpose(1, 0, 2), array.transpose(1, 0, 2))
    assert (buffer == array).all() and not (buffer != buffer[...]).any() and 22 in buffer
    assert float(buffer[1, 2, 1]) == 22 and not buffer[0, 0, 0]
    with pytest.raises(ValueError, match="ambiguous"):
        bool(buffer)


def test_view_and_reshape_agree_with_numpy(cpu):
    cube = np.arange(96, dtype="f4").reshape(4, 6, 4)
    whole = cpu.wrap(cube)
    cuts = [
        lambda a: a,
        lambda a: a.T,
        lambda a: a[::-1],
        lambda a: a[:, :, :2],
        lambda a: a[::2, 1:4],
        lambda a: a[:, ::2, ::-1],
        lambda a: a[:, :1, ::2],
        lambda a: a.transpose(1, 0, 2),
    ]
    changes = [lambda a, to=to: a.view(to) for to in ("u4", "u1", "f8", "2u2", "V3")]
    shapes = [-1], [2, -1], [-1, 2], [2, 2, -1, 1], [4, -1], [3, -1, 2], [7]
    changes += [lambda a, to=to: a.reshape(*to) for to in shapes]
    for cut, change in itertools.product(cuts, changes):
        try:
            expected = change(cut(cube))
        except ValueError:
            expected = None
        if expected is None or not np.shares_memory(expected, cube):
            with pytest.raises(ValueError):
                change(cut(whole))
        else:
            assert np.array_equal(change(cut(whole)).array, expected)


def test_a_fill_through_a_view_stays_inside_it(device):
    table = np.ones((4, 8), "f4")
    with device.wrap(table) as buffer:
        with pytest.raises(ValueError, match="between the elements"):
            buffer[:, :2].view(np.uint32).fill(0)
        with pytest.raises(ValueError, match="would copy"):
            buffer[:, :2].view(np.uint32, (8,))
        buffer[1].view(np.uint32).fill(0)
    assert (table == 0).sum() == 8 == (table[1] == 0).sum()


@pytest.mark.parametrize("place", PLACES)
def test_assignment(device, place):
    expected = np.full((4, 6), 7, np.int32)
    buffer = device.alloc((4, 6), np.int32, place)
    buffer.fill(7)
    for key, value in [
        ((1, 2), 5),
        (np.s_[:, ::2], [1, 2, 3]),
        (2, np.arange(6, dtype=np.int32)),
        (np.s_[3, ::-1], np.arange(6.0)),
        (np.eye(4, 6, dtype=bool), -1),
        ([0, 3], 9),
    ]:
        buffer[key] = expected[key] = value
    buffer[0] = buffer[2]
    expected[0] = expected[2]
    for array in (buffer, expected):
        array[1, 2] += 100
        array[:, 1] *= array[:, 2]
        array[2] |= 8
    with pytest.raises(TypeError, match="cast"):
        buffer[0] += 0.5
    with pytest.raises(ValueError, match="broadcast"):
        buffer[...] = np.zeros(5)
    assert np.array_equal(buffer, expected)


@pytest.mark.parametrize("place", PLACES)
def test_fields(device, place):
    records = device.alloc(3, [("a", "u1"), ("b", "f8"), ("c", "u2", 2)], place)
    records.fill((1, 2, 3))
    records["b"] = [4, 5, 6]
    records[["a", "c"]] = 7, 8
    assert np.asarray(records["b"]).tolist() == [4, 5, 6] and records["c"].shape == (3, 2)
    assert (records["a"] == 7).all() and (records["c"] == 8).all()
    with pytest.raises(ValueError, match="between the fields"):
        records[["a", "c"]].fill((0, 0))


@pytest.mark.parametrize("place", PLACES)
def test_copy_from_an_array(device, place):
    buffer = device.alloc((3, 4), "f4", place)
    table = np.arange(12, dtype="f4").reshape(3, 4)
    for source in table + 1, np.asfortranarray(table), table.astype(">f8"), table[1] + 2:
        expected = np.broadcast_to(source, (3, 4)).copy()
        buffer.copy_from(source)
        source[...] = 0
        assert np.array_equal(buffer, expected)
    with pytest.raises(TypeError, match="may lose values"):
        buffer.view("i4").copy_from(table)


def test_a_copy_of_a_device_only_buffer_does_not_pass_for_it(device):
    buffer = device.alloc(4, flags=Flag.DEVICE_ONLY)
    assert not np.asarray(buffer).flags.writeable and np.array(buffer).flags.writeable
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(buffer, copy=False)


def test_host_alloc(device, add):
    words = memseam.host_alloc((3, 1000), np.uint32)
    assert words.ctypes.data % 4096 == 0 and not words.any()
    row = words[1]
    del words
    add(device.wrap(row), 4)
    assert (row == 4).all()
