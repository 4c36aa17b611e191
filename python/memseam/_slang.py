"""Kernels that are written in Slang, whose parameters say what they do to each buffer."""

from __future__ import annotations

import ctypes
import math
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from memseam_slang import cpu, kernels, parameters, slangc
from memseam_slang.layout import Type

from . import _native
from ._arguments import Converter, Use, converter, reads, writes
from ._buffer import View
from ._errors import failure
from ._image import Image
from ._kernel import Kernel
from ._types import TAKES_SPAN, TAKES_VALUE, Parameter, Scalar

if TYPE_CHECKING:
    from ._device import Device

_FORMS = {"cuda": "cuda", "metal": "metal", "vulkan": "spirv", "cpu": "cpu"}
_SCALARS = {"b": Scalar.BOOL, "i": Scalar.SIGNED, "u": Scalar.UNSIGNED, "f": Scalar.FLOAT}
_SAMPLED = 8  # SEAM_ARG_SAMPLED


# ---- The structs of signature.h ----------------------------------------------------------------


class _Declaration(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        *((name, ctypes.c_uint32) for name in ("kind", "options", "size", "shape", "formats")),
        ("reserved", ctypes.c_uint32 * 5),
    )


class _Convention(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_char_p) for name in ("api", "missing", "entry")),
        ("passing", ctypes.c_int32),
        ("block_size", ctypes.c_uint32),
        ("places", ctypes.POINTER(ctypes.c_int32)),
        ("reserved", ctypes.c_uint64 * 3),
    )


class _Signature(ctypes.Structure):
    _fields_ = (
        ("parameters", ctypes.POINTER(_Declaration)),
        ("parameter_count", ctypes.c_size_t),
        ("conventions", ctypes.POINTER(_Convention)),
        ("convention_count", ctypes.c_size_t),
        ("reserved", ctypes.c_uint64 * 4),
    )


def _signature(kernel: kernels.Kernel, api: str, code: kernels.Code | None) -> _Signature:
    declared = (_Declaration * len(kernel.parameters))()
    for entry, each in zip(declared, kernel.parameters):
        entry.name, entry.kind, entry.size = each.name.encode(), each.kind, each.size
        entry.options, entry.shape = _SAMPLED * each.is_sampled, each.shape
        entry.formats = sum(1 << format for format in each.formats)
    convention = _Convention(api.encode(), kernel.missing.get(api, "").encode() or None)
    if code:
        convention.entry, convention.passing = code.entry.encode(), code.passing
    if code and code.places:
        convention.block_size = code.places.block_size
        convention.places = (ctypes.c_int32 * len(declared))(*code.places.places)
    return _Signature(declared, len(declared), ctypes.pointer(convention), 1)


# ---- Compiling ---------------------------------------------------------------------------------


def _compile(source: str | os.PathLike[str], entry: str) -> kernels.Module:
    try:
        command = slangc.find()
    except slangc.MissingCompiler as error:
        message = f"{error} So does `pip install memseam[slang]`."
        raise failure("SEAM_ERROR_UNSUPPORTED", message) from None
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "text.slang") if isinstance(source, str) else Path(source)
        if isinstance(source, str):
            file.write_text(source, encoding="utf-8", newline="")
        try:
            return kernels.compile_file(command, file, ["-I."], entry)
        except slangc.SlangError as error:
            log = str(error).replace(os.path.join(folder, "text.slang"), "<slang>")
            raise failure("SEAM_ERROR_COMPILE", log) from None


def _load_for_cpu(module: kernels.Module) -> Any:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    with tempfile.TemporaryDirectory() as folder:
        text, library = Path(folder, "kernel.cpp"), Path(folder, "kernel.so")
        text.write_text(cpu.source(module, "python"), encoding="utf-8")
        words = [*compiler, *cpu.FLAGS, "-O2", "-shared", "-fPIC", str(text), "-o", str(library)]
        try:
            subprocess.run(words, capture_output=True, text=True, check=True)
        except OSError:
            message = (
                f'a Slang kernel needs a C++ compiler on the CPU device, and "{compiler[0]}" does '
                "not run. Install one, or set CXX."
            )
            raise failure("SEAM_ERROR_UNSUPPORTED", message) from None
        except subprocess.CalledProcessError as error:
            message = f"Slang's C++ does not compile:\n{error.stderr}"
            raise failure("SEAM_ERROR_COMPILE", message) from None
        return ctypes.CDLL(str(library))[cpu.function_name("python", module.kernels[0])]


class Compiled:
    """One entry point for one API. Code that is given by hand takes the place of Slang's."""

    def __init__(self, source: str | os.PathLike[str], entry: str, api: str, by_hand: bool) -> None:
        module = _compile(source, entry)
        self.kernel = module.kernels[0]
        code = None if by_hand else self.kernel.code.get(api)
        self.signature = _signature(self.kernel, api, code)
        self.options = code.options if code else None
        self.cpu = _load_for_cpu(module) if code and api == "cpu" else None
        # With the other APIs' code, an error can name the devices that would do.
        self.forms: dict[str, Any] = {}
        for each, made in self.kernel.code.items():
            if each != "cpu" and not by_hand:
                self.forms[_FORMS[each]] = made.data if each == "vulkan" else made.data.decode()
        if "cpu" in self.kernel.code and not by_hand:  # only the CPU device calls the address
            self.forms["cpu"] = ctypes.cast(self.cpu, ctypes.c_void_p).value if self.cpu else 1


# ---- Arguments ---------------------------------------------------------------------------------


def _dtype(declared: Type) -> np.dtype[Any]:
    fields = [(member.name, _dtype(member.type)) for member in declared.members]
    item = np.dtype(fields, align=True) if fields else np.dtype(declared.name)
    return np.dtype((item, declared.shape)) if declared.shape else item


def _scalars(dtype: np.dtype[Any], start: int = 0) -> Iterator[tuple[int, str]]:
    """The offset and type of each."""
    for at in range(start, start + dtype.itemsize, dtype.base.itemsize):
        if dtype.base.fields is None:
            yield at, dtype.base.name
        else:
            for inner, offset, *_ in dtype.base.fields.values():
                yield from _scalars(inner, at + offset)


def _check_record(title: str, wanted: np.dtype[Any], given: np.dtype[Any]) -> None:
    if given.names and wanted.base.names and sorted(_scalars(given)) != [*_scalars(wanted.base)]:
        raise TypeError(
            f"{title} is laid out as {wanted.base}, and was given {given}. The kernel's `dtypes` "
            "has the right dtype for each parameter."
        )


class SlangKernel(Kernel):
    def __init__(
        self, device: Device, handle: _native.KernelHandle, kernel: kernels.Kernel
    ) -> None:
        super().__init__(device, handle, kernel.name)
        self._declared = kernel.parameters
        self.dtypes = {each.name: _dtype(each.type) for each in kernel.parameters}

    def _parameter(self, index: int, declared: parameters.Parameter) -> Parameter:
        title = f'argument {index} ("{declared.name}") of kernel "{self.entry}"'
        takes, dtype = TAKES_SPAN if declared.is_span else TAKES_VALUE, self.dtypes[declared.name]
        if declared.is_raw or declared.formats:
            return Parameter(title, takes, Scalar.VOID, 0, 0, 0)
        if dtype.base.names:
            return Parameter(title, takes, Scalar.STRUCT, 0, 0, dtype.base.itemsize)
        scalar, lanes = _SCALARS[dtype.base.kind], math.prod(dtype.shape)
        return Parameter(title, takes, scalar, dtype.base.itemsize, lanes, dtype.itemsize)

    def _converter(self, index: int, declared: parameters.Parameter) -> Converter:
        parameter, dtype = self._parameter(index, declared), self.dtypes[declared.name]
        kinds = parameters.Kind
        direction = reads if declared.kind in (kinds.READS, kinds.READS_IMAGE) else writes
        converters: dict[type, Converter] = {}
        is_record, checked = dtype.base.names is not None, {dtype.base}

        def convert(arg: Any) -> bytes | _native.Item:
            if isinstance(arg, (View, Image)):
                arg = direction(arg)
            elif declared.is_span and not isinstance(arg, Use):
                raise TypeError(
                    f"{parameter.title} takes a buffer, and was given a {type(arg).__name__}. "
                    "Give an array to Device.wrap, and pass what that returns."
                )
            elif is_record and not declared.is_span and isinstance(arg, (tuple, list)):
                arg = np.array(arg if dtype.shape else tuple(arg), dtype.base)
            if is_record:
                given = getattr(arg.view if isinstance(arg, Use) else arg, "dtype", dtype.base)
                if given not in checked:
                    _check_record(parameter.title, dtype, given)
                    checked.add(given)
            if type(arg) not in converters:
                converters[type(arg)] = converter(parameter, arg)
            return converters[type(arg)](arg)

        return convert

    def _plan(
        self, args: tuple[Any, ...], types: tuple[type, ...], outlines: tuple[_native.Outline, ...]
    ) -> tuple[Converter, ...]:
        if len(args) != len(self._declared):
            raise TypeError(
                f'kernel "{self.entry}" takes {len(self._declared)} arguments '
                f"({', '.join(self.dtypes)}), and was given {len(args)}."
            )
        numbered = list(enumerate(self._declared))
        plan = self._plans[types, outlines] = tuple(self._converter(*each) for each in numbered)
        packers = (self._parameter(*each).packer_for(kind) for each, kind in zip(numbered, types))
        self._quick[types] = tuple(quick or careful for quick, careful in zip(packers, plan))
        return plan
