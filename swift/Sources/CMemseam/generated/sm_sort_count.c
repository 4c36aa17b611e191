// Made from src/kernels by `make generated`. Do not edit it.
// Counts each digit in each group's keys. See builtin.h.
#define GROUP_X 128
#define SPANS(X) X(0, to, WRITABLE) X(1, from, READABLE) X(2, table, WRITABLE)
#define VALUES(X) X(capacity) X(groups) X(shift)
#define ALIGNMENT 4
#define LOCALS(X) X(counts, 256)
#define SPAN_LIST(X) X(0, to, WRITABLE), X(1, from, READABLE), X(2, table, WRITABLE)
#define SPAN_COUNT 3
#define ENTRY sm_sort_count
#define GROUP_Y 1
#define GROUP_Z 1

#include "kernels/prelude/cpu.h"
#include "kernels/sort_count.kernel"

static const char metal_text[] =
    "// Counts each digit in each group's keys. See builtin.h.\n"
    "#define GROUP_X 128\n"
    "#define SPANS(X) X(0, to, WRITABLE) X(1, from, READABLE) X(2, table, WRITABLE)\n"
    "#define VALUES(X) X(capacity) X(groups) X(shift)\n"
    "#define ALIGNMENT 4\n"
    "#define LOCALS(X) X(counts, 256)\n"
    "#define SPAN_LIST(X) X(0, to, WRITABLE), X(1, from, READABLE), X(2, table, WRITABLE)\n"
    "#define SPAN_COUNT 3\n"
    "#define ENTRY sm_sort_count\n"
    "#define GROUP_Y 1\n"
    "#define GROUP_Z 1\n"
    ""
#include "sm_prelude.h"
    "#line 7\n"
    "\n"
    "// What the sort's kernels share. Each group takes one stretch of the keys, tile by tile.\n"
    "\n"
    "// A thread's keys. 15 is the most that a counter of four bits holds, and an odd stride meets no\n"
    "// conflict between banks of local memory.\n"
    "#define EACH 15u\n"
    "#define TILE (TEAM * EACH)\n"
    "\n"
    "// The table, in bytes: the count of keys, a total for each row, and the rows, with a word for each\n"
    "// group. A row stands for one digit.\n"
    "#define COUNT_AT 0u\n"
    "#define TOTAL_AT(row) (16u + (row) * 4u)\n"
    "#define CELL_AT(row, group) (1040u + ((row) * values.groups + (group)) * 4u)\n"
    "\n"
    "#define DIGIT(key) (((key) >> values.shift) & 255u)\n"
    "\n"
    "// Declares `begin` and `end`: this group's keys.\n"
    "#define TAKE_STRETCH \\\n"
    "    uint key_count = min(LOAD32(table, COUNT_AT), values.capacity); \\\n"
    "    uint stretch = (key_count + values.groups * TILE - 1u) / (values.groups * TILE) * TILE; \\\n"
    "    uint begin = min(GROUP_ID * stretch, key_count); \\\n"
    "    uint end = min(begin + stretch, key_count)\n"
    "\n"
    "// Every thread gives `amount`, and receives the sum over the threads before it and over all. It\n"
    "// needs TEAM + 16 words of local memory named `sums`, and a barrier before it is used again.\n"
    "#if TEAM_OF_ONE\n"
    "#define SCAN(amount, before, total) before = 0u, total = (amount)\n"
    "#else\n"
    "#define SCAN(amount, before, total) \\\n"
    "    sums[LOCAL_ID] = (amount); \\\n"
    "    BARRIER; \\\n"
    "    if (LOCAL_ID < 16u) { \\\n"
    "        uint running = 0u; \\\n"
    "        for (uint s = 0u; s < TEAM / 16u; s++) { \\\n"
    "            uint term = sums[LOCAL_ID * (TEAM / 16u) + s]; \\\n"
    "            sums[LOCAL_ID * (TEAM / 16u) + s] = running; \\\n"
    "            running += term; \\\n"
    "        } \\\n"
    "        sums[TEAM + LOCAL_ID] = running; \\\n"
    "    } \\\n"
    "    BARRIER; \\\n"
    "    before = sums[LOCAL_ID]; \\\n"
    "    total = 0u; \\\n"
    "    for (uint s = 0u; s < 16u; s++) { \\\n"
    "        before += s < LOCAL_ID / (TEAM / 16u) ? sums[TEAM + s] : 0u; \\\n"
    "        total += sums[TEAM + s]; \\\n"
    "    }\n"
    "#endif\n"
    "\n"
    "\n"
    "KERNEL\n"
    "{\n"
    "    DECLARE_LOCALS;\n"
    "    TAKE_STRETCH;\n"
    "    for (uint digit = LOCAL_ID; digit < 256u; digit += TEAM)\n"
    "        counts[digit] = 0u;\n"
    "    BARRIER;\n"
    "    for (uint first = begin + LOCAL_ID; first < end; first += TILE) {\n"
    "        // Loading them all first keeps many loads in flight.\n"
    "        uint mine[EACH];\n"
    "        for (uint j = 0u; j < EACH; j++)\n"
    "            mine[j] = LOAD32(from, min(first + j * TEAM, end - 1u) * 4u);\n"
    "        for (uint j = 0u; j < EACH; j++)\n"
    "            if (first + j * TEAM < end)\n"
    "                LOCAL_ADD(counts, DIGIT(mine[j]), 1u);\n"
    "    }\n"
    "    BARRIER;\n"
    "    for (uint digit = LOCAL_ID; digit < 256u; digit += TEAM)\n"
    "        STORE32(table, CELL_AT(digit, GROUP_ID), counts[digit]);\n"
    "}\n"
    "";

const seam_kernel_desc sm_sort_count_kernel = {
    .entry = "sm_sort_count",
    .group = {GROUP_X, GROUP_Y, GROUP_Z},
    .alignment = ALIGNMENT,
    .cpu = run_range,
    .metal = metal_text,
};
