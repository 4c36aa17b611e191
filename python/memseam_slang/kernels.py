"""Compiles the entry points of a file for each API."""

from __future__ import annotations

import enum
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import spirv
from .layout import Misfit, Reflected
from .parameters import (
    Parameter,
    Places,
    check_layouts,
    place_for_metal,
    place_for_vulkan,
    read_parameter,
    uniforms,
)
from .slangc import Compiler, Output, SlangError

APIS = ("cuda", "vulkan", "metal", "cpu")

# CUDA declares these with C linkage, as Slang does its kernels.
_IN_C = re.compile(
    "(a?(sin|cos|tan)h?|atan2|(sin|cos|sincos)(pi)?|exp(2|10|m1)?|log(2|10|1p|b)?|pow|r?(sq|cb)rt|"
    "r?hypot|r?norm([34]d)?|normcdf(inv)?|erf(c|cx|inv|cinv)?|[lt]?gamma|[jy][01n]|ceil|floor|trunc|"
    "l{0,2}(round|rint)|nearbyint|remainder|remquo|drem|f(abs|mod|min|max|dim|ma|rexp)|modf|ldexp|"
    "scalbl?n?|ilogb|nan|nextafter|copysign|significand|finite|is(inf|nan))[fl]?|l{0,2}(abs|div)|"
    "u?(ll)?(min|max)|s?rand(om)?|clock|time|select|index|free|[mc]alloc|mem(cpy|set|move|cmp)|"
    "qsort|bsearch|printf|puts|remove|rename|rewind|exit|abort|system|ffs"
)


class Passing(enum.IntEnum):
    """seam_passing."""

    PLAIN = 0
    PACKED = 1
    COUNTED = 2
    COUNTS_LAST = 3


@dataclass
class Code:
    data: bytes
    entry: str  # Slang renames a function whose name the target reserves
    reflection: Reflected
    passing: Passing = Passing.PACKED
    places: Places | None = None
    options: str | None = None


@dataclass
class Kernel:
    name: str
    group: tuple[int, int, int]
    parameters: list[Parameter]
    code: dict[str, Code] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)  # why an API has no code

    @property
    def alignment(self) -> int:
        spans = (each.type for each in self.parameters if each.is_span)
        return max((max(each.alignment, each.cuda_alignment) for each in spans), default=0)

    @property
    def narrow_bits(self) -> frozenset[int]:
        return frozenset(each.narrow_bits for each in self.parameters) - {0}


def resource(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _own_part(code: bytes) -> bytes:
    """What follows Slang's prelude."""
    return code.rpartition(b"\n#endif")[2]


def _function_name(code: bytes, name: str) -> str:
    found = re.findall(rb"\bvoid (%s(?:_\d+)?)\(" % re.escape(name.encode()), _own_part(code))
    return name if name.encode() in found or not found else found[-1].decode()


def _reason(log: str) -> str:
    used = re.search(r"see using of '(\w+)'", log)
    if used:
        return f"Slang has no {used[1]} there"
    lines = log.splitlines()
    return f"slangc says: {next((line for line in lines if 'error' in line), lines[0])}".rstrip(".")


class Module:
    """`only` names the one entry point that is wanted."""

    def __init__(self, compiler: Compiler, only: str | None = None) -> None:
        self.compiler = compiler
        self.files = {compiler.source.resolve()}
        found = compiler.run("vulkan", (), "-no-codegen")
        if found.reflection is None:
            raise SlangError(found.log)
        self.warnings = found.log
        if found.reflection["parameters"]:
            name = found.reflection["parameters"][0]["name"]
            raise self._error(
                name,
                f'"{name}" is a global parameter, which memseam does not pass. Make it a '
                "`uniform` parameter of the entry point, or `static const`.",
            )
        entries = [e for e in found.reflection.get("entryPoints", ()) if e["stage"] == "compute"]
        self.kernels = [self._read(each) for each in entries if only in (None, each["name"])]
        if not self.kernels:
            names = ", ".join(each["name"] for each in entries)
            wanted = f' called "{only}"' if only else ""
            advice = f"It has {names}." if names else "Mark one with [numthreads(64, 1, 1)]."
            raise SlangError(f"{compiler.source}: error: there is no kernel{wanted}. {advice}")
        self._compile()

    def _error(self, path: str, message: str, kernel: str = "") -> SlangError:
        """Points at the declaration of the last name in `path`, which no reflection tells."""
        name = re.escape(path.rpartition(".")[2])
        # A parameter follows its kernel's name.
        is_parameter = kernel not in ("", path) and "." not in path
        start = rf"\b{re.escape(kernel)}\s*\(.*?" if is_parameter else ""
        pattern = re.compile(rf"{start}[\w>\],]\s+({name})\s*[;,:=(\[)]", re.DOTALL)
        for file in (self.compiler.source, *sorted(self.files)):
            text = file.read_text(encoding="utf-8", errors="replace")
            if found := pattern.search(text := re.sub(r"//.*", "", text)):
                line = text.count("\n", 0, found.start(1)) + 1
                return SlangError(f"{file}:{line}: error: {message}")
        return SlangError(f"{self.compiler.source}: error: {message}")

    def _misfit(self, kernel: str, misfit: Misfit) -> SlangError:
        return self._error(misfit.path, f'in kernel "{kernel}", {misfit}', kernel)

    def _read(self, entry: Reflected) -> Kernel:
        try:
            parameters = [read_parameter(each) for each in uniforms(entry)]
        except Misfit as misfit:
            raise self._misfit(entry["name"], misfit) from None
        x, y, z = entry["threadGroupSize"]
        return Kernel(entry["name"], (x, y, z), parameters)

    def _run(self, api: str, kernels: list[Kernel]) -> list[tuple[str, list[Kernel], Output]]:
        """If several do not compile together, those that fail alone are left out."""
        output = self.compiler.run(api, [kernel.name for kernel in kernels])
        if output.reflection is not None or len(kernels) == 1:
            return [(api, kernels, self._adapt(kernels, output) if api == "cuda" else output)]
        return [each for kernel in kernels for each in self._run(api, [kernel])]

    def _adapt(self, kernels: list[Kernel], output: Output) -> Output:
        """Puts definitions before Slang's CUDA. Some must follow the prelude, so that comes first,
        and the text's own copy of it is skipped by an include guard."""
        head = b""
        for bits in kernels[0].narrow_bits:
            head = f"#define SEAM_BITS {bits}\n{resource('surfaces.cu')}".encode()
        taken = [kernel.name for kernel in kernels if _IN_C.fullmatch(kernel.name)]
        if taken and output.code:
            head += self.compiler.prelude("cuda", "seam_prelude")
            head += "".join(f"#define {name} seam_{name}\n" for name in taken).encode()
        return replace(output, code=head + output.code)

    def _compile(self) -> None:
        # CUDA's prelude is large, so kernels share a text where they can.
        together: dict[frozenset[int], list[Kernel]] = {}
        for kernel in self.kernels:
            together.setdefault(kernel.narrow_bits, []).append(kernel)
        jobs = [("cuda", kernels) for kernels in together.values()]
        jobs += [(api, [kernel]) for api in APIS[1:] for kernel in self.kernels]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = [each for done in pool.map(self._run, *zip(*jobs)) for each in done]
        self.files.update(file for _, _, output in results for file in output.files)
        for api, kernels, output in results:
            for kernel in kernels:
                try:
                    self._take(api, kernel, output)
                except Misfit as misfit:
                    raise self._misfit(kernel.name, misfit) from None
        for kernel in self.kernels:
            if not kernel.code:
                raise SlangError(next(out.log for _, some, out in results if kernel in some))
            kernel.missing["opencl"] = "Slang has no OpenCL target"

    def _take(self, api: str, kernel: Kernel, output: Output) -> None:
        if output.reflection is None:
            kernel.missing[api] = _reason(output.log)
            return
        entry = next(e for e in output.reflection["entryPoints"] if e["name"] == kernel.name)
        data, parameters = output.code, kernel.parameters
        if reason := _obstacle(api, kernel, data):
            kernel.missing[api] = reason
            return
        check_layouts(parameters, entry, api, data)
        code = kernel.code[api] = Code(data, kernel.name, entry)
        if api == "vulkan":
            if spirv.depends_on_narrow_overflow(data):
                raise Misfit(
                    kernel.name,
                    "goes on computing with a sum, product or shift of 8 or 16 bits, which only "
                    "Vulkan would wrap first. Convert the operands to int or uint.",
                )
            code.places = place_for_vulkan(parameters, entry, data)
            return
        code.entry = _function_name(data, kernel.name)
        if api == "metal":
            code.places = place_for_metal(parameters, entry, data)
        elif api == "cpu":
            counts = re.search(rb"GetDimensions|\b(count|sizeInBytes)\b", _own_part(data))
            code.passing = Passing.COUNTS_LAST if counts else Passing.PLAIN
        else:
            code.passing = Passing.COUNTED
            if _IN_C.fullmatch(code.entry):
                code.entry = f"seam_{code.entry}"
            if b"__half" in _own_part(data):
                code.options = "-DSLANG_CUDA_ENABLE_HALF=1"


def _obstacle(api: str, kernel: Kernel, code: bytes) -> str | None:
    """Why code that Slang has made would not work."""
    if api == "cuda" and len(kernel.narrow_bits) > 1:
        return "it writes images of both 8 and 16 bits, which Slang's code does not tell apart"
    if api == "metal" and re.search(rb"\bdouble[234]?\b", code):
        return "Metal has no double"
    if api == "cpu" and any(each.is_sampled for each in kernel.parameters):
        return "the CPU device has no samplers"
    return None


def compile_file(
    command: Sequence[str], source: Path, options: Sequence[str] = (), only: str | None = None
) -> Module:
    if not source.is_file():
        raise SlangError(f"{source}: error: there is no such file.")
    return Module(Compiler(command, source, options), only)
