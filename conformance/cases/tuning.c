// What code that tunes itself asks of a device and of a kernel.
#include "conformance_kernels.h"
#include "harness/arrays.h"

static void a_device_tells_what_it_has(void)
{
    uint64_t subgroup = seam_device_limit(device, SEAM_LIMIT_SUBGROUP_SIZE);
    CHECK(subgroup <= 256 && (subgroup & (subgroup - 1)) == 0);
    CHECK(subgroup > 0 || runs_on("opencl") || runs_on("metal"));
    CHECK(seam_device_limit(device, SEAM_LIMIT_COMPUTE_UNITS) > 0 || runs_on("vulkan") ||
          runs_on("metal"));
    CHECK_AT_MOST(seam_device_limit(device, SEAM_LIMIT_HALF), 1);

    // Code with doubles builds exactly where the device says that it has them.
    seam_kernel *kernel;
    seam_kernel_desc desc = {
        .entry = "wide",
        .opencl =
            "#ifndef cl_khr_fp64\n#error\n#endif\nkernel void wide(global double *x) { *x *= *x; }",
        .cuda = "__global__ void wide(double *x) { *x *= *x; }",
        .metal = "kernel void wide(device double *x) { *x *= *x; }"};
    seam_status status = seam_kernel_create(device, &desc, &kernel);
    seam_kernel_release(kernel);
    if (status != SEAM_ERROR_UNSUPPORTED)
        CHECK_EQ(seam_device_limit(device, SEAM_LIMIT_DOUBLE), status == SEAM_OK);
}

static void a_kernel_tells_its_group_and_its_local_memory(void)
{
    seam_kernel_info info = seam_kernel_describe(add_kernel(device));
    CHECK_BYTES(info.group, conformance_add_kernel.group, sizeof info.group);
    CHECK_BETWEEN(info.group_threads, info.group[0],
                  seam_device_limit(device, SEAM_LIMIT_GROUP_THREADS));
    CHECK_BETWEEN(info.subgroup_size, 1, 256);
    CHECK_EQ(info.local_bytes, 0);
    CHECK_EQ(seam_kernel_describe(NULL).group_threads, 0);
    if (runs_on("cpu") || runs_on("vulkan"))
        return;

#define TILE(barrier) " tile[300]; tile[x[0]] = 5; " barrier "; x[1] = tile[x[2]]; }"
    seam_kernel_desc desc = {
        .entry = "tiled",
        .opencl =
            "kernel void tiled(global uint *x) { local uint" TILE("barrier(CLK_LOCAL_MEM_FENCE)"),
        .cuda = "__global__ void tiled(unsigned *x) { __shared__ unsigned" TILE("__syncthreads()"),
        .metal = MSL "kernel void tiled(device uint *x) { threadgroup uint" TILE(
            "threadgroup_barrier(mem_flags::mem_threadgroup)")};
    info = seam_kernel_describe(new_kernel_or_skip(&desc));
    CHECK_BETWEEN(info.local_bytes, 300 * WORD, 300 * WORD + 256);
    // The largest group runs, if one axis may be that long.
    desc.group[0] = info.group_threads < 1024 ? info.group_threads : 1024;
    array x = new_array(4, 0);
    OK(seam_dispatch(new_kernel(&desc), seam_grid1(1), (seam_arg[]){seam_writes(x.all)}, 1));
    finish();
    CHECK_EQ(x.at[1], 5);
}

static uint64_t elapsed(seam_ticket from, seam_ticket to)
{
    uint64_t ns;
    seam_status status = seam_elapsed(device, from, to, &ns);
    if (status == SEAM_ERROR_UNSUPPORTED)
        skip_case("%s", seam_last_error());
    OK(status);
    return ns;
}

// The host's clock gives only an upper bound, as other processes may hold up this one.
static void the_time_between_tickets_is_the_devices(void)
{
    measure_speed();
    array out = new_array(SLOW_WORDS, 0);
    seam_ticket tickets[3], plain;
    double began = now_ms();
    OK(seam_submit_timed(device, &tickets[0]));
    queue_slow_ramp(out.all, 20);
    OK(seam_submit_timed(device, &tickets[1]));
    OK(seam_submit_timed(device, &tickets[2]));
    uint64_t all = elapsed(tickets[0], tickets[2]), busy = elapsed(tickets[0], tickets[1]);
    CHECK_BETWEEN(busy, 500000, all);
    CHECK_AT_MOST(all, (uint64_t)((now_ms() - began + 1) * 1.05e6));
    CHECK_EQ(busy + elapsed(tickets[1], tickets[2]), all);
    OK(seam_wait(device, tickets[1], SEAM_FOREVER));
    CHECK_WORDS(out.at, SLOW_WORDS, 0, 1);

    uint64_t ns;
    fill_words(out.all, 0);
    OK(seam_submit(device, &plain));
    REFUSED(seam_elapsed(device, tickets[0], plain, &ns), SEAM_ERROR_INVALID, "seam_submit_timed");
    REFUSED(seam_elapsed(device, tickets[1], tickets[0], &ns), SEAM_ERROR_INVALID, "later");
    for (size_t i = 0; i < sized(0, 1024, 10000); i++)
        OK(seam_submit_timed(device, &plain));
    if (sized(0, 1, 1))
        REFUSED(seam_elapsed(device, tickets[2], plain, &ns), SEAM_ERROR_INVALID, "last 1024");
}

static const test_case cases[] = {
    CASE(a_device_tells_what_it_has, ONCE),
    CASE(a_kernel_tells_its_group_and_its_local_memory, ONCE),
    CASE(the_time_between_tickets_is_the_devices, ONCE),
};
TOPIC(tuning, cases);
