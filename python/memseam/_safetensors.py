"""The safetensors format: the length of a JSON header, that header, and the tensors' bytes."""

from __future__ import annotations

import json
import math
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._buffer import View
from ._errors import failure
from ._layout import FOREIGN_TYPES, Layout, dtype_of
from ._memory import Flag

if TYPE_CHECKING:
    from ._device import Device

_LONGEST_HEADER = 100_000_000  # the format's own limit
# As an allocator would place them. JAX refuses, and cuBLAS slows down on, tensors with less.
_ALIGNMENT = 256
# Neighbours share a buffer of up to this size, which lives as long as any of them.
_RUN_BYTES = 1 << 30

_TYPES = {
    name: (np.dtype(code), None)
    for name, code in {
        "BOOL": "?",
        "U8": "u1",
        "I8": "i1",
        "U16": "<u2",
        "I16": "<i2",
        "U32": "<u4",
        "I32": "<i4",
        "U64": "<u8",
        "I64": "<i8",
        "F16": "<f2",
        "F32": "<f4",
        "F64": "<f8",
        "C64": "<c8",
    }.items()
} | {
    name: dtype_of(FOREIGN_TYPES[foreign])
    for name, foreign in {
        "BF16": "bfloat16",
        "F8_E4M3": "float8_e4m3fn",
        "F8_E4M3FNUZ": "float8_e4m3fnuz",
        "F8_E5M2": "float8_e5m2",
        "F8_E5M2FNUZ": "float8_e5m2fnuz",
        "F8_E8M0": "float8_e8m0fnu",
        "F4": "float4_e2m1fn_x2",
    }.items()
}


class _Damage(Exception):
    """What is wrong with a file."""


@dataclass(frozen=True)
class _Tensor:
    name: str
    type: str
    shape: tuple[int, ...]
    begin: int
    end: int


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise _Damage(f'its header names "{name}" twice')
        found[name] = value
    return found


def _read_header(path: str | os.PathLike[str]) -> tuple[dict[str, Any], int, int]:
    """The header, and the offset and size of the data."""
    with open(path, "rb") as file:
        size, start = os.fstat(file.fileno()).st_size, file.read(8)
        length = int.from_bytes(start, "little")
        if size < 8:
            raise _Damage(f"it has {size} bytes, and the header's length alone takes 8")
        if start == b"version ":
            raise _Damage("it is a Git LFS pointer, and `git lfs pull` fetches the data")
        if length > min(size - 8, _LONGEST_HEADER):
            raise _Damage(
                f"its header claims {length} bytes, but the file has {size} and the limit is "
                f"{_LONGEST_HEADER}"
            )
        text = file.read(length)
    try:
        header = json.loads(text.decode(), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise _Damage(f"its header is not JSON in UTF-8 ({error})") from None
    if not isinstance(header, dict):
        raise _Damage("its header is not a JSON object")
    return header, 8 + length, size - 8 - length


def _are_counts(items: object) -> bool:
    return isinstance(items, list) and all(
        type(item) is int and 0 <= item < 2**63 for item in items
    )


def _read_tensor(name: str, entry: Any) -> _Tensor:
    if not isinstance(entry, dict):
        raise _Damage(f'the entry of tensor "{name}" is not a JSON object')
    kind, shape, offsets = entry.get("dtype"), entry.get("shape"), entry.get("data_offsets")
    if not isinstance(kind, str) or kind not in _TYPES:
        raise _Damage(f'tensor "{name}" has the dtype {kind!r}, and not one of {", ".join(_TYPES)}')
    if not _are_counts(shape) or len(entry["shape"]) > 64:
        raise _Damage(f'the shape of tensor "{name}" is not a list of up to 64 lengths')
    if not _are_counts(offsets) or len(entry["data_offsets"]) != 2:
        raise _Damage(f'the data_offsets of tensor "{name}" are not two offsets')
    shape, (begin, end) = tuple(entry["shape"]), entry["data_offsets"]
    if kind == "F4":  # an element is a pair, as in PyTorch
        if not shape or shape[-1] % 2:
            raise _Damage(f'the rows of tensor "{name}", of F4 {shape}, are not whole bytes')
        shape = *shape[:-1], shape[-1] // 2
    size = math.prod(shape) * _TYPES[kind][0].itemsize
    if end - begin != size:
        raise _Damage(
            f'tensor "{name}", of {kind} with the shape {shape}, needs {size} bytes, but its '
            f"offsets {begin} and {end} give it {end - begin}"
        )
    return _Tensor(name, kind, shape, begin, end)


def _check_tiling(tensors: list[_Tensor], size: int) -> None:
    end = 0
    for tensor in tensors:
        if tensor.end > size:
            raise _Damage(
                f'it is truncated: tensor "{tensor.name}" ends at byte {tensor.end} of the data, '
                f"which has {size}"
            )
        if tensor.begin != end:
            fault = "overlaps" if tensor.begin < end else "leaves a gap after"
            raise _Damage(
                f'tensor "{tensor.name}", at offset {tensor.begin}, {fault} the data before it, '
                f"which ends at {end}"
            )
        end = tensor.end
    if end != size:
        raise _Damage(f"{size - end} bytes follow the last tensor")


def _runs(tensors: list[_Tensor], most: int) -> list[list[_Tensor]]:
    """A mirror's first byte is aligned, wherever it lies in the file."""
    runs: list[list[_Tensor]] = []
    for tensor in tensors:
        start = runs[-1][0].begin if runs else 0
        if not runs or (tensor.begin - start) % _ALIGNMENT or tensor.end - start > most:
            runs.append([])
        runs[-1].append(tensor)
    return runs


def load(device: Device, path: str | os.PathLike[str], flags: Flag) -> dict[str, View]:
    # The CPU device would lend the file's own pages, which JAX refuses and a write crashes on.
    if device.api == "cpu" and not flags & Flag.IN_PLACE:
        flags |= Flag.MIRROR
    device.load(path, 0, 0, flags)  # says why a path is no regular file
    try:
        header, data, size = _read_header(path)
        header.pop("__metadata__", None)
        tensors = [_read_tensor(name, entry) for name, entry in header.items()]
        tensors.sort(key=lambda tensor: (tensor.begin, tensor.end))
        _check_tiling(tensors, size)
    except _Damage as damage:
        raise failure(
            "SEAM_ERROR_FILE",
            f'"{os.fspath(path)}" cannot be read as safetensors: {damage}. Fetch or save it again.',
        ) from None
    views = {}
    for run in _runs(tensors, min(_RUN_BYTES, device.limits()["buffer_size"])):
        start = run[0].begin
        buffer = device.load(path, data + start, run[-1].end - start, flags)
        buffer.prefetch()  # one transfer keeps the link busy, where one for each tensor would not
        for tensor in run:
            dtype, foreign = _TYPES[tensor.type]
            layout = Layout.compact(tensor.shape, dtype, tensor.begin - start, foreign)
            views[tensor.name] = View(buffer._memory, layout)
    return {name: views[name] for name in header}
