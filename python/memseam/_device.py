"""Devices: finding them, making their buffers and kernels, and waiting for them."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._buffer import Buffer
from ._errors import ClosedError
from ._kernel import Kernel, three_axes
from ._layout import Layout, address_of, integers, plain_dtype
from ._loan import DL_CUDA, Ledger, still_lent
from ._memory import Flag, Memory

if TYPE_CHECKING:
    from typing_extensions import Self

# In the order of seam_device_kind, seam_stat and seam_limit.
_KINDS = ("", "discrete", "integrated", "software")
_STATS = [
    "bytes_uploaded",
    "bytes_downloaded",
    "bytes_staged",
    "bytes_realigned",
    "dispatches",
    "submissions",
    "wait_ns",
    "buffers",
    "device_bytes",
    "pinned_bytes",
    "staging_bytes",
    "pooled_bytes",
]
_LIMITS = [
    "memory",
    "buffer_size",
    "binding_size",
    "binding_alignment",
    "arguments",
    "value_bytes",
    "group_threads",
    "groups_x",
    "groups_y",
    "groups_z",
    "local_bytes",
    "subgroup_size",
    "compute_units",
    "half",
    "double",
]
_FOREVER = 2**64 - 1
_TO_END = 2 * sys.maxsize + 1


@dataclass(frozen=True)
class DeviceInfo:
    """`which` opens the device. `kind` is "discrete", "integrated" or "software"."""

    which: str
    name: str
    kind: str


def devices() -> list[DeviceInfo]:
    """Every device, best first."""
    return [
        DeviceInfo(which, name.decode(errors="replace"), _KINDS[kind])
        for which, name, _, kind in _native.list_devices()
        if kind
    ]


def problems() -> dict[str, str]:
    """For each API that has no device here, the reason."""
    entries = _native.list_devices()
    return {api: problem.decode(errors="replace") for api, _, problem, kind in entries if not kind}


@dataclass(frozen=True)
class Ticket:
    """Stands for all the work that a device had queued when it was made."""

    device: Device
    number: int

    def wait(self, timeout: float | None = None) -> bool:
        """Brings the work's results home. False if `timeout` seconds pass first."""
        nanoseconds = _FOREVER if timeout is None else int(min(max(timeout, 0) * 1e9, _FOREVER))
        done = _native.wait(self.device._live(), self.number, nanoseconds)
        if done:
            self.device._refuse_lent()
        return done


class Device:
    """One GPU and one in-order queue.

    `which` lists devices in order of preference, such as "cuda,opencl:1,cpu". None means the
    variable MEMSEAM_DEVICE, else the best device found.
    """

    def __init__(self, which: str | None = None) -> None:
        self._cpu_code: list[object] = []  # queued work may call it until the device is closed
        self._handle: _native.DeviceHandle | None
        self._handle, self.api, name = _native.open_device(which, self._cpu_code)
        self.name = name.decode(errors="replace")
        self._ledger = Ledger()

    def wrap(self, source: Any, flags: Flag = Flag.NONE) -> Buffer:
        """A buffer over a NumPy array, a DLPack tensor or any buffer object, which it keeps."""
        if not isinstance(source, np.ndarray) and hasattr(source, "__dlpack__"):
            return self.from_dlpack(source, flags)
        # A memoryview stops a bytearray from moving, and an mmap from closing.
        array = np.asarray(source if isinstance(source, np.ndarray) else memoryview(source))
        layout = Layout.of(array)
        if not array.flags.writeable:
            flags |= Flag.READ_ONLY
        lowest = address_of(array) - layout.offset
        handle = _native.wrap(self._live(), lowest, layout.span()[1], flags, array)
        memory = Memory(self, handle, borrowed=True, writable=array.flags.writeable, source=array)
        return Buffer(memory, layout)

    def from_dlpack(self, source: Any, flags: Flag = Flag.NONE) -> Buffer:
        """A buffer over a tensor in host memory, or on this CUDA device."""
        request = {}
        if self.api == "cuda":
            _, ordinal, stream = _native.dlpack_device(self._live())
            if tuple(source.__dlpack_device__()) == (DL_CUDA, ordinal):
                request["stream"] = stream
        try:
            capsule = source.__dlpack__(max_version=(1, 1), **request)
        except TypeError:
            capsule = source.__dlpack__(**request)
        try:
            handle, offset, dl_type, shape, strides = _native.import_tensor(
                self._live(), capsule, flags
            )
        finally:
            del capsule  # a traceback would keep it, and so the producer's tensor lent
        writable = not _native.describe(handle)[1] & Flag.READ_ONLY
        memory = Memory(self, handle, borrowed=True, writable=writable)
        return Buffer(memory, Layout.from_dlpack(offset, dl_type, shape, strides))

    def alloc(
        self, shape: int | Sequence[int], dtype: DTypeLike = np.uint8, flags: Flag = Flag.NONE
    ) -> Buffer:
        """A zero-filled buffer in memory of the library's choosing."""
        if flags & Flag.MANUAL:
            raise ValueError(
                "an allocated MANUAL buffer may move, which an array cannot. Wrap np.zeros instead."
            )
        layout = Layout.compact(integers(shape), plain_dtype(dtype))
        handle = _native.alloc(self._live(), layout.span()[1], flags)
        return Buffer(Memory(self, handle, borrowed=False, writable=True), layout)

    def load(
        self,
        path: str | os.PathLike[str],
        offset: int = 0,
        size: int | None = None,
        flags: Flag = Flag.NONE,
    ) -> Buffer:
        """A constant buffer of a file's bytes. Buffer.view gives them a type."""
        size = _TO_END if size is None else size
        handle = _native.load(self._live(), os.fsencode(path), offset, size, flags)
        memory = Memory(self, handle, borrowed=False, writable=False)
        return Buffer(memory, Layout.compact((memory.size,), np.dtype(np.uint8)))

    def kernel(
        self,
        entry: str,
        *,
        opencl: str | None = None,
        cuda: str | None = None,
        metal: str | None = None,
        spirv: bytes | None = None,
        cpu: Any = None,
        cubin: bytes | None = None,
        ptx: str | None = None,
        metallib: bytes | None = None,
        group: int | Sequence[int] | None = None,
        alignment: int = 0,
        opencl_options: str | None = None,
        cuda_options: str | None = None,
    ) -> Kernel:
        """Builds the code for this device's API. `cpu` is a seam_cpu_kernel from ctypes."""
        sizes = (0, 0, 0) if group is None else three_axes(group)
        if not all(0 <= number < 2**32 for number in (*sizes, alignment)):
            raise ValueError(f"the group {group} or the alignment {alignment} is out of range.")
        address = 0
        if cpu is not None:
            if not isinstance(cpu, ctypes._CFuncPtr):  # type: ignore[attr-defined, unused-ignore]
                raise TypeError(f"`cpu` is of type {type(cpu).__name__}. Give a ctypes function.")
            address = ctypes.cast(cpu, ctypes.c_void_p).value or 0
            self._cpu_code.append(cpu)
        code = opencl, cuda, metal, spirv, address, cubin, ptx, metallib
        handle = _native.create_kernel(
            self._live(), entry, sizes, alignment, *code, opencl_options, cuda_options
        )
        return Kernel(self, handle)

    def submit(self) -> Ticket:
        """Starts what is queued."""
        return Ticket(self, _native.submit(self._live()))

    def finish(self) -> None:
        """Waits for all queued work, and brings its results home."""
        _native.finish(self._live())
        self._refuse_lent()

    def stats(self) -> dict[str, int]:
        return {name: _native.stat(self._live(), i) for i, name in enumerate(_STATS)}

    def limits(self) -> dict[str, int]:
        return {name: _native.limit(self._live(), i) for i, name in enumerate(_LIMITS)}

    def trim(self) -> None:
        """Gives pooled and staging memory back to the driver."""
        _native.trim(self._live())

    def close(self) -> None:
        """Finishes the work. The device's buffers can then only be released."""
        handle, self._handle = self._handle, None
        if handle is not None:
            _native.finish(handle)
            self._refuse_lent()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Device {self.api}: {self.name}>"

    def _live(self) -> _native.DeviceHandle:
        handle = self._handle
        if handle is None:
            raise ClosedError(f'the device "{self.name}" is closed. Open another with Device().')
        return handle

    def _refuse_lent(self) -> None:
        """A wait cannot cover a lent buffer, and must not seem to have done so."""
        for memory in self._ledger.lent():
            if memory.follows_waits:
                raise still_lent(memory, "this wait covered all the work but that on it")
