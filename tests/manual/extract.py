"""Usage: extract.py FOLDER

Writes the manual's code into files, and prints a CMake list with "file,API,API..." for each program.
A program becomes PAGE.N.c, .cpp or .py, and the console block after it PAGE.N.console. The first
other block of C in a section that calls memseam becomes PAGE/SECTION.inc.
"""

import re
import sys
from pathlib import Path

from markdown import MANUAL, blocks

SUFFIXES = {"c": "c", "cpp": "cpp", "python": "py"}
MODULES = {"memseam", "numpy", "ctypes", "math", "os", "pathlib", "sys", "tempfile", "time"}


def write(path, text):
    """Leaves an unchanged file alone, so that it is not compiled again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")


def is_program(block):
    if block.language == "python":
        imported = set(re.findall(r"^(?:import|from) (\w+)", block.code, re.MULTILINE))
        return block.code.startswith(("import", "from")) and imported <= MODULES
    return block.language in SUFFIXES and "int main(" in block.code


def apis(code):
    """Those that it has kernels for, or else those that it may open."""
    names = ["cpu", "opencl", "cuda", "metal"]
    written = [api for api in names if re.search(rf"\b{api} ?=", code)]
    return written or [api for api in names if re.search(rf'[",]{api}[",]', code)] or ["cpu"]


folder, programs = Path(sys.argv[1]), []
for page in MANUAL:
    name, found, count, sections = page.stem.lower(), blocks(page), 0, set()
    for block, after in zip(found, [*found[1:], None]):
        if is_program(block):
            count += 1
            path = folder / f"{name}.{count}.{SUFFIXES[block.language]}"
            write(path, block.code)
            is_shown = after and after.language == "console"
            write(path.with_suffix(".console"), after.code if is_shown else "")
            programs.append(",".join([path.name, *apis(block.code)]))
        elif block.language == "c" and "seam_" in block.code and block.section not in sections:
            sections.add(block.section)
            write(folder / name / f"{block.section}.inc", block.code)
print(";".join(programs), end="")
