"""Each mistake gives an exception that says what to do, and changes nothing."""

import re
from pathlib import Path

import memseam
import numpy as np
import pytest
from conftest import add_on_cpu, only_on
from memseam._errors import in_python_terms


@pytest.mark.parametrize("dtype", [object, [("name", object), ("x", "f4")]])
def test_object_array(device, dtype):
    with pytest.raises(TypeError, match="Python objects"):
        device.wrap(np.zeros(3, dtype))
    with pytest.raises(TypeError, match="Python objects"):
        device.alloc(3, dtype)


def test_closed_device(cpu):
    words = np.zeros(4, np.uint32)
    buffer = cpu.wrap(words, memseam.Flag.MIRROR)
    buffer.fill(6)
    ticket = cpu.submit()
    cpu.close()
    assert (words == 6).all()
    for call in cpu.finish, ticket.wait, buffer.lend, lambda: buffer.fill(1), lambda: cpu.alloc(1):
        with pytest.raises(memseam.ClosedError, match="is closed"):
            call()
    buffer.release()


def test_released_buffer(device):
    with device.alloc(4) as buffer:
        view = buffer[1:]
    with pytest.raises(memseam.ClosedError, match="released"):
        view.fill(1)


def test_read_only_array(device, add):
    words = np.zeros(4, np.uint32)
    words.flags.writeable = False
    with device.wrap(words) as buffer:
        buffer.set_label("weights")
        with pytest.raises(memseam.ReadOnlyError, match='buffer "weights"'):
            add(buffer, 1)
        assert not buffer.array.flags.writeable


def test_library_messages(device, tmp_path):
    with pytest.raises(memseam.Error, match="missing") as caught:
        device.load(tmp_path / "missing")
    assert caught.value.status == "SEAM_ERROR_FILE"
    with pytest.raises(memseam.Error, match="abacus"):
        memseam.Device("abacus")
    with pytest.raises(memseam.Error, match="device alone"):
        device.alloc(4, flags=memseam.Flag.DEVICE_ONLY).host_access()


def test_compiler_log(device):
    if device.api not in ("opencl", "cuda"):
        pytest.skip("this test has source for OpenCL and CUDA")
    body = "void f() { undeclared = 1; }"
    with pytest.raises(memseam.CompileError, match="undeclared"):
        device.kernel("f", opencl=f"kernel {body}", cuda=f'extern "C" __global__ {body}')


def test_arguments_without_a_size_or_a_use(device, kernel):
    buffer = device.alloc(4, np.uint32)
    for bad in "3", None, 1.5, buffer, np.zeros(4):
        with pytest.raises(TypeError, match="argument 1"):
            kernel(4, memseam.writes(buffer), bad, np.uint32(1), np.uint32(1))
    with pytest.raises(TypeError, match="Device.wrap"):
        memseam.reads(np.zeros(4))
    with pytest.raises(ValueError, match="counts of threads"):
        kernel(-1)


def test_gaps_are_never_overwritten(device):
    buffer = device.alloc((4, 4), np.uint32)
    gaps = buffer[:, :2]
    for call in memseam.overwrites, lambda view: view.fill(1), lambda view: view.copy_from(view):
        with pytest.raises(ValueError, match="between the elements"):
            call(gaps)
    with pytest.raises(ValueError, match="laid out unlike"):
        buffer.copy_from(device.wrap(np.zeros((4, 4), np.uint32).T))
    with pytest.raises(IndexError, match="would copy"):
        buffer[[0, 1]]


@pytest.mark.parametrize("bits", [1 << 8, 1 << 32, 1 << 64, -1])
def test_unknown_flags(device, bits):
    for make in (
        lambda: device.alloc(4, flags=bits),
        lambda: device.wrap(np.zeros(4), bits),
        lambda: device.from_dlpack(np.zeros(4), bits),
        lambda: device.load(__file__, flags=bits),
    ):
        with pytest.raises(ValueError, match="unknown bits"):
            make()


def test_numbers_lose_no_bits(cpu):
    with pytest.raises(ValueError, match="out of range"):
        memseam.Ticket(cpu, 1 << 64).wait()
    with pytest.raises(ValueError, match="out of range"):
        cpu.kernel("k", cpu=add_on_cpu, group=(1 << 32) + 1)


def test_a_kernel_for_other_devices_names_them(device):
    only_on(device, "opencl")
    with pytest.raises(memseam.Error, match=r'Give opencl=.*Device\("cpu') as caught:
        device.kernel("add", cpu=add_on_cpu)
    assert caught.value.status == "SEAM_ERROR_UNSUPPORTED"


def test_messages_speak_python(cpu):
    with pytest.raises(memseam.Error, match="Flag.DEVICE_ONLY .* Device.alloc"):
        cpu.wrap(np.zeros(4), memseam.Flag.DEVICE_ONLY)
    assert "Flag.MIRROR" in cpu.alloc(4, flags=memseam.Flag.MIRROR).explain()


def test_every_name_in_a_message_has_a_translation():
    # The messages with these names are about mistakes that the package cannot make.
    unreachable = re.compile(
        r"NULL|reserved|[Aa]dopt|seam_metal_|command buffer|seam_value|seam_interleaved|only a "
        r"dispatch|SEAM_(ACCESS|TO|FORMAT)_|SEAM_\w+_\*|^seam_\w+$|^SEAM_(OK|ERROR)|seam_replay:|seam_move"
    )
    literals = re.compile(r'(?:"(?:[^"\\\n]|\\.)*"\s*(?:PRI\w+\s*)?)+')
    source = Path(__file__).parents[2] / "src"
    messages = []
    for folder in "backends", "memory", "ops", "work", "interop/dlpack":
        for file in (source / folder).rglob("*.c"):
            for literal in literals.findall(file.read_text()):
                text = "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', literal)).replace("%zu", "1")
                if re.search(r"\b(seam|SEAM)_", text) and not unreachable.search(text):
                    messages.append(in_python_terms(text))
    assert len(messages) > 50
    left = [message for message in messages if re.search(r"\b(seam|SEAM)_", message)]
    assert not left, "translate these in python/memseam/_errors.py"
