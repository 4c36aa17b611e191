"""Where an array's elements lie in a buffer, and what DLPack calls their type."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

DLType = tuple[int, int, int]  # the code, the bits and the lanes

_DL_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_DL_TYPES = {
    dtype: (_DL_CODES[dtype.kind], dtype.itemsize * 8, 1)
    for dtype in (np.dtype(character) for character in "?bhilqBHILQefdFD")
}
_DTYPES = {dl_type: dtype for dtype, dl_type in _DL_TYPES.items()}

# The types that DLPack has and NumPy lacks, under their names in ml_dtypes and PyTorch.
FOREIGN_TYPES = {
    "bfloat16": (4, 16, 1),
    "float8_e4m3fn": (10, 8, 1),
    "float8_e4m3fnuz": (11, 8, 1),
    "float8_e5m2": (12, 8, 1),
    "float8_e5m2fnuz": (13, 8, 1),
    "float8_e8m0fnu": (14, 8, 1),
    "float4_e2m1fn_x2": (17, 4, 2),
}
_FOREIGN_NAMES = {dl_type: name for name, dl_type in FOREIGN_TYPES.items()}
_STAND_IN_BASE = 4096


def plain_dtype(like: DTypeLike) -> np.dtype[Any]:
    dtype = np.dtype(like)
    if dtype.hasobject:
        raise TypeError(
            f"the dtype {dtype} holds pointers to Python objects, which a device cannot use. "
            "Convert the array to numbers with astype."
        )
    return dtype


def dtype_of(dl_type: DLType) -> tuple[np.dtype[Any], DLType | None]:
    """NumPy's type, or else raw bytes and the foreign type."""
    if dl_type in _DTYPES:
        return _DTYPES[dl_type], None
    return np.dtype(f"V{dl_type[1] * dl_type[2] // 8}"), dl_type


def field_bytes(dtype: np.dtype[Any]) -> int:
    """The size of an element without the gaps between its fields."""
    if dtype.base.names is None:
        return dtype.itemsize
    return math.prod(dtype.shape) * sum(field_bytes(dtype.base[name]) for name in dtype.base.names)


def integers(one_or_several: Any) -> tuple[int, ...]:
    items = one_or_several if np.iterable(one_or_several) else (one_or_several,)
    return tuple(map(operator.index, items))


def address_of(array: NDArray[Any]) -> int:
    return int(array.__array_interface__["data"][0])


def is_basic_index(key: Any) -> bool:
    """Whether NumPy answers it with a view."""
    if isinstance(key, list):
        return bool(key) and all(isinstance(name, str) for name in key)
    return isinstance(key, str) or all(
        part is None or part is ... or isinstance(part, (slice, np.integer)) or type(part) is int
        for part in (key if isinstance(key, tuple) else (key,))
    )


class _Bytes:
    """Shows NumPy some memory, and keeps its owner for as long as an array uses it."""

    def __init__(self, address: int, size: int, writable: bool, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (size,),
            "data": (address, not writable),
        }


class Layout:
    """`offset` is that of the element whose indices are all 0. It and the strides count bytes.

    `start` and `size` give the bytes from the lowest element to the highest. A compact layout is
    row-major with no gaps.
    """

    __slots__ = ("dtype", "foreign", "is_compact", "offset", "shape", "size", "start", "strides")

    def __init__(
        self,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        offset: int | None = None,
        foreign: DLType | None = None,
    ) -> None:
        """With no offset, the lowest element lies at 0."""
        self.dtype, self.shape, self.strides, self.foreign = dtype, shape, strides, foreign
        before, size, is_compact = 0, dtype.itemsize, True
        for length, stride in zip(shape[::-1], strides[::-1]):
            if length > 1:
                is_compact = is_compact and stride == size
                size += (length - 1) * abs(stride)
                if stride < 0:
                    before -= (length - 1) * stride
        if 0 in shape:
            before, size, is_compact, offset = 0, 0, True, 0
        self.offset: int = before if offset is None else offset
        self.start: int = self.offset - before
        self.size: int = size
        self.is_compact: bool = is_compact

    @staticmethod
    def compact(
        shape: tuple[int, ...], dtype: np.dtype[Any], offset: int = 0, foreign: DLType | None = None
    ) -> Layout:
        if any(length < 0 for length in shape):
            raise ValueError(f"the shape {shape} has a negative length.")
        shape += dtype.shape
        steps = (dtype.base.itemsize * math.prod(shape[i + 1 :]) for i in range(len(shape)))
        return Layout(dtype.base, shape, tuple(steps), offset, foreign)

    @staticmethod
    def from_dlpack(dl_type: DLType, shape: bytes, strides: bytes | None) -> Layout:
        dtype, foreign = dtype_of(dl_type)
        lengths = tuple(memoryview(shape).cast("q"))
        if strides is None:
            return Layout.compact(lengths, dtype, 0, foreign)
        steps = tuple(stride * dtype.itemsize for stride in memoryview(strides).cast("q"))
        return Layout(dtype, lengths, steps, None, foreign)

    def to_dlpack(self) -> tuple[DLType, list[int]]:
        """The type, and the shape followed by the strides."""
        dl_type = self.foreign or _DL_TYPES.get(self.dtype) or FOREIGN_TYPES.get(self.dtype.name)
        if not dl_type:
            raise BufferError(f"DLPack has no type for {self.dtype}. Lend a view as integers.")
        size = self.dtype.itemsize
        if not self.is_compact and any(step % size for step in self.steps()):
            raise BufferError(
                f"DLPack counts strides in elements of {size} bytes, but these are "
                f"{self.strides}. Wrap a contiguous copy."
            )
        return dl_type, [*self.shape, *[stride // size for stride in self.strides]]

    def type_name(self) -> str:
        if self.foreign:
            return _FOREIGN_NAMES.get(self.foreign, f"DLPack's type {self.foreign}")
        return str(self.dtype)

    def steps(self) -> list[int]:
        """The strides that are ever followed."""
        return [stride for length, stride in zip(self.shape, self.strides) if length > 1]

    def is_dense(self) -> bool:
        """Whether the elements fill their span exactly, in whatever order."""
        if self.is_compact:
            return True
        expected = self.dtype.itemsize
        for stride, length in sorted(zip(map(abs, self.strides), self.shape)):
            if length > 1 and stride != expected:
                return False
            expected *= length
        return True

    def order(self) -> tuple[object, ...]:
        """Equal for two layouts whose spans hold the same elements in the same places."""
        return self.dtype, self.foreign, self.shape, self.steps() if self.size else None

    def array_at(self, base: int, writable: bool, owner: object) -> NDArray[Any]:
        if self.size == 0:
            return np.empty(self.shape, self.dtype)
        memory = np.asarray(_Bytes(base + self.start, self.size, writable, owner))
        return np.ndarray(
            self.shape, self.dtype, memory.data, self.offset - self.start, self.strides
        )

    # NumPy does the arithmetic of views on a stand-in. It reads no element, and so needs no memory.

    def _stand_in(self) -> NDArray[Any]:
        return self.array_at(_STAND_IN_BASE, False, None)

    @staticmethod
    def _of_stand_in(part: NDArray[Any], foreign: DLType | None) -> Layout:
        offset = address_of(part) - _STAND_IN_BASE
        return Layout(part.dtype, part.shape, part.strides, offset, foreign)

    def __getitem__(self, key: Any) -> Layout:
        if not is_basic_index(key):
            raise IndexError(
                "indexing by a list, a mask or an array would copy. Use integers, slices and the "
                "names of fields, or index np.asarray(view)."
            )
        if not isinstance(key, (str, list)):
            parts = key if isinstance(key, tuple) else (key,)
            key = parts if ... in parts else (*parts, ...)  # which keeps NumPy from reading one
        return self._of_stand_in(self._stand_in()[key], self.foreign)

    def transpose(self, *axes: Any) -> Layout:
        return self._of_stand_in(self._stand_in().transpose(*axes), self.foreign)

    def view(self, dtype: np.dtype[Any]) -> Layout:
        return self._of_stand_in(self._stand_in().view(dtype), None)

    def reshape(self, shape: tuple[int, ...]) -> Layout:
        shape = np.broadcast_to(0, self.shape).reshape(shape).shape  # fills in a length of -1
        if self.is_compact:
            return Layout.compact(shape, self.dtype, self.offset, self.foreign)
        # From the innermost, each new axis takes a part of a run of old ones with even steps.
        old = [axis for axis in zip(self.shape, self.strides) if axis[0] > 1]
        left, step, strides = 1, self.dtype.itemsize, []
        for length in reversed(shape):
            while left % length:
                more, stride = old.pop()
                if left > 1 and stride != left * step:
                    raise ValueError(
                        f"giving the shape {shape} to a view of {self.shape} with the strides "
                        f"{self.strides} would copy. Reshape before you slice or transpose."
                    )
                left, step = left * more, step if left > 1 else stride
            strides.append(step)
            left, step = left // length, step * length
        return Layout(self.dtype, shape, tuple(strides[::-1]), self.offset, self.foreign)
