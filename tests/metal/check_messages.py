"""Compares the Metal back end's selectors, types and constants with Apple's metadata in PyObjC.

Usage: check_messages.py MESSAGES_H FOLDER. The macOS wheels are installed into FOLDER, and only
their metadata is read, so it runs on any system.
"""

from __future__ import annotations

import re
import runpy
import subprocess
import sys
import venv
from collections import defaultdict
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

VERSION = "13.1"
FRAMEWORKS = {"Metal": "pyobjc-framework-Metal", "Foundation": "pyobjc-framework-Cocoa"}

# Objective-C's encodings, as PyObjC writes them: Z is BOOL, z a byte and t a character.
ENCODINGS = {
    "void": "v",
    "id": "@",
    "SEL": ":",
    "signed char": "Z",
    "uint8_t": "z",
    "long": "q",
    "unsigned long": "Q",
    "uint64_t": "Q",
    "char": "t",
    "double": "d",
    "sm_metal_block *": "@?",
    "IOSurfaceRef": "^{__IOSurface=}",
}

# PyObjC leaves out what the Objective-C runtime reports rightly by itself: the plain methods of
# classes, as opposed to protocols. Nothing here can vouch for these.
NOT_IN_METADATA = {
    "new",
    "retain",
    "objectAtIndex:",
    "code",
    "localizedDescription",
    "bindings",
    "arguments",
    "processInfo",
    "rootCommandBuffer",
    "setTextureType:",
    "setArrayLength:",
    "setResourceOptions:",
    "setUsage:",
    "allValues",
    "setDepth:",
    "setMinFilter:",
    "setMagFilter:",
    "setSAddressMode:",
    "setTAddressMode:",
    "setRAddressMode:",
    "setLanguageVersion:",
    "setConstantValue:type:atIndex:",
}

Signature = dict[str, Any]


def install(folder: Path) -> Path:
    packages = folder / VERSION
    if all((packages / name / "_metadata.py").exists() for name in FRAMEWORKS):
        return packages
    venv.create(folder / "venv", with_pip=True)
    options = "--quiet --upgrade --no-deps --no-compile --only-binary=:all: --python-version=3.12"
    subprocess.run(
        [f"{folder}/venv/bin/python", "-m", "pip", "install", *options.split()]
        + ["--platform=macosx_11_0_universal2", f"--target={packages}"]
        + [f"{package}=={VERSION}" for package in FRAMEWORKS.values()],
        check=True,
    )
    return packages


def read_metadata(
    packages: Path, cpu: str
) -> tuple[dict[str, list[Signature]], dict[str, str]]:
    """Runs the metadata files over a stand-in for PyObjC, and keeps what they register."""
    selectors: dict[str, list[Signature]] = defaultdict(list)
    objc = sys.modules["objc"] = MagicMock(arch=cpu)
    objc.registerMetaDataForSelector = lambda _, name, info: selectors[
        name.decode()
    ].append(info)
    constants: dict[str, str] = {}
    for name in FRAMEWORKS:
        enums = runpy.run_path(str(packages / name / "_metadata.py"))["enums"]
        constants.update(re.findall(r"(\w+)@([^$]+)", enums))
    return selectors, constants


def encode(c_type: str, header: str) -> str:
    c_type = c_type.replace("const ", "").strip()
    if c_type in ENCODINGS:
        return ENCODINGS[c_type]
    if c_type.endswith("*"):
        return "^" + encode(c_type[:-1], header)
    if struct := re.search(rf"struct {c_type} {{\s*(\w+) ([\w, ]+);\s*}}", header):
        return f"{{{c_type}={encode(struct[1], header) * len(struct[2].split(','))}}}"
    if alias := re.search(rf"typedef ([\w ]+) {c_type};", header):
        return encode(alias[1], header)
    raise ValueError(f"unknown type {c_type}")


def stated_types(signature: Signature, count: int) -> list[str | None]:
    """The result's type, then each argument's. None where the metadata is silent."""
    arguments = signature.get("arguments", {})
    parts = [signature.get("retval", {})] + [
        arguments.get(2 + i, {}) for i in range(count)
    ]
    types = [part.get("type") for part in parts]
    texts = [text.decode() if isinstance(text, bytes) else text for text in types]
    return [text and text.lstrip("Vnr").replace("{_NS", "{NS") for text in texts]


def agree(ours: list[str], theirs: list[str | None], selector: str) -> bool:
    # The metadata has one entry for a selector, whatever the protocol. MTLIOCommandBuffer's
    # `status` is signed, and takes the place of MTLCommandBuffer's.
    if selector == "status":
        theirs = [text and text.upper() for text in theirs]
    return all(text in (None, mine) for mine, text in zip(ours, theirs))


def check_message(
    row: str, header: str, selectors: dict[str, list[Signature]]
) -> str | None:
    result, _, quoted, *arguments = (field.strip() for field in row.split(","))
    selector = re.sub(r'["\s]', "", quoted)
    if selector.count(":") != len(arguments):
        return f"{selector} is declared with {len(arguments)} arguments"
    if selector not in selectors:
        return (
            None if selector in NOT_IN_METADATA else f"Apple has no selector {selector}"
        )
    ours = [encode(c_type, header) for c_type in [result, *arguments]]
    theirs = [
        stated_types(signature, len(arguments)) for signature in selectors[selector]
    ]
    if not any(agree(ours, types, selector) for types in theirs if any(types)):
        return f"{selector} is declared as {ours}, but Apple has {theirs}"
    return None


def main(header_path: str, folder: str) -> int:
    header = Path(header_path).read_text().replace("\\\n", " ")
    rows = re.findall(r'\b(?:GET|SEND)\(([^()]*"[^()]*)\)', header)
    values = re.findall(r"(MTL\w+) = (\d+)", header)
    packages = install(Path(folder))
    problems = [] if rows and values else ["the header holds no table"]
    for cpu in ("arm64", "x86_64"):
        selectors, constants = read_metadata(packages, cpu)
        found = (check_message(row, header, selectors) for row in rows)
        problems += [f"{cpu}: {problem}" for problem in found if problem]
        problems += [
            f"{cpu}: {name} is {value}, but Apple has {constants.get(name)}"
            for name, value in values
            if constants.get(name) != value
        ]
    print(*problems, sep="\n")
    print(
        f"{len(rows)} selectors ({len(NOT_IN_METADATA)} unchecked), {len(values)} constants"
    )
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
