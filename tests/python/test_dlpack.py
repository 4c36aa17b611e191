"""DLPack with NumPy as the other side. It takes only host tensors, so exports use the CPU device."""

import ctypes
import subprocess
import sys
import threading
import weakref

import memseam
import numpy as np
import pytest
from memseam import Flag

LAYOUTS = [np.s_[...], np.s_[::2, 1:], np.s_[::-1, ::-2], np.s_[:0], np.s_[1, 2, ...]]


class Legacy:
    """A library from before DLPack 1.0."""

    def __init__(self, source):
        self.source = source
        self.__dlpack_device__ = source.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__(stream=stream)


class Altered(Legacy):
    """Changes one 32-bit field of NumPy's tensor."""

    def __init__(self, source, offset, value):
        super().__init__(source)
        self.offset, self.value = offset, value

    def __dlpack__(self, **request):
        capsule = self.source.__dlpack__(**request)
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )(capsule, b"dltensor_versioned")
        ctypes.c_int32.from_address(pointer + self.offset).value = self.value
        return capsule


@pytest.fixture(params=[lambda source: source, Legacy], ids=["versioned", "legacy"])
def era(request):
    return request.param


@pytest.mark.parametrize("key", LAYOUTS)
def test_import_layouts(device, era, key):
    source = np.arange(20, dtype=np.int16).reshape(4, 5)[key]
    seen = device.from_dlpack(era(source)).array
    assert seen.dtype == source.dtype and np.array_equal(seen, source)


def test_import_lifetime(device, add, era, flags):
    words = np.ones(9, np.uint32)
    watcher = weakref.ref(words)
    buffer = device.from_dlpack(era(words), flags)
    del words
    add(buffer[::2], 4)
    device.finish()
    assert watcher().tolist() == [5, 1] * 4 + [5]
    buffer.release()
    assert watcher() is None


def test_import_read_only(device):
    with pytest.raises(memseam.ReadOnlyError, match="may not write"):
        device.from_dlpack(np.frombuffer(b"text", np.uint8)).fill(0)


@pytest.mark.parametrize(
    ("offset", "value", "message"), [(0, 2, r"version 2\."), (40, 10, "on another device")]
)
def test_refused_import_is_still_deleted(device, offset, value, message):
    source = np.zeros(4)
    watcher = weakref.ref(source)
    with pytest.raises(memseam.Error, match=message):
        device.wrap(Altered(source, offset, value))
    del source
    assert watcher() is None


@pytest.mark.parametrize("key", LAYOUTS)
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "c16"])
def test_export_layouts(cpu, era, key, dtype):
    source = np.arange(20).reshape(4, 5).astype(dtype)
    expected = source[key].copy()
    tensor = np.from_dlpack(era(cpu.wrap(source, Flag.MIRROR)[key]))
    assert tensor.dtype == source.dtype and np.array_equal(tensor, expected)
    assert not np.shares_memory(tensor, source)


def test_with_block_brings_results_home(cpu, flags):
    pixels = np.full(100, 200, np.uint8)
    with cpu.wrap(pixels, flags) as buffer:
        for expected in 225, 26:
            with buffer.lend() as loan:
                tensor = np.from_dlpack(loan)
                tensor += 25
            assert (pixels == expected).all()
            pixels[:] = 1
    with pytest.raises(memseam.ClosedError, match="loan has ended"):
        np.from_dlpack(loan)
    assert cpu.stats()["buffers"] == 1, "a stale tensor must not dangle"
    del tensor
    assert cpu.stats()["buffers"] == 0


def test_a_living_tensor_cannot_be_forgotten(cpu, flags):
    pixels = np.full(100, 200, np.uint8)
    buffer = cpu.wrap(pixels, flags)
    tensors = [np.from_dlpack(buffer)]
    tensors[0] += 25
    calls = cpu.finish, cpu.submit().wait, buffer.host_access, buffer.release, buffer.lend
    for call in *calls, lambda: buffer.fill(0):
        with pytest.raises(memseam.BusyError):
            call()
    deleter = threading.Thread(target=tensors.clear)
    deleter.start()
    deleter.join()
    cpu.finish()
    assert (pixels == 225).all()


def test_device_only_tensor_does_not_stop_waits(cpu):
    buffer = cpu.alloc(8, np.int32, Flag.DEVICE_ONLY)
    buffer.fill(4)
    tensor = np.from_dlpack(buffer)
    del buffer
    cpu.finish()
    cpu.close()
    assert (tensor == 4).all()


def test_reading_loans(cpu):
    buffer = cpu.wrap(np.arange(8), Flag.MIRROR)
    with buffer.lend(write=False) as first, buffer.lend(write=False) as second:
        assert np.array_equal(np.from_dlpack(first), buffer.host_access(write=False))
        assert not np.asarray(buffer).flags.writeable
        with pytest.raises(ValueError, match="read-only"):
            np.from_dlpack(second)[0] = 1
    assert cpu.stats()["bytes_downloaded"] == 0


def test_tracked_edit_uploads_little(cpu):
    if memseam.tracking_problem():
        pytest.skip(memseam.tracking_problem())
    data = np.ones(8 << 20, np.uint8)
    buffer = cpu.wrap(data, Flag.MIRROR | Flag.TRACK)
    for frame in range(4):
        before = cpu.stats()["bytes_uploaded"]
        data[(frame + 1) << 20] = 9
        with buffer.lend(write=False) as loan:
            assert np.array_equal(np.from_dlpack(loan), data)
    assert cpu.stats()["bytes_uploaded"] - before < data.nbytes // 8


def test_refused_or_untaken_export_ends_its_loan(cpu):
    buffer = cpu.wrap(np.zeros(4))
    kept = []
    for request in {"copy": True}, {"dl_device": (2, 0)}, {"stream": 7}:
        with pytest.raises((BufferError, memseam.Error)) as caught:
            buffer.__dlpack__(**request)
        kept.append(caught)
    buffer.__dlpack__()
    buffer.__dlpack__(max_version=(1, 0))
    buffer.fill(1)
    assert buffer.host_access().sum() == 4


def test_what_dlpack_cannot_say(cpu):
    with pytest.raises(BufferError, match="read-only"):
        cpu.wrap(b"text").__dlpack__()
    with pytest.raises(memseam.ReadOnlyError):
        cpu.wrap(b"text").lend(write=True)
    with pytest.raises(BufferError, match="no type"):
        cpu.wrap(np.zeros(4, ">i4")).lend()
    with pytest.raises(BufferError, match="strides"):
        cpu.wrap(np.zeros(4, "i4,u1")["f0"]).lend()


def test_exit_with_a_living_tensor():
    script = (
        "import memseam, numpy as np\n"
        "buffer = memseam.Device('cpu').wrap(np.zeros(9), memseam.Flag.MIRROR)\n"
        "tensor = np.from_dlpack(buffer)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert result.stderr == b""


def test_a_refused_import_ends_the_producers_loan(cpu):
    lender = cpu.alloc(4, np.uint32)
    with pytest.raises(memseam.Error) as kept:
        cpu.wrap(lender, Flag.IN_PLACE | Flag.MIRROR)
    lender.fill(1)  # while the traceback lives
    assert kept.value.status == "SEAM_ERROR_INVALID" and (lender.host_access() == 1).all()


class Frozen(Legacy):
    """Says that it is read-only everywhere but in DLPack."""

    @property
    def __array_interface__(self):
        return {"data": (self.source.ctypes.data, True)}


@pytest.mark.parametrize("kind", [Frozen, type("Array", (Legacy,), {"__module__": "jaxlib._jax"})])
def test_an_immutable_tensor_is_read_only(device, add, kind):
    words = np.ones(4, np.uint32)
    with device.wrap(kind(words)) as buffer:
        for write in (
            lambda: add(buffer, 1),
            lambda: buffer.fill(0),
            lambda: buffer.__setitem__(0, 5),
        ):
            with pytest.raises(memseam.ReadOnlyError):
                write()
        assert not buffer.host_access().flags.writeable
    assert (words == 1).all()


def test_only_cuda_has_streams(cpu):
    buffer = cpu.alloc(4)
    with pytest.raises(ValueError, match="only CUDA"):
        buffer.lend(stream=5)
    buffer.fill(1)
