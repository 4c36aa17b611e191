"""Images, and copies that convert pictures on the device."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._buffer import View
from ._errors import ClosedError

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._device import Device

# The element and the channels of each, in the order of seam_format.
_FORMATS = {
    "R8": ("uint8", 1),
    "RG8": ("uint8", 2),
    "RGBA8": ("uint8", 4),
    "BGRA8": ("uint8", 4),
    "R16F": ("float16", 1),
    "RG16F": ("float16", 2),
    "RGBA16F": ("float16", 4),
    "R32F": ("float32", 1),
    "RG32F": ("float32", 2),
    "RGBA32F": ("float32", 4),
    "R32U": ("uint32", 1),
}
_ELEMENTS = {"uint8": 1, "float16": 3, "bfloat16": 4, "float32": 5, "uint32": 6}  # seam_element
_UNORM8 = 2
_PACKED, _BGR = 1, 2
_USUAL_AXES = ("", "w", "hw", "hwc", "nhwc")


def format_name(text: str) -> str:
    name = text.strip().upper()
    if name not in _FORMATS:
        raise ValueError(f"{text!r} is no image format. Give one of {', '.join(_FORMATS)}.")
    return name


def describe(format: str, width: int, height: int, layers: int, depth: int) -> _native.ImageDesc:
    return list(_FORMATS).index(format_name(format)) + 1, width, height, layers, depth


@dataclass(frozen=True)
class ImageNeeds:
    """What an image over a buffer needs of its bytes. A pitch is the stride of the rows."""

    pitch: int
    pitch_multiple: int
    offset_multiple: int
    size: int


@dataclass(frozen=True, eq=False)
class Pixels:
    """How a view holds pictures, for convert.

    `axes` has a letter for each axis: n for items, h for rows, w for columns and c for channels.
    With `normalized`, bytes stand for 0 to 1. With `bgr`, the first and third channels have changed
    places. Channels that come four to a slice have an axis s, and `channels` gives their number.
    """

    view: View
    axes: str | None = None
    normalized: bool | None = None
    bgr: bool = False
    channels: int | None = None

    def _describe(self, writes: bool) -> _native.Pixels:
        view, layout = self.view, self.view._layout
        element = _ELEMENTS.get(layout.type_name())
        if element is None:
            raise TypeError(f"convert takes {', '.join(_ELEMENTS)}, and not {layout.type_name()}.")
        if self.normalized and view.dtype == np.uint8:
            element = _UNORM8
        axes = _USUAL_AXES[min(view.ndim, 4)] if self.axes is None else self.axes.strip().lower()
        if len(axes) != view.ndim or len(set(axes) & set("whcns")) != view.ndim:
            raise ValueError(
                f'the axes "{axes}" do not fit {view!r}. Give one letter of n, h, w, c and s for '
                'each axis, as in Pixels(view, "chw").'
            )
        lengths = dict.fromkeys("whcns", 1) | dict(zip(axes, view.shape))
        strides = dict.fromkeys("whcns", 0) | dict(zip(axes, view.strides))
        room = lengths["c"] * lengths["s"]
        channels = room if self.channels is None else self.channels
        is_packed = "s" in axes
        if (lengths["c"] != 4 or not 0 <= room - channels < 4) if is_packed else channels != room:
            raise ValueError(
                f'{view!r} with the axes "{axes}" does not hold {channels} channels. A slice has 4.'
            )
        flags = _PACKED * is_packed | _BGR * self.bgr
        shape = lengths["w"], lengths["h"], channels, lengths["n"]
        return view._span(writes), element, flags, shape, view.origin, tuple(strides.values())


class Region:
    """A box of an image's texels. As an array it has the axes (layers, rows, columns, channels),
    without the first if the image has no layers, and without the last if there is one channel."""

    def __init__(self, image: Image | None, box: tuple[int, ...], channels: int = 0) -> None:
        self._owner = image
        self._box = box  # x, y, layer, width, height, layers
        self._packed_channels = channels

    @property
    def image(self) -> Image:
        image = self._owner or self
        assert isinstance(image, Image)
        return image

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_FORMATS[self.image.format][0])

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._axes().values())

    def _axes(self) -> dict[str, int]:
        width, height, layers = self._box[3:]
        channels = self._packed_channels or _FORMATS[self.image.format][1]
        axes = {"n": layers // math.ceil(channels / 4), "h": height, "w": width, "c": channels}
        if not (axes["n"] > 1 if self._packed_channels else self.image.layers or self.image.depth):
            del axes["n"]
        if channels == 1:
            del axes["c"]
        return axes

    def copy_from(self, source: View | Pixels | NDArray[Any]) -> None:
        """Copies and converts. A view's copy is queued, and an array's has ended on return."""
        if isinstance(source, (View, Pixels)):
            convert(self, source)
            return
        self.image.device._refuse_recording("copying from an array that is not wrapped")
        with self.image.device.wrap(np.asarray(source)) as wrapped:
            convert(self, wrapped)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Waits, and gives a copy of the texels. That of a BGRA8 image is in the order RGBA."""
        if copy is False:
            raise ValueError("an image has no bytes on the host, so its array is always a copy.")
        array = np.empty(self.shape, self.dtype)
        with self.image.device.wrap(array) as wrapped:
            convert(wrapped, self)
        array = array.astype(dtype or self.dtype, copy=False)
        array.flags.writeable = bool(copy)
        return array

    def _copy(self, other: View | Pixels, inwards: bool) -> None:
        pixels = other if isinstance(other, Pixels) else Pixels(other)
        if pixels.axes is None and pixels.view.ndim == len(self.shape):
            pixels = replace(pixels, axes="".join(self._axes()))
        if pixels.normalized is None:
            pixels = replace(pixels, normalized=self.dtype == np.uint8)
        region = self.image._live(inwards), *self._box, self._packed_channels
        _native.copy_image(region, pixels._describe(not inwards), inwards)


class Image(Region):
    """A device's texture, from Device.image or Device.image_over. It has no host copy."""

    def __init__(
        self,
        device: Device,
        handle: _native.ImageHandle,
        desc: _native.ImageDesc,
        over: View | None = None,
    ) -> None:
        self.device = device
        self._handle: _native.ImageHandle | None = handle
        self._over = over
        self.format = list(_FORMATS)[desc[0] - 1]
        self.width, self.height, self.layers, self.depth = desc[1:]
        box = 0, 0, 0, self.width, self.height, self.layers or self.depth or 1
        super().__init__(None, box)

    @staticmethod
    def _over_view(view: View, format: str) -> Image:
        element, channels = _FORMATS[format_name(format)]
        fits = view.ndim in (2, 3) and math.prod(view.shape[2:]) == channels and view.size > 0
        if not fits or view.dtype != element or not view[0]._layout.is_compact or view.origin:
            raise ValueError(
                f"an image of {format} lies over rows of {element} with {channels} channels and no "
                f"gaps, in order, and not over {view!r}."
            )
        height, width = view.shape[:2]
        desc, pitch = describe(format, width, height, 0, 0), max(view.strides[0], view[0].nbytes)
        span = *view._span()[:2], pitch * height
        return Image(
            view.device, _native.image_over(span, desc, pitch, view._memory.block), desc, view
        )

    def region(
        self, x: int, y: int, width: int, height: int, layer: int = 0, layers: int | None = None
    ) -> Region:
        """A rectangle of some layers, or of all from `layer` on."""
        layers = self._box[5] - layer if layers is None else layers
        return Region(self, (x, y, layer, width, height, layers))

    def packed(self, channels: int) -> Region:
        """The whole of an RGBA image, as items whose channels lie four to a layer."""
        return Region(self, self._box, channels)

    def release(self) -> None:
        self._handle = self._over = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not KeyboardInterrupt:
            self.release()

    def __repr__(self) -> str:
        return f"<Image {self.format} {self.shape}>"

    def _live(self, writes: bool) -> _native.ImageHandle:
        self.device._live()
        if self._handle is None:
            raise ClosedError("the image has been released. Make another.")
        if self._over is not None:
            self._over._span(writes)
        return self._handle


def convert(to: View | Pixels | Region, source: View | Pixels | Region) -> None:
    """Queues a copy that converts the elements and follows both sides' strides.

    A plain view has the axes (rows, columns), (rows, columns, channels) or (items, rows, columns,
    channels). Its bytes stand for 0 to 255, or for 0 to 1 beside an image of bytes. The shapes are
    equal, except that three channels may become four, and four three.
    """
    for side in to, source:
        if not isinstance(side, (View, Pixels, Region)):
            raise TypeError(f"{type(side).__name__} is not a buffer. Give it to Device.wrap.")
    if isinstance(to, Region):
        if isinstance(source, Region):
            raise TypeError("both sides are images. Convert to a buffer, and then from it.")
        to._copy(source, inwards=True)
    elif isinstance(source, Region):
        source._copy(to, inwards=False)
    else:
        target, origin = (Pixels(side) if isinstance(side, View) else side for side in (to, source))
        _native.convert(target._describe(True), origin._describe(False))
        target.view.device._keep(to, source)
