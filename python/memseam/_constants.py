"""The values of a kernel's specialization constants and function constants."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._types import TAKES_VALUE, Parameter, Scalar

# SPIR-V's numbers.
_TYPE_BOOL, _TYPE_INT, _TYPE_FLOAT, _FUNCTION, _DECORATE = 20, 21, 22, 54, 71
_SPEC_CONSTANTS = (48, 49, 50)
_SPEC_ID = 1


def _spirv_types(code: bytes) -> dict[int, tuple[Scalar, int]]:
    """The kind and width of each constant, by its id. The library refuses malformed code."""
    words = np.frombuffer(code, np.uint32, len(code) // 4).tolist()
    ids: dict[int, int] = {}
    types: dict[int, tuple[Scalar, int]] = {}
    found = {}
    at = 5
    while at < len(words) and words[at] >> 16 and words[at] & 0xFFFF != _FUNCTION:
        opcode, (first, second, third) = words[at] & 0xFFFF, (words[at + 1 : at + 4] + [0] * 3)[:3]
        if opcode == _DECORATE and second == _SPEC_ID:
            ids[first] = third
        elif opcode == _TYPE_BOOL:
            types[first] = Scalar.BOOL, 1
        elif opcode == _TYPE_INT and second in (8, 16, 32, 64):
            types[first] = Scalar.SIGNED if third else Scalar.UNSIGNED, second // 8
        elif opcode == _TYPE_FLOAT and second in (16, 32, 64):
            types[first] = Scalar.FLOAT, second // 8
        elif opcode in _SPEC_CONSTANTS and second in ids and first in types:
            found[ids[second]] = types[first]
        at += words[at] >> 16
    return found


def encode_constants(
    constants: Mapping[int, Any], entry: str, api: str, spirv: bytes | None
) -> tuple[tuple[int, bytes], ...]:
    """Plain numbers take their types from SPIR-V. Metal tells them only of a compiled function."""
    types = _spirv_types(spirv) if constants and spirv and api == "vulkan" else {}
    encoded = []
    for number, value in constants.items():
        if api != "metal" and number not in types:
            continue  # the code does not use it
        scalar, width = types.get(number, (Scalar.UNKNOWN, 0))
        title = f'constant {number} of kernel "{entry}"'
        parameter = Parameter(title, TAKES_VALUE, scalar, width, 1, width)
        encoded.append(
            (
                number,
                parameter.encode(np.bool_(value) if type(value) is bool and not width else value),
            )
        )
    return tuple(encoded)
