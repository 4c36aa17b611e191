"""The exceptions, which carry the library's messages in Python's terms."""

import re


class Error(RuntimeError):
    """A failure. `status` is the library's name for it, such as "SEAM_ERROR_OVERLAP"."""

    status = "SEAM_ERROR_INVALID"


class BusyError(Error):
    """The buffer is lent to another library."""

    status = "SEAM_ERROR_BUSY"


class ReadOnlyError(Error):
    """Work would write something constant or read-only."""

    status = "SEAM_ERROR_READ_ONLY"


class CompileError(Error):
    """A kernel did not compile. The message holds the compiler's log."""

    status = "SEAM_ERROR_COMPILE"


class ClosedError(Error):
    """The device is closed, the buffer released or the loan over."""


def failure(status: str, message: str) -> Error:
    kinds = (BusyError, ReadOnlyError, CompileError)
    error = next((kind for kind in kinds if kind.status == status), Error)(message)
    error.status = status
    return error


def from_status(status: str, message: str) -> Error:
    first, newline, log = message.partition("\n")
    return failure(status, in_python_terms(first) + newline + log)


_NAMES = {
    "seam_buffer_alloc": "Device.alloc",
    "seam_buffer_data": "View.array",
    "seam_buffer_load": "Device.load",
    "seam_buffer_wrap": "Device.wrap",
    "seam_copy": "copy_from",
    "seam_cuda_buffer_adopt": "Device.wrap",
    "seam_finish": "Device.finish",
    "seam_host_access": "host_access",
    "seam_host_alloc": "memseam.host_alloc",
    "seam_image_create": "Device.image",
    "seam_image_query": "Device.image_needs",
    "seam_local": "local()",
    "seam_overwrites": "overwrites()",
    "seam_range": "slices",
    "seam_reached": "reached()",
    "seam_reads": "reads()",
    "seam_reads_image": "reads()",
    "seam_sampled": "sampled()",
    "seam_sampler": "sampler()",
    "seam_submit": "Device.submit",
    "seam_submit_timed": "submit(timed=True)",
    "seam_uniform": "uniform()",
    "seam_variable": "Variable",
    "seam_writes": "writes()",
    "seam_writes_image": "writes()",
    "SEAM_DLPACK_NO_STREAM": "stream=None",
    "SEAM_EDGE_CLAMP": 'edge="clamp"',
    "SEAM_EDGE_ZERO": 'edge="zero"',
    "SEAM_ELEMENT_U32": "uint32",
    "SEAM_FILTER_LINEAR": 'filter="linear"',
    "SEAM_FILTER_NEAREST": 'filter="nearest"',
    "SEAM_FILTER_UNNORMALIZED": "normalized=False",
    "SEAM_LAYOUT_BGR": "bgr=True",
    "SEAM_LIMIT_BINDING_ALIGNMENT": 'limits()["binding_alignment"]',
}

# Applied in order, before the names.
_PHRASES = {
    r"^seam_\w+(: |, |'s )": "",
    r"is used by a native scope that is still open\..*": "is lent to a tensor. End that loan, or "
    "delete the tensor and its views.",
    r"seam_value or seam_variable": "a number or a Variable",
    r"Call seam_record_end first\.": "Leave the `with device.record()` block first.",
    r"seam_writes\(seam_range\(buffer, (\d+), (\d+)\)\)": r"the \2 bytes from byte \1",
    r" \(see seam_buffer_find\)| or seam::allocator": "",
    r" Memory from seam_buffer_alloc with SEAM_MANUAL can be shared\.": "",
    r"( (Dispatch|Launch) this kernel|, or dispatch the shader) in a native scope\.": "",
    r"Adopt them and the tensor's .*": "Wrap a copy on the host.",
    r" Adopt [^.]*seam_\w+\.| (Give|Is) `spirv_size`[^.?]*[.?]": "",
    r"\bSEAM_(TRACK|MANUAL|CONSTANT|READ_ONLY|PIN|DEVICE_ONLY|IN_PLACE|MIRROR)\b": r"Flag.\1",
    r" \.(alignment|constants|entry|group)\b": r" `\1`",
}


def in_python_terms(text: str) -> str:
    """Replaces the names of the C API with those that Python has."""
    for pattern, replacement in _PHRASES.items():
        text = re.sub(pattern, replacement, text)
    return re.sub(r"\b(seam|SEAM)_\w+", lambda name: _NAMES.get(name[0], name[0]), text)
