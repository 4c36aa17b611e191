"""Loading safetensors files, whole and damaged."""

import json

import memseam
import numpy as np
import pytest
from memseam import Flag

ARRAYS = {
    "odd": ("U8", np.arange(3, dtype="u1")),
    "weight": ("F32", np.arange(128, dtype="f4").reshape(2, 64)),
    "bias": ("F16", np.arange(5, dtype="f2")),
    "steps": ("I64", np.array(-7)),
    "none": ("F64", np.zeros((0, 3))),
    "mask": ("BOOL", np.array([True, False])),
    "brain": ("BF16", np.array([0x3FC0, 0xC000], "u2")),  # 1.5 and -2
}


def contents(change=lambda header: None):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, (kind, array) in ARRAYS.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    change(header)
    text = json.dumps(header).encode() + b"  "
    return len(text).to_bytes(8, "little") + text + data


def with_bias(**changes):
    return contents(lambda header: header["bias"].update(changes))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(contents())
    return tmp_path / "model.safetensors"


def test_the_device_gets_every_tensor(device, path, flags):
    tensors = device.load_safetensors(path, flags)
    uploaded = device.stats()["bytes_uploaded"]
    assert list(tensors) == list(ARRAYS) and "bfloat16" in repr(tensors["brain"])
    tensors["brain"] = tensors["brain"].view("u2")
    for name, (_, array) in ARRAYS.items():
        copy = device.alloc(array.shape, array.dtype, Flag.DEVICE_ONLY)
        copy.copy_from(tensors[name])
        assert device.stats()["bytes_uploaded"] == uploaded
        assert np.array_equal(copy, array) and np.array_equal(tensors[name], array)


def test_tensors_are_lent_aligned_and_typed(cpu, path):
    tensors = cpu.load_safetensors(path)
    lent = {name: np.from_dlpack(tensors[name]) for name in ("odd", "weight", "bias", "steps")}
    cpu.finish()
    in_place = cpu.load_safetensors(path, Flag.IN_PLACE)["weight"]
    assert np.shares_memory(np.from_dlpack(in_place), in_place.array)
    for name, tensor in lent.items():
        assert np.array_equal(tensor, ARRAYS[name][1]) and tensor.ctypes.data % 64 == 0
    floats = cpu.alloc(2, "f4")
    memseam.convert(floats, tensors["brain"])
    assert np.asarray(floats).tolist() == [1.5, -2]


DAMAGE = {
    "has 3 bytes": b"abc",
    "Git LFS": b"version https://example.invalid/spec/v1",
    "header claims": contents()[:40],
    'truncated: tensor "brain"': contents()[:-1],
    "1 bytes follow": contents() + b"x",
    "not JSON": contents().replace(b'"odd"', b'"\xffdd"'),
    "not a JSON object": (2).to_bytes(8, "little") + b"[]",
    '"bias" twice': contents().replace(b'"mask"', b'"bias"'),
    "dtype 'F17'": with_bias(dtype="F17"),
    'shape of tensor "bias"': with_bias(shape=[-5]),
    "needs 12 bytes": with_bias(shape=[6]),
    "data_offsets": with_bias(data_offsets=[1.5, 3]),
    "overlaps": with_bias(data_offsets=[514, 524]),
    "leaves a gap": contents(lambda header: header.pop("bias")),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named(cpu, path, cause):
    path.write_bytes(DAMAGE[cause])
    with pytest.raises(memseam.Error, match=f"model.safetensors.*{cause}") as caught:
        cpu.load_safetensors(path)
    assert caught.value.status == "SEAM_ERROR_FILE"


def test_what_is_no_file(cpu, tmp_path):
    for place, cause in (tmp_path, "directory"), (tmp_path / "missing", "cannot be opened"):
        with pytest.raises(memseam.Error, match=cause):
            cpu.load_safetensors(place)
