"""Kernels and their arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._buffer import View
from ._layout import integers, plain_dtype

if TYPE_CHECKING:
    from ._device import Device

_READS, _WRITES, _OVERWRITES = 1, 2, 3


@dataclass(frozen=True)
class Use:
    """A view, and what a kernel does to it. Make it with reads, writes or overwrites."""

    kind: int
    view: View

    def __post_init__(self) -> None:
        if not isinstance(self.view, View):
            raise TypeError(f"{type(self.view).__name__} is not a buffer. Give it to Device.wrap.")
        if self.kind == _OVERWRITES:
            self.view._require_dense("overwrites")


def reads(view: View) -> Use:
    """The kernel only reads the view."""
    return Use(_READS, view)


def writes(view: View) -> Use:
    """The kernel may read and write the view. What it does not write keeps its value."""
    return Use(_WRITES, view)


def overwrites(view: View) -> Use:
    """The kernel writes every element, so nothing is uploaded."""
    return Use(_OVERWRITES, view)


def three_axes(counts: int | Sequence[int]) -> tuple[int, int, int]:
    axes = integers(counts)
    if not 1 <= len(axes) <= 3 or min(axes) < 0:
        raise ValueError(f"{counts} is not one, two or three counts of threads.")
    axes += (1, 1)
    return axes[0], axes[1], axes[2]


def _argument(index: int, arg: object) -> bytes | tuple[int, _native.Span]:
    if isinstance(arg, Use):
        return arg.kind, arg.view._span()
    if isinstance(arg, np.generic):
        plain_dtype(arg.dtype)
        return arg.tobytes()
    if isinstance(arg, bytes):
        return arg
    raise TypeError(
        f"argument {index} is of type {type(arg).__name__}. Give a buffer inside reads, writes or "
        "overwrites, and a value as bytes or as a NumPy scalar such as np.uint32(n)."
    )


class Kernel:
    """Code for one device, from Device.kernel."""

    def __init__(self, device: Device, handle: _native.KernelHandle) -> None:
        self.device = device
        self._handle = handle

    def __call__(self, grid: int | Sequence[int], /, *args: Use | np.generic[Any] | bytes) -> None:
        """Queues the kernel. `grid` counts threads, and may be rounded up to whole groups."""
        self.device._live()
        _native.dispatch(
            self._handle, three_axes(grid), tuple(map(_argument, range(len(args)), args))
        )
