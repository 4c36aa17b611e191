"""The library's buffers, and the part of one that a Buffer, its views and its loans share."""

from __future__ import annotations

import contextlib
import enum
import operator
import sys
import weakref
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from . import _native
from ._errors import BusyError, ClosedError, Error, ReadOnlyError, in_python_terms
from ._layout import Layout

if TYPE_CHECKING:
    from ._device import Device


class Flag(enum.IntFlag):
    """With no flag a buffer is never wrong. Each flag buys speed with one promise."""

    NONE = 0
    TRACK = 1 << 0
    MANUAL = 1 << 1
    CONSTANT = 1 << 2
    READ_ONLY = 1 << 3
    PIN = 1 << 4
    DEVICE_ONLY = 1 << 5
    IN_PLACE = 1 << 6
    MIRROR = 1 << 7


# Inside the package flags are plain integers, whose operators are twenty times as fast.
MANUAL, CONSTANT, READ_ONLY = Flag.MANUAL.value, Flag.CONSTANT.value, Flag.READ_ONLY.value
_ALL_FLAGS = sum(Flag)
READ, WRITE, OVERWRITE = 1, 2, 3  # seam_access


def flag_bits(flags: Flag) -> int:
    bits = int(operator.index(flags))
    if bits & ~_ALL_FLAGS:
        raise ValueError(f"the flags {bits:#x} have unknown bits. Join members of Flag with |.")
    return bits


class Block:
    """One buffer of the library, which is released when the last reference to this goes."""

    def __init__(
        self, handle: _native.BufferHandle, owners: dict[tuple[int, int], object] | None = None
    ) -> None:
        self.handle = handle
        self.size, self.flags, self.placement, self.reason = _native.describe(handle)
        self.owners = owners or {}  # of wrapped memory, by the addresses that each keeps valid
        self.users: list[weakref.ref[Memory]] = []
        self.is_shared = False  # it has had several

    def memories(self) -> list[Memory]:
        users = (reference() for reference in self.users)
        return [memory for memory in users if memory and memory.block is self]


class Lease:
    """Lives until a loan's last tensor is deleted, and keeps the memory valid that long."""

    def __init__(self, memory: Memory, stream: object) -> None:
        self.memory = memory
        with memory.device._wraps.lock:  # from here on the block is not replaced
            self.kept = memory.block, memory.source, stream
        self.open = True


class Ledger(set["weakref.ref[Lease]"]):
    """Some loans."""

    def enter(self, lease: Lease) -> None:
        self.add(weakref.ref(lease, self.discard))

    def refuse_open(self, consequence: str) -> None:
        for reference in self.copy():
            lease = reference()
            if lease and lease.open:
                name = lease.memory.name
                del lease  # a traceback would keep it, and so the buffer lent
                raise BusyError(
                    f"{name} is still lent to a tensor, so {consequence}. Delete that tensor and "
                    "its views first, or make it inside `with buffer.lend() as loan:`."
                )


class Memory:
    """The bytes of one Buffer. Wraps that overlap are parts of one block."""

    block: Block | None = None  # None once released
    place: tuple[_native.BufferHandle, int] | None  # the block's handle, and the offset in it
    label: str | None = None
    array_escaped = False  # an array over the library's own memory may outlive the buffer

    def __init__(
        self,
        device: Device,
        size: int,
        flags: int,
        *,
        borrowed: bool,
        writable: bool,
        address: int | None = None,
        source: object = None,
    ) -> None:
        self.device = device
        self.size = size
        self.flags = flags
        self.read_only = bool(flags & (CONSTANT | READ_ONLY))  # for work
        self.borrowed = borrowed  # the bytes belong to someone else
        self.writable = writable  # by the host
        self.address = address  # on the host, if it is known
        self.source = source  # what keeps wrapped bytes valid
        self.loans = Ledger()

    @staticmethod
    def over(
        device: Device, handle: _native.BufferHandle, *, borrowed: bool, writable: bool
    ) -> Memory:
        block = Block(handle)
        memory = Memory(device, block.size, block.flags, borrowed=borrowed, writable=writable)
        memory.attach(block, 0)
        return memory

    def attach(self, block: Block, offset: int) -> None:
        self.block, self.place = block, (block.handle, offset)
        self.placement, self.reason = block.placement, block.reason
        block.is_shared |= bool(block.users)
        # Dead references go whenever the list's length passes a power of two.
        if len(block.users) & (len(block.users) + 1) == 0 and block.users:
            block.users = [weakref.ref(memory) for memory in block.memories()]
        block.users.append(weakref.ref(self))
        if self.label is not None:
            _native.set_label(block.handle, self.label)

    def detach(self) -> None:
        self.block = self.place = None

    @property
    def name(self) -> str:
        return f"a buffer of {self.size} bytes" if self.label is None else f'buffer "{self.label}"'

    def live(self) -> tuple[_native.BufferHandle, int]:
        self.device._live()
        return self._settled_place()

    def _settled_place(self) -> tuple[_native.BufferHandle, int]:
        place = self.place
        if place is None:
            with self.device._wraps.lock:  # another thread may be moving it to a larger block
                place = self.place
        if place is None:
            raise ClosedError(f"{self.name} has been released. Wrap or allocate another.")
        return place

    def span(self, layout: Layout, writes: bool = False) -> _native.Span:
        if writes and self.read_only:
            raise ReadOnlyError(
                f"{self.name} is {'constant' if self.flags & CONSTANT else 'read-only'}, so work "
                "may not write it. Pass it with reads(), or copy it to another buffer."
            )
        handle, offset = self.live()
        return handle, offset + layout.start, layout.size

    def explain(self) -> str:
        return in_python_terms(_native.explain(self.live()[0]))

    def array(self, layout: Layout) -> NDArray[Any]:
        self.live()
        if self.address is None and self.size:
            self.address = _native.data(self.live()[0])
            self.device._wraps.enter(self.address, self.block)
        self.array_escaped = True
        # The block would also keep an array wrapped.
        owner = self.block if self.source is None else self.source
        return layout.array_at(self.address or 0, self.writable, owner)

    def follows_waits(self) -> bool:
        """Whether a wait is what lets the host read new results or write new input."""
        return self.placement != "device" and not self.flags & (CONSTANT | MANUAL)

    def __del__(self) -> None:
        """A block brings its results home when it goes, but other wraps may keep this one."""
        if self.block and self.borrowed and self.block.is_shared and not sys.is_finalizing():
            with contextlib.suppress(Error):  # a lost device fails every later wait too
                self.release()

    def release(self) -> None:
        """An interrupted or refused release changes nothing."""
        with self.device._wraps.lock:
            if self.block is None:
                return
            is_constant = self.block.flags & CONSTANT
        if self.loans:
            self.loans.refuse_open("it cannot be released")
        # Freeing the handle would bring a wrapped array home too, but could not raise, and comes
        # only once every array, tensor and other wrap has let go of it.
        is_seen = self.borrowed or self.array_escaped
        comes_home = is_seen and self.placement != "device" and not is_constant
        try:
            if comes_home:
                _native.host_access((*self._settled_place(), self.size), WRITE)
        except Error as error:
            if not isinstance(error, BusyError):
                self._let_go()
            raise
        is_kept = self._let_go()
        if self.borrowed and not comes_home and is_kept and self.device._handle is not None:
            _native.drain(self.device._handle)

    def _let_go(self) -> bool:
        """Whether something else keeps the block."""
        with self.device._wraps.lock:
            block = self.block
            self.detach()
        watcher = block and weakref.ref(block)
        del block  # which may wait for its work, and so not under the lock
        self.source = None
        return bool(watcher and watcher())
