// Work that is encoded into a command buffer which the app commits.
#include "rig.h"

#include <unistd.h>

#define PAGE_FAULT 3 // an MTLCommandBufferError

static void results_wait_for_the_owners_commit(void **state)
{
    float *values = seam_host_alloc(BYTES);
    set_ramp(values, COUNT, 0);
    seam_buffer *buffer;
    OK(seam_buffer_wrap(rig.device, values, BYTES, flags_of(state), &buffer));
    void *commands = metal_owner_command_buffer(&rig.owner);
    seam_ticket ticket = encode_add(commands, buffer, 25);

    EXPECT(SEAM_ERROR_NOT_COMMITTED, seam_wait(rig.device, ticket, SEAM_FOREVER));
    EXPECT(SEAM_ERROR_NOT_COMMITTED, seam_wait(rig.device, ticket, 0));
    EXPECT(SEAM_ERROR_NOT_COMMITTED, seam_host_access(seam_all(buffer), SEAM_ACCESS_READ, NULL));
    EXPECT(SEAM_ERROR_NOT_COMMITTED, add(seam_all(buffer), 1000));
    EXPECT(SEAM_ERROR_NOT_COMMITTED, seam_buffer_release(buffer));
    METAL_GET(void, commands, "enqueue");
    EXPECT(SEAM_ERROR_NOT_COMMITTED, seam_wait(rig.device, ticket, SEAM_FOREVER));
    assert_ramp(values, COUNT, 0);

    commit_and_release(commands);
    OK(seam_wait(rig.device, ticket, SEAM_FOREVER));
    assert_ramp(values, COUNT, 25);
    OK(seam_buffer_release(buffer));
    seam_host_free(values);
}

static void a_result_is_refused_inside_the_scope(void **state)
{
    seam_buffer *buffer = make_ramp(flags_of(state));
    void *commands = metal_owner_command_buffer(&rig.owner);
    seam_scope *scope;
    OK(seam_metal_encode_begin(rig.device, commands, &scope));
    OK(add(seam_all(buffer), 2));
    EXPECT(SEAM_ERROR_NOT_COMMITTED, seam_host_access(seam_all(buffer), SEAM_ACCESS_READ, NULL));
    OK(seam_metal_encode_end(scope, NULL));
    commit_and_release(commands);
    check_and_release(buffer, 2);
}

static void finish_leaves_uncommitted_work_out(void **state)
{
    seam_buffer *theirs = make_ramp(flags_of(state)), *ours = make_ramp(flags_of(state));
    void *commands = metal_owner_command_buffer(&rig.owner);
    encode_add(commands, theirs, 1);
    OK(add(seam_all(ours), 2));
    OK(seam_finish(rig.device));
    assert_ramp(seam_buffer_data(ours), COUNT, 2);
    assert_int_equal(METAL_GET(unsigned long, commands, "status"), 0);

    commit_and_release(commands);
    OK(seam_finish(rig.device));
    assert_ramp(seam_buffer_data(theirs), COUNT, 1);
    OK(seam_buffer_release(theirs));
    OK(seam_buffer_release(ours));
}

// Nothing runs until all three are queued, and each step needs the one before.
static void it_runs_between_earlier_and_later_work(void **state)
{
    seam_buffer *first = make_ramp(flags_of(state)), *second = make_ramp(flags_of(state));
    seam_buffer *third = make_ramp(flags_of(state));
    void *commands = metal_owner_command_buffer(&rig.owner);
    seam_scope *scope;
    rig.model->hold();
    for (int i = 0; i < 100; i++)
        OK(add(seam_all(first), 1));
    OK(seam_metal_encode_begin(rig.device, commands, &scope));
    OK(seam_copy(seam_all(second), seam_all(first)));
    for (int i = 0; i < 100; i++)
        OK(add(seam_all(second), 1));
    OK(seam_metal_encode_end(scope, NULL));
    commit_and_release(commands);
    OK(seam_copy(seam_all(third), seam_all(second)));
    OK(seam_submit(rig.device, NULL));
    rig.model->resume();
    check_and_release(third, 200);
    check_and_release(second, 200);
    check_and_release(first, 100);
}

// Two custom layers of one model.
static void two_scopes_share_a_command_buffer(void **state)
{
    seam_buffer *buffer = make_ramp(flags_of(state));
    void *commands = metal_owner_command_buffer(&rig.owner);
    seam_ticket first = encode_add(commands, buffer, 1);
    seam_ticket second = encode_add(commands, buffer, 10);
    EXPECT(SEAM_ERROR_NOT_COMMITTED, seam_wait(rig.device, first, 0));
    commit_and_release(commands);
    OK(seam_wait(rig.device, first, SEAM_FOREVER));
    OK(seam_wait(rig.device, second, SEAM_FOREVER));
    assert_ramp(seam_buffer_data(buffer), COUNT, 11);
    OK(seam_buffer_release(buffer));
}

static void command_buffers_are_committed_in_any_order(void **state)
{
    seam_buffer *early = make_ramp(flags_of(state)), *late = make_ramp(flags_of(state));
    void *first = metal_owner_command_buffer(&rig.owner);
    void *second = metal_owner_command_buffer(&rig.owner);
    seam_scope *scope;
    encode_add(first, early, 1);
    OK(seam_metal_encode_begin(rig.device, second, &scope));
    EXPECT(SEAM_ERROR_NOT_COMMITTED, add(seam_all(early), 1000));
    OK(add(seam_all(late), 2));
    seam_ticket ticket;
    OK(seam_metal_encode_end(scope, &ticket));
    commit_and_release(second);
    OK(seam_wait(rig.device, ticket, SEAM_FOREVER));
    assert_ramp(seam_buffer_data(late), COUNT, 2);
    commit_and_release(first);
    check_and_release(early, 1);
    OK(seam_buffer_release(late));
}

static void the_owner_encodes_between_our_calls(void **state)
{
    (void)state;
    float values[COUNT];
    set_ramp(values, COUNT, 0);
    void *input = metal_owner_buffer(&rig.owner, METAL_SHARED, values, BYTES);
    void *output = metal_owner_buffer(&rig.owner, METAL_SHARED, NULL, BYTES);
    void *native = metal_owner_buffer(&rig.owner, METAL_PRIVATE, NULL, BYTES);
    void *commands = metal_owner_command_buffer(&rig.owner);
    seam_buffer *buffer;
    seam_scope *scope;
    OK(seam_metal_buffer_adopt(rig.device, native, 0, &buffer));
    owner_copy(commands, native, input, BYTES);
    OK(seam_metal_encode_begin(rig.device, commands, &scope));
    OK(add(seam_all(buffer), 6));
    owner_copy(commands, output, native, BYTES);
    OK(add(seam_all(buffer), 6));
    OK(seam_metal_encode_end(scope, NULL));
    metal_commit(commands);
    assert_int_equal(metal_wait(commands), METAL_STATUS_COMPLETED);
    assert_ramp(METAL_GET(float *, output, "contents"), COUNT, 6);
    OK(seam_buffer_release(buffer));
    metal_release(commands);
    metal_release(native);
    metal_release(output);
    metal_release(input);
}

static void *unretaining_command_buffer(void)
{
    void *pool = metal_pool_push();
    void *commands = METAL_GET(void *, rig.owner.queue, "commandBufferWithUnretainedReferences");
    METAL_GET(void *, commands, "retain");
    metal_pool_pop(pool);
    return commands;
}

// The model fails if anything that the command buffer uses dies before it has run.
static void unretained_references_are_kept_alive(void **state)
{
    seam_buffer *source = make_ramp(flags_of(state)), *target = make_ramp(flags_of(state));
    void *commands = unretaining_command_buffer();
    seam_scope *scope;
    rig.model->hold();
    OK(add(seam_all(source), 1));
    OK(seam_metal_encode_begin(rig.device, commands, &scope));
    OK(add(seam_all(source), 2));
    OK(seam_copy(seam_all(target), seam_all(source)));
    OK(seam_metal_encode_end(scope, NULL));
    seam_kernel_release(rig.add);
    rig.add = NULL;
    OK(seam_buffer_release(source));
    rig.model->resume();
    OK(seam_finish(rig.device));
    OK(seam_device_trim(rig.device));
    commit_and_release(commands);
    check_and_release(target, 3);
}

// It signals no event, and later work of ours waits for it.
static void a_failed_command_buffer_hangs_nothing(void **state)
{
    seam_buffer *buffer = make_ramp(flags_of(state));
    void *commands = metal_owner_command_buffer(&rig.owner);
    seam_ticket ticket = encode_add(commands, buffer, 1);
    rig.model->hold();
    rig.model->fail_next_commit(PAGE_FAULT);
    commit_and_release(commands);
    OK(add(seam_all(buffer), 1));
    OK(seam_submit(rig.device, NULL));
    rig.model->resume();
    REFUSED(SEAM_ERROR_DEVICE_LOST, "MTLCommandBufferError 3",
            seam_wait(rig.device, ticket, SEAM_FOREVER));
    EXPECT(SEAM_ERROR_DEVICE_LOST, seam_finish(rig.device));
    EXPECT(SEAM_ERROR_DEVICE_LOST, seam_host_access(seam_all(buffer), SEAM_ACCESS_READ, NULL));
    seam_buffer_release(buffer);
}

static void *close_with_work_in(void *commands, seam_flags flags)
{
    seam_buffer *buffer = make_ramp(flags);
    encode_add(commands, buffer, 1);
    OK(seam_buffer_release(buffer));
    rig_use(NULL);
    return commands;
}

static void closing_does_not_wait_for_a_commit_that_never_comes(void **state)
{
    metal_release(close_with_work_in(metal_owner_command_buffer(&rig.owner), flags_of(state)));
}

static void the_owner_may_commit_after_the_close(void **state)
{
    void *commands = close_with_work_in(unretaining_command_buffer(), flags_of(state));
    metal_commit(commands);
    assert_int_equal(metal_wait(commands), METAL_STATUS_COMPLETED);
    metal_release(commands);
}

static void a_commit_inside_the_scope_ends_the_encoding(void **state)
{
    seam_buffer *buffer = make_ramp(flags_of(state));
    void *commands = metal_owner_command_buffer(&rig.owner);
    seam_scope *scope;
    OK(seam_metal_encode_begin(rig.device, commands, &scope));
    OK(add(seam_all(buffer), 1));
    metal_commit(commands);
    REFUSED(SEAM_ERROR_INVALID, "committed", add(seam_all(buffer), 1000));
    OK(seam_metal_encode_end(scope, NULL));
    REFUSED(SEAM_ERROR_INVALID, "committed", seam_metal_encode_begin(rig.device, commands, &scope));
    metal_release(commands);
    OK(add(seam_all(buffer), 1));
    check_and_release(buffer, 2);
}

static void it_may_come_from_the_adopted_queue(void **state)
{
    seam_device *device;
    OK(seam_metal_device_adopt(NULL, rig.owner.queue, &device));
    rig_use(device);
    seam_buffer *buffer = make_ramp(flags_of(state));
    void *commands = metal_owner_command_buffer(&rig.owner);
    OK(add(seam_all(buffer), 1));
    encode_add(commands, buffer, 10);
    commit_and_release(commands);
    OK(add(seam_all(buffer), 100));

    // In this place it would wait for work that is behind it.
    seam_scope *scope;
    commands = metal_owner_command_buffer(&rig.owner);
    METAL_GET(void, commands, "enqueue");
    REFUSED(SEAM_ERROR_INVALID, "enqueued", seam_metal_encode_begin(device, commands, &scope));
    commit_and_release(commands);
    check_and_release(buffer, 111);
}

// The owner's queue has 64 places, and nobody waits through memseam.
static void many_frames_hold_no_command_buffers(void **state)
{
    seam_buffer *buffer = make_ramp(flags_of(state));
    size_t early = 0;
    for (int frame = 1; frame <= 300; frame++) {
        void *commands = metal_owner_command_buffer(&rig.owner);
        encode_add(commands, buffer, 1);
        metal_commit(commands);
        metal_wait(commands);
        metal_release(commands);
        if (frame == 100)
            early = rig.model->live_objects();
    }
    assert_in_range(rig.model->live_objects(), 0, early + 8);
    check_and_release(buffer, 300);
}

static void a_dropped_command_buffer_leaks_nothing_if_no_handler_runs(void **state)
{
    rig.model->run_dropped_handlers(false);
    metal_release(close_with_work_in(unretaining_command_buffer(), flags_of(state)));
    rig.model->run_dropped_handlers(true);
}

static void mps_may_swap_the_command_buffer(void **state)
{
    seam_buffer *buffer = make_ramp(flags_of(state));
    void *commands = rig.model->mps_command_buffer(rig.owner.queue);
    for (int round = 1; round <= 2; round++) {
        seam_ticket ticket = encode_add(commands, buffer, 1);
        METAL_GET(void, commands, "commitAndContinue");
        OK(seam_wait(rig.device, ticket, SEAM_FOREVER));
    }
    metal_release(commands);
    check_and_release(buffer, 2);
}

// Nothing calls memseam after the commit.
static void callbacks_follow_a_later_commit(void **state)
{
    float *values = seam_host_alloc(BYTES);
    seam_buffer *wrapped, *allocated = make_ramp(flags_of(state));
    set_ramp(values, COUNT, 0);
    OK(seam_buffer_wrap(rig.device, values, BYTES, flags_of(state), &wrapped));
    void *commands = metal_owner_command_buffer(&rig.owner);
    const float *results = seam_buffer_data(allocated);
    receipt notified = {0}, retired = {0};
    encode_add(commands, wrapped, 1);
    OK(seam_notify(rig.device, encode_add(commands, allocated, 2), sign, &notified));
    seam_buffer_retire(wrapped, sign, &retired);
    OK(seam_finish(rig.device));
    assert_int_equal(notified.calls + retired.calls, 0);
    commit_and_release(commands);
    OK(await_receipt(&notified));
    OK(await_receipt(&retired));
    assert_ramp(results, COUNT, 2);
    assert_ramp(values, COUNT, 1);
    OK(seam_buffer_release(allocated));
    seam_host_free(values);
}

static void a_retired_buffer_outlives_the_close(void **state)
{
    float *values = seam_host_alloc(BYTES);
    seam_buffer *buffer;
    set_ramp(values, COUNT, 0);
    size_t objects = 2; // the owner's
    OK(seam_buffer_wrap(rig.device, values, BYTES, flags_of(state), &buffer));
    void *commands = metal_owner_command_buffer(&rig.owner);
    receipt retired = {0};
    encode_add(commands, buffer, 1);
    seam_buffer_retire(buffer, sign, &retired);
    rig_use(NULL);
    commit_and_release(commands);
    OK(await_receipt(&retired));
    assert_ramp(values, COUNT, 1);
    seam_host_free(values);
    for (int tries = 0; tries < 20000 && rig.model->live_objects() > objects; tries++)
        usleep(1000);
}

static void order_holds_without_shared_events(void **state)
{
    rig.model->set_sandboxed(true);
    it_runs_between_earlier_and_later_work(state);
    a_failed_command_buffer_hangs_nothing(state);
}

int run_external_command_tests(void)
{
    const struct CMUnitTest external[] = {
        BOTH_WAYS(results_wait_for_the_owners_commit),
        BOTH_WAYS(a_result_is_refused_inside_the_scope),
        BOTH_WAYS(finish_leaves_uncommitted_work_out),
        BOTH_WAYS(it_runs_between_earlier_and_later_work),
        BOTH_WAYS(two_scopes_share_a_command_buffer),
        BOTH_WAYS(command_buffers_are_committed_in_any_order),
        RIG_TEST(the_owner_encodes_between_our_calls),
        BOTH_WAYS(unretained_references_are_kept_alive),
        BOTH_WAYS(a_failed_command_buffer_hangs_nothing),
        BOTH_WAYS(closing_does_not_wait_for_a_commit_that_never_comes),
        BOTH_WAYS(the_owner_may_commit_after_the_close),
        BOTH_WAYS(a_commit_inside_the_scope_ends_the_encoding),
        BOTH_WAYS(it_may_come_from_the_adopted_queue),
        BOTH_WAYS(many_frames_hold_no_command_buffers),
        BOTH_WAYS(a_dropped_command_buffer_leaks_nothing_if_no_handler_runs),
        BOTH_WAYS(mps_may_swap_the_command_buffer),
        BOTH_WAYS(callbacks_follow_a_later_commit),
        BOTH_WAYS(a_retired_buffer_outlives_the_close),
        BOTH_WAYS(order_holds_without_shared_events),
    };
    return cmocka_run_group_tests(external, NULL, NULL);
}
