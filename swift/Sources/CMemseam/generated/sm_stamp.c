// Made from src/kernels by `make generated`. Do not edit it.
// Writes check mode's pattern. See builtin.h.
#define GROUP_X 64
#define SPANS(X) X(0, to, WRITABLE)
#define VALUES(X) X(begin) X(end) X(seed)
#define ALIGNMENT 4
#define SPAN_LIST(X) X(0, to, WRITABLE)
#define SPAN_COUNT 1
#define ENTRY sm_stamp
#define GROUP_Y 1
#define GROUP_Z 1

#include "kernels/prelude/cpu.h"
#include "kernels/stamp.kernel"

static const char metal_text[] =
    "// Writes check mode's pattern. See builtin.h.\n"
    "#define GROUP_X 64\n"
    "#define SPANS(X) X(0, to, WRITABLE)\n"
    "#define VALUES(X) X(begin) X(end) X(seed)\n"
    "#define ALIGNMENT 4\n"
    "#define SPAN_LIST(X) X(0, to, WRITABLE)\n"
    "#define SPAN_COUNT 1\n"
    "#define ENTRY sm_stamp\n"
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
    "KERNEL\n"
    "{\n"
    "    for (uint run = RUN_START(values.begin); run < values.end; run += RUN_STEP)\n"
    "        for (uint at = run; at < min(run + RUN_BYTES, values.end); at += 4u)\n"
    "            STORE32(to, at, pattern_at(at, values.seed));\n"
    "}\n"
    "";

const seam_kernel_desc sm_stamp_kernel = {
    .entry = "sm_stamp",
    .group = {GROUP_X, GROUP_Y, GROUP_Z},
    .alignment = ALIGNMENT,
    .cpu = run_range,
    .metal = metal_text,
};
