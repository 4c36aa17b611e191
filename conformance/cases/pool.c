// Temporary buffers in a frame loop.
#include "conformance_kernels.h"
#include "harness/arrays.h"

static void discarded_results_stay_on_the_device(void)
{
    seam_kernel *kernel = new_kernel(&conformance_step_kernel);
    array between = new_array(256, SEAM_MIRROR), out = new_array(256, SEAM_MIRROR);
    uint64_t down = stat_of(SEAM_STAT_BYTES_DOWNLOADED);
    OK(try_step(kernel, seam_writes(between.all), between.all, 5));
    OK(try_step(kernel, seam_overwrites(out.all), between.all, 1));
    OK(seam_buffer_discard(between.buffer));
    OK(seam_finish(device));
    CHECK_EQ(stat_of(SEAM_STAT_BYTES_DOWNLOADED) - down, 1024);
    CHECK_WORDS(out.at, 256, 16, 0);

    // It is a buffer like any other once it has been written again.
    for (uint32_t i = 0; i < 256; i++)
        between.at[i] = i;
    OK(try_step(kernel, seam_writes(between.all), between.all, 2));
    OK(seam_finish(device));
    CHECK_WORDS(between.at, 256, 2, 3);
    REFUSED(seam_buffer_discard(NULL), SEAM_ERROR_INVALID, "NULL");
}

static void a_frame_loop_reuses_zeroed_memory(void)
{
    seam_kernel *kernel = new_kernel(&conformance_step_kernel);
    array out = new_array(256, 0);
    uint64_t settled = 0;
    for (uint32_t frame = 1; frame <= 200; frame++) {
        array temporary = new_array(256, SEAM_DEVICE_ONLY);
        OK(try_step(kernel, seam_writes(temporary.all), temporary.all, frame));
        OK(seam_copy(out.all, temporary.all));
        release(temporary.buffer);
        if (frame == 1)
            settled = stat_of(SEAM_STAT_DEVICE_BYTES);
    }
    CHECK_AT_MOST(stat_of(SEAM_STAT_DEVICE_BYTES), settled);
    OK(seam_finish(device));
    CHECK_WORDS(out.at, 256, 200, 0);
    OK(seam_device_trim(device));
    CHECK_EQ(stat_of(SEAM_STAT_POOLED_BYTES), 0);
}

static const test_case cases[] = {
    CASE(discarded_results_stay_on_the_device, ONCE),
    CASE(a_frame_loop_reuses_zeroed_memory, ONCE),
};
TOPIC(pool, cases);
