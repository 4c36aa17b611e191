// Recording and replaying.
#include "conformance_kernels.h"
#include "harness/arrays.h"

enum {
    WORDS = 1024,
    BYTES = WORDS * 4,
    PASSES = 6
};

static void each_replay_moves_one_input_and_one_result(void)
{
    seam_kernel *kernel = new_kernel(&conformance_step_kernel);
    array in = new_array(WORDS, SEAM_MIRROR), out = new_array(WORDS, SEAM_MIRROR);
    uint64_t dispatches = stat_of(SEAM_STAT_DISPATCHES);
    seam_recording *recording = begin_recording();
    OK(try_step(kernel, seam_overwrites(out.all), in.all, 1));
    for (int i = 1; i < PASSES; i++)
        OK(try_step(kernel, seam_writes(out.all), out.all, 1));
    OK(seam_record_end(recording));
    OK(seam_finish(device));
    CHECK_WORDS(out.at, WORDS, 0, 0);
    CHECK_EQ(stat_of(SEAM_STAT_DISPATCHES), dispatches);

    for (uint32_t frame = 0; frame < 3; frame++) {
        for (uint32_t i = 0; i < WORDS; i++)
            in.at[i] = frame + i;
        uint64_t up = stat_of(SEAM_STAT_BYTES_UPLOADED), down = stat_of(SEAM_STAT_BYTES_DOWNLOADED);
        uint64_t chained = stat_of(SEAM_STAT_CHAINED_LAUNCHES);
        OK(seam_replay(recording));
        OK(seam_finish(device));
        CHECK_WORDS(out.at, WORDS, frame * 729 + 364, 729);
        CHECK_EQ(stat_of(SEAM_STAT_BYTES_UPLOADED) - up, BYTES);
        CHECK_EQ(stat_of(SEAM_STAT_BYTES_DOWNLOADED) - down, BYTES);
        // Check mode's copies cut the run of kernels, and its own kernels do not count.
        uint64_t all = runs_on("cuda") || runs_on("vulkan") ? PASSES : 0;
        CHECK_BETWEEN(stat_of(SEAM_STAT_CHAINED_LAUNCHES) - chained,
                      getenv("MEMSEAM_CHECK") ? 0 : all, all);
    }
    CHECK_EQ(stat_of(SEAM_STAT_DISPATCHES) - dispatches, (uint64_t)3 * PASSES);
}

// Replays that are still queued keep the values that they had, and outlive the recording.
static void variables_are_read_at_each_replay(void)
{
    seam_kernel *kernel;
    OK(seam_kernel_create(device, &conformance_step_kernel, &kernel));
    array data = new_array(WORDS, 0);
    uint32_t values[2] = {WORDS, 0}, want = 0;
    seam_arg args[] = {seam_writes(data.all), seam_reads(data.all), seam_variable(values, 8)};
    seam_recording *recording = begin_recording();
    for (int i = 0; i < PASSES; i++)
        OK(i % 2 ? try_step(kernel, args[0], data.all, 7)
                 : seam_dispatch(kernel, seam_grid1(WORDS), args, 3));
    OK(seam_record_end(recording));
    seam_kernel_release(kernel);
    for (uint32_t round = 0; round < 20; round++) {
        values[1] = round / 2;
        OK(seam_replay(recording));
        for (int i = 0; i < PASSES; i++)
            want = want * 3 + (i % 2 ? 7 : values[1]);
    }
    forget(recording);
    seam_recording_release(recording);
    OK(seam_finish(device));
    CHECK_WORDS(data.at, WORDS, want, 0);
}

static void only_what_is_read_first_is_uploaded(void)
{
    array data = new_ramp(WORDS, SEAM_MIRROR, 0), out = new_array(WORDS, SEAM_MIRROR);
    seam_recording *recording = begin_recording();
    for (size_t i = 0; i < WORDS; i += 8) // more ranges than a dispatch has arguments
        OK(seam_fill(seam_range(data.buffer, i * 4, 16), "\x01", 1));
    OK(seam_copy(out.all, data.all));
    OK(seam_record_end(recording));
    uint64_t up = stat_of(SEAM_STAT_BYTES_UPLOADED);
    OK(seam_replay(recording));
    OK(seam_finish(device));
    CHECK_EQ(stat_of(SEAM_STAT_BYTES_UPLOADED) - up, BYTES / 2);
    for (uint32_t i = 0; i < WORDS; i++)
        CHECK_EQ(out.at[i], i % 8 < 4 ? 0x01010101 : i);
    CHECK_BYTES(data.at, out.at, BYTES);
}

static void scratch_memory_and_patterns_live_with_the_recording(void)
{
    seam_kernel *kernel = new_kernel(&conformance_step_kernel);
    array keys = new_array(301, SEAM_MIRROR), count = new_array(1, 0);
    seam_span odd = seam_range(keys.buffer, 4, 1200);
    seam_recording *recording = begin_recording();
    OK(seam_fill(odd, (uint32_t[]){30, 10, 20}, 12));
    OK(try_step(kernel, seam_writes(odd), odd, 1));
    OK(seam_sort_unique(odd, count.all));
    OK(seam_record_end(recording));
    for (int round = 0; round < 2; round++) {
        OK(seam_device_trim(device));
        OK(seam_fill(new_array(300, SEAM_DEVICE_ONLY).all, "\xff", 1));
        count.at[0] = 300;
        OK(seam_replay(recording));
        OK(seam_finish(device));
        CHECK_EQ(count.at[0], 3);
        CHECK_WORDS(keys.at + 1, 3, 31, 30);
    }
}

static void a_released_buffer_is_refused(void)
{
    array from = new_ramp(WORDS, 0, 1), to = new_array(WORDS, 0);
    seam_buffer_set_label(from.buffer, "source");
    seam_recording *recording = begin_recording();
    OK(seam_copy(to.all, from.all));
    OK(seam_record_end(recording));
    OK(seam_replay(recording));
    release(from.buffer);
    REFUSED(seam_replay(recording), SEAM_ERROR_INVALID, "\"source\" has been released");
    OK(seam_finish(device));
    CHECK_WORDS(to.at, WORDS, 1, 1);
}

static void mistakes_leave_the_recording_whole(void)
{
    seam_kernel *kernel = new_kernel(&conformance_step_kernel);
    array data = new_ramp(WORDS, 0, 0);
    seam_recording *recording = begin_recording(), *second;
    seam_arg use = seam_writes(data.all);
    seam_binding binding;
    seam_scope *scope;
    REFUSED(seam_record_begin(device, &second), SEAM_ERROR_BUSY, "already");
    REFUSED(seam_replay(recording), SEAM_ERROR_INVALID, "seam_record_end");
    REFUSED(seam_native_begin(device, &use, 1, &binding, &scope), SEAM_ERROR_BUSY, "recording");
    if (!runs_on("cpu")) // a C function does not tell what it takes
        REFUSED(seam_dispatch(kernel, seam_grid1(1), &use, 1), SEAM_ERROR_INVALID, "arguments");
    OK(try_step(kernel, use, data.all, 2));
    OK(seam_record_end(recording));
    REFUSED(seam_record_end(recording), SEAM_ERROR_INVALID, "already");
    OK(seam_replay(recording));
    OK(seam_finish(device));
    CHECK_WORDS(data.at, WORDS, 2, 3);
}

static const test_case cases[] = {
    CASE(each_replay_moves_one_input_and_one_result, ONCE),
    CASE(variables_are_read_at_each_replay, ONCE),
    CASE(only_what_is_read_first_is_uploaded, ONCE),
    CASE(scratch_memory_and_patterns_live_with_the_recording, ONCE),
    CASE(a_released_buffer_is_refused, ONCE),
    CASE(mistakes_leave_the_recording_whole, ONCE),
};
TOPIC(replay, cases);
