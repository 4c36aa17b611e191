"""An entry point's parameters, and where the code of each target wants them."""

from __future__ import annotations

import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass

from . import spirv
from .layout import Misfit, Reflected, Type, check_layout, read_type, round_up

LEFT_OUT = -1
_WORD = Type("uint32", 4, 4, 16)  # a ByteAddressBuffer may be read four words at a time


class Kind(enum.IntEnum):
    """seam_arg_kind."""

    READS = 1
    WRITES = 2
    VALUE = 4
    READS_IMAGE = 5
    WRITES_IMAGE = 6


class Format(enum.IntEnum):
    """seam_format. BGRA8 is left out, since CUDA and the CPU would see its channels swapped."""

    R8 = 1
    RG8 = 2
    RGBA8 = 3
    R16F = 5
    RG16F = 6
    RGBA16F = 7
    R32F = 8
    RG32F = 9
    RGBA32F = 10
    R32U = 11

    @property
    def channels(self) -> int:
        return sum(map(self.name.count, "RGBA"))

    @property
    def bits(self) -> int:
        return int(self.name.strip("RGBAFU"))

    @property
    def in_slang(self) -> str:
        return self.name.lower().replace("u", "ui")


class Shape(enum.IntEnum):
    """seam_image_shape."""

    NONE = 0
    FLAT = 1
    ARRAY = 2
    SOLID = 3


_SHAPES = {
    ("texture2D", False): Shape.FLAT,
    ("texture2D", True): Shape.ARRAY,
    ("texture3D", False): Shape.SOLID,
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    type: Type  # of a value, an element or a texel
    is_raw: bool = False  # a ByteAddressBuffer
    is_sampled: bool = False
    shape: Shape = Shape.NONE
    formats: tuple[Format, ...] = ()

    @property
    def is_span(self) -> bool:
        return self.kind < Kind.VALUE

    @property
    def size(self) -> int:
        """Of a value, or of what the code counts a span in."""
        return 1 if self.is_raw else self.type.size

    @property
    def narrow_bits(self) -> int:
        """Of each channel of a written image that does not hold the kernel's own type. Else 0."""
        return self.formats[0].bits % 32 if self.kind == Kind.WRITES_IMAGE else 0


def uniforms(entry: Reflected) -> list[Reflected]:
    """The others are the thread's position and the like."""
    return [each for each in entry.get("parameters", ()) if "binding" in each or "bindings" in each]


# ---- Reading -----------------------------------------------------------------------------------


def _read_image(reflected: Reflected, shape: Shape, writes: bool) -> Parameter:
    name, resource = reflected["name"], reflected["type"]
    texel = read_type(resource["resultType"], name)
    lanes = texel.size // texel.item_size
    if (texel.name, lanes) not in (("float32", 1), ("float32", 2), ("float32", 4), ("uint32", 1)):
        raise Misfit(
            name, "has texels that not every API reads. Use float, float2, float4 or uint."
        )
    fitting = [each for each in Format if (each == Format.R32U) == (texel.name == "uint32")]
    if not writes:  # the APIs differ in what a missing channel holds
        formats = tuple(each for each in fitting if each.channels >= lanes)
        sampled = bool(resource.get("combined"))
        return Parameter(name, Kind.READS_IMAGE, texel, False, sampled, shape, formats)
    named = {each.in_slang: each for each in fitting if each.channels == lanes}
    declared = reflected.get("format", list(named)[-1])
    if declared not in named:
        raise Misfit(name, f"has the format {declared}. For its texels, use {' or '.join(named)}.")
    return Parameter(name, Kind.WRITES_IMAGE, texel, shape=shape, formats=(named[declared],))


def read_parameter(reflected: Reflected) -> Parameter:
    name, declared = reflected["name"], reflected["type"]
    if declared["kind"] == "samplerState":
        raise Misfit(
            name,
            "is a sampler of its own, which CUDA does not have. Declare the image as a Sampler2D, "
            "Sampler2DArray or Sampler3D, which comes with its sampler.",
        )
    if declared["kind"] in ("constantBuffer", "parameterBlock"):
        raise Misfit(name, "is a block, which memseam does not pass. Take the struct as `uniform`.")
    if declared["kind"] != "resource":
        return Parameter(name, Kind.VALUE, read_type(declared, name, may_be_bool=True))
    base, access = declared["baseShape"], declared.get("access", "read")
    shape = _SHAPES.get((base, bool(declared.get("array"))))
    if access in ("read", "readWrite", "write") and not declared.get("multisample"):
        kind = Kind.READS if access == "read" else Kind.WRITES
        if base == "structuredBuffer":
            return Parameter(name, kind, read_type(declared["resultType"], name))
        if base == "byteAddressBuffer":
            return Parameter(name, kind, _WORD, is_raw=True)
        if shape:
            return _read_image(reflected, shape, access != "read")
    raise Misfit(
        name,
        f"is a resource ({base}, {access}) that memseam cannot bind. Use a StructuredBuffer, a "
        "ByteAddressBuffer, or a 2D, 2D array or 3D texture.",
    )


def check_layouts(parameters: Sequence[Parameter], entry: Reflected, api: str, code: bytes) -> None:
    for parameter, reflected in zip(parameters, uniforms(entry)):
        ours, declared = parameter.type, reflected["type"]
        if parameter.is_span and not parameter.is_raw:
            element = declared["resultType"]
            alignment = ours.cuda_alignment if api == "cuda" else 1
            # Older versions of Slang do not pack Metal's vectors. No reflection tells of a stride.
            if api == "metal" and element["kind"] == "vector" and b"packed_" not in code:
                is_kept = _metal_name(parameter).search(code) and ours.shape == (3,)
                alignment = 4 * ours.item_size if is_kept else 1
            check_layout(element, ours, parameter.name, round_up(ours.size, alignment), api)
        elif parameter.kind == Kind.VALUE:
            # A block has room for a bool or a vector that the target makes wider.
            is_roomy = declared["kind"] in ("scalar", "vector") and api in ("vulkan", "metal")
            size = ours.size if is_roomy else reflected["binding"]["size"]
            check_layout(declared, ours, parameter.name, size, api)


# ---- Placing -----------------------------------------------------------------------------------


@dataclass(frozen=True)
class Places:
    """As in seam_convention."""

    block_size: int
    places: tuple[int, ...]


def _place(
    parameters: Sequence[Parameter],
    entry: Reflected,
    has_block: bool,
    keys: Sequence[tuple[int, int] | None],
    alignment: int = 1,
) -> Places:
    """`keys` orders the buffers and images that the code has kept."""
    ranked = sorted(key for key in keys if key is not None)
    places, end = [], 0
    for parameter, reflected, key in zip(parameters, uniforms(entry), keys):
        if parameter.kind == Kind.VALUE and has_block:
            places.append(reflected["binding"]["offset"])
            end = max(end, places[-1] + reflected["binding"]["size"])
        else:
            places.append(LEFT_OUT if key is None else ranked.index(key))
    return Places(round_up(end, alignment), tuple(places))


def _index(reflected: Reflected) -> tuple[int, int]:
    binding = reflected.get("binding") or reflected["bindings"][0]
    return binding.get("space", 0), binding.get("index", LEFT_OUT)


def place_for_vulkan(parameters: Sequence[Parameter], entry: Reflected, code: bytes) -> Places:
    kept = spirv.descriptors(code)
    keys = [key if key in kept else None for key in map(_index, uniforms(entry))]
    return _place(parameters, entry, spirv.has_push_constants(code), keys)


def _metal_name(parameter: Parameter) -> re.Pattern[bytes]:
    """Slang numbers each name, and tidies its underscores."""
    name = "_*".join(parameter.name.replace("_", "")) + "_texture" * parameter.is_sampled
    return re.compile(rf"\bentryPointParams_+{name}_+\d+\b".encode())


def _metal_alignment(reflected: Reflected, ours: Type) -> int:
    """Of a value. Vectors are not packed there."""
    while reflected["kind"] == "array":
        reflected = reflected["elementType"]
    if ours.members:
        pairs = zip(reflected["fields"], ours.members)
        return max(_metal_alignment(field["type"], member.type) for field, member in pairs)
    lanes = ours.shape[-1] if reflected["kind"] != "scalar" else 1
    return ours.item_size * (4 if lanes == 3 else lanes)


def place_for_metal(parameters: Sequence[Parameter], entry: Reflected, code: bytes) -> Places:
    """The reflection lists parameters that the function has dropped, so its own list is read."""
    head = code[code.index(b"[[kernel]]") :].partition(b"\n")[0]
    textures = {int(index) for index in re.findall(rb"\[\[texture\((\d+)\)", head)}
    keys: list[tuple[int, int] | None] = []
    alignment = 1
    for parameter, reflected in zip(parameters, uniforms(entry)):
        table, index = (0, b"buffer") if parameter.is_span else (1, b"texture")
        number = _index(reflected)[1]
        is_kept = b"[[%s(%d)]]" % (index, number) in head
        if parameter.kind == Kind.VALUE:
            alignment = max(alignment, _metal_alignment(reflected["type"], parameter.type))
        elif parameter.is_sampled and re.search(_metal_name(parameter).pattern + rb"[,)]", head):
            # With no attribute, it takes the first index that is free.
            number, is_kept = min(set(range(len(textures) + 1)) - textures), True
            textures.add(number)
        elif parameter.is_sampled:
            is_kept = is_kept and bool(_metal_name(parameter).search(head))
        keys.append((table, number) if is_kept else None)
    has_block = re.search(rb"\bEntryPointParams\w* constant\s*\*", head) is not None
    return _place(parameters, entry, has_block, keys, alignment)
