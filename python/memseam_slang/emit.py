"""Writes a module as a C header and a C source file."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from . import cpu
from .kernels import Kernel
from .layout import Type
from .parameters import Kind, Parameter, Shape

_SCALARS = {"bool": "bool", "float16": "uint16_t", "float32": "float", "float64": "double"}
_SHAPES = {Shape.FLAT: "2D", Shape.ARRAY: "ARRAY", Shape.SOLID: "3D"}
_FIELDS = {"cuda": "cuda", "metal": "metal", "vulkan": "spirv"}
# Names that Slang allows, and that C, C++ or the functions below have taken.
_TAKEN = re.compile(
    "kernel|grid|args|alignas|alignof|and|asm|auto|bool|char|class|compl|concept|delete|double|"
    "errno|explicit|export|float|friend|goto|inline|int|linux|long|mutable|namespace|new|not|"
    "operator|or|private|protected|public|register|requires|restrict|short|signed|size_t|template|"
    "typedef|typename|union|unix|unsigned|using|virtual|volatile|xor"
)


def identifier(text: str) -> str:
    return re.sub(r"^(?=\d)|\W", "_", text, flags=re.ASCII)


def _name(name: str) -> str:
    return name + "_" if _TAKEN.fullmatch(name) else identifier(name)


def _string(text: str) -> str:
    return '"' + re.sub(r'[^ -~]|["\\?]', "'", text) + '"'


class Writer:
    """`prefix` begins every name but those of the functions that the user calls."""

    def __init__(self, prefix: str, kernels: Sequence[Kernel]) -> None:
        self.prefix = prefix
        self.kernels = kernels
        self._structs: dict[Type, str] = {}  # each follows those that it holds
        for kernel in kernels:
            for parameter in kernel.parameters:
                self._declare(parameter.type, "")

    def _declare(self, declared: Type, name: str) -> str:
        base = _SCALARS.get(declared.name, f"{declared.name}_t")
        if declared.members:
            for member in declared.members:
                self._declare(member.type, "")
            # Generic structs have one name for all their forms.
            base = f"{self.prefix}_{identifier(declared.name)}"
            while base in self._structs.values():
                base += "_"
            key = Type(declared.name, declared.item_size, 0, 0, declared.members)
            base = self._structs.setdefault(key, base)
        return f"{base} {name}" + "".join(f"[{count}]" for count in declared.shape)

    def _desc(self, kernel: Kernel) -> str:
        return f"{self.prefix}_slang_{kernel.name}"

    # ---- The header ----------------------------------------------------------------------------

    def _pass(self, parameter: Parameter) -> tuple[str, str]:
        """Its declaration, and its seam_arg."""
        name = _name(parameter.name)
        maker = f"seam_{parameter.kind.name.lower()}"
        if parameter.is_span:
            return f"seam_span {name}", f"{maker}({name})"
        if parameter.is_sampled:
            declared = f"const seam_image *{name}, seam_filter {name}_filter, seam_edge {name}_edge"
            return declared, f"seam_sampled({name}, {name}_filter, {name}_edge)"
        if parameter.kind != Kind.VALUE:
            return f"const seam_image *{name}", f"{maker}({name})"
        # Before C23, an array of arrays does not convert to one that is const.
        shape = parameter.type.shape
        flat = (math.prod(shape),) if shape else ()
        declared = self._declare(replace(parameter.type, shape=flat), name)
        if shape:
            return f"const {declared}", f"{maker}({name}, {parameter.size})"
        return declared, f"{maker}(&{name}, sizeof {name})"

    def _functions(self, kernel: Kernel) -> str:
        passed = [self._pass(parameter) for parameter in kernel.parameters]
        declared = "".join(f",\n    {each}" for each, _ in passed)
        args = "".join(f"        {each},\n" for _, each in passed)
        body = f"    const seam_arg args[] = {{\n{args}    }};\n" if passed else ""
        name = kernel.name
        return f"""
extern const seam_kernel_desc {self._desc(kernel)};

// The description, to which code may be added for an API that Slang has made none for.
static inline seam_kernel_desc {name}_desc(void)
{{
    return {self._desc(kernel)};
}}

// As seam_kernel_create. It has code for {", ".join(kernel.code)}.
static inline seam_status {name}_create(seam_device *device, seam_kernel **out)
{{
    return seam_kernel_create(device, &{self._desc(kernel)}, out);
}}

// As seam_dispatch. The grid is rounded up to groups of {" x ".join(map(str, kernel.group))}.
static inline seam_status {name}_dispatch(seam_kernel *kernel, seam_grid grid{declared})
{{
{body}    return seam_dispatch(kernel, grid, {"args" if passed else "NULL"}, {len(passed)});
}}
"""

    def _struct(self, struct: Type, name: str) -> str:
        members = (self._declare(each.type, _name(each.name)) for each in struct.members)
        body = "".join(f"    {each};\n" for each in members)
        return (
            f"\ntypedef struct {name} {{\n{body}}} {name};\n"
            f"typedef char {name}_is_laid_out_as_in_slang[sizeof({name}) == {struct.size} ? 1 : -1];\n"
        )

    def header(self) -> str:
        guard = f"MEMSEAM_SLANG_{self.prefix}_H"
        structs = "".join(self._struct(*each) for each in list(self._structs.items()))
        return f"""// Made by memseam-slang. A half is its 16 bits here.
#ifndef {guard}
#define {guard}

#include <memseam/memseam.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {{
#endif
{structs}{"".join(map(self._functions, self.kernels))}
#ifdef __cplusplus
}}
#endif

#endif
"""

    # ---- The source ----------------------------------------------------------------------------

    def _signature(self, kernel: Kernel, name: str) -> Iterator[str]:
        if kernel.parameters:
            yield f"static const seam_declaration {name}_parameters[] = {{"
            yield from map(_declaration, kernel.parameters)
            yield "};"
        conventions = []
        for api, code in kernel.code.items():
            fields = f".passing = SEAM_PASS_{code.passing.name}"
            if code.entry != kernel.name and api != "cpu":
                fields += f', .entry = "{code.entry}"'
            if code.places and code.places.places:
                places = ", ".join(map(str, code.places.places))
                yield f"static const int32_t {name}_{api}_places[] = {{{places}}};"
                fields += f", .block_size = {code.places.block_size}, .places = {name}_{api}_places"
            conventions.append(f'    {{.api = "{api}", {fields}}},')
        for api, reason in kernel.missing.items():
            conventions.append(f'    {{.api = "{api}", .missing = {_string(reason)}}},')
        yield from (f"static const seam_convention {name}_conventions[] = {{", *conventions, "};")
        yield f"static const seam_signature {name}_signature = {{"
        if kernel.parameters:
            yield f"    .parameters = {name}_parameters, .parameter_count = {len(kernel.parameters)},"
        yield f"    .conventions = {name}_conventions, .convention_count = {len(conventions)}}};"

    def source(self, header: str, ptx: Mapping[bytes, bytes]) -> Iterator[str]:
        """`ptx` may hold that of each CUDA text."""
        yield "// Made by memseam-slang."
        yield f'#include "{header}"\n\n#include <memseam/signature.h>\n'
        arrays: dict[bytes, str] = {}
        for kernel in self.kernels:
            name, group = self._desc(kernel), ", ".join(map(str, kernel.group))
            fields = [f'.entry = "{kernel.name}"', f".group = {{{group}}}"]
            fields += [f".alignment = {kernel.alignment}", f".signature = &{name}_signature"]
            forms = {_FIELDS[api]: code.data for api, code in kernel.code.items() if api != "cpu"}
            if forms.get("cuda") in ptx:
                forms["ptx"] = ptx[forms["cuda"]]
            for form, data in forms.items():
                if data not in arrays:
                    arrays[data] = f"{name}_{form}"
                    yield from _array(arrays[data], data)
                fields.append(f".{form} = (const char *){arrays[data]}")
            if "spirv" in forms:
                fields.append(f".spirv_size = {len(forms['spirv'])}")
            if "cuda" in forms and kernel.code["cuda"].options:
                fields.append(f'.cuda_options = "{kernel.code["cuda"].options}"')
            if "cpu" in kernel.code:
                function = cpu.function_name(self.prefix, kernel)
                yield f"void {function}(const seam_cpu_range *range, void *const *args);"
                fields.append(f".cpu = {function}")
            yield from self._signature(kernel, name)
            yield f"const seam_kernel_desc {name} = {{"
            yield from (f"    {each}," for each in fields)
            yield "};\n"


def _declaration(parameter: Parameter) -> str:
    fields = f'.name = "{parameter.name}", .kind = SEAM_ARG_{parameter.kind.name}'
    if not parameter.formats:
        return f"    {{{fields}, .size = {parameter.size}}},"
    formats = " | ".join(f"1 << SEAM_FORMAT_{each.name}" for each in parameter.formats)
    fields += ", .options = SEAM_ARG_SAMPLED" * parameter.is_sampled
    return (
        f"    {{{fields}, .shape = SEAM_IMAGE_{_SHAPES[parameter.shape]}, .formats = {formats}}},"
    )


def _array(name: str, data: bytes) -> Iterator[str]:
    """Compilers limit the length of a string, so text too is a list of numbers. It ends in 0."""
    yield f"static const unsigned char {name}[] = {{"
    for start in range(0, len(data), 64):
        yield ",".join(map(str, data[start : start + 64])) + ","
    yield "0};"
