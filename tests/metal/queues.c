// memseam's own command buffers: their number, their order and their failures.
#include "rig.h"

#include "backends/metal/driver.h"

#define TIMEOUT 2                    // an MTLCommandBufferError
#define UNTRACKED_PRIVATE (256 | 32) // MTLResourceOptions

// The other machines differ only in placement, so they get a shorter run.
static void frames_leave_no_objects_behind(void **state)
{
    (void)state;
    int frames = rig.apple ? 100000 : 3000;
    seam_buffer *buffer = make_ramp(0);
    size_t early = 0;
    for (int frame = 1; frame <= frames; frame++) {
        OK(add(seam_range(buffer, 0, 64), 1));
        OK(seam_finish(rig.device));
        if (frame == 1000)
            early = rig.model->live_objects();
    }
    assert_int_equal(rig.model->live_objects(), early);
    assert_ramp(seam_buffer_data(buffer), 16, (float)frames);
    OK(seam_buffer_release(buffer));
}

static void use_a_queue_of_64(void)
{
    seam_device *device;
    OK(seam_metal_device_adopt(rig.owner.device, rig.owner.queue, &device));
    rig_use(device);
}

static void submissions_without_a_wait_do_not_fill_the_queue(void **state)
{
    (void)state;
    use_a_queue_of_64();
    seam_buffer *buffer = make_ramp(0);
    for (int i = 0; i < 500; i++) {
        OK(add(seam_all(buffer), 1));
        OK(seam_submit(rig.device, NULL));
    }
    OK(seam_finish(rig.device));
    assert_ramp(seam_buffer_data(buffer), COUNT, 500);
    OK(seam_buffer_release(buffer));
}

static void a_long_sequence_starts_unasked(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(SEAM_IN_PLACE);
    size_t commits = rig.model->commits();
    for (int i = 0; i < 2000; i++)
        OK(add(seam_range(buffer, 0, 64), 1));
    assert_in_range(rig.model->commits() - commits, 1, 64);
    OK(seam_finish(rig.device));
    assert_ramp(seam_buffer_data(buffer), 16, 2000);
    OK(seam_buffer_release(buffer));
}

static void open_scopes_are_refused_before_they_fill_the_queue(void **state)
{
    (void)state;
    use_a_queue_of_64();
    seam_buffer *input = make_ramp(0), *other = make_ramp(0);
    seam_arg use = seam_reads(seam_all(input));
    seam_binding binding;
    seam_scope *scopes[SM_METAL_OPEN_SCOPES], *refused;
    for (size_t i = 0; i < SM_METAL_OPEN_SCOPES; i++)
        OK(seam_native_begin(rig.device, &use, 1, &binding, &scopes[i]));
    REFUSED(SEAM_ERROR_LIMIT, "End one",
            seam_native_begin(rig.device, &use, 1, &binding, &refused));
    OK(add(seam_all(other), 1));
    OK(seam_finish(rig.device));
    assert_ramp(seam_buffer_data(other), COUNT, 1);
    for (size_t i = 0; i < SM_METAL_OPEN_SCOPES; i++)
        OK(seam_native_end(scopes[i]));
    for (int i = 0; i < 300; i++) {
        OK(seam_native_begin(rig.device, &use, 1, &binding, &scopes[0]));
        OK(seam_native_end(scopes[0]));
    }
    OK(seam_buffer_release(input));
    OK(seam_buffer_release(other));
}

static void clear_in_a_scope(bool commit_it)
{
    seam_buffer *buffer = make_ramp(0);
    seam_arg use = seam_writes(seam_range(buffer, 64, 64));
    seam_binding binding;
    seam_scope *scope;
    OK(add(seam_all(buffer), 1));
    OK(seam_native_begin(rig.device, &use, 1, &binding, &scope));
    void *commands = seam_metal_scope_command_buffer(scope), *native = seam_metal_buffer(&binding);
    if (binding.address)
        assert_int_equal(binding.address,
                         METAL_GET(uint64_t, native, "gpuAddress") + binding.offset);
    assert_int_equal(binding.address != 0, rig.apple || rig.discrete);
    owner_fill(commands, native, binding.offset, binding.size, 0);
    if (commit_it)
        metal_commit(commands);
    OK(seam_native_end(scope));
    OK(add(seam_all(buffer), 2));
    OK(seam_finish(rig.device));
    const float *values = seam_buffer_data(buffer);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(values[i] == (i >= 16 && i < 32 ? 2 : (float)i + 3));
    OK(seam_buffer_release(buffer));
}

static void a_scope_runs_between_earlier_and_later_work(void **state)
{
    (void)state;
    clear_in_a_scope(false);
}

static void a_scope_that_its_user_commits_does_no_harm(void **state)
{
    (void)state;
    clear_in_a_scope(true);
}

// On a mirror the failed command buffer is an upload, which the work waits for.
static void a_failure_reaches_every_later_wait(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(0);
    rig.model->hold();
    rig.model->fail_next_commit(TIMEOUT);
    for (int i = 0; i < 3; i++) {
        OK(add(seam_all(buffer), 1));
        OK(seam_submit(rig.device, NULL));
    }
    rig.model->resume();
    REFUSED(SEAM_ERROR_DEVICE_LOST, "MTLCommandBufferError 2", seam_finish(rig.device));
    EXPECT(SEAM_ERROR_DEVICE_LOST, seam_host_access(seam_all(buffer), SEAM_ACCESS_READ, NULL));
    seam_buffer_release(buffer);
}

// The model runs a queue strictly in order, so it cannot show a missing wait. These count them.
static size_t waits;
static void (*send_wait)(id, SEL, id, uint64_t);

static void count_wait(id commands, SEL selector, id event, uint64_t value)
{
    waits++;
    send_wait(commands, selector, event, value);
}

static void start_counting(void)
{
    if (!send_wait)
        send_wait = sm_objc.encode_wait.send;
    sm_objc.encode_wait.send = count_wait;
    waits = 0;
}

static size_t waits_between_a_kernel_and_a_fill(seam_buffer *added, seam_buffer *filled)
{
    OK(seam_finish(rig.device));
    start_counting();
    OK(add(seam_all(added), 1));
    OK(add(seam_all(added), 1));
    OK(seam_fill(seam_all(filled), "", 1));
    OK(seam_finish(rig.device));
    return waits;
}

static size_t waits_between_submissions(seam_buffer *first, seam_buffer *second)
{
    OK(seam_finish(rig.device));
    start_counting();
    rig.model->hold();
    OK(add(seam_all(first), 1));
    OK(seam_submit(rig.device, NULL));
    OK(add(seam_all(second), 1));
    OK(seam_submit(rig.device, NULL));
    rig.model->resume();
    OK(seam_finish(rig.device));
    return waits;
}

static void hazards_that_metal_misses_get_a_barrier(void **state)
{
    (void)state;
    unsigned char *pages = seam_host_alloc(1 << 17);
    void *native = METAL_SEND(void *, (size_t, size_t), rig.owner.device,
                              "newBufferWithLength:options:", BYTES, UNTRACKED_PRIVATE);
    seam_buffer *first, *neighbour, *distant, *untracked;
    OK(seam_buffer_wrap(rig.device, pages, 64, SEAM_IN_PLACE, &first));
    OK(seam_buffer_wrap(rig.device, pages + 64, 64, SEAM_IN_PLACE, &neighbour));
    OK(seam_buffer_wrap(rig.device, pages + (1 << 16), 64, SEAM_IN_PLACE, &distant));
    OK(seam_metal_buffer_adopt(rig.device, native, 0, &untracked));
    assert_int_equal(waits_between_a_kernel_and_a_fill(first, first), 0);
    assert_int_equal(waits_between_a_kernel_and_a_fill(first, distant), 0);
    assert_int_equal(waits_between_a_kernel_and_a_fill(first, neighbour), 1);
    assert_int_equal(waits_between_a_kernel_and_a_fill(untracked, untracked), 1);
    assert_int_equal(waits_between_submissions(first, first), 0);
    assert_int_equal(waits_between_submissions(first, distant), 0);
    assert_int_equal(waits_between_submissions(first, neighbour), 1);
    assert_int_equal(waits_between_submissions(untracked, untracked), 1);
    OK(seam_buffer_release(first));
    OK(seam_buffer_release(neighbour));
    OK(seam_buffer_release(distant));
    OK(seam_buffer_release(untracked));
    metal_release(native);
    seam_host_free(pages);
}

static void plain_work_uses_no_event(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(SEAM_IN_PLACE);
    size_t before = rig.model->event_commands();
    assert_int_equal(waits_between_submissions(buffer, buffer), 0);
    assert_int_equal(rig.model->event_commands(), before);
    check_and_release(buffer, 2);
}

// The batch between the two is refused, and so waits for nothing.
static void each_batch_waits_for_a_foreign_one_by_itself(void **state)
{
    (void)state;
    seam_buffer *buffer = make_ramp(SEAM_IN_PLACE);
    void *gate = metal_owner_command_buffer(&rig.owner),
         *commands = metal_owner_command_buffer(&rig.owner);
    encode_add(commands, buffer, 1);
    METAL_GET(void, gate, "enqueue");
    commit_and_release(commands);
    rig.model->fail_next_commit(7);
    OK(seam_submit(rig.device, NULL));
    rig.model->live_objects();
    OK(add(seam_all(buffer), 10));
    OK(seam_submit(rig.device, NULL));
    rig.model->live_objects();
    assert_ramp(seam_buffer_data(buffer), COUNT, 0);
    commit_and_release(gate);
    check_and_release(buffer, 11);
}

int run_queue_tests(void)
{
    const struct CMUnitTest queues[] = {
        RIG_TEST(frames_leave_no_objects_behind),
        RIG_TEST(submissions_without_a_wait_do_not_fill_the_queue),
        RIG_TEST(a_long_sequence_starts_unasked),
        RIG_TEST(open_scopes_are_refused_before_they_fill_the_queue),
        RIG_TEST(a_scope_runs_between_earlier_and_later_work),
        RIG_TEST(a_scope_that_its_user_commits_does_no_harm),
        RIG_TEST(a_failure_reaches_every_later_wait),
        RIG_TEST(hazards_that_metal_misses_get_a_barrier),
        RIG_TEST(plain_work_uses_no_event),
        RIG_TEST(each_batch_waits_for_a_foreign_one_by_itself),
    };
    return cmocka_run_group_tests(queues, NULL, NULL);
}
