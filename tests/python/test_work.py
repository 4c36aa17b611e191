"""The rest of the library: transfers, sorts, recordings, indirect grids, conversions and images."""

import ctypes
import os

import memseam
import numpy as np
import pytest
from conftest import only_on
from memseam import Flag, Pixels, Variable, convert, writes

PICTURE = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
OPENCL = """
kernel void flip(global uint *words, local uint *shared) {
    uint i = get_local_id(0);
    shared[i] = words[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    words[i] = shared[3 - i];
}
kernel void look(global float *out, read_only image2d_t image, sampler_t how) {
    out[0] = read_imagef(image, how, (float2)(1.0f, 0.5f)).x;
}
kernel void paint(write_only image2d_t image, float4 colour) {
    write_imagef(image, (int2)(1, 0), colour);
}"""
CUDA = """
__constant__ int table[2];
extern "C" __global__ void follow(unsigned long long address) { *(int *)address = table[1]; }"""


def test_prefetch_and_drain(device, add):
    words = np.ones(1000, np.uint32)
    buffer = device.wrap(words, Flag.MIRROR)
    before = device.stats()
    buffer.prefetch()
    assert device.stats()["bytes_uploaded"] - before["bytes_uploaded"] == words.nbytes
    add(buffer, 1)
    device.drain()
    assert device.stats()["bytes_downloaded"] == before["bytes_downloaded"]
    buffer.prefetch("host")
    device.finish()
    assert (words == 2).all()
    add(buffer, 1)
    buffer.discard()
    device.finish()
    assert device.stats()["bytes_downloaded"] - before["bytes_downloaded"] == words.nbytes


def test_copy_between_devices(device, cpu):
    there, back = cpu.alloc(PICTURE.shape, flags=Flag.DEVICE_ONLY), device.alloc(PICTURE.shape)
    there.copy_from(device.wrap(PICTURE))
    back.copy_from(there)
    assert np.array_equal(back, PICTURE)


def test_sort(cpu):
    keys, count = np.uint32([5, 3, 5, 1, 0]), cpu.wrap(np.uint32([4]))
    buffer = cpu.wrap(keys.copy())
    buffer.sort()
    assert np.array_equal(buffer, np.sort(keys))
    buffer.copy_from(keys)
    buffer.sort_unique(count)
    assert np.asarray(buffer[: int(count[0])]).tolist() == [1, 3, 5]
    with pytest.raises(TypeError, match="uint32"):
        buffer.view("i4").sort()


def test_recording(device, kernel):
    words = np.zeros(8, np.uint32)
    amount, buffer = Variable(np.uint32(1)), device.wrap(words)
    with device.record() as recording:
        kernel(8, writes(buffer), np.uint32(8), np.uint32(1), amount)
        buffer[:1].copy_from(device.alloc(1, np.uint32))
        with pytest.raises(memseam.Error, match="cannot be recorded"):
            buffer[0] = 1
    for amount.value in np.uint32([10, 100]):
        recording.replay()
    device.finish()
    assert words.tolist() == [0] + [110] * 7


def test_half_a_recording_is_not_replayed(cpu):
    with pytest.raises(ZeroDivisionError), cpu.record() as recording:
        cpu.alloc(4).fill(1 // 0)
    with pytest.raises(memseam.Error, match="not complete"):
        recording.replay()


def test_indirect_dispatch(device, kernel):
    buffer, threads = device.alloc(256, np.uint32), device.wrap(np.uint32([64]))
    kernel.indirect(threads, 256, writes(buffer), *np.uint32([256, 1, 1]))
    assert np.asarray(buffer).sum() == 64 and kernel.info.group == (64, 1, 1)


def test_timed_tickets_and_settings(cpu):
    first = cpu.submit(timed=True)
    cpu.alloc(1 << 20).fill(1)
    assert 0 < cpu.submit(timed=True).seconds_since(first) < 60
    cpu.copy_threads, cpu.pool_bytes = 3, 1 << 20
    assert (cpu.copy_threads, cpu.pool_bytes) == (3, 1 << 20)


def test_convert(cpu):
    planes = cpu.alloc((3, 4, 5), "f4")
    convert(Pixels(planes, "chw"), Pixels(cpu.wrap(PICTURE[::-1]), normalized=True, bgr=True))
    assert np.allclose(planes, PICTURE[::-1, :, ::-1].transpose(2, 0, 1) / 255)
    slices = cpu.alloc((1, 4, 5, 4), "f2")
    convert(Pixels(slices, "shwc", channels=3), cpu.wrap(PICTURE))
    assert np.array_equal(slices[0, ..., :3], PICTURE)
    with pytest.raises(TypeError, match="not float64"):
        convert(cpu.alloc((4, 5, 3), "f8"), cpu.wrap(PICTURE))


def test_image_copies(cpu):
    image = cpu.image(" rgba8", 5, 4)
    image.copy_from(PICTURE)
    assert np.array_equal(image, np.dstack([PICTURE, np.full((4, 5), 255)]))
    assert np.array_equal(np.asarray(image.region(1, 2, 3, 2))[..., :3], PICTURE[2:, 1:4])
    solid, values = cpu.image("R32F", 3, 5, depth=4), PICTURE.astype("f4")
    solid.copy_from(values)
    assert np.array_equal(solid, values)
    packed, values = cpu.image("RGBA16F", 2, 5, layers=2).packed(6), PICTURE.reshape(5, 2, 6)
    packed.copy_from(values)
    assert np.array_equal(packed, values)


def test_image_over_a_view(cpu):
    needs = cpu.image_needs("R32F", 3, 2)
    rows = cpu.alloc((2, needs.pitch // 4), "f4", Flag.MIRROR)
    with cpu.image_over(rows[:, :3], "R32F") as image:
        image.copy_from(np.full((2, 3), 7, "f4"))
    assert (rows[:, :3] == 7).all()


def test_local_memory_and_images_as_arguments(device):
    only_on(device, "opencl")
    words = device.wrap(np.uint32([1, 2, 3, 4]))
    device.kernel("flip", opencl=OPENCL, group=4)(4, writes(words), memseam.local(4, np.uint32))
    assert np.asarray(words).tolist() == [4, 3, 2, 1]
    image, out = device.image("R32F", 2, 1), device.alloc(1, "f4")
    device.kernel("paint", opencl=OPENCL)(1, writes(image), (8, 0, 0, 0))
    halfway = memseam.sampled(image, "linear", normalized=False)
    device.kernel("look", opencl=OPENCL)(1, writes(out), halfway)
    assert float(out[0]) == 4


def test_symbols_and_addresses(device):
    only_on(device, "cuda")
    follow, out = device.kernel("follow", cuda=CUDA, group=1), device.alloc(2, "i4")
    follow.symbol("table", "i4").copy_from([3, 4])
    follow(1, out[1].address, memseam.reached(writes(out)))
    assert np.asarray(out).tolist() == [0, 4]


def test_a_loan_follows_the_stream_that_it_names(device):
    only_on(device, "cuda")
    cuda = ctypes.CDLL(os.environ.get("MEMSEAM_CUDA_LIBRARY", "libcuda.so.1"))
    context, used = ctypes.c_void_p(), ctypes.c_void_p()
    calls = [
        cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0),
        cuda.cuCtxPushCurrent_v2(context),
        cuda.cuStreamCreate(ctypes.byref(used), 1),
    ]
    buffer = device.wrap(np.zeros(64, np.uint32))
    address, count = ctypes.c_uint64(buffer.address), ctypes.c_size_t(32)
    with buffer.lend(stream=used.value):
        calls.append(cuda.cuMemsetD32Async(address, 5, count, used))
    assert buffer.array.tolist() == [5] * 32 + [0] * 32
    with pytest.raises(memseam.Error, match="not one stream"):
        buffer.lend(stream=2)
    buffer.release()
    calls.append(cuda.cuStreamDestroy_v2(used))
    calls += cuda.cuCtxPopCurrent_v2(ctypes.byref(context)), cuda.cuDevicePrimaryCtxRelease_v2(0)
    assert not any(calls)
