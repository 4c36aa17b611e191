// Made from src/kernels by `make generated`. Do not edit it.
// Turns counts of threads into counts of groups, in place. See builtin.h.
#define GROUP_X 1
#define SPANS(X) X(0, grid, WRITABLE)
#define VALUES(X) X(axes) X(most_x) X(most_y) X(most_z) X(group_x) X(group_y) X(group_z)
#define SPAN_LIST(X) X(0, grid, WRITABLE)
#define SPAN_COUNT 1
#define ENTRY sm_groups
#define GROUP_Y 1
#define GROUP_Z 1
#define ALIGNMENT 16

#include "kernels/prelude/cpu.h"
#include "kernels/groups.kernel"

static const char metal_text[] =
    "// Turns counts of threads into counts of groups, in place. See builtin.h.\n"
    "#define GROUP_X 1\n"
    "#define SPANS(X) X(0, grid, WRITABLE)\n"
    "#define VALUES(X) X(axes) X(most_x) X(most_y) X(most_z) X(group_x) X(group_y) X(group_z)\n"
    "#define SPAN_LIST(X) X(0, grid, WRITABLE)\n"
    "#define SPAN_COUNT 1\n"
    "#define ENTRY sm_groups\n"
    "#define GROUP_Y 1\n"
    "#define GROUP_Z 1\n"
    "#define ALIGNMENT 16\n"
    ""
#include "sm_prelude.h"
    "#line 5\n"
    "\n"
    "FUNCTION uint groups_for(uint threads, uint most, uint group)\n"
    "{\n"
    "    return threads == 0u ? 0u : (min(threads, most) - 1u) / group + 1u;\n"
    "}\n"
    "\n"
    "KERNEL\n"
    "{\n"
    "    uint4 threads = LOAD128(grid, 0u);\n"
    "    uint x = groups_for(threads.x, values.most_x, values.group_x);\n"
    "    uint y = groups_for(values.axes > 1u ? threads.y : 1u, values.most_y, values.group_y);\n"
    "    uint z = groups_for(values.axes > 2u ? threads.z : 1u, values.most_z, values.group_z);\n"
    "    STORE128(grid, 0u, UINT4(x, y, z, 0u));\n"
    "}\n"
    "";

const seam_kernel_desc sm_groups_kernel = {
    .entry = "sm_groups",
    .group = {GROUP_X, GROUP_Y, GROUP_Z},
    .alignment = ALIGNMENT,
    .cpu = run_range,
    .metal = metal_text,
};
