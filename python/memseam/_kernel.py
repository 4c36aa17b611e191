"""Kernels and recordings."""

from __future__ import annotations

import struct
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arguments import Argument, Converter, converter, has_one_outline, outline
from ._buffer import Buffer, View
from ._errors import Error
from ._layout import Layout, integers, plain_dtype
from ._memory import Memory
from ._types import Parameter, Scalar

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._device import Device

_MOST_PLANS = 256


def three_axes(counts: int | Sequence[int]) -> tuple[int, int, int]:
    axes = integers(counts)
    if not 1 <= len(axes) <= 3 or min(axes) < 0:
        raise ValueError(f"{counts} is not one, two or three counts of threads.")
    axes += (1, 1)
    return axes[0], axes[1], axes[2]


@dataclass(frozen=True)
class KernelInfo:
    """`group_threads` is the size of the largest group. `exact` grids are not rounded up."""

    group: tuple[int, int, int]
    group_threads: int
    subgroup_size: int
    exact: bool
    local_bytes: int


class Kernel:
    """Code for one device, from Device.kernel."""

    def __init__(self, device: Device, handle: _native.KernelHandle, entry: str) -> None:
        self.device = device
        self.entry = entry
        self.dtypes: dict[str, np.dtype[Any]] = {}  # of a Slang kernel's parameters, by name
        self._handle = handle
        self._plans: dict[object, tuple[Converter, ...]] = {}  # by types and outlines
        self._quick: dict[object, tuple[Converter, ...]] = {}  # by types alone

    def __call__(self, grid: int | Sequence[int], /, *args: Argument) -> None:
        """Queues the kernel. `grid` counts threads, and may be rounded up to whole groups."""
        device = self.device
        if device._handle is not None and not device._recordings:
            try:
                if _native.dispatch_by_types(self._handle, grid, self._quick, args):
                    return
            except (TypeError, ValueError, OverflowError, struct.error):
                pass  # nothing was queued, and the careful way says why
        self._dispatch(grid, args)

    def indirect(self, threads: View, most: int | Sequence[int], /, *args: Argument) -> None:
        """Queues the kernel with a grid that the device reads from one to three uint32 in
        `threads`, when its turn comes. Each count is clamped to `most`."""
        if threads.dtype != np.uint32 or not threads._layout.is_compact:
            raise TypeError(f"the counts of threads are uint32 with no gaps, and not {threads!r}.")
        self._dispatch(most, args, threads._span())
        self.device._keep(threads)

    @property
    def info(self) -> KernelInfo:
        return KernelInfo(*_native.describe_kernel(self._handle))

    def symbol(self, name: str, dtype: DTypeLike = np.uint8) -> Buffer:
        """A device-only buffer over a __constant__ or __device__ variable of a CUDA kernel."""
        self.device._live()
        handle = _native.symbol(self._handle, name)
        memory = Memory.over(self.device, handle, borrowed=False, writable=True)
        memory.label = name
        return Buffer(
            memory, Layout.compact((memory.size,), np.dtype("u1")).view(plain_dtype(dtype))
        )

    def __repr__(self) -> str:
        return f'<Kernel "{self.entry}" on {self.device.api}>'

    def _dispatch(
        self, grid: int | Sequence[int], args: tuple[Any, ...], *threads: _native.Span
    ) -> None:
        self.device._live()
        counts = three_axes(grid)
        key = tuple(map(type, args)), tuple(map(outline, args))
        plan = self._plans.get(key) or self._plan(args, *key)
        _native.dispatch(self._handle, counts, plan, args, *threads)
        self.device._keep(args)

    def _plan(
        self, args: tuple[Any, ...], types: tuple[type, ...], outlines: tuple[_native.Outline, ...]
    ) -> tuple[Converter, ...]:
        parameters = []
        for i, (name, takes, scalar, *sizes) in enumerate(
            _native.parameters(self._handle, outlines)
        ):
            named = f' ("{name.decode(errors="replace")}")' if name else ""
            title = f'argument {i}{named} of kernel "{self.entry}"'
            parameters.append(Parameter(title, takes, Scalar(scalar), *sizes))
        plan = tuple(map(converter, parameters, args))
        if len(self._plans) == _MOST_PLANS:
            self._plans.clear()
            self._quick.clear()
        self._plans[types, outlines] = plan
        if all(map(has_one_outline, types)):
            packers = map(Parameter.packer_for, parameters, types)
            self._quick[types] = tuple(quick or careful for quick, careful in zip(packers, plan))
        return plan


class Recording:
    """Work that is checked once and queued many times, from Device.record.

    Inside its `with` block, this thread's dispatches, copies, conversions, fills and sorts are
    recorded instead of queued. It keeps what they use. One thread at a time may replay it.
    """

    def __init__(self, device: Device) -> None:
        self.device = device
        self._handle: _native.RecordingHandle | None = None
        self._kept: list[object] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        handle = _native.record_begin(self.device._live())
        self._handle, self._kept = handle, []
        self.device._recordings[threading.get_ident()] = self._kept
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        del self.device._recordings[threading.get_ident()]
        handle, self._handle = self._handle, None
        assert handle is not None
        _native.record_end(handle)
        if kind is None:  # half of the work must not pass for all of it
            self._handle = handle

    def replay(self) -> None:
        """Queues the recorded work, with the values that its variables have now."""
        self.device._live()
        if self._handle is None:
            raise Error(
                "the recording is not complete. Replay it after its `with` block has ended."
            )
        with self._lock:
            _native.replay(self._handle)
