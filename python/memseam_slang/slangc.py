"""Finds Slang's compiler and runs it."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Members are laid out as closely as each target can, and matrices row by row, as in C.
_COMMON = ["-matrix-layout-row-major", "-line-directive-mode", "none"]
_TARGETS = {
    "cuda": ["-target", "cuda"],
    # Drivers optimise, and not every build of slangc has an optimiser.
    "vulkan": ["-target", "spirv", "-profile", "spirv_1_3", "-O0", "-fvk-use-scalar-layout"],
    "metal": ["-target", "metal"],
    "cpu": ["-target", "cpp"],
}
# Older validation layers refuse SPIR-V that names Slang as its language.
_PLAIN = {"SLANG_USE_SPV_SOURCE_LANGUAGE_UNKNOWN": "1"}


class SlangError(Exception):
    """The text is for the user."""


class MissingCompiler(SlangError):
    pass


@dataclass(frozen=True)
class Output:
    log: str
    code: bytes
    reflection: dict[str, Any] | None  # None after a failure
    files: Sequence[Path] = ()  # the source, and what it imports and includes


def _run(words: list[str]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(words, capture_output=True, check=False, env=os.environ | _PLAIN)


def _prerequisites(rule: str) -> list[Path]:
    words = re.findall(r"(?:\\.|[^\s\\])+", rule.partition(": ")[2].replace("$$", "$"))
    files = (Path(re.sub(r"\\(.)", r"\1", word)) for word in words)
    return [file.resolve() for file in files if file.is_file()]


def _in_package(package: str, pattern: str) -> Path | None:
    """The package is not imported."""
    spec = importlib.util.find_spec(package)
    folders = (spec.submodule_search_locations or []) if spec else []
    return next((file for folder in folders for file in sorted(Path(folder).glob(pattern))), None)


def find(given: str | None = None) -> list[str]:
    """The command that runs the compiler."""
    given = given or os.environ.get("MEMSEAM_SLANGC", "").strip()
    sdk = os.environ.get("VULKAN_SDK")
    found = shutil.which(os.path.expanduser(given) or "slangc")
    if not found and not given and sdk:
        found = shutil.which("slangc", path=os.path.join(sdk, "bin"))
    if found:
        return [found]
    library = None if given else _in_package("slangpy", "*slang-compiler*")
    if library:
        return [sys.executable, "-I", str(Path(__file__).with_name("libslang.py")), str(library)]
    where = f'at "{given}"' if given else "on the PATH or under VULKAN_SDK"
    raise MissingCompiler(
        f"Slang's compiler, slangc, is not {where}. It comes with the Vulkan SDK, and from "
        "https://github.com/shader-slang/slang/releases. Put it on the PATH, or set MEMSEAM_SLANGC "
        "to its path. `pip install slangpy` gives a compiler too."
    )


@dataclass(frozen=True)
class Compiler:
    command: Sequence[str]
    source: Path
    options: Sequence[str] = ()

    def run(self, api: str, entries: Sequence[str], *more: str) -> Output:
        with tempfile.TemporaryDirectory() as folder:
            code, reflection, rule = (Path(folder, name) for name in ("code", "json", "rule"))
            words = [*self.command, str(self.source), *self.options, *_COMMON, *_TARGETS[api]]
            for entry in entries:
                words += ["-entry", entry, "-stage", "compute"]
            outputs = ["-depfile", str(rule), "-o", str(code)]
            done = _run([*words, *more, "-reflection-json", str(reflection), *outputs])
            # Slang 2026.12 crashes on reflecting code that has an error, before it has told of that.
            if done.returncode != 0 and not done.stderr:
                done = _run([*words, *more, *outputs])
            log = (done.stdout + done.stderr).decode(errors="replace").strip()
            if done.returncode != 0 or not reflection.exists():
                return Output(log or f"slangc ended with status {done.returncode}.", b"", None)
            made = code.read_bytes() if code.exists() else b""
            files = _prerequisites(os.fsdecode(rule.read_bytes())) if rule.exists() else []
            return Output(log, made, json.loads(reflection.read_bytes()), files)

    def prelude(self, api: str, name: str) -> bytes:
        """Slang gives it only with a kernel, so an empty one of that name follows it."""
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "prelude.slang")
            source.write_text(f"[numthreads(1, 1, 1)] void {name}() {{}}\n", encoding="utf-8")
            output = Compiler(self.command, source).run(api, [name])
        if not output.code:
            raise SlangError(output.log)
        return output.code
