"""Devices: finding them, making their buffers and kernels, and waiting for them."""

from __future__ import annotations

import ctypes
import math
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native, _safetensors
from ._buffer import Buffer, View
from ._constants import encode_constants
from ._discovery import has_code, require_code
from ._errors import ClosedError, Error
from ._image import Image, ImageNeeds, describe
from ._kernel import Kernel, Recording, three_axes
from ._layout import Layout, address_of, integers, plain_dtype
from ._loan import DL_CUDA
from ._memory import MANUAL, READ_ONLY, Flag, Ledger, Memory, flag_bits
from ._wraps import Wraps, is_immutable

if TYPE_CHECKING:
    from typing_extensions import Self

# In the order of seam_stat and seam_limit.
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
    "grid_waits",
    "chained_launches",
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
_COPY_THREADS, _POOL_BYTES = 0, 1
_FOREVER = 2**64 - 1
_TO_END = 2 * sys.maxsize + 1


def set_check(on: bool = True) -> None:
    """Turns check mode on or off for the devices that are opened from here on."""
    _native.set_check(bool(on))


@dataclass(frozen=True)
class Ticket:
    """Stands for all the work that a device had queued when it was made."""

    device: Device
    number: int

    def wait(self, timeout: float | None = None) -> bool:
        """Waits for this work. False if `timeout` seconds pass first.

        On True you may read each buffer that no later work writes, and write each that no later
        work uses. A MANUAL buffer still needs host_access.
        """
        if timeout is not None and math.isnan(timeout):
            raise ValueError("the timeout is not a number. Give seconds, or None.")
        nanoseconds = _FOREVER if timeout is None else int(min(max(timeout, 0) * 1e9, _FOREVER))
        done = _native.wait(self.device._live(), self.number, nanoseconds)
        if done:
            self.device._refuse_lent()
        return done

    def seconds_since(self, earlier: Ticket) -> float:
        """The device's time between two timed tickets. It waits, but brings nothing home."""
        if earlier.device is not self.device:
            raise ValueError("the tickets belong to two devices, whose clocks differ.")
        return _native.elapsed(self.device._live(), earlier.number, self.number) / 1e9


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
        self._wraps = Wraps()
        self._loans = Ledger()  # of the buffers that a wait would hand to the host
        self._recordings: dict[int, list[object]] = {}  # what each open one keeps, by its thread
        self._dlpack: tuple[int, int, int] | None = None

    # ---- Buffers -------------------------------------------------------------------------------

    def wrap(self, source: Any, flags: Flag = Flag.NONE) -> Buffer:
        """A buffer over a NumPy array, a DLPack tensor or any buffer object, which it keeps.

        The memory may be wrapped already, in whole or in part. This then waits for the earlier
        buffer's work, and the two are one buffer under the one rule.
        """
        if not isinstance(source, np.ndarray) and hasattr(source, "__dlpack__"):
            return self.from_dlpack(source, flags)
        if isinstance(source, (list, tuple, int, float)):
            raise TypeError(f"a {type(source).__name__} has no bytes to wrap. Give it to np.array.")
        # A memoryview stops a bytearray from moving, and an mmap from closing.
        array = np.asarray(source if isinstance(source, np.ndarray) else memoryview(source))
        layout = Layout(plain_dtype(array.dtype), array.shape, array.strides)
        return self._wrap(array, address_of(array), layout, flag_bits(flags), array.flags.writeable)

    def _wrap(
        self, owner: object, first: int, layout: Layout, flags: int, writable: bool
    ) -> Buffer:
        address = first - layout.offset
        flags |= 0 if writable else READ_ONLY
        memory = Memory(
            self,
            layout.size,
            flags,
            borrowed=True,
            writable=writable,
            address=address,
            source=owner,
        )
        self._wraps.attach(memory, address)
        return Buffer(memory, layout, omits_fields=layout.dtype.names is not None)

    def from_dlpack(self, source: Any, flags: Flag = Flag.NONE) -> Buffer:
        """A buffer over a tensor in host memory, or on this CUDA device."""
        bits, writable = flag_bits(flags), not is_immutable(source)
        request = {}
        if self.api == "cuda":
            _, ordinal, stream = self._dlpack_device()
            if tuple(source.__dlpack_device__()) == (DL_CUDA, ordinal):
                request["stream"] = stream
        try:
            capsule = source.__dlpack__(max_version=(1, 1), **request)
        except TypeError:
            capsule = source.__dlpack__(**request)
        try:
            if taken := _native.take_host_tensor(capsule):
                layout = Layout.from_dlpack(*taken[3:])
                return self._wrap(*taken[:2], layout, bits, writable and not taken[2])
            bits |= 0 if writable else READ_ONLY
            handle, dl_type, shape, strides = _native.import_tensor(self._live(), capsule, bits)
        except BaseException as error:
            # A traceback would keep the producer's tensor, and so keep it lent.
            capsule = taken = None
            error.__traceback__ = None
            raise
        memory = Memory.over(self, handle, borrowed=True, writable=writable)
        return Buffer(memory, Layout.from_dlpack(dl_type, shape, strides))

    def alloc(
        self, shape: int | Sequence[int], dtype: DTypeLike = np.uint8, flags: Flag = Flag.NONE
    ) -> Buffer:
        """A zero-filled buffer in memory of the library's choosing."""
        bits = flag_bits(flags)
        if bits & MANUAL:
            raise ValueError(
                "an allocated MANUAL buffer may move, which an array cannot. Wrap an array from "
                "memseam.host_alloc instead."
            )
        layout = Layout.compact(integers(shape), plain_dtype(dtype))
        handle = _native.alloc(self._live(), layout.size, bits)
        return Buffer(Memory.over(self, handle, borrowed=False, writable=True), layout)

    def load(
        self,
        path: str | os.PathLike[str] | int,
        offset: int = 0,
        size: int | None = None,
        flags: Flag = Flag.NONE,
    ) -> Buffer:
        """A constant buffer of the bytes of a file, or of a descriptor. `view` gives them a type."""
        file = path if isinstance(path, int) else os.fsencode(path)
        if sys.platform == "win32" and isinstance(file, int):
            import msvcrt  # the extension may have another C runtime, with other descriptors

            file = msvcrt.get_osfhandle(file)
        size = _TO_END if size is None else size
        handle = _native.load(self._live(), file, offset, size, flag_bits(flags))
        memory = Memory.over(self, handle, borrowed=False, writable=False)
        return Buffer(memory, Layout.compact((memory.size,), np.dtype(np.uint8)))

    def load_safetensors(
        self, path: str | os.PathLike[str], flags: Flag = Flag.NONE
    ) -> dict[str, View]:
        """A file's tensors as constant views, which are on their way to the device."""
        return _safetensors.load(self, path, flags)

    def import_dmabuf(self, fd: int, size: int, flags: Flag = Flag.NONE) -> Buffer:
        """A buffer of the first `size` bytes of a Linux dma-buf. The descriptor stays yours."""
        handle = _native.import_dmabuf(self._live(), fd, size, flag_bits(flags))
        memory = Memory.over(self, handle, borrowed=True, writable=True)
        memory.writable = not memory.read_only
        return Buffer(memory, Layout.compact((size,), np.dtype(np.uint8)))

    # ---- Images --------------------------------------------------------------------------------

    def image(
        self, format: str, width: int, height: int, *, layers: int = 0, depth: int = 0
    ) -> Image:
        """A zero-filled image in a format such as "RGBA8": 2D, or an array of layers, or 3D."""
        desc = describe(format, width, height, layers, depth)
        return Image(self, _native.create_image(self._live(), desc), desc)

    def image_needs(self, format: str, width: int, height: int) -> ImageNeeds:
        """How the rows must lie for image_over."""
        return ImageNeeds(*_native.query_image(self._live(), describe(format, width, height, 0, 0)))

    def image_over(self, view: View, format: str) -> Image:
        """A 2D image whose texels are a view's own bytes. Work on it is work on the view."""
        if view.device is not self:
            raise ValueError(f"{view!r} belongs to another device. Call image_over on that one.")
        return Image._over_view(view, format)

    # ---- Kernels -------------------------------------------------------------------------------

    def kernel(
        self,
        entry: str,
        *,
        slang: str | os.PathLike[str] | None = None,
        opencl: str | None = None,
        cuda: str | None = None,
        metal: str | None = None,
        spirv: bytes | None = None,
        cpu: Any = None,
        cubin: bytes | None = None,
        ptx: str | None = None,
        metallib: bytes | None = None,
        opencl_binary: bytes | None = None,
        group: int | Sequence[int] | None = None,
        alignment: int = 0,
        constants: Mapping[int, Any] | None = None,
        opencl_options: str | None = None,
        cuda_options: str | None = None,
        metal_options: str | None = None,
    ) -> Kernel:
        """Builds the code for this device's API. `cpu` is a seam_cpu_kernel from ctypes.

        `slang` is a text or a Path, and serves each API that no other code is given for.
        """
        sizes = (0, 0, 0) if group is None else three_axes(group)
        if cpu is not None and not isinstance(cpu, ctypes._CFuncPtr):  # type: ignore[attr-defined, unused-ignore]
            raise TypeError(f"`cpu` is of type {type(cpu).__name__}. Give a ctypes function.")
        code: dict[str, Any] = {
            "opencl": opencl,
            "opencl_binary": opencl_binary,
            "cuda": cuda,
            "ptx": ptx,
            "cubin": cubin,
            "metal": metal,
            "metallib": metallib,
            "spirv": spirv,
            "cpu": 0 if cpu is None else ctypes.cast(cpu, ctypes.c_void_p).value or 0,
        }
        compiled, why = None, ""
        if slang is not None:
            from . import _slang  # most programs never need it

            compiled = _slang.Compiled(slang, entry, self.api, has_code(code, self.api))
            code, cpu = code | compiled.forms, compiled.cpu or cpu
            why = compiled.kernel.missing.get(self.api, "")
            sizes = compiled.kernel.group
            if group is not None and tuple(max(n, 1) for n in three_axes(group)) != sizes:
                raise ValueError(f"`group` is {group}, but [numthreads] is {sizes}. Leave it out.")
            alignment = alignment or compiled.kernel.alignment
            cuda_options = " ".join(filter(None, (compiled.options, cuda_options))) or None
        require_code(entry, code, self.api, self.name, why)
        handle = _native.create_kernel(
            self._live(),
            entry,
            sizes,
            alignment,
            encode_constants(constants or {}, entry, self.api, spirv),
            opencl_options=opencl_options,
            cuda_options=cuda_options,
            metal_options=metal_options,
            signature=ctypes.addressof(compiled.signature) if compiled else 0,
            **code,
        )
        if self.api == "cpu":
            self._cpu_code.append(cpu)
        if compiled:
            return _slang.SlangKernel(self, handle, compiled.kernel)
        return Kernel(self, handle, entry)

    def record(self) -> Recording:
        """For `with device.record() as recording:`, and then `recording.replay()`."""
        return Recording(self)

    # ---- Waiting -------------------------------------------------------------------------------

    def submit(self, *, timed: bool = False) -> Ticket:
        """Starts what is queued. With `timed`, the device reads its clock when that has run."""
        return Ticket(self, _native.submit(self._live(), timed))

    def finish(self) -> None:
        """Waits for all queued work, and brings its results home, except a MANUAL buffer's."""
        _native.finish(self._live())
        self._refuse_lent()

    def drain(self) -> None:
        """Waits until the queued work has run. It moves nothing, so you may not read the arrays."""
        _native.drain(self._live())

    # ---- The device itself ---------------------------------------------------------------------

    def stats(self) -> dict[str, int]:
        return {name: _native.stat(self._live(), i) for i, name in enumerate(_STATS)}

    def limits(self) -> dict[str, int]:
        return {name: _native.limit(self._live(), i) for i, name in enumerate(_LIMITS)}

    @property
    def copy_threads(self) -> int:
        """The threads that copy to and from staging memory, the calling one included."""
        return _native.get_setting(self._live(), _COPY_THREADS)

    @copy_threads.setter
    def copy_threads(self, count: int) -> None:
        _native.set_setting(self._live(), _COPY_THREADS, count)

    @property
    def pool_bytes(self) -> int:
        """The released memory that the device keeps for reuse."""
        return _native.get_setting(self._live(), _POOL_BYTES)

    @pool_bytes.setter
    def pool_bytes(self, size: int) -> None:
        _native.set_setting(self._live(), _POOL_BYTES, size)

    def trim(self) -> None:
        """Gives pooled and staging memory back to the driver."""
        _native.trim(self._live())

    def close(self) -> None:
        """Finishes the work. The device's buffers can then only be released."""
        handle = self._handle
        if handle is None:
            return
        try:
            _native.finish(handle)
        except Error:
            self._handle = None
            raise
        self._handle = None
        self._refuse_lent()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After Ctrl-C nobody wants to wait for the work, so the device stays open.
        if kind is not KeyboardInterrupt:
            self.close()

    def __repr__(self) -> str:
        return f"<Device {self.api}: {self.name}>"

    def _live(self) -> _native.DeviceHandle:
        handle = self._handle
        if handle is None:
            raise ClosedError(f'the device "{self.name}" is closed. Open another with Device().')
        return handle

    def _dlpack_device(self) -> tuple[int, int, int]:
        """DLPack's type and number for the device, and its stream."""
        self._dlpack = self._dlpack or _native.dlpack_device(self._live())
        return self._dlpack

    def _refuse_lent(self) -> None:
        """A wait cannot cover a lent buffer, and must not seem to have done so."""
        if self._loans:
            self._loans.refuse_open("this wait left its results on the device")

    def _keep(self, *used: object) -> None:
        """Gives this thread's open recording, if there is one, what some work uses."""
        if self._recordings:
            self._recordings.get(threading.get_ident(), []).append(used)

    def _refuse_recording(self, action: str) -> None:
        if self._recordings and threading.get_ident() in self._recordings:
            raise Error(f"{action} cannot be recorded. Do it before the recording, or each replay.")
