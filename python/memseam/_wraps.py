"""Wrapping host memory that may be wrapped already.

The library gives each byte to one buffer of a device. So a wrap inside an earlier one shares its
block, and any other overlap moves all the wraps concerned to one new block.
"""

from __future__ import annotations

import contextlib
import threading
import time
import weakref
from collections.abc import Iterable
from typing import Any

from . import _native
from ._errors import BusyError, Error
from ._memory import CONSTANT, MANUAL, READ_ONLY, WRITE, Block, Flag, Memory

Owners = dict[tuple[int, int], object]

_OVERLAP = "SEAM_ERROR_OVERLAP"
_PATIENCE = 5  # seconds
_OF_THE_PAGES = (Flag.TRACK | Flag.PIN).value
_PLACEMENT = (Flag.DEVICE_ONLY | Flag.IN_PLACE | Flag.MIRROR).value
# Their tensors never change, which DLPack does not always say.
_IMMUTABLE_LIBRARIES = {"jax", "jaxlib", "pyarrow", "tensorflow"}


def is_immutable(tensor: Any) -> bool:
    if any(kind.__module__.split(".")[0] in _IMMUTABLE_LIBRARIES for kind in type(tensor).__mro__):
        return True
    # Each protocol may be missing, or may refuse this tensor with an exception of its own.
    with contextlib.suppress(Exception), memoryview(tensor) as memory:
        return memory.readonly
    for name in "__array_interface__", "__cuda_array_interface__":
        with contextlib.suppress(Exception):
            return bool(getattr(tensor, name)["data"][1])
    return False


def _common_flags(memories: Iterable[Memory], size: int) -> int:
    """The promises that hold for a whole block, and the newest request for a placement."""
    of_all, of_the_pages, placement = MANUAL | CONSTANT | READ_ONLY, 0, 0
    for memory in memories:
        of_all &= memory.flags | (READ_ONLY if memory.read_only else 0)
        of_the_pages |= memory.flags & _OF_THE_PAGES if memory.size == size else 0
        placement = memory.flags & _PLACEMENT or placement
    return of_all | of_the_pages | placement


def _can_join(block: Block, memory: Memory) -> bool:
    """A new wrap sees what the array holds now, and a CONSTANT block is uploaded only once."""
    if not block.owners:  # the memory is the library's, and cannot move
        return True
    if block.flags & CONSTANT or (block.flags & READ_ONLY and not memory.read_only):
        return False
    if not memory.flags & ~READ_ONLY and not block.flags & MANUAL and memory.size < block.size:
        return True
    if (memory.flags ^ block.flags) & ~READ_ONLY == 0:
        return True
    wanted = _common_flags([*block.memories(), memory], block.size)
    return (wanted ^ block.flags) & ~READ_ONLY == 0


class Wraps:
    """One device's blocks in host memory, by their first address."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._blocks: weakref.WeakValueDictionary[int, Block] = weakref.WeakValueDictionary()

    def enter(self, address: int, block: Block | None) -> None:
        if block and block.size:
            self._blocks[address] = block

    def attach(self, memory: Memory, address: int) -> None:
        """Gives a new wrap its block."""
        device, end = memory.device._live(), address + memory.size
        with self.lock:
            start = _native.find(device, address) if memory.size else None
            if start is not None and self._join(memory, address, start):
                return
            try:
                self._build(address, end, memory.flags, {(address, end): memory.source}, [memory])
                return
            except Error as error:
                if error.status != _OVERLAP or not all(
                    each[3] for each in self._overlapping(address, end)
                ):
                    raise
            self._merge(memory, address, end)

    def _join(self, memory: Memory, address: int, start: int) -> bool:
        block = self._blocks.get(start)
        if not block or address + memory.size > start + block.size or not _can_join(block, memory):
            return False
        try:
            self._bring_home(start, address - start, memory.size)
            memory.attach(block, address - start)
        finally:
            del block  # a traceback would keep it
        return True

    def _build(self, start: int, end: int, flags: int, owners: Owners, users: list[Memory]) -> None:
        device = users[0].device._live()
        deadline = None
        while True:
            try:
                block = Block(_native.wrap(device, start, end - start, flags, owners), owners)
                break
            except Error as error:
                # A block that has gone from here lives on while another thread's call uses it.
                deadline = deadline or time.monotonic() + _PATIENCE
                is_leaving = error.status == _OVERLAP and not self._overlapping(start, end)
                if not is_leaving or time.monotonic() > deadline:
                    raise
            time.sleep(0.001)
        self.enter(start, block)
        for memory in users:
            memory.attach(block, (memory.address or 0) - start)

    def _overlapping(
        self, begin: int, end: int
    ) -> list[tuple[int, int, int, Owners, list[Memory]]]:
        """What _build needs to make each such block again. It holds no reference to one."""
        return [
            (start, start + block.size, block.flags, block.owners, block.memories())
            for start, block in list(self._blocks.items())
            if start < end and begin < start + block.size
        ]

    def _merge(self, memory: Memory, begin: int, end: int) -> None:
        _native.wrap(memory.device._live(), 0, 0, memory.flags, None)  # refuses flags that clash
        old = self._overlapping(begin, end)
        owners: Owners = {(begin, end): memory.source}
        users = []
        for *_, its_owners, its_users in old:
            owners |= {key: its_owners[key] for key in its_owners if key[0] < begin or key[1] > end}
            users += its_users
        # Releasing a block waits for its work too, but can be neither interrupted nor refused.
        for start, stop, *_ in old:
            self._bring_home(start, 0, stop - start)
            begin, end = min(begin, start), max(end, stop)
        try:
            for user in users:
                user.detach()
            if any(start in self._blocks for start, *_ in old):
                raise BusyError(
                    "the array overlaps a buffer that has other bounds or flags, and that a tensor "
                    "or an image still holds. Delete that first."
                )
            users.append(memory)
            self._build(begin, end, _common_flags(users, end - begin), owners, users)
        except BaseException:
            for each in old:
                self._restore(*each)
            raise

    def _bring_home(self, start: int, offset: int, size: int) -> None:
        """Waits for a block's work. From then on, these bytes count as written by the host."""
        if start in self._blocks and not self._blocks[start].flags & CONSTANT:
            _native.host_access((self._blocks[start].handle, offset, size), WRITE)

    def _restore(
        self, start: int, end: int, flags: int, owners: Owners, users: list[Memory]
    ) -> None:
        if start in self._blocks:
            for memory in users:
                memory.attach(self._blocks[start], (memory.address or 0) - start)
        elif users:
            self._build(start, end, flags, owners, users)
