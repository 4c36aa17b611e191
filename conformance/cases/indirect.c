// Grids that come from a buffer.
#include "conformance_kernels.h"
#include "harness/arrays.h"

static void check_grid(const uint32_t *seen, uint32_t x, uint32_t y, uint32_t z)
{
    CHECK_BYTES(seen, ((uint32_t[]){x, y, z, x * y * z}), 16);
}

static void every_api_sees_the_same_grid(void)
{
    static const struct {
        uint32_t axes, threads[3], want[3];
    } grids[] = {
        {3, {17, 3, 2}, {24, 4, 2}}, {1, {8, 9, 9}, {8, 2, 1}},
        {2, {1, 5, 9}, {8, 6, 1}},   {3, {0, 4, 4}, {0, 0, 0}},
        {3, {4, 4, 0}, {0, 0, 0}},   {3, {UINT32_MAX, UINT32_MAX, UINT32_MAX}, {104, 8, 3}},
    };
    seam_kernel *census = new_kernel(&conformance_census_kernel),
                *pass = new_kernel(&conformance_step_kernel);
    array zeros = new_array(1, 0), counts = new_array(4, SEAM_DEVICE_ONLY);
    uint64_t waits = stat_of(SEAM_STAT_GRID_WAITS);
    for (size_t i = 0; i < COUNT(grids); i++) {
        note("grid %zu", i);
        array seen = new_array(4, SEAM_MIRROR);
        for (size_t axis = 0; axis < 3; axis++)
            OK(try_step(pass, seam_overwrites(seam_range(counts.buffer, 4 + 4 * axis, 4)),
                        zeros.all, grids[i].threads[axis]));
        seam_arg arg = seam_writes(seen.all);
        OK(seam_dispatch_indirect(census, seam_range(counts.buffer, 4, (size_t)4 * grids[i].axes),
                                  seam_grid3(100, 7, 3), &arg, 1));
        OK(seam_finish(device));
        check_grid(seen.at, grids[i].want[0], grids[i].want[1], grids[i].want[2]);
    }
    CHECK_EQ(stat_of(SEAM_STAT_GRID_WAITS) - waits,
             runs_on("cuda") || runs_on("opencl") ? COUNT(grids) : 0);
}

static void a_most_above_the_device_limit_is_refused(void)
{
    uint64_t limit = seam_device_limit(device, SEAM_LIMIT_GROUPS_Z);
    if (limit > 65536)
        skip_case("a grid at this device's limit would run too long");
    array seen = new_array(4, 0), counts = new_ramp(3, 0, 1);
    counts.at[2] = UINT32_MAX;
    seam_arg arg = seam_writes(seen.all);
    seam_kernel *census = new_kernel(&conformance_census_kernel);
    REFUSED(seam_dispatch_indirect(census, counts.all, seam_grid3(1, 1, limit + 1), &arg, 1),
            SEAM_ERROR_LIMIT, "along z");
    OK(seam_dispatch_indirect(census, counts.all, seam_grid3(1, 1, limit), &arg, 1));
    OK(seam_finish(device));
    check_grid(seen.at, 8, 2, (uint32_t)limit);
}

static void a_replay_reads_the_grid_again(void)
{
    seam_kernel *census = new_kernel(&conformance_census_kernel);
    array seen = new_array(4, 0), count = new_array(1, 0);
    seam_arg arg = seam_writes(seen.all);
    seam_recording *recording = begin_recording();
    OK(seam_fill(seen.all, "", 1));
    OK(seam_dispatch_indirect(census, count.all, seam_grid1(64), &arg, 1));
    // These add no threads, but make the run of launches long enough to become a graph.
    seam_kernel *pass = new_kernel(&conformance_step_kernel);
    array other = new_array(1, 0);
    for (int i = 0; i < 3; i++)
        OK(try_step(pass, seam_writes(other.all), other.all, 1));
    OK(seam_record_end(recording));
    for (uint32_t threads = 8; threads < 100; threads += 32) {
        count.at[0] = threads;
        OK(seam_replay(recording));
        OK(seam_finish(device));
        check_grid(seen.at, threads < 64 ? threads : 64, 2, 1);
    }
}

static void the_count_may_lie_in_what_the_kernel_writes(void)
{
    seam_kernel *census = new_kernel(&conformance_census_kernel);
    array seen = new_array(4, 0);
    seen.at[0] = 9;
    seam_arg arg = seam_writes(seen.all);
    REFUSED(seam_dispatch_indirect(census, seen.all, seam_grid1(64), &arg, 1), SEAM_ERROR_INVALID,
            "16 bytes");
    REFUSED(seam_dispatch_indirect(census, seam_range(seen.buffer, 16, 4), seam_grid1(64), &arg, 1),
            SEAM_ERROR_OUT_OF_RANGE, "threads");
    OK(seam_dispatch_indirect(census, seam_range(seen.buffer, 0, 4), seam_grid1(64), &arg, 1));
    OK(seam_finish(device));
    check_grid(seen.at, 16, 2, 1);
}

static const test_case cases[] = {
    CASE(every_api_sees_the_same_grid, ONCE),
    CASE(a_most_above_the_device_limit_is_refused, ONCE),
    CASE(a_replay_reads_the_grid_again, ONCE),
    CASE(the_count_may_lie_in_what_the_kernel_writes, ONCE),
};
TOPIC(indirect, cases);
