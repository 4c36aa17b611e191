"""Usage: libslang.py LIBRARY ARGUMENT... -depfile FILE -o FILE

Does the work of slangc with Slang's shared library, which the slangpy package holds without slangc.
"""

import ctypes
import os
import re
import sys
from pathlib import Path
from typing import Any

POINTER, INT = ctypes.c_void_p, ctypes.c_int


def blob_bytes(blob: ctypes.c_void_p) -> bytes:
    """The methods of ISlangBlob follow the three of every COM object."""
    methods = ctypes.cast(blob, ctypes.POINTER(ctypes.POINTER(POINTER)))[0]
    address = ctypes.CFUNCTYPE(POINTER, POINTER)(methods[3])(blob)
    return ctypes.string_at(address, ctypes.CFUNCTYPE(ctypes.c_size_t, POINTER)(methods[4])(blob))


def main(path: str, *words: str) -> int:
    library = ctypes.CDLL(path)

    def call(name: str, result: Any, *args: Any) -> Any:
        function = getattr(library, name)
        function.restype = result
        return function(*args)

    *options, _, depfile, _, output = words
    session = POINTER(call("spCreateSession", POINTER, None))
    request = POINTER(call("spCreateCompileRequest", POINTER, session))
    argv = (ctypes.c_char_p * (len(options) + 1))(*map(os.fsencode, options), b"-whole-program")
    failed = call("spProcessCommandLineArguments", INT, request, argv, len(argv)) < 0
    failed = failed or call("spCompile", INT, request) < 0
    sys.stderr.buffer.write(call("spGetDiagnosticOutput", ctypes.c_char_p, request) or b"")
    if failed:
        return 1
    blob = POINTER()
    if call("spGetTargetCodeBlob", INT, request, 0, ctypes.byref(blob)) >= 0 and blob:
        Path(output).write_bytes(blob_bytes(blob))
    count = call("spGetDependencyFileCount", INT, request)
    files = (call("spGetDependencyFilePath", ctypes.c_char_p, request, i) for i in range(count))
    escaped = (re.sub(rb"[ :#\\]", rb"\\\g<0>", file).replace(b"$", b"$$") for file in files)
    Path(depfile).write_bytes(b"code: " + b" ".join(escaped))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
