"""The memseam-slang command."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from . import cpu, slangc
from .emit import Writer, identifier
from .kernels import Code, Module, compile_file
from .slangc import SlangError


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="memseam-slang",
        description="Compiles the kernels of NAME.slang for CUDA, Vulkan, Metal and the CPU, and "
        "writes NAME.slang.h, NAME_slang.c and NAME_slang_cpu.cpp.",
    )
    add = parser.add_argument
    add("source", type=Path, metavar="NAME.slang")
    add("-o", dest="folder", type=Path, default=Path(), help="where the files go (default: here)")
    add("-I", dest="paths", action="append", default=[], metavar="FOLDER", help="for imports")
    add("-D", dest="macros", action="append", default=[], metavar="NAME=VALUE", help="a macro")
    add("--depfile", type=Path, metavar="FILE", help="write what the files depend on, for Make")
    add("--no-cpu", action="store_true", help="write no C++, and so no code for the CPU device")
    add("--nvcc", metavar="PATH", help="add PTX, so that the program needs no NVRTC")
    add("--slangc", metavar="PATH", help="default: MEMSEAM_SLANGC, the PATH, then VULKAN_SDK")
    return parser.parse_args()


def _compile_ptx(nvcc: str, texts: Iterable[Code], source: Path) -> dict[bytes, bytes]:
    """For nvcc's default architecture. A text that needs a later one is left to NVRTC."""
    made = {}
    for data, options in {(code.data, code.options or "") for code in texts}:
        with tempfile.TemporaryDirectory() as folder:
            text, ptx = Path(folder, "kernel.cu"), Path(folder, "kernel.ptx")
            text.write_bytes(data)
            words = [nvcc, "-ptx", "-std=c++17", "-w", *options.split(), "-o", str(ptx), str(text)]
            done = subprocess.run(words, capture_output=True, text=True, check=False)
            if done.returncode == 0:
                made[data] = ptx.read_bytes()
            else:
                cause = done.stderr.strip().partition("\n")[0]
                print(
                    f"{source}: warning: CUDA will need NVRTC. nvcc says: {cause}", file=sys.stderr
                )
    return made


def _for_make(path: Path) -> str:
    return re.sub(r"[ #]", r"\\\g<0>", path.as_posix()).replace("$", "$$")


def _write(module: Module, arguments: argparse.Namespace) -> None:
    source, kernels = arguments.source, module.kernels
    prefix, header = identifier(source.stem), f"{source.name}.h"
    texts = [kernel.code["cuda"] for kernel in kernels if "cuda" in kernel.code]
    ptx = _compile_ptx(arguments.nvcc, texts, source) if arguments.nvcc else {}
    writer = Writer(prefix, kernels)
    # Make has a rule of its own that would link NAME.slang.c into NAME.slang, over the source.
    files = {
        header: writer.header(),
        f"{source.stem}_slang.c": "\n".join(writer.source(header, ptx)),
    }
    if not arguments.no_cpu:
        files[f"{source.stem}_slang_cpu.cpp"] = cpu.source(module, prefix)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (arguments.folder / name).write_text(text, encoding="utf-8")
    if arguments.depfile:
        outputs = " ".join(_for_make(arguments.folder / name) for name in files)
        inputs = [_for_make(file) for file in sorted(module.files)]
        # With an empty rule for each, Make goes on when an import has been removed.
        rules = [f"{outputs}: {' '.join(inputs)}", *(f"{each}:" for each in inputs)]
        arguments.depfile.write_text("\n".join(rules) + "\n", encoding="utf-8")


def _run(arguments: argparse.Namespace) -> None:
    options = [f"-I{each}" for each in arguments.paths] + [f"-D{each}" for each in arguments.macros]
    module = compile_file(slangc.find(arguments.slangc), arguments.source, options)
    if module.warnings:
        print(module.warnings, file=sys.stderr)
    for kernel in module.kernels:
        for api in ("cuda", "vulkan", "metal"):
            if api in kernel.missing:
                message = f'kernel "{kernel.name}" has no code for {api}: {kernel.missing[api]}.'
                print(f"{arguments.source}: warning: {message}", file=sys.stderr)
        if arguments.no_cpu and kernel.code.pop("cpu", None):
            kernel.missing["cpu"] = "it was built without C++"
    _write(module, arguments)


def main() -> int:
    try:
        _run(_parse())
    except (SlangError, OSError) as error:
        print(
            error if isinstance(error, SlangError) else f"memseam-slang: {error}", file=sys.stderr
        )
        return 1
    return 0
