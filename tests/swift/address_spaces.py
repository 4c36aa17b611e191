"""Checks the address spaces of the project's MSL, which the Metal model does not.

Usage: address_spaces.py CLANG CMAKE. It takes each .kernel file, and the MSL in the manual and in
the strings of the examples, the conformance suite and the Swift tests.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FOLDERS = ["src", "conformance", "examples", "tools", "docs", "swift/Tests/MemseamTests"]
FLAGS = (
    "-x clcpp -cl-std=clc++2021 -target spir64 -cl-no-stdinc -w -fsyntax-only -include metal_stdlib -Xclang "
    "-cl-ext=-__opencl_c_generic_address_space,-__opencl_c_pipes,-__opencl_c_device_enqueue"
)
FAULTS = [
    "kernel void k(device uchar *bytes) { *(uint *)bytes = 0; }",
    "void f(device uint *); kernel void k(threadgroup uint *tile) { f(tile); }",
]
NOT_MSL = "no_such_name|%s"  # a mistake that a test makes on purpose, or a format
C_STRING = r'"(?:[^"\\\n]|\\.)*"'


def expand(kernel: Path, cmake: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "KERNEL": kernel,
            "PRELUDES": ROOT / "src/kernels/prelude",
            "ENTRY": "k",
            "STEM": f"{folder}/k",
        }
        options = [f"-D{name}={value}" for name, value in settings.items()]
        subprocess.run([cmake, *options, "-P", ROOT / "cmake/ExpandKernel.cmake"], check=True)
        return Path(folder, "k.metal").read_text()


def texts_in(path: Path, clang: str) -> list[str]:
    if path.suffix == ".swift":
        return path.read_text().split('"""')[1::2]
    if path.suffix not in (".c", ".h", ".cpp", ".md"):
        return []
    text = path.read_text()
    if "kernel void" in text and path.suffix != ".md":  # some strings are put together by macros
        text = re.sub(r"(?m)^#include.*", "", text)
        text = subprocess.run(
            [clang, "-E", "-P", "-w", "-xc++", "-"],
            input=text,
            capture_output=True,
            text=True,
            check=True,
        ).stdout
    runs = re.findall(rf"(?:{C_STRING}[\s\\]*)+", text)
    strings = [
        "".join(json.loads(part, strict=False) for part in re.findall(C_STRING, run))
        for run in runs
        if "kernel void" in run
    ]
    return (
        strings
        + re.findall(r"```metal\n(.*?)```", text, re.DOTALL)
        + re.findall(r'R"\((.*?)\)"', text, re.DOTALL)
    )


def sources(clang: str, cmake: str) -> Iterator[tuple[Path, str]]:
    paths = [ROOT / "README.md"] + [
        path for folder in FOLDERS for path in sorted((ROOT / folder).rglob("*"))
    ]
    for path in paths:
        if path.suffix == ".kernel":
            yield path, expand(path, cmake)
        for text in texts_in(path, clang):
            if (
                "kernel void" in text
                and re.search(r"\[\[|\bdevice ", text)
                and not re.search(NOT_MSL, text)
            ):
                yield path, text


def complaints(clang: str, source: str) -> str:
    source = re.sub(r"\[\[function_constant\(\d+\)\]\]", "= {}", source)
    command = [clang, *FLAGS.split(), f"-I{HERE / 'msl'}", "-DBIAS=0", "-"]
    return subprocess.run(
        command,
        input=f"using namespace metal;\n{source}",
        capture_output=True,
        text=True,
        check=False,
    ).stderr


def main(clang: str, cmake: str) -> int:
    problems = [
        f"This went unnoticed: {fault}"
        for fault in FAULTS
        if not re.search("address space|__local", complaints(clang, fault))
    ]
    found = list(sources(clang, cmake))
    problems += [f"{path}:\n{log}" for path, source in found if (log := complaints(clang, source))]
    print(*problems, f"{len(found)} sources", sep="\n")
    return 1 if problems or not found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
