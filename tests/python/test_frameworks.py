"""PyTorch, CuPy and JAX on a CUDA GPU. Each test is skipped where its library or the GPU is missing.

The tests of order keep one side busy for long enough that a missing wait gives wrong numbers.
"""

import os

import memseam
import numpy as np
import pytest
from test_safetensors import ARRAYS, contents

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

COUNT = 1 << 22
CYCLES = 200_000_000  # about a tenth of a second
SLOW_ADD = """
extern "C" __global__ void slow_add(int *words, int count, int amount, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
    for (int i = threadIdx.x; i < count; i += blockDim.x) words[i] += amount;
}"""


@pytest.fixture(scope="module")
def gpu():
    try:
        return memseam.Device("cuda")
    except memseam.Error as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def slow_add(gpu):
    kernel = gpu.kernel("slow_add", cuda=SLOW_ADD, group=256)

    def queue(buffer, amount):
        kernel(256, memseam.writes(buffer), buffer.size, amount, CYCLES)

    return queue


@pytest.fixture
def torch(gpu):
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def jax(gpu):
    return pytest.importorskip("jax")


@pytest.fixture
def words():
    return np.arange(COUNT, dtype=np.int32)


@pytest.fixture
def weights(gpu, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(contents())
    return gpu.load_safetensors(tmp_path / "model.safetensors")


# Each test of order runs twice, as loading a kernel for the first time makes the GPU idle.
@pytest.mark.parametrize("own_stream", [False, True])
def test_torch_is_ordered_at_both_ends(torch, gpu, slow_add, words, own_stream):
    stream = torch.cuda.Stream() if own_stream else torch.cuda.default_stream()
    with gpu.wrap(words) as buffer:
        for _ in range(2):
            expected = (words + 1) * 2
            slow_add(buffer, 1)
            with torch.cuda.stream(stream), buffer.lend() as loan:
                tensor = torch.from_dlpack(loan)
                doubled = tensor * 2
                torch.cuda._sleep(CYCLES)
                tensor.copy_(doubled)
            assert tensor.is_cuda and np.array_equal(words, expected)


def test_torch_work_on_a_stream_that_was_never_named(torch, gpu, words):
    side = torch.cuda.Stream()
    with gpu.wrap(words) as buffer:
        for _ in range(2):
            expected = words + 5
            tensor = torch.from_dlpack(buffer)
            with pytest.raises(memseam.BusyError, match="still lent"):
                gpu.finish()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                torch.cuda._sleep(CYCLES)
                tensor += 5
            del tensor
            gpu.finish()
            assert np.array_equal(words, expected)


def test_torch_strides(torch, gpu, words):
    table = words.reshape(2048, -1)
    with gpu.wrap(table) as buffer:
        with buffer[3::2, 5:50].lend(write=False) as loan:
            assert np.array_equal(torch.from_dlpack(loan).cpu().numpy(), table[3::2, 5:50])
        with pytest.raises(BufferError, match="negative"):
            torch.from_dlpack(buffer[::-1])


def test_torch_import(torch, gpu, slow_add):
    for _ in range(2):
        tensor = torch.ones(COUNT, dtype=torch.int32, device="cuda")
        torch.cuda._sleep(3 * CYCLES)
        tensor *= 10
        with gpu.wrap(tensor) as buffer:
            assert buffer.placement == "device"
            slow_add(buffer, 1)
        assert bool((tensor == 11).all())
    with pytest.raises(memseam.Error, match="on another device"):
        memseam.Device("cpu").wrap(tensor)


def test_torch_host_tensor_of_a_type_that_numpy_lacks(torch, gpu):
    source = torch.arange(100, dtype=torch.bfloat16)
    with gpu.wrap(source) as buffer, buffer.lend() as loan:
        torch.from_dlpack(loan).neg_()
    assert torch.equal(source, -torch.arange(100, dtype=torch.bfloat16))


@pytest.mark.parametrize("own_stream", [False, True])
def test_cupy_is_ordered_at_both_ends(cupy, gpu, slow_add, words, own_stream):
    stream = cupy.cuda.Stream(non_blocking=True) if own_stream else cupy.cuda.Stream.null
    their_add = cupy.RawKernel(SLOW_ADD, "slow_add")
    with gpu.wrap(words) as buffer:
        for _ in range(2):
            expected = (words + 1) * 2 + 3
            slow_add(buffer, 1)
            with stream, buffer.lend() as loan:
                tensor = cupy.from_dlpack(loan)
                tensor *= 2
                their_add((1,), (256,), (tensor, np.int32(COUNT), np.int32(3), np.int64(CYCLES)))
            assert np.array_equal(words, expected)


def test_cupy_import(cupy, gpu, slow_add, words):
    tensor = cupy.asarray(words) * 2
    with gpu.wrap(tensor) as buffer:
        slow_add(buffer, 1)
    assert np.array_equal(tensor.get(), words * 2 + 1)


def test_jax_sees_queued_work(jax, gpu, slow_add, words):
    with gpu.wrap(words) as buffer:
        for _ in range(2):
            expected = (words + 1) * 2
            slow_add(buffer, 1)
            with buffer.lend(write=False) as loan:
                doubled = (jax.dlpack.from_dlpack(loan) * 2).block_until_ready()
            assert next(iter(doubled.devices())).platform == "gpu"
            assert np.array_equal(doubled, expected)


def test_jax_import(jax, gpu, words):
    result = np.zeros_like(words)
    with gpu.wrap(jax.numpy.asarray(words) + 1) as source, gpu.wrap(result) as out:
        out.copy_from(source)
        with pytest.raises(memseam.ReadOnlyError):
            source.fill(0)
    assert np.array_equal(result, words + 1)


def test_jax_result_goes_back(jax, gpu, words):
    expected = words * 2
    with gpu.wrap(words) as buffer:
        with buffer.lend(write=False) as loan:
            result = (jax.dlpack.from_dlpack(loan) * 2).block_until_ready()
        buffer.copy_from(result)
    assert np.array_equal(words, expected)


def test_torch_named_stream_is_the_only_one_waited_for(torch, gpu, slow_add, words):
    used, unrelated = torch.cuda.Stream(), torch.cuda.Stream()
    with gpu.wrap(words) as buffer:
        for _ in range(2):
            torch.cuda.synchronize()
            expected = (words + 1) * 2
            with torch.cuda.stream(unrelated):
                torch.cuda._sleep(8 * CYCLES)
            slow_add(buffer, 1)
            with buffer.lend(stream=used) as loan:
                tensor = torch.from_dlpack(loan)
                with torch.cuda.stream(used):
                    torch.cuda._sleep(CYCLES)
                    tensor *= 2
            assert np.array_equal(words, expected)
        assert not unrelated.query()
    torch.cuda.synchronize()


def test_cupy_named_stream(cupy, gpu, slow_add, words):
    stream = cupy.cuda.Stream(non_blocking=True)
    their_add = cupy.RawKernel(SLOW_ADD, "slow_add")
    with gpu.wrap(words) as buffer:
        for _ in range(2):
            expected = words + 4
            slow_add(buffer, 1)
            with stream, buffer.lend(stream=stream) as loan:
                tensor = cupy.from_dlpack(loan)
                their_add((1,), (256,), (tensor, np.int32(COUNT), np.int32(3), np.int64(CYCLES)))
            assert np.array_equal(words, expected)


def test_torch_takes_safetensors(torch, gpu, weights):
    tensors = {name: torch.from_dlpack(view) for name, view in weights.items()}
    assert tensors["weight"].data_ptr() == weights["weight"].address
    assert tensors.pop("brain").tolist() == [1.5, -2]
    weights.clear()
    gpu.finish()
    for name, tensor in tensors.items():
        assert tensor.is_cuda and np.array_equal(tensor.cpu().numpy(), ARRAYS[name][1])


def test_torch_reads_what_the_safetensors_package_wrote(torch, gpu, tmp_path):
    save_file = pytest.importorskip("safetensors.torch").save_file
    kinds = torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2, torch.int16, torch.float64
    saved = {str(kind): torch.arange(15.0).reshape(3, 5).to(kind) for kind in kinds}
    save_file(saved, tmp_path / "model.safetensors", {"format": "pt"})
    for name, view in gpu.load_safetensors(tmp_path / "model.safetensors").items():
        tensor = torch.from_dlpack(view)
        assert tensor.dtype == saved[name].dtype
        assert torch.equal(tensor.cpu().float(), saved[name].float())


def test_cupy_takes_safetensors(cupy, weights):
    for name in "odd", "weight", "bias", "steps", "mask":
        tensor = cupy.from_dlpack(weights[name])
        assert tensor.data.ptr == weights[name].address
        assert np.array_equal(tensor.get(), ARRAYS[name][1])


def test_jax_takes_safetensors(jax, weights):
    for name in "odd", "weight", "bias":
        tensor = jax.dlpack.from_dlpack(weights[name])
        assert tensor.unsafe_buffer_pointer() == weights[name].address
        assert np.array_equal(tensor * 2, ARRAYS[name][1] * 2)
    assert (jax.dlpack.from_dlpack(weights["brain"]) * 2).tolist() == [3, -4]
