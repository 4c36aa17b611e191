// What PoCL would get wrong if it were used as other drivers are.
#include "backends/opencl/interop.h"
#include "os/clock.h"
#include "queue/programs.h"
#include "rig.h"

#include <memseam/image.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

static bool is_pocl(void)
{
    cl_platform_id platform;
    char vendor[256];
    assert_cl(clGetDeviceInfo(rig.native.device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                              &platform, NULL));
    assert_cl(clGetPlatformInfo(platform, CL_PLATFORM_VENDOR, sizeof vendor, vendor, NULL));
    return !rig.model && strstr(vendor, "pocl");
}

static size_t address_space_in_use(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    return strtoul(line, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static void running_out_of_memory_is_an_error(void **state)
{
    (void)state;
    // A sanitizer reserves terabytes, and ends a process whose allocation fails.
    if (address_space_in_use() / MIB > MIB)
        skip();
    assert_ok(seam_device_trim(rig.device));
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_AS, &usual), 0);
    struct rlimit tight = {address_space_in_use() + 192 * MIB, usual.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_AS, &tight), 0);

    seam_buffer *buffers[3];
    seam_image *image;
    seam_image_desc large = {.width = 4096, .height = 4096, .format = SEAM_FORMAT_RGBA32F};
    seam_status got[] = {seam_buffer_alloc(rig.device, 256 * MIB, 0, &buffers[0]),
                         seam_buffer_alloc(rig.device, 256 * MIB, SEAM_DEVICE_ONLY, &buffers[1]),
                         seam_buffer_alloc(rig.device, 256 * MIB, SEAM_MIRROR, &buffers[2]),
                         seam_image_create(rig.device, &large, &image)};
    assert_int_equal(setrlimit(RLIMIT_AS, &usual), 0);
    for (size_t i = 0; i < sizeof got / sizeof *got; i++)
        if (got[i] != SEAM_ERROR_NO_MEMORY)
            fail_msg("request %zu gave %s", i, seam_status_name(got[i]));
    assert_ok(seam_finish(rig.device));
}

static void allocating_costs_the_same_among_many_buffers(void **state)
{
    (void)state;
    enum {
        LOT = 500,
        LOTS = 24
    };
    static seam_buffer *buffers[LOTS][LOT];
    clock_t costs[LOTS];
    for (size_t lot = 0; lot < LOTS; lot++) {
        clock_t start = clock();
        for (size_t i = 0; i < LOT; i++)
            assert_ok(seam_buffer_alloc(rig.device, 256, 0, &buffers[lot][i]));
        costs[lot] = clock() - start;
    }
    for (size_t lot = 0; lot < LOTS; lot++)
        for (size_t i = 0; i < LOT; i++)
            assert_ok(seam_buffer_release(buffers[lot][i]));
    clock_t late = costs[LOTS - 1] < costs[LOTS - 2] ? costs[LOTS - 1] : costs[LOTS - 2];
    assert_in_range(late, 0, 4 * costs[0] + CLOCKS_PER_SEC / 100);
}

// The kernel holds every thread of the driver until the host sets a word, so no map can finish.
// PoCL's own memory needs none, but that of the Intel model over it does.
static void a_map_keeps_its_deadline(void **state)
{
    (void)state;
    static const seam_kernel_desc hold = {
        .entry = "hold",
        .opencl =
            "kernel void hold(volatile global uint *p) { atomic_inc(p + 1); while (!*p) {} }"};
    const sm_backend *api = &sm_opencl_backend;
    sm_driver *driver;
    sm_memory *gate, *memory;
    sm_fence *fence;
    cl_uint threads;
    unsigned char *host = seam_host_alloc(4096), *data = NULL;
    assert_cl(clGetDeviceInfo(rig.native.device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof threads,
                              &threads, NULL));
    assert_ok(sm_cl_driver_adopt(rig.native.context, rig.native.device, NULL, &driver));
    assert_ok(api->memory_import(driver, SM_MEMORY_SHARED, host, 4096, false, &memory));
    assert_true(memory->needs_map);
    assert_ok(api->memory_alloc(driver, SM_MEMORY_SHARED, 16, &gate));
    volatile uint32_t *words = memset(gate->host, 0, 16);
    sm_operand operand = {SM_OPERAND_MEMORY, .writes = true, .size = 16, .place = {gate, 0}};
    sm_launch launch = {.group = {1, 1, 1},
                        .groups = {(size_t)threads * 4096, 1, 1},
                        .operands = &operand,
                        .count = 1};
    assert_ok(sm_program_build(driver, NULL, &hold, &launch.program));
    assert_ok(api->launch(driver, &launch));
    assert_ok(api->signal(driver, SM_LANE_WORK, &fence));
    for (uint64_t start = sm_now_ns(); words[1] < threads;)
        if (!sm_poll_pause(start, start + 20000000000))
            break;

    seam_status polled = api->mapping->begin(driver, memory, SEAM_ACCESS_READ, 0, &data);
    seam_status waited =
        api->mapping->begin(driver, memory, SEAM_ACCESS_READ, sm_deadline(5000000), &data);
    words[0] = 1;
    assert_int_equal(polled, SEAM_ERROR_TIMEOUT);
    assert_int_equal(waited, SEAM_ERROR_TIMEOUT);
    assert_ok(api->mapping->begin(driver, memory, SEAM_ACCESS_READ, SEAM_FOREVER, &data));
    assert_ptr_equal(data, host);

    assert_ok(api->fence_wait(driver, fence, SEAM_FOREVER));
    api->fence_free(driver, fence);
    sm_program_free(driver, launch.program);
    api->memory_free(driver, gate);
    api->memory_free(driver, memory);
    api->close(driver);
    seam_host_free(host);
}

int run_pocl_tests(void)
{
    const struct CMUnitTest pocl[] = {
        cmocka_unit_test(running_out_of_memory_is_an_error),
        cmocka_unit_test(allocating_costs_the_same_among_many_buffers),
    };
    const struct CMUnitTest maps[] = {cmocka_unit_test(a_map_keeps_its_deadline)};
    const char *profile = getenv("OPENCL_MODEL");
    if (profile && strcmp(profile, "intel") == 0)
        return cmocka_run_group_tests(maps, NULL, NULL);
    return is_pocl() ? cmocka_run_group_tests(pocl, NULL, NULL) : 0;
}
