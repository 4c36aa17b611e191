// Command buffers that the system refuses, as iOS does for an app in the background.
#include "rig.h"

#include <pthread.h>
#include <string.h>

#define NOT_PERMITTED 7 // an MTLCommandBufferError
#define FAILS(call) REFUSED(SEAM_ERROR_NOT_PERMITTED, "background", call)

static seam_status try_read(seam_buffer *buffer)
{
    return seam_host_access(seam_all(buffer), SEAM_ACCESS_READ, NULL);
}

static seam_ticket submit(void)
{
    seam_ticket ticket;
    OK(seam_submit(rig.device, &ticket));
    return ticket;
}

static void the_device_and_other_buffers_survive(void **state)
{
    seam_buffer *lost = make_ramp(flags_of(state)), *unused = make_ramp(flags_of(state));
    rig.model->fail_next_commit(NOT_PERMITTED);
    OK(add(seam_all(lost), 1));
    FAILS(seam_finish(rig.device));
    FAILS(try_read(lost));
    OK(seam_finish(rig.device));
    OK(add(seam_all(unused), 2));
    OK(seam_finish(rig.device));
    check_and_release(unused, 2);

    FAILS(try_read(lost));
    set_ramp(seam_buffer_data(lost), COUNT, 10);
    OK(add(seam_all(lost), 1));
    OK(seam_finish(rig.device));
    check_and_release(lost, 11);
}

// Only the first command buffer is refused. The rest run, some on bytes that it did not write.
static void only_what_depends_on_it_fails(void **state)
{
    seam_buffer *first = make_ramp(flags_of(state)), *second = make_ramp(flags_of(state));
    seam_buffer *third = make_ramp(flags_of(state)), *apart = make_ramp(flags_of(state));
    seam_buffer *replaced = make_ramp(flags_of(state));
    rig.model->hold();
    rig.model->fail_next_commit(NOT_PERMITTED);
    OK(add(seam_all(first), 1));
    OK(add(seam_all(replaced), 1));
    seam_ticket refused = submit();
    OK(seam_copy(seam_all(second), seam_all(first)));
    seam_ticket dependent = submit();
    OK(add(seam_all(apart), 5));
    OK(seam_copy(seam_all(replaced), seam_all(apart)));
    seam_ticket independent = submit();
    rig.model->resume();
    check_and_release(apart, 5);
    OK(seam_copy(seam_all(third), seam_all(second))); // nothing has told of the failure yet

    FAILS(seam_wait(rig.device, refused, SEAM_FOREVER));
    FAILS(seam_wait(rig.device, refused, SEAM_FOREVER));
    FAILS(seam_wait(rig.device, dependent, SEAM_FOREVER));
    OK(seam_wait(rig.device, independent, SEAM_FOREVER));
    FAILS(seam_finish(rig.device));
    check_and_release(replaced, 5);
    seam_buffer *failed[] = {first, second, third};
    for (size_t i = 0; i < 3; i++) {
        FAILS(try_read(failed[i]));
        OK(seam_buffer_release(failed[i]));
    }
}

// The library sends each of these to the device once, or so it thought.
static void refused_uploads_are_sent_again(void **state)
{
    (void)state;
    static const seam_flags kinds[] = {SEAM_CONSTANT, SEAM_MANUAL, SEAM_TRACK};
    for (size_t size = BYTES; size <= 16 << 20; size *= 4096) { // the second takes a copy lane
        float *values = seam_host_alloc(size);
        set_ramp(values, size / sizeof *values, 3);
        for (size_t i = 0; i < 3; i++) {
            seam_buffer *input, *output;
            OK(seam_buffer_wrap(rig.device, values, size, kinds[i] | SEAM_MIRROR, &input));
            OK(seam_buffer_alloc(rig.device, size, 0, &output));
            OK(seam_fill(seam_all(output), "", 1));
            OK(seam_finish(rig.device));
            rig.model->fail_next_commit(NOT_PERMITTED);
            OK(seam_copy(seam_all(output), seam_all(input)));
            FAILS(seam_finish(rig.device));
            OK(seam_copy(seam_all(output), seam_all(input)));
            OK(seam_finish(rig.device));
            assert_int_equal(memcmp(seam_buffer_data(output), values, size), 0);
            OK(seam_buffer_release(input));
            OK(seam_buffer_release(output));
        }
        seam_host_free(values);
    }
}

static void refused_zeros_are_written_again(void **state)
{
    (void)state;
    seam_buffer *zeros, *output = make_ramp(0);
    OK(seam_buffer_alloc(rig.device, BYTES, SEAM_DEVICE_ONLY, &zeros));
    OK(seam_copy(seam_all(zeros), seam_all(output)));
    OK(seam_finish(rig.device));
    OK(seam_buffer_release(zeros)); // so that the next one gets used memory
    OK(seam_buffer_alloc(rig.device, BYTES, SEAM_DEVICE_ONLY, &zeros));
    rig.model->fail_next_commit(NOT_PERMITTED);
    OK(seam_copy(seam_all(output), seam_all(zeros)));
    FAILS(seam_finish(rig.device));
    OK(seam_copy(seam_all(output), seam_all(zeros)));
    OK(seam_finish(rig.device));
    assert_memory_equal(seam_buffer_data(output), (char[BYTES]){0}, BYTES);
    OK(seam_buffer_release(zeros));
    OK(seam_buffer_release(output));
}

static void a_refused_download_stores_nothing(void **state)
{
    (void)state;
    seam_buffer *asked = make_ramp(SEAM_MIRROR), *awaited = make_ramp(SEAM_MIRROR);
    OK(add(seam_all(asked), 1));
    OK(add(seam_all(awaited), 1));
    OK(seam_drain(rig.device));
    rig.model->set_background(true);
    FAILS(try_read(asked));
    assert_ramp(seam_buffer_data(asked), COUNT, 0);
    rig.model->set_background(false);
    check_and_release(asked, 1);

    rig.model->set_background(true);
    FAILS(seam_finish(rig.device));
    assert_ramp(seam_buffer_data(awaited), COUNT, 0);
    rig.model->set_background(false);
    OK(add(seam_all(awaited), 7));
    check_and_release(awaited, 7);
}

// The host cannot have written such a buffer behind the library's back.
static void lost_device_bytes_fail_their_readers_until_written(void **state)
{
    (void)state;
    seam_buffer *hidden, *ramp = make_ramp(0), *output = make_ramp(0);
    OK(seam_buffer_alloc(rig.device, BYTES, SEAM_DEVICE_ONLY, &hidden));
    rig.model->fail_next_commit(NOT_PERMITTED);
    OK(seam_copy(seam_all(hidden), seam_all(ramp)));
    FAILS(seam_finish(rig.device));
    OK(seam_copy(seam_all(output), seam_all(hidden)));
    FAILS(seam_finish(rig.device));
    OK(seam_copy(seam_all(hidden), seam_all(ramp)));
    OK(seam_copy(seam_all(output), seam_all(hidden)));
    OK(seam_finish(rig.device));
    check_and_release(output, 0);
    OK(seam_buffer_release(hidden));
    OK(seam_buffer_release(ramp));
}

static void a_release_tells_of_lost_results(void **state)
{
    float *values = seam_host_alloc(BYTES);
    seam_buffer *buffer;
    set_ramp(values, COUNT, 0);
    OK(seam_buffer_wrap(rig.device, values, BYTES, flags_of(state), &buffer));
    rig.model->fail_next_commit(NOT_PERMITTED);
    OK(add(seam_all(buffer), 1));
    FAILS(seam_buffer_release(buffer));
    assert_ramp(values, COUNT, 0);
    seam_host_free(values);
}

static void *finish_elsewhere(void *status)
{
    *(seam_status *)status = seam_finish(rig.device);
    return NULL;
}

static void the_thread_that_queued_it_is_told_too(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(0);
    seam_status status;
    pthread_t thread;
    rig.model->fail_next_commit(NOT_PERMITTED);
    OK(add(seam_all(buffer), 1));
    assert_int_equal(pthread_create(&thread, NULL, finish_elsewhere, &status), 0);
    pthread_join(thread, NULL);
    assert_int_equal(status, SEAM_ERROR_NOT_PERMITTED);
    FAILS(seam_finish(rig.device));
    OK(seam_finish(rig.device));
    OK(seam_buffer_release(buffer));
}

// Two frames are always in flight, and each goes on with the last one's scratch buffer.
static void a_pipeline_recovers_in_the_foreground(void **state)
{
    seam_buffer *scratch = make_ramp(flags_of(state));
    seam_ticket before = 0;
    int failures = 0;
    for (int frame = 0; frame < 40; frame++) {
        rig.model->set_background(frame >= 10 && frame < 20);
        OK(add(seam_all(scratch), 0));
        seam_ticket ticket = submit();
        seam_status status = seam_wait(rig.device, before, SEAM_FOREVER);
        failures += status == SEAM_ERROR_NOT_PERMITTED;
        if (frame < 10 || frame > 23)
            OK(status);
        before = ticket;
    }
    assert_in_range(failures, 9, 14);
    OK(seam_finish(rig.device));
    check_and_release(scratch, 0);
}

static void someone_elses_may_be_refused(void **state)
{
    seam_buffer *buffer = make_ramp(flags_of(state)), *copy = make_ramp(flags_of(state));
    void *commands = metal_owner_command_buffer(&rig.owner);
    seam_ticket ticket = encode_add(commands, buffer, 1);
    rig.model->hold();
    rig.model->fail_next_commit(NOT_PERMITTED);
    commit_and_release(commands);
    OK(seam_copy(seam_all(copy), seam_all(buffer)));
    rig.model->resume();
    FAILS(seam_wait(rig.device, ticket, SEAM_FOREVER));
    FAILS(try_read(copy));
    OK(seam_buffer_discard(copy));
    OK(try_read(copy));
    OK(seam_buffer_release(copy));

    set_ramp(seam_buffer_data(buffer), COUNT, 0);
    commands = metal_owner_command_buffer(&rig.owner);
    ticket = encode_add(commands, buffer, 4);
    commit_and_release(commands);
    OK(seam_wait(rig.device, ticket, SEAM_FOREVER));
    check_and_release(buffer, 4);
}

// As for Halide, which commits command buffers of its own inside a native scope.
static void a_scope_fails_with_a_command_buffer_that_its_user_showed(void **state)
{
    seam_buffer *buffer = make_ramp(flags_of(state));
    seam_arg use = seam_writes(seam_all(buffer));
    seam_binding binding;
    seam_scope *native, *external;
    void *commands = metal_owner_command_buffer(&rig.owner);
    OK(seam_native_begin(rig.device, &use, 1, &binding, &native));
    owner_fill(commands, seam_metal_buffer(&binding), binding.offset, binding.size, 0);
    OK(seam_metal_encode_begin(rig.device, commands, &external));
    OK(seam_metal_encode_end(external, NULL));
    rig.model->fail_next_commit(NOT_PERMITTED);
    commit_and_release(commands);
    OK(seam_native_end(native));
    FAILS(try_read(buffer));
    OK(seam_buffer_release(buffer));
}

// A commit is not enough: the work must have been scheduled.
static void prepared_work_runs_in_the_background(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(SEAM_IN_PLACE);
    for (int round = 1; round <= 10; round++) {
        OK(add(seam_all(buffer), 1));
        OK(seam_metal_prepare_for_background(rig.device));
        rig.model->set_background(true);
        OK(seam_finish(rig.device));
        rig.model->set_background(false);
    }
    assert_ramp(seam_buffer_data(buffer), COUNT, 10);
    rig.model->hold();
    OK(add(seam_all(buffer), 1));
    submit();
    rig.model->set_background(true);
    rig.model->resume();
    FAILS(seam_finish(rig.device));
    OK(seam_buffer_release(buffer));
}

enum {
    POOL = 6
};

static uint32_t next_random(uint32_t *state, uint32_t limit)
{
    *state = *state * 1664525 + 1013904223;
    return (*state >> 8) % limit;
}

// Fills are tried until the system lets them through.
static void start_afresh(seam_buffer *const *buffers, float *values)
{
    seam_status status = SEAM_ERROR_NOT_PERMITTED;
    rig.model->fail_next_commit(0);
    for (int tries = 0; tries < 3 && status != SEAM_OK; tries++) {
        for (size_t i = 0; i < POOL; i++)
            OK(seam_fill(seam_all(buffers[i]), &values[i], sizeof *values));
        status = seam_finish(rig.device);
    }
    OK(status);
}

// Whichever command buffers are refused, a read that succeeds finds the right bytes.
static void no_refusal_goes_unnoticed(void **state)
{
    (void)state;
    static const seam_flags kinds[POOL] = {0,
                                           SEAM_IN_PLACE,
                                           SEAM_MIRROR,
                                           SEAM_MIRROR | SEAM_MANUAL,
                                           SEAM_MIRROR | SEAM_TRACK,
                                           SEAM_DEVICE_ONLY};
    seam_buffer *buffers[POOL];
    float values[POOL] = {0};
    unsigned failures = 0, reads = 0;
    for (size_t i = 0; i < POOL; i++)
        OK(seam_buffer_alloc(rig.device, BYTES, kinds[i], &buffers[i]));
    for (uint32_t step = 0, random = 1; step < 6000; step++) {
        uint32_t action = next_random(&random, 16), a = next_random(&random, POOL),
                 b = next_random(&random, POOL - 1);
        seam_status status = SEAM_OK;
        float *data;
        if (action < 3) {
            OK(add(seam_all(buffers[a]), 1));
            values[a]++;
        } else if (action < 6 && a != b) {
            OK(seam_copy(seam_all(buffers[a]), seam_all(buffers[b])));
            values[a] = values[b];
        } else if (action < 8) {
            submit();
        } else if (action == 8) {
            void *commands = metal_owner_command_buffer(&rig.owner);
            encode_add(commands, buffers[a], 1);
            commit_and_release(commands);
            values[a]++;
        } else if (action == 9) {
            OK(seam_prefetch(seam_all(buffers[b]), a % 2 ? SEAM_TO_HOST : SEAM_TO_DEVICE));
        } else if (action == 10 && a < 3) {
            rig.model->fail_next_commit(NOT_PERMITTED);
        } else if (action == 11) {
            if ((status = seam_finish(rig.device)) == SEAM_OK && b < 3)
                assert_true(((float *)seam_buffer_data(buffers[b]))[COUNT - 1] == values[b]);
        } else if ((status = seam_host_access(seam_all(buffers[b]),
                                              action % 2 ? SEAM_ACCESS_READ : SEAM_ACCESS_WRITE,
                                              (void **)&data)) == SEAM_OK) {
            assert_true(data[0] == values[b] && data[COUNT - 1] == values[b]);
            reads++;
            if (action % 2 == 0)
                data[0] = data[COUNT - 1] = values[b] = (float)step;
        }
        if (status != SEAM_OK) {
            EXPECT(SEAM_ERROR_NOT_PERMITTED, status);
            start_afresh(buffers, values);
            failures++;
        }
    }
    assert_true(failures > 50 && reads > 1000);
    rig.model->fail_next_commit(0);
    for (size_t i = 0; i < POOL; i++)
        OK(seam_buffer_release(buffers[i]));
}

int run_background_tests(void)
{
    const struct CMUnitTest background[] = {
        BOTH_WAYS(the_device_and_other_buffers_survive),
        BOTH_WAYS(only_what_depends_on_it_fails),
        RIG_TEST(refused_uploads_are_sent_again),
        RIG_TEST(refused_zeros_are_written_again),
        RIG_TEST(a_refused_download_stores_nothing),
        RIG_TEST(lost_device_bytes_fail_their_readers_until_written),
        BOTH_WAYS(a_release_tells_of_lost_results),
        RIG_TEST(the_thread_that_queued_it_is_told_too),
        BOTH_WAYS(a_pipeline_recovers_in_the_foreground),
        BOTH_WAYS(someone_elses_may_be_refused),
        BOTH_WAYS(a_scope_fails_with_a_command_buffer_that_its_user_showed),
        RIG_TEST(no_refusal_goes_unnoticed),
        RIG_TEST(prepared_work_runs_in_the_background),
    };
    return cmocka_run_group_tests(background, NULL, NULL);
}
