"""NumPy arrays on any GPU: write, dispatch, wait, read.

The one rule: between queueing work on a buffer and a wait that covers that work, the host does not
write the buffer, and reads it only if the work only reads it.
"""

from . import _process
from ._arguments import (
    Use,
    Variable,
    local,
    overwrites,
    reached,
    reads,
    sampled,
    sampler,
    uniform,
    writes,
)
from ._buffer import Buffer, View, host_alloc
from ._device import Device, Ticket, set_check
from ._discovery import DeviceInfo, devices, problems
from ._errors import BusyError, ClosedError, CompileError, Error, ReadOnlyError
from ._image import Image, ImageNeeds, Pixels, Region, convert
from ._kernel import Kernel, KernelInfo, Recording
from ._loan import Loan
from ._memory import Flag
from ._native import check_findings, tracking_problem
from ._native import version as __version__

__all__ = [
    "Buffer",
    "BusyError",
    "ClosedError",
    "CompileError",
    "Device",
    "DeviceInfo",
    "Error",
    "Flag",
    "Image",
    "ImageNeeds",
    "Kernel",
    "KernelInfo",
    "Loan",
    "Pixels",
    "ReadOnlyError",
    "Recording",
    "Region",
    "Ticket",
    "Use",
    "Variable",
    "View",
    "__version__",
    "check_findings",
    "convert",
    "devices",
    "host_alloc",
    "local",
    "overwrites",
    "problems",
    "reached",
    "reads",
    "sampled",
    "sampler",
    "set_check",
    "tracking_problem",
    "uniform",
    "writes",
]

_process.allow_interrupts()
