"""Slang's plain types as C lays them out, and the check that each target does the same."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

Reflected = dict[str, Any]  # a part of slangc's reflection

WIDTHS = {"bool": 1, "float16": 2, "float32": 4, "float64": 8}
WIDTHS.update({f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)})


class Misfit(Exception):
    """`path` leads from a parameter to the member at fault."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f'"{path}" {problem}')
        self.path = path


@dataclass(frozen=True)
class Member:
    name: str
    offset: int
    type: Type


@dataclass(frozen=True)
class Type:
    """A scalar or a struct, or an array of them. Vectors and matrices are arrays here."""

    name: str  # a key of WIDTHS, or the struct's name
    item_size: int
    alignment: int
    cuda_alignment: int  # CUDA aligns vectors of two and four
    members: tuple[Member, ...] = ()
    shape: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return self.item_size * math.prod(self.shape)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _vector(scalar: Type, *shape: int) -> Type:
    alignment = scalar.size if shape[-1] == 3 else min(scalar.size * shape[-1], 16)
    is_halves = scalar.name == "float16" and shape[-1] > 1
    return replace(scalar, shape=shape, cuda_alignment=4 if is_halves else alignment)


def _struct(reflected: Reflected, path: str) -> Type:
    members: list[Member] = []
    end = 0
    for field in reflected["fields"]:
        inner = read_type(field["type"], f"{path}.{field['name']}")
        members.append(Member(field["name"], round_up(end, inner.alignment), inner))
        end = members[-1].offset + inner.size
    if not members:
        raise Misfit(path, "is an empty struct, which C does not have. Remove it.")
    alignment = max(member.type.alignment for member in members)
    on_cuda = max(member.type.cuda_alignment for member in members)
    return Type(reflected["name"], round_up(end, alignment), alignment, on_cuda, tuple(members))


def read_type(reflected: Reflected, path: str, *, may_be_bool: bool = False) -> Type:
    kind = reflected["kind"]
    if kind == "scalar" and reflected["scalarType"] in WIDTHS:
        name = reflected["scalarType"]
        if name == "bool" and not may_be_bool:
            raise Misfit(path, "holds a bool, which has 4 bytes on Vulkan and 1 in C. Use uint.")
        return Type(name, WIDTHS[name], WIDTHS[name], WIDTHS[name])
    if kind == "vector":
        return _vector(read_type(reflected["elementType"], path), reflected["elementCount"])
    if kind == "matrix":
        scalar = read_type(reflected["elementType"], path)
        return _vector(scalar, reflected["rowCount"], reflected["columnCount"])
    if kind == "array" and reflected["elementCount"] > 0:
        element = read_type(reflected["elementType"], path)
        return replace(element, shape=(reflected["elementCount"], *element.shape))
    if kind == "struct":
        return _struct(reflected, path)
    raise Misfit(
        path,
        f"is of a kind ({reflected.get('scalarType', kind)}) that memseam cannot pass there. Use "
        "numbers, vectors, matrices, arrays and structs, and make each buffer or image a "
        "parameter of its own.",
    )


def _differences(
    reflected: Reflected, ours: Type, path: str
) -> Iterator[tuple[str, str, int, int]]:
    """The path, the measure, the target's number and C's."""
    while reflected["kind"] == "array":
        reflected = reflected["elementType"]
    for field, member in zip(reflected.get("fields", ()), ours.members):
        inner, binding = f"{path}.{member.name}", field["binding"]
        yield inner, "an offset", binding["offset"], member.offset
        yield from _differences(field["type"], member.type, inner)
        yield inner, "a size", binding["size"], member.type.size


def check_layout(reflected: Reflected, ours: Type, path: str, size: int, api: str) -> None:
    """`size` is that of the whole type on the target."""
    last = f"{path}.{ours.members[-1].name}" if ours.members else path
    whole = (last, "an end, with padding," if ours.members else "a size", size, ours.size)
    for where, measure, theirs, in_c in (*_differences(reflected, ours, path), whole):
        if theirs != in_c:
            raise Misfit(
                where,
                f"has {measure} of {theirs} bytes on {api}, but of {in_c} in C. Put the widest "
                "members first and pad the struct with members of your own, or use an array of "
                "scalars in place of a vector or a matrix.",
            )
