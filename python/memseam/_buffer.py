"""Buffers, and views of their elements."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._errors import BusyError, Error, ReadOnlyError
from ._layout import (
    Layout,
    address_of,
    field_bytes,
    integers,
    is_basic_index,
    plain_dtype,
)
from ._loan import Loan
from ._memory import CONSTANT, OVERWRITE, READ, WRITE, Flag, Memory

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._device import Device


def _in_place(change: Callable[[Any, Any], Any]) -> Callable[[View, Any], View]:
    def method(view: View, value: Any) -> View:
        other = value._read() if isinstance(value, View) else value
        view._assign(..., change(view._read().copy(), other))
        return view

    return method


class View:
    """Some elements of a buffer. Work on it covers all bytes from its lowest to its highest."""

    def __init__(self, memory: Memory, layout: Layout, omits_fields: bool = False) -> None:
        self._memory = memory
        self._layout = layout
        self._omits_fields = omits_fields  # what looks like padding may be another field

    # ---- What an array has ---------------------------------------------------------------------

    @property
    def device(self) -> Device:
        return self._memory.device

    @property
    def dtype(self) -> np.dtype[Any]:
        """For a type that NumPy lacks, such as bfloat16, raw bytes of its size."""
        return self._layout.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return self._layout.strides

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in the elements, without any gaps between them."""
        return self.size * self.itemsize

    @property
    def origin(self) -> int:
        """Bytes from a kernel's pointer to the first element: 0 unless a stride is negative."""
        return self._layout.offset - self._layout.start

    @property
    def address(self) -> int:
        """Where kernels see the first element. Pass the view to them as reached(reads(view))."""
        return _native.device_address(self._span()) + self.origin

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a view with no axes has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[View]:
        return (self[i] for i in range(len(self)))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a view cannot be copied or pickled. Take np.array(view).")

    def __repr__(self) -> str:
        kind, element = type(self).__name__, self._layout.type_name()
        return f"<{kind} {element} {self.shape} strides={self.strides} {self._memory.placement}>"

    # ---- Further views, which never copy -------------------------------------------------------

    def __getitem__(self, key: Any) -> View:
        return View(self._memory, self._layout[key], self._omits_fields or isinstance(key, list))

    @property
    def T(self) -> View:
        return self.transpose()

    def transpose(self, *axes: int | Sequence[int]) -> View:
        return View(self._memory, self._layout.transpose(*axes), self._omits_fields)

    def reshape(self, *shape: int | Sequence[int]) -> View:
        """As in NumPy, but it raises ValueError where NumPy would copy."""
        layout = self._layout.reshape(integers(shape[0] if len(shape) == 1 else shape))
        return View(self._memory, layout, self._omits_fields)

    def view(self, dtype: DTypeLike, shape: int | Sequence[int] | None = None) -> View:
        """The same bytes as another type, as in NumPy, and then reshaped if `shape` is given."""
        element = plain_dtype(dtype)
        flattens = shape is not None and self._layout.is_compact
        layout = (self.reshape(-1) if flattens else self)._layout.view(element)
        if shape is not None:
            layout = layout.reshape(integers(shape) + element.shape)
        return View(self._memory, layout, self._omits_fields)

    # ---- The host's side -----------------------------------------------------------------------

    @property
    def array(self) -> NDArray[Any]:
        """The host's bytes, with no copy and no wait."""
        return self._memory.array(self._layout)

    def host_access(self, *, write: bool | None = None, overwrite: bool = False) -> NDArray[Any]:
        """Waits for this buffer alone, and gives this view of the host's bytes, up to date.

        You may write them wherever the buffer allows that. `write=False` gives a read-only array,
        and saves the next upload. `overwrite=True` promises that you replace every element, and
        saves the download.
        """
        memory = self._memory
        if overwrite:
            self._require_dense("overwrite=True")
            if write is False:
                raise ValueError("overwrite=True and write=False clash. Give one.")
        if (write or overwrite) and not memory.writable:
            raise ReadOnlyError(f"{memory.name} is read-only. Copy it to another buffer.")
        access = (
            OVERWRITE if overwrite else READ if write is False or not memory.writable else WRITE
        )
        try:
            _native.host_access(self._span(), access)
        except ReadOnlyError:
            if write or overwrite or not memory.flags & CONSTANT:
                raise
            return self.host_access(write=False)  # a constant buffer that has been used
        array = self.array
        if access == READ:
            array.flags.writeable = False
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Waits, and gives the data. Of a device-only buffer that is a read-only copy."""
        converts = dtype is not None and np.dtype(dtype) != self.dtype
        is_remote = self._memory.placement == "device"
        if copy is False and (converts or is_remote):
            raise ValueError(f"{self!r} cannot become such an array without a copy.")
        if copy or converts or is_remote:
            array = np.array(self._read(), dtype, copy=bool(converts or not is_remote))
            array.flags.writeable = bool(copy or converts)
            return array
        try:
            return self.host_access()
        except BusyError:  # a loan that only reads lets the host read too
            return self.host_access(write=False)

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        """As in NumPy. It waits for the buffer's work, and takes effect at once."""
        if is_basic_index(key):
            self[key]._assign(..., value)
        else:
            self._assign(key, value)

    __iadd__, __isub__, __imul__ = map(_in_place, (operator.iadd, operator.isub, operator.imul))
    __itruediv__, __ifloordiv__ = map(_in_place, (operator.itruediv, operator.ifloordiv))
    __iand__, __ior__, __ixor__ = map(_in_place, (operator.iand, operator.ior, operator.ixor))

    def __eq__(self, other: object) -> Any:
        return self._read() == (other._read() if isinstance(other, View) else other)

    def __ne__(self, other: object) -> Any:
        return self._read() != (other._read() if isinstance(other, View) else other)

    def __hash__(self) -> int:
        return id(self)

    def __contains__(self, value: object) -> bool:
        return value in self._read()

    def __bool__(self) -> bool:
        return bool(self._read())

    def __int__(self) -> int:
        return int(self._read().item())

    def __float__(self) -> float:
        return float(self._read().item())

    def _read(self) -> NDArray[Any]:
        if self._memory.placement != "device":
            return self.host_access(write=False)
        raw, array = self._stage()
        with self.device.wrap(raw) as host:
            _native.copy(host._span(), self._span())
        return array

    def _stage(self) -> tuple[NDArray[np.uint8], NDArray[Any]]:
        """Room on the host for this view's span, as bytes and as elements."""
        self.device._refuse_recording("reaching a device-only buffer from the host")
        raw = np.zeros(self._layout.size, np.uint8)
        return raw, self._layout.array_at(address_of(raw) - self._layout.start, True, raw)

    def _assign(self, key: Any, value: Any) -> None:
        self.device._refuse_recording("assigning from the host")
        self._require_numbers(value)
        if isinstance(value, View):
            value = value._read()
        replaces = key is ... and self._has_no_gaps()
        if self._memory.placement != "device":
            # An assignment that can fail, or that reads these bytes, must find them up to date.
            replaces = replaces and type(value) is np.ndarray and value.shape == self.shape
            replaces = replaces and value.dtype == self.dtype
            replaces = replaces and not np.may_share_memory(value, self.array)
            self.host_access(write=True, overwrite=replaces)[key] = value
        elif replaces and np.isscalar(value):
            self.fill(value)
        else:
            raw, array = self._stage()
            with self.device.wrap(raw) as host:
                if not replaces:
                    _native.copy(host._span(), self._span())
                host.host_access(overwrite=replaces)
                array[key] = value
                _native.copy(self._span(writes=True), host._span())

    # ---- Queued work ---------------------------------------------------------------------------

    def fill(self, value: Any) -> None:
        """Queues setting every element to `value`."""
        self._require_dense("fill")
        self._require_numbers(value)
        element = np.zeros((), self.dtype)
        element[()] = value
        _native.fill(self._span(writes=True), element.tobytes())
        self.device._keep(self)

    def copy_from(self, source: Any) -> None:
        """Copies from a view on any device, an array or another library's tensor. Wait after it.

        A view or a tensor has this one's type, shape and strides. An array is converted and
        broadcast as by np.copyto, and may be changed as soon as this returns.
        """
        if isinstance(source, View):
            self._require_dense("copy_from")
            if source._layout.order() != self._layout.order():
                raise ValueError(
                    f"{source!r} is laid out unlike {self!r}. Use memseam.convert or a kernel, or "
                    "assign through the host with view[...] = source."
                )
            _native.copy(self._span(writes=True), source._span())
            self.device._keep(self, source)
            return
        self.device._refuse_recording("copying from an array that is not wrapped")
        if isinstance(source, np.ndarray) or not hasattr(source, "__dlpack__"):
            source = np.asarray(source)
            self._require_numbers(source)
            if not np.can_cast(source.dtype, self.dtype, "same_kind"):
                raise TypeError(
                    f"copying {source.dtype} to {self.dtype} may lose values. Convert with astype."
                )
            is_alike = Layout(source.dtype, source.shape, source.strides).order()
            if (
                self._memory.placement != "device"
                or is_alike != self._layout.order()
                or not self._has_no_gaps()
            ):
                self._assign(..., source)
                return
        with self.device.wrap(source, Flag.READ_ONLY) as wrapped:
            self.copy_from(wrapped)

    def sort(self, count: View | None = None) -> None:
        """Queues an ascending sort of uint32 keys: all, or as many as the one uint32 `count`."""
        self._require_keys()
        if count is None:
            count = self.device.alloc(1, np.uint32, Flag.DEVICE_ONLY)
            count.fill(self.size)
        count._require_keys()
        _native.sort(self._span(writes=True), count._span())
        self.device._keep(self, count)

    def sort_unique(self, count: View) -> None:
        """As sort, but keeps one of each key, at the front, and leaves their number in `count`."""
        self._require_keys()
        count._require_keys()
        _native.sort_unique(self._span(writes=True), count._span(writes=True))
        self.device._keep(self, count)

    def prefetch(self, to: Literal["device", "host"] = "device") -> None:
        """Starts now what would be moved later. It is queued work that reads the view."""
        if to not in ("device", "host"):
            raise ValueError(f'{to!r} is no side. Give "device" or "host".')
        _native.prefetch(self._span(), to == "host")

    # ---- Loans ---------------------------------------------------------------------------------

    def lend(self, *, write: bool | None = None, stream: Any = None) -> Loan:
        """Lends the device's copy.

        `write=False` promises that the borrower only reads. `stream` promises that it works on
        that CUDA stream alone, and the loan's end then waits for no other.
        """
        writes = not self._memory.read_only if write is None else write
        return Loan(self._memory, self._layout, writes, stream)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device._dlpack_device()[:2]

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Lends the device's copy for as long as the consumer's tensor lives."""
        loan = self.lend()
        try:
            return loan.__dlpack__(
                stream=stream, max_version=max_version, dl_device=dl_device, copy=copy
            )
        finally:
            loan._handle = None  # a traceback would keep it, and so the buffer lent

    # ---- Checks --------------------------------------------------------------------------------

    def _span(self, writes: bool = False) -> _native.Span:
        return self._memory.span(self._layout, writes)

    def _has_gaps_in_fields(self) -> bool:
        return self._omits_fields and field_bytes(self.dtype) < self.dtype.itemsize

    def _has_no_gaps(self) -> bool:
        return self._layout.is_dense() and not self._has_gaps_in_fields()

    def _require_dense(self, action: str) -> None:
        if not self._layout.is_dense():
            raise ValueError(
                f"{action} would also change the bytes between the elements of {self!r}. "
                "Assign with view[...] = value, or run a kernel on writes(view, strided=True)."
            )
        if self._has_gaps_in_fields():
            raise ValueError(
                f"{action} would also change the bytes between the fields of {self!r}. If they are "
                "only padding, use its view(np.uint8). Else assign with view[...] = value."
            )

    def _require_numbers(self, value: Any) -> None:
        """NumPy would take any bytes for a type that it does not know."""
        if not self._layout.foreign or isinstance(value, bytes):
            return
        given = (
            value._layout.type_name() if isinstance(value, View) else np.asarray(value).dtype.name
        )
        if given not in (self._layout.type_name(), self.dtype.name):
            raise TypeError(
                f"NumPy cannot convert {given} to {self._layout.type_name()}. Use memseam.convert, "
                "or write through a tensor."
            )

    def _require_keys(self) -> None:
        if self.dtype != np.uint32 or self.ndim > 1 or not self._layout.is_compact:
            raise TypeError(
                f"a sort takes keys and a count of uint32, with one axis and no gaps, not {self!r}."
            )


class Buffer(View):
    """Memory that the host and one device both use, from Device.wrap, alloc or load."""

    @property
    def flags(self) -> Flag:
        return Flag(self._memory.flags)

    @property
    def placement(self) -> str:
        """One of "shared", "mirrored" and "device"."""
        return self._memory.placement

    @property
    def reason(self) -> str:
        """The library's name for the cause of the placement, such as "discrete"."""
        return self._memory.reason

    def explain(self) -> str:
        """How the buffer is placed, why, and what would make it shared."""
        return self._memory.explain()

    def set_label(self, label: str) -> None:
        """Names the buffer in errors, reports and traces."""
        _native.set_label(self._memory.live()[0], label)
        self._memory.label = label

    def discard(self) -> None:
        """Drops the results that have not come home. The contents are then unspecified."""
        block = self._memory.block
        if block and block.size != self._memory.size:
            raise Error(f"{self._memory.name} is a part of a larger wrap. Discard that one.")
        _native.discard(self._memory.live()[0])

    def release(self) -> None:
        """Brings results home to any array over the buffer, and lets go of it."""
        self._memory.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After Ctrl-C nobody wants to wait for the work. The buffer lives on, still in use.
        if kind is not KeyboardInterrupt:
            self._memory.release()


def host_alloc(shape: int | Sequence[int], dtype: DTypeLike = np.uint8) -> NDArray[Any]:
    """An array of zeros in memory that every device can share, if it shares any."""
    layout = Layout.compact(integers(shape), plain_dtype(dtype))
    owner, address = _native.host_alloc(max(layout.size, 1))
    return layout.array_at(address, True, owner)
