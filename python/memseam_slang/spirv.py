"""What Slang's reflection does not tell of its SPIR-V."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

_TYPE_INT, _VARIABLE, _DECORATE = 21, 59, 71
_PUSH_CONSTANT, _BINDING, _DESCRIPTOR_SET = 9, 33, 34

_OVERFLOWS = {126, 128, 130, 132, 196, 200}  # negate, add, subtract, multiply, <<, ~
_BITWISE = {197, 198, 199}
# Conversions, divisions, comparisons and >>. A cast to the other sign keeps the width.
_SEES_HIGH_BITS = {111, 112, 113, 114, 134, 135, 137, 138, 139, *range(170, 180), 194, 195}


def _instructions(code: bytes) -> Iterator[tuple[int, Sequence[int]]]:
    words, at = memoryview(code).cast("I").tolist(), 5
    while at < len(words):
        end = at + (words[at] >> 16)
        yield words[at] & 0xFFFF, words[at + 1 : end]
        at = end


def descriptors(code: bytes) -> list[tuple[int, int]]:
    """The set and binding of each that the code has kept."""
    found: dict[int, dict[int, int]] = {_DESCRIPTOR_SET: {}, _BINDING: {}}
    for opcode, words in _instructions(code):
        if opcode == _DECORATE and words[1] in found:
            found[words[1]][words[0]] = words[2]
    return [(found[_DESCRIPTOR_SET][name], number) for name, number in found[_BINDING].items()]


def has_push_constants(code: bytes) -> bool:
    return any(op == _VARIABLE and words[2] == _PUSH_CONSTANT for op, words in _instructions(code))


def depends_on_narrow_overflow(code: bytes) -> bool:
    """Whether a sum or the like of 8 or 16 bits is divided, shifted right, compared or widened.

    SPIR-V wraps it first. Slang's CUDA, MSL and C++ leave it to C's rules, which make it an int.
    """
    narrow: set[int] = set()
    unwrapped: set[int] = set()
    for opcode, words in _instructions(code):
        if opcode == _TYPE_INT and words[1] < 32:
            narrow.add(words[0])
        elif opcode in _SEES_HIGH_BITS and unwrapped.intersection(words[2:]):
            return True
        elif (opcode in _OVERFLOWS and words[0] in narrow) or (
            opcode in _BITWISE and unwrapped.intersection(words[2:])
        ):
            unwrapped.add(words[1])
    return False
