"""Compiles kernels that are written once, in Slang, for each API that memseam runs on.

It needs only Python's standard library and Slang's compiler. The memseam-slang command writes the
result as C, and the memseam package loads it directly.
"""
