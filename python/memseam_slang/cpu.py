"""Writes the C++ that makes Slang's kernels into CPU kernels of memseam."""

from __future__ import annotations

from collections.abc import Iterator

from .kernels import Kernel, Module, Passing, resource
from .parameters import Kind, uniforms

# Signed integers wrap on a GPU, and Slang's code reads one type as another.
FLAGS = ("-std=c++17", "-fwrapv", "-fno-strict-aliasing", "-w")


def function_name(prefix: str, kernel: Kernel) -> str:
    return f"{prefix}_slang_{kernel.name}_on_cpu"


def _function(prefix: str, kernel: Kernel) -> Iterator[str]:
    code, count = kernel.code["cpu"], len(kernel.parameters)
    bindings = [each["binding"] for each in uniforms(code.reflection)]
    size = max((each["offset"] + each["size"] for each in bindings), default=1)
    yield f'extern "C" void {function_name(prefix, kernel)}(const void *range, void *const *args)'
    yield "{"
    yield f"    alignas(16) unsigned char block[{size}];"
    after = ""
    for i, (parameter, binding) in enumerate(zip(kernel.parameters, bindings)):
        place = f"block + {binding['offset']}"
        if parameter.is_span:
            yield f"    seam_put({place}, args[{i}]);"
            elements = f"size_t(static_cast<const uint64_t *>(args[{count}])[{i}])"
            if code.passing == Passing.PLAIN:  # the kernel never asks
                elements = "SIZE_MAX"
            yield f"    seam_put({place} + sizeof(void *), {elements});"
        elif parameter.kind == Kind.VALUE:
            yield f"    memcpy({place}, args[{i}], {parameter.size});"
        else:
            yield f"    seam_image image{i}(args[{i}]);"
            yield f"    seam_put<IRWTexture *>({place}, &image{i});"
            after += f" image{i}.store_copies();" if parameter.narrow_bits else ""
    run = f"seam_{kernel.name}_code::{code.entry}_Group(group, block, nullptr);"
    yield f"    seam_each_group(range, [&](ComputeVaryingInput *group) {{ {run}{after} }});"
    yield "}"


def source(module: Module, prefix: str) -> str:
    """Each kernel's text stands whole. Its own copy of the prelude is skipped by an include guard,
    so that its functions can be kept from the linker, where they might meet the program's."""
    kernels = [kernel for kernel in module.kernels if "cpu" in kernel.code]
    lines = [f"// Made by memseam-slang. Compile it with {' '.join(FLAGS)}."]
    if kernels:
        lines += [f"#define SLANG_PRELUDE_NAMESPACE {prefix}_slang"]
        lines += [module.compiler.prelude("cpu", f"{prefix}_slang_prelude").decode()]
        lines += ["#undef SLANG_PRELUDE_EXPORT", "#define SLANG_PRELUDE_EXPORT"]
        lines.append(resource("cpu.hpp"))
    for kernel in kernels:
        lines += [f"namespace {{ namespace seam_{kernel.name}_code {{"]
        lines += [kernel.code["cpu"].data.decode(), "} }", *_function(prefix, kernel)]
    return "\n".join(lines) + "\n"
