// Made from src/kernels by `make generated`. Do not edit it.
// Tallies the bytes that differ from a reference or from the pattern, or that match it. See builtin.h.
#define GROUP_X 64
#define SPANS(X) X(0, tallies, WRITABLE) X(1, seen, READABLE) X(2, reference, READABLE)
#define VALUES(X) X(begin) X(end) X(seed) X(mode) X(tally_at)
#define ALIGNMENT 4
#define SPAN_LIST(X) X(0, tallies, WRITABLE), X(1, seen, READABLE), X(2, reference, READABLE)
#define SPAN_COUNT 3
#define ENTRY sm_compare
#define GROUP_Y 1
#define GROUP_Z 1

#include "kernels/prelude/cpu.h"
#include "kernels/compare.kernel"

static const char metal_text[] =
    "// Tallies the bytes that differ from a reference or from the pattern, or that match it. See builtin.h.\n"
    "#define GROUP_X 64\n"
    "#define SPANS(X) X(0, tallies, WRITABLE) X(1, seen, READABLE) X(2, reference, READABLE)\n"
    "#define VALUES(X) X(begin) X(end) X(seed) X(mode) X(tally_at)\n"
    "#define ALIGNMENT 4\n"
    "#define SPAN_LIST(X) X(0, tallies, WRITABLE), X(1, seen, READABLE), X(2, reference, READABLE)\n"
    "#define SPAN_COUNT 3\n"
    "#define ENTRY sm_compare\n"
    "#define GROUP_Y 1\n"
    "#define GROUP_Z 1\n"
    ""
#include "sm_prelude.h"
    "#line 6\n"
    "\n"
    "// What stamp.kernel and compare.kernel share: the pattern, and the runs of words that a thread takes.\n"
    "#define RUN_BYTES 64u\n"
    "#define RUN_START(begin) (((begin) & ~3u) + GLOBAL_X * RUN_BYTES)\n"
    "#define RUN_STEP (GRID_X * RUN_BYTES)\n"
    "\n"
    "// No kernel's results follow it, except by chance.\n"
    "FUNCTION uint pattern_at(uint at, uint seed)\n"
    "{\n"
    "    uint bits = at + seed;\n"
    "    bits = (bits ^ (bits >> 16u)) * 0x9E3779B1u;\n"
    "    bits = (bits ^ (bits >> 15u)) * 0x85EBCA77u;\n"
    "    return bits ^ (bits >> 16u);\n"
    "}\n"
    "\n"
    "\n"
    "#define NOTHING UINT4(0xFFFFFFFFu, 0u, 0u, 0u) // x is the first byte, y the end, z the count\n"
    "#define WIDENED(found, at, size) UINT4(min(found.x, at), (at) + (size), found.z + 1u, 0u)\n"
    "\n"
    "KERNEL\n"
    "{\n"
    "    uint4 bytes = NOTHING;\n"
    "    uint4 words = NOTHING;\n"
    "    bool wants_equal = values.mode == 2u;\n"
    "    for (uint run = RUN_START(values.begin); run < values.end; run += RUN_STEP) {\n"
    "        for (uint at = run; at < min(run + RUN_BYTES, values.end); at += 4u) {\n"
    "            uint expected = values.mode == 0u ? LOAD32(reference, at) : pattern_at(at, values.seed);\n"
    "            uint change = LOAD32(seen, at) ^ expected;\n"
    "            if (change == 0u && !wants_equal)\n"
    "                continue;\n"
    "            for (uint i = 0u; i < 4u; i++)\n"
    "                if ((((change >> (i * 8u)) & 255u) == 0u) == wants_equal &&\n"
    "                    at + i >= values.begin && at + i < values.end)\n"
    "                    bytes = WIDENED(bytes, at + i, 1u);\n"
    "            if (change == 0u && at >= values.begin && at + 4u <= values.end)\n"
    "                words = WIDENED(words, at, 4u);\n"
    "        }\n"
    "    }\n"
    "    for (uint i = 0u; i < 2u; i++) {\n"
    "        uint4 found = i == 0u ? bytes : words;\n"
    "        uint at = values.tally_at + i * 16u;\n"
    "        if (found.z > 0u) {\n"
    "            ATOMIC_MIN(tallies, at, found.x - values.begin);\n"
    "            ATOMIC_MIN(tallies, at + 4u, ~(found.y - values.begin));\n"
    "            ATOMIC_ADD(tallies, at + 8u, found.z);\n"
    "        }\n"
    "    }\n"
    "}\n"
    "";

const seam_kernel_desc sm_compare_kernel = {
    .entry = "sm_compare",
    .group = {GROUP_X, GROUP_Y, GROUP_Z},
    .alignment = ALIGNMENT,
    .cpu = run_range,
    .metal = metal_text,
};
