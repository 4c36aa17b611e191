"""A kernel's parameter: which arrays fit its type, and how a value is laid out in it."""

from __future__ import annotations

import ctypes
import enum
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._layout import Layout


class Scalar(enum.IntEnum):
    """seam_scalar."""

    UNKNOWN = 0
    VOID = 1
    BOOL = 2
    SIGNED = 3
    UNSIGNED = 4
    INTEGER = 5
    FLOAT = 6
    BFLOAT = 7
    STRUCT = 8


TAKES_SPAN, TAKES_VALUE = 1, 2  # seam_takes

RECORDS = (bytes, ctypes.Structure, ctypes.Union, ctypes.Array)  # passed as they are
_INTEGERS = (Scalar.SIGNED, Scalar.UNSIGNED, Scalar.INTEGER)
_STEMS = {Scalar.UNSIGNED: "uint", Scalar.FLOAT: "float", Scalar.BFLOAT: "bfloat"}
_KINDS = {"b": Scalar.BOOL, "u": Scalar.UNSIGNED, "f": Scalar.FLOAT, "c": Scalar.FLOAT}
_KINDS |= dict.fromkeys("imM", Scalar.SIGNED)
_PACKERS = {
    (scalar, struct.calcsize(f"={code}")): struct.Struct(f"={code}").pack
    for scalar, codes in ((Scalar.SIGNED, "bhiq"), (Scalar.UNSIGNED, "BHIQ"), (Scalar.FLOAT, "efd"))
    for code in codes
}


def _scalars_in(dtype: np.dtype[Any]) -> set[tuple[Scalar, int]]:
    """The kind and width of each scalar in an element. A complex number is two floats."""
    dtype = dtype.base
    if dtype.names is not None:
        return set().union(*(_scalars_in(dtype[name]) for name in dtype.names))
    if dtype.name == "bfloat16":
        return {(Scalar.BFLOAT, 2)}
    return {(_KINDS.get(dtype.kind, Scalar.UNKNOWN), dtype.itemsize // (1 + (dtype.kind == "c")))}


def _is_native(dtype: np.dtype[Any]) -> bool:
    names = dtype.base.names
    return all(_is_native(dtype.base[name]) for name in names) if names else dtype.base.isnative


def _pack_bfloat16(number: float) -> bytes:
    """Rounds to eight significant bits, to the nearest even, in one step."""
    if math.isfinite(number):
        unit = 2.0 ** max(math.frexp(number)[1] - 8, -133)
        number = math.copysign(round(number / unit) * unit, number)
    return struct.pack("=H", struct.unpack("=I", struct.pack("=f", number))[0] >> 16)


@dataclass(frozen=True)
class Parameter:
    title: str  # how errors speak of it
    takes: int
    scalar: Scalar
    width: int
    lanes: int
    size: int

    def scalar_name(self) -> str:
        if self.scalar == Scalar.BOOL:
            return "bool"
        return f"{_STEMS.get(self.scalar, 'int')}{8 * self.width}"

    def type_name(self) -> str:
        if self.scalar == Scalar.STRUCT:
            return f"a struct of {self.size} bytes" if self.size else "a struct"
        name = self.scalar_name()
        return name if self.lanes == 1 else f"a vector of {self.lanes} {name}"

    def _holds(self, scalars: set[tuple[Scalar, int]]) -> bool:
        kinds = _INTEGERS if self.scalar == Scalar.INTEGER else (self.scalar,)
        return all(kind in kinds and width == self.width for kind, width in scalars)

    # ---- Arrays --------------------------------------------------------------------------------

    def pads_vectors(self) -> bool:
        return self.lanes == 3 and self.size != 3 * self.width

    def check_elements(self, layout: Layout) -> None:
        """Refuses a view whose elements the kernel would misread."""
        is_byte = self.scalar in _INTEGERS and self.size == 1
        if self.takes == TAKES_VALUE and not (self.scalar == Scalar.STRUCT and self.size == 8):
            raise TypeError(f"{self.title} takes a value, and was given a buffer.")
        if is_byte or self.scalar == Scalar.VOID or self.takes == TAKES_VALUE:
            return
        dtype, given = layout.dtype, layout.type_name()
        if not _is_native(dtype):
            raise TypeError(
                f"{self.title} was given an array of {given}, in another byte order than the "
                'device\'s. Wrap array.astype(array.dtype.newbyteorder("=")).'
            )
        if self.scalar == Scalar.UNKNOWN or self.size == 0:
            return
        refusal = f"{self.title} points to {self.type_name()}, but the array holds {given}"
        if self.scalar == Scalar.STRUCT:
            if dtype.itemsize != self.size if dtype.names else self.size % dtype.itemsize:
                raise TypeError(
                    f"{refusal}, of {dtype.itemsize} bytes. Give a dtype that is laid out as the "
                    "struct is. np.dtype(fields, align=True) pads as C does."
                )
        elif not self._holds({(Scalar.BFLOAT, 2)} if given == "bfloat16" else _scalars_in(dtype)):
            name = self.scalar_name()
            raise TypeError(
                f'{refusal}. Wrap array.astype("{name}"), or pass view.view("{name}") if the kernel '
                "means to reinterpret the bytes."
            )
        elif self.pads_vectors() and 3 * self.width in (
            dtype.itemsize,
            dtype.itemsize * math.prod(layout.shape[1:][-1:]),
        ):
            raise TypeError(
                f"{refusal} in threes, and the kernel pads each vector to {self.size} bytes. Give "
                "the array a fourth column."
            )

    # ---- Values --------------------------------------------------------------------------------

    def packer_for(self, kind: type) -> Callable[[Any], bytes] | None:
        """A quick form of `encode` for every value of a type. It raises where one does not fit."""
        if self.lanes != 1 or self.takes == TAKES_SPAN or issubclass(kind, np.timedelta64):
            return None
        takes = (int, float, np.floating) if self.scalar == Scalar.FLOAT else (int, np.integer)
        return _PACKERS.get((self.scalar, self.width)) if issubclass(kind, takes) else None

    def encode(self, value: Any) -> bytes:
        """The bytes of a value in the parameter's type."""
        if isinstance(value, RECORDS):
            return bytes(value)
        if isinstance(value, ctypes._SimpleCData):
            value = np.asarray(value)
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value[()]
        is_typed = isinstance(value, (np.generic, np.ndarray))
        if not isinstance(value, (int, float, complex, tuple, list)) and not is_typed:
            raise TypeError(
                f"{self.title} was given a {type(value).__name__}. Give a number, a tuple for a "
                "vector, a NumPy record for a struct, or a buffer inside reads, writes or overwrites."
            )
        if self.takes == TAKES_SPAN and isinstance(value, np.uint64):
            return value.tobytes()  # an address, which only CUDA takes there
        is_array = isinstance(value, np.ndarray) and self.takes != TAKES_VALUE
        if self.takes == TAKES_SPAN or (is_array and value.size != self.lanes):
            raise TypeError(
                f"{self.title} was given {'an array' if is_array else 'a value'}. Wrap an array "
                "with Device.wrap, and pass the buffer inside reads, writes or overwrites."
            )
        if is_typed and (value.dtype.hasobject or not _is_native(value.dtype)):
            raise TypeError(f"{self.title} was given {value.dtype}, which a device cannot read.")
        if self.width == 0:
            return self._encode_untold(value)
        if is_typed and value.dtype.names:
            if not self._holds(_scalars_in(value.dtype)):
                raise TypeError(f"{self.title} is {self.type_name()}, and was given {value.dtype}.")
            return bytes(value.tobytes())
        return self._encode_numbers(value)

    def _encode_untold(self, value: Any) -> bytes:
        if isinstance(value, (np.generic, np.ndarray)):
            return value.tobytes()
        if self.scalar == Scalar.STRUCT:
            raise TypeError(
                f"{self.title} is {self.type_name()}, whose members the API does not tell. Give a "
                "NumPy record or a ctypes.Structure that is laid out as it is."
            )
        if isinstance(value, (tuple, list)) and value:
            return b"".join(map(self._encode_untold, value))
        raise TypeError(
            f"{self.title} was given a plain {type(value).__name__}, but the kernel's code does not "
            "tell its type, or has no such parameter. Give a NumPy scalar, such as np.uint32(n) or "
            "np.float32(x)."
        )

    def _encode_numbers(self, value: Any) -> bytes:
        if isinstance(value, (complex, np.complexfloating)):
            value = value.real, value.imag
        if isinstance(value, np.ndarray):
            value = list(value.flat)
        numbers = value if isinstance(value, (tuple, list)) else (value,)
        # Where a parameter may be a pointer too, a value may hold several of its elements.
        count, rest = divmod(len(numbers), self.lanes)
        if rest or count == 0 or (count > 1 and self.takes == TAKES_VALUE):
            raise TypeError(
                f"{self.title} is {self.type_name()}, and was given {len(numbers)} numbers. Give a "
                "tuple for a vector, and a buffer inside reads, writes or overwrites."
            )
        parts = [self._encode_number(number) for number in numbers]
        vectors = (parts[i : i + self.lanes] for i in range(0, len(parts), self.lanes))
        return b"".join(b"".join(vector).ljust(self.size, b"\0") for vector in vectors)

    def _encode_number(self, number: Any) -> bytes:
        name, is_real = self.scalar_name(), self.scalar in (Scalar.FLOAT, Scalar.BFLOAT)
        is_typed = isinstance(number, np.generic) and number.itemsize == self.width
        if is_typed and self._holds(_scalars_in(number.dtype)):
            return bytes(number.tobytes())
        takes = (int, float, np.floating) if is_real else (int, np.integer, np.bool_)
        if not issubclass(type(number), takes) or isinstance(number, np.timedelta64):
            remedy = "float" if is_real else "int"
            raise TypeError(
                f"{self.title} is {self.type_name()}, and was given {number!r}, of type "
                f"{type(number).__name__}. Check the order of the arguments, or pass {remedy}(value)."
            )
        try:
            if self.scalar == Scalar.BFLOAT:
                return _pack_bfloat16(float(number))
            if is_real:
                return _PACKERS[self.scalar, self.width](number)
            if self.scalar in (Scalar.SIGNED, Scalar.UNSIGNED):
                return _PACKERS[self.scalar, self.width](int(number))
            # These mean the same whatever the sign.
            if 0 <= number < (2 if self.scalar == Scalar.BOOL else 2 ** (8 * self.width - 1)):
                return _PACKERS[Scalar.UNSIGNED, self.width](int(number))
        except (struct.error, OverflowError):
            pass
        if self.scalar == Scalar.INTEGER:
            raise ValueError(
                f"{self.title} is an integer of {8 * self.width} bits, whose sign the code does not "
                f"tell. Give {number} as np.{name} or np.u{name}, if it fits."
            )
        raise ValueError(
            f"{self.title} is {self.type_name()}, and {number} does not fit {name}. Give a value in "
            "its range, or widen the parameter."
        )
