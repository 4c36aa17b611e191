// Made from src/kernels by `make generated`. Do not edit it.
// Copies the pieces that a table lists, a group to each. The source may be across the link, where
// only whole, aligned lines are read at full speed.
#define GROUP_X 64
#define SPANS(X) X(0, to, WRITABLE) X(1, from, READABLE) X(2, table, READABLE)
#define VALUES(X) X(table_offset) X(count)
#define SPAN_LIST(X) X(0, to, WRITABLE), X(1, from, READABLE), X(2, table, READABLE)
#define SPAN_COUNT 3
#define ENTRY sm_gather
#define GROUP_Y 1
#define GROUP_Z 1
#define ALIGNMENT 16

#include "kernels/prelude/cpu.h"
#include "kernels/gather.kernel"

static const char metal_text[] =
    "// Copies the pieces that a table lists, a group to each. The source may be across the link, where\n"
    "// only whole, aligned lines are read at full speed.\n"
    "#define GROUP_X 64\n"
    "#define SPANS(X) X(0, to, WRITABLE) X(1, from, READABLE) X(2, table, READABLE)\n"
    "#define VALUES(X) X(table_offset) X(count)\n"
    "#define SPAN_LIST(X) X(0, to, WRITABLE), X(1, from, READABLE), X(2, table, READABLE)\n"
    "#define SPAN_COUNT 3\n"
    "#define ENTRY sm_gather\n"
    "#define GROUP_Y 1\n"
    "#define GROUP_Z 1\n"
    "#define ALIGNMENT 16\n"
    ""
#include "sm_prelude.h"
    "#line 6\n"
    "\n"
    "#define LINE_BYTES 128u\n"
    "\n"
    "KERNEL\n"
    "{\n"
    "    if (GROUP_ID >= values.count)\n"
    "        return;\n"
    "    uint4 piece = LOAD128(table, values.table_offset + GROUP_ID * 16u);\n"
    "    uint to_offset = piece.x, from_offset = piece.y, size = piece.z;\n"
    "    uint head = min((0u - from_offset) & 15u, size);\n"
    "    uint middle = (size - head) & ~15u;\n"
    "\n"
    "    // Neighbouring threads take neighbouring blocks, and the first thread the start of a line.\n"
    "    uint begin = from_offset + head;\n"
    "    uint line_start = begin & ~(LINE_BYTES - 1u);\n"
    "    for (uint at = line_start + LOCAL_ID * 16u; at < begin + middle; at += GROUP_X * 16u)\n"
    "        if (at >= begin)\n"
    "            STORE128(to, to_offset + (at - from_offset), LOAD128(from, at));\n"
    "\n"
    "    uint edge = LOCAL_ID < head ? LOCAL_ID : LOCAL_ID + middle;\n"
    "    if (edge < size)\n"
    "        STORE8(to, to_offset + edge, LOAD8(from, from_offset + edge));\n"
    "}\n"
    "";

const seam_kernel_desc sm_gather_kernel = {
    .entry = "sm_gather",
    .group = {GROUP_X, GROUP_Y, GROUP_Z},
    .alignment = ALIGNMENT,
    .cpu = run_range,
    .metal = metal_text,
};
