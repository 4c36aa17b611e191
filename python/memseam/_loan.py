"""The device's copy of a buffer in another library's hands, through DLPack."""

from __future__ import annotations

import array
import operator
import weakref
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import ClosedError, ReadOnlyError
from ._layout import Layout
from ._memory import Lease, Memory

if TYPE_CHECKING:
    from typing_extensions import Self

DL_CPU, DL_CUDA = 1, 2
_NO_STREAM, _LEGACY_STREAM = 0, 1


def _stream_number(stream: Any) -> int:
    """DLPack's number for a stream of PyTorch, CuPy or cuda.core, or for a bare handle."""
    if hasattr(stream, "cuda_stream"):
        stream = stream.cuda_stream
    elif hasattr(stream, "ptr"):
        stream = stream.ptr
    elif hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    return operator.index(stream) or _LEGACY_STREAM


class Loan:
    """A source for `from_dlpack`, from View.lend. Leaving its `with` block ends it and waits."""

    def __init__(self, memory: Memory, layout: Layout, write: bool, stream: Any = None) -> None:
        device = memory.device
        self._device = device._live()
        self._place = device._dlpack_device()[:2]
        if self._place[0] != DL_CPU and not layout.is_compact and min(layout.steps()) < 0:
            raise BufferError(
                f"the strides {layout.strides} are negative, which PyTorch and JAX cannot take. "
                "Lend the unreversed view, and flip the tensor."
            )
        if stream is not None and self._place[0] != DL_CUDA:
            raise ValueError(f"only CUDA has streams, and this device runs on {device.api}.")
        number = None if stream is None else _stream_number(stream)
        dl_type, axes = layout.to_dlpack()
        if self._place[0] != DL_CUDA:
            _native.drain(self._device)  # the loan would wait too, but Ctrl-C would not end that
        lease = Lease(memory, stream)
        try:
            offset = memory.span(layout, write)[1] + layout.offset - layout.start
            self._handle: _native.LoanHandle | None = _native.begin_loan(
                memory.live()[0], offset, dl_type, array.array("q", axes).tobytes(), write, lease
            )
            if number is not None:
                _native.set_loan_stream(self._handle, number)
        except BaseException:
            self._handle = None  # a traceback would keep these, and so the buffer lent
            del lease
            raise
        self._lease = weakref.ref(lease)
        memory.loans.enter(lease)
        if memory.follows_waits():
            device._loans.enter(lease)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._place

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if self._handle is None:
            raise ClosedError("the loan has ended. Call lend again.")
        if copy or (dl_device is not None and tuple(dl_device) != self._place):
            raise BufferError(
                f"memseam lends only the device's own copy, on DLPack device {self._place}. "
                "Copy the tensor afterwards, or use host_access for the host's bytes."
            )
        if stream is None:
            stream = _LEGACY_STREAM if self._place[0] == DL_CUDA else _NO_STREAM
        versioned = max_version is not None and max_version[0] >= 1
        try:
            return _native.export_tensor(self._handle, stream, versioned)
        except ReadOnlyError as error:
            raise BufferError(str(error)) from None

    def end(self, *, wait: bool = True) -> None:
        """Takes the buffer back. The tensors must not be used afterwards.

        With `wait=False`, what the borrower did is queued work, for a later wait to cover.
        """
        lease = self._lease()
        if self._handle is None or lease is None:
            return
        try:
            _native.end_loan(self._handle)
        finally:
            lease.open = False
            self._handle = lease = None
        if wait:
            _native.finish(self._device)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.end(wait=kind is not KeyboardInterrupt)
