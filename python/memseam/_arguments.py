"""The arguments of a kernel, and their conversion.

`outline` says what kind each argument is. From the outlines the library finds the parameters, and
`converter` then gives a function for each, which the extension calls at every dispatch.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._buffer import View
from ._image import Image
from ._layout import Layout, integers
from ._types import RECORDS, TAKES_VALUE, Parameter

# seam_arg_kind, and the bits of seam_arg's options.
_READS, _WRITES, _OVERWRITES, _VALUE, _READS_IMAGE, _WRITES_IMAGE = range(1, 7)
_LOCAL, _SAMPLER = 8, 9
_REACHED, _VARIABLE, _UNIFORM, _SAMPLED = 1, 2, 4, 8
# Where a view keeps its uses, since making one takes a tenth of a dispatch's time.
_REMEMBERED = {_READS: "_reads", _WRITES: "_writes", _OVERWRITES: "_overwrites"}

Filter: TypeAlias = Literal["nearest", "linear"]
Edge: TypeAlias = Literal["clamp", "repeat", "mirror", "zero"]
Value: TypeAlias = (
    "complex | np.generic[Any] | NDArray[Any] | Sequence[Any] | ctypes.Structure | ctypes.Union"
    "| ctypes.Array[Any] | ctypes._SimpleCData[Any]"
)
Argument: TypeAlias = "Use | Special | Variable | Value | View | Image"
Converter: TypeAlias = Callable[[Any], "bytes | _native.Item"]


class Use:
    """A view, and what a kernel does to it. Make it with reads, writes or overwrites."""

    # It holds the view's parts. The view remembers it, and a cycle would put off the release.
    __slots__ = ("_layout", "_memory", "kind", "strided")

    def __init__(self, kind: int, view: View, strided: bool = False) -> None:
        self.kind = kind
        self.strided = strided
        self._memory, self._layout = view._memory, view._layout

    @property
    def view(self) -> View:
        return View(self._memory, self._layout)


@dataclass(frozen=True, eq=False)
class Special:
    """Any other argument that is not a plain value."""

    kind: int
    options: int = 0
    subject: Any = None  # a use, an image or a value
    numbers: tuple[int, int] = (0, 0)


class Variable:
    """A value that a recording reads again at each replay. Elsewhere it is a plain value."""

    def __init__(self, value: Value) -> None:
        self._value = value
        self._slots: dict[Parameter, ctypes.Array[ctypes.c_char]] = {}

    @property
    def value(self) -> Any:
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        encoded = [(slot, parameter.encode(value)) for parameter, slot in self._slots.items()]
        for slot, data in encoded:
            if len(data) != len(slot):
                raise ValueError(f"the variable has {len(slot)} bytes, and {value!r} {len(data)}.")
        for slot, data in encoded:
            slot.raw = data
        self._value = value

    def _item(self, parameter: Parameter, options: int) -> _native.Item:
        if parameter not in self._slots:
            data = parameter.encode(self._value)
            self._slots[parameter] = ctypes.create_string_buffer(data, len(data))
        slot = self._slots[parameter]
        return _VALUE, options, slot, ctypes.addressof(slot), len(slot)


# ---- Making arguments --------------------------------------------------------------------------


def _use(kind: int, view: View | Image, strided: bool) -> Use | Special:
    if isinstance(view, Image):
        return Special(_READS_IMAGE if kind == _READS else _WRITES_IMAGE, 0, view)
    if not isinstance(view, View):
        raise TypeError(f"{type(view).__name__} is not a buffer. Give it to Device.wrap.")
    if kind == _OVERWRITES:
        view._require_dense("overwrites")
    use = Use(kind, view, strided)
    if not strided:
        setattr(view, _REMEMBERED[kind], use)
    return use


def reads(view: View | Image, *, strided: bool = False) -> Use | Special:
    """The kernel only reads it. `strided` says that the kernel follows the view's strides."""
    return (not strided and getattr(view, "_reads", None)) or _use(_READS, view, strided)


def writes(view: View | Image, *, strided: bool = False) -> Use | Special:
    """The kernel may read and write it. What it does not write keeps its value."""
    return (not strided and getattr(view, "_writes", None)) or _use(_WRITES, view, strided)


def overwrites(view: View | Image, *, strided: bool = False) -> Use | Special:
    """The kernel writes every element, so nothing is uploaded."""
    return (not strided and getattr(view, "_overwrites", None)) or _use(_OVERWRITES, view, strided)


def reached(use: Use | Special) -> Special:
    """The kernel reaches the view through its address, and no parameter binds it."""
    if not isinstance(use, Use):
        raise TypeError("reached takes a view inside reads, writes or overwrites.")
    return Special(use.kind, _REACHED, use)


def local(shape: int | Sequence[int], dtype: DTypeLike = np.uint8) -> Special:
    """Memory that each group has to itself, for the kernel's next local parameter."""
    return Special(_LOCAL, numbers=(0, Layout.compact(integers(shape), np.dtype(dtype)).size))


def uniform(value: Value | Variable) -> Special:
    """A value that binds as a uniform block on Vulkan. Elsewhere it is a plain value."""
    return Special(_VALUE, _UNIFORM, value)


def _sampling(filter: str, edge: str, normalized: bool) -> tuple[int, int]:
    numbers = []
    for word, words in (
        (filter, ["nearest", "linear"]),
        (edge, ["clamp", "repeat", "mirror", "zero"]),
    ):
        if word.strip().lower() not in words:
            raise ValueError(f"{word!r} is none of {', '.join(words)}.")
        numbers.append(words.index(word.strip().lower()) + 1)
    return numbers[0] | (0 if normalized else 1 << 4), numbers[1]


def sampled(
    image: Image, filter: Filter = "nearest", edge: Edge = "clamp", *, normalized: bool = True
) -> Special:
    """An image that the kernel reads through a sampler, at coordinates from 0 to 1 or in texels."""
    if not isinstance(image, Image):
        raise TypeError(f"{type(image).__name__} is not an image. Make one with Device.image.")
    return Special(_READS_IMAGE, _SAMPLED, image, _sampling(filter, edge, normalized))


def sampler(
    filter: Filter = "nearest", edge: Edge = "clamp", *, normalized: bool = True
) -> Special:
    """A sampler alone, for a kernel that has more samplers than images."""
    return Special(_SAMPLER, numbers=_sampling(filter, edge, normalized))


# ---- Converting them ---------------------------------------------------------------------------


def has_one_outline(kind: type) -> bool:
    """Whether all arguments of this type go to the same parameter, by the same converter."""
    return issubclass(kind, (Use, int, float, np.number, np.bool_))


def _size_of(value: Any) -> int:
    """0 for a value that takes its size from the parameter."""
    if isinstance(value, (np.generic, np.ndarray)):
        return int(value.nbytes)
    return memoryview(value).nbytes if isinstance(value, RECORDS) else 0


def outline(arg: Any) -> _native.Outline:
    if isinstance(arg, Use):
        return _READS, 0, 0
    if isinstance(arg, Special):
        return arg.kind, arg.options, 0
    if isinstance(arg, (View, Image)):
        return _READS, 0, 0  # its converter says what is missing
    return _VALUE, 0, _size_of(arg.value if isinstance(arg, Variable) else arg)


def converter(parameter: Parameter, arg: Any) -> Converter:
    """It serves every argument of the same type and outline."""
    if isinstance(arg, Use):
        return _use_converter(parameter)
    if isinstance(arg, Special):
        if arg.options == _UNIFORM and not parameter.takes:
            parameter = replace(parameter, takes=TAKES_VALUE)
        return lambda special: _convert_special(parameter, special)
    if isinstance(arg, Variable):
        return lambda variable: variable._item(parameter, _VARIABLE)
    if isinstance(arg, (View, Image)):
        raise TypeError(
            f"{parameter.title} does not say what the kernel does to it. Pass it inside reads, "
            "writes or overwrites."
        )
    return parameter.encode


def _use_converter(parameter: Parameter) -> Converter:
    accepted = None  # the last dtype that fitted, if nothing else about the view mattered

    def convert(use: Use) -> _native.Item:
        nonlocal accepted
        kind, layout, memory = use.kind, use._layout, use._memory
        if layout.dtype is not accepted or layout.foreign:
            parameter.check_elements(layout)
            accepted = None if layout.foreign or parameter.pads_vectors() else layout.dtype
        if not (layout.is_compact or use.strided):
            raise ValueError(
                f"{parameter.title} was given {use.view!r}, whose elements do not lie in row-major "
                "order without gaps. Wrap np.ascontiguousarray(array). If the kernel follows the "
                "strides, say so, as in reads(view, strided=True)."
            )
        place = memory.place
        if place is None or (memory.read_only and kind != _READS):
            return kind, 0, *memory.span(layout, kind != _READS)
        return kind, 0, place[0], place[1] + layout.start, layout.size

    return convert


def _convert_special(parameter: Parameter, arg: Special) -> _native.Item:
    subject = arg.subject
    if arg.options == _REACHED:
        view: View = subject.view
        return arg.kind, _REACHED, *view._span(arg.kind != _READS)
    if arg.options == _UNIFORM:
        if isinstance(subject, Variable):
            return subject._item(parameter, _UNIFORM | _VARIABLE)
        return Variable(subject)._item(parameter, _UNIFORM)
    image = None if subject is None else subject._live(arg.kind == _WRITES_IMAGE)
    return arg.kind, arg.options, image, *arg.numbers
