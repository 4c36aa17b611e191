// Made from src/kernels by `make generated`. Do not edit it.
// Copies bytes at any alignment. The middle is stored as whole 16-byte blocks of the destination,
// and the two edges byte by byte.
#define GROUP_X 64
#define SPANS(X) X(0, to, WRITABLE) X(1, from, READABLE)
#define VALUES(X) X(to_offset) X(from_offset) X(size)
#define SPAN_LIST(X) X(0, to, WRITABLE), X(1, from, READABLE)
#define SPAN_COUNT 2
#define ENTRY sm_move
#define GROUP_Y 1
#define GROUP_Z 1
#define ALIGNMENT 16

#include "kernels/prelude/cpu.h"
#include "kernels/move.kernel"

static const char metal_text[] =
    "// Copies bytes at any alignment. The middle is stored as whole 16-byte blocks of the destination,\n"
    "// and the two edges byte by byte.\n"
    "#define GROUP_X 64\n"
    "#define SPANS(X) X(0, to, WRITABLE) X(1, from, READABLE)\n"
    "#define VALUES(X) X(to_offset) X(from_offset) X(size)\n"
    "#define SPAN_LIST(X) X(0, to, WRITABLE), X(1, from, READABLE)\n"
    "#define SPAN_COUNT 2\n"
    "#define ENTRY sm_move\n"
    "#define GROUP_Y 1\n"
    "#define GROUP_Z 1\n"
    "#define ALIGNMENT 16\n"
    ""
#include "sm_prelude.h"
    "#line 6\n"
    "\n"
    "// The word that starts `shift` bits, 8 to 24, into `low`.\n"
    "FUNCTION uint straddle(uint low, uint high, uint shift)\n"
    "{\n"
    "    return (low >> shift) | (high << (32u - shift));\n"
    "}\n"
    "\n"
    "KERNEL\n"
    "{\n"
    "    uint head = min((0u - values.to_offset) & 15u, values.size);\n"
    "    uint skew = (values.from_offset + head) & 3u;\n"
    "    // A skewed block loads the rest of its last word, which must still be in the source range.\n"
    "    uint overrun = (4u - skew) & 3u;\n"
    "    uint blocks = (max(values.size - head, overrun) - overrun) / 16u;\n"
    "\n"
    "    for (uint i = GLOBAL_X; i < blocks; i += GRID_X) {\n"
    "        uint at = values.from_offset + head + i * 16u - skew;\n"
    "        uint4 block;\n"
    "        if ((at & 15u) == 0u)\n"
    "            block = LOAD128(from, at);\n"
    "        else\n"
    "            block = UINT4(LOAD32(from, at), LOAD32(from, at + 4u), LOAD32(from, at + 8u),\n"
    "                          LOAD32(from, at + 12u));\n"
    "        if (skew != 0u) {\n"
    "            uint shift = skew * 8u;\n"
    "            block = UINT4(straddle(block.x, block.y, shift), straddle(block.y, block.z, shift),\n"
    "                          straddle(block.z, block.w, shift),\n"
    "                          straddle(block.w, LOAD32(from, at + 16u), shift));\n"
    "        }\n"
    "        STORE128(to, values.to_offset + head + i * 16u, block);\n"
    "    }\n"
    "\n"
    "    // The edges have at most 33 bytes, and every grid has a whole group.\n"
    "    uint edge = GLOBAL_X < head ? GLOBAL_X : GLOBAL_X + blocks * 16u;\n"
    "    if (GLOBAL_X < values.size - blocks * 16u)\n"
    "        STORE8(to, values.to_offset + edge, LOAD8(from, values.from_offset + edge));\n"
    "}\n"
    "";

const seam_kernel_desc sm_move_kernel = {
    .entry = "sm_move",
    .group = {GROUP_X, GROUP_Y, GROUP_Z},
    .alignment = ALIGNMENT,
    .cpu = run_range,
    .metal = metal_text,
};
