// Barriers, recycling, transfer queues and a lost device. Most need the model to count or to fail.
#include "rig.h"

static void need_model(void)
{
    if (!model)
        skip();
}

static void barriers_part_only_conflicts(void **state)
{
    (void)state;
    need_model();
    seam_kernel *add = make_kernel(device, &add_shader);
    seam_buffer *buffer = make_buffer(device, 16 * 256, SEAM_DEVICE_ONLY);
    queue_add(add, seam_all(buffer), 1);
    assert_ok(seam_finish(device));

    long before = model->barriers;
    for (size_t i = 0; i < 16; i++)
        queue_add(add, seam_range(buffer, i * 256, 256), 1);
    assert_int_equal(model->barriers - before, 0);
    for (size_t i = 0; i < 5; i++)
        queue_add(add, seam_all(buffer), 1);
    assert_int_equal(model->barriers - before, 5);
    assert_span(seam_all(buffer), 7);
    assert_ok(seam_buffer_release(buffer));
    seam_kernel_release(add);
}

static void a_long_sequence_needs_no_wait(void **state)
{
    (void)state;
    seam_kernel *add = make_kernel(device, &add_shader);
    seam_buffer *buffer = make_buffer(device, 64, 0);
    for (int i = 0; i < 1500; i++)
        queue_add(add, seam_all(buffer), 1);
    assert_span(seam_all(buffer), 1500);
    assert_ok(seam_buffer_release(buffer));
    seam_kernel_release(add);
}

static long objects_made(void)
{
    return model->command_pools + model->descriptor_pools + model->fences;
}

static void objects_are_recycled(void **state)
{
    (void)state;
    need_model();
    seam_kernel *add = make_kernel(device, &add_shader);
    seam_buffer *buffer = make_buffer(device, 64, SEAM_MIRROR);
    long settled = 0;
    for (int round = 0; round < 200; round++) {
        settled = round == 20 ? objects_made() : settled;
        queue_add(add, seam_all(buffer), 1);
        assert_ok(seam_finish(device));
    }
    assert_int_equal(objects_made(), settled);
    assert_span(seam_all(buffer), 200);
    assert_ok(seam_buffer_release(buffer));
    seam_kernel_release(add);
}

static void large_transfers_use_both_transfer_queues(void **state)
{
    (void)state;
    if (model && !on_model("discrete"))
        skip();
    const size_t size = 24 * SM_MIB;
    uint32_t *words = seam_host_alloc(size);
    seam_kernel *add = make_kernel(device, &add_shader);
    const seam_flags ways[] = {SEAM_MIRROR, SEAM_MIRROR | SEAM_PIN};
    for (size_t i = 0; i < SM_COUNT(ways); i++) {
        long up = model ? model->queue_submissions[1] : 0;
        long down = model ? model->queue_submissions[2] : 0;
        uint64_t staged = seam_device_stat(device, SEAM_STAT_BYTES_STAGED);
        seam_buffer *buffer;
        memset(words, 3, size);
        assert_ok(seam_buffer_wrap(device, words, size, ways[i], &buffer));
        for (size_t at = 0; at < size; at += 4 * SM_MIB)
            queue_add(add, seam_range(buffer, at, 4 * SM_MIB), 1);
        assert_ok(seam_buffer_release(buffer));
        assert_words(words, size / 4, 0x03030304);
        if (!model)
            continue;
        assert_true(model->queue_submissions[1] > up && model->queue_submissions[2] > down);
        staged = seam_device_stat(device, SEAM_STAT_BYTES_STAGED) - staged;
        assert_int_equal(staged, ways[i] & SEAM_PIN ? 0 : 2 * size);
    }
    seam_kernel_release(add);
    seam_host_free(words);
}

// The validation layer reports whatever closing such a device leaves behind.
static void assert_lost(atomic_int *failing, VkResult result, const char *text)
{
    seam_device *doomed;
    assert_ok(seam_device_open(which_device, &doomed));
    seam_kernel *add = make_kernel(doomed, &add_shader);
    seam_buffer *buffer = make_buffer(doomed, 4096, 0);
    queue_add(add, seam_all(buffer), 1);
    assert_ok(seam_submit(doomed, NULL));
    queue_add(add, seam_all(buffer), 1);

    *failing = result;
    seam_status status = seam_finish(doomed);
    *failing = VK_SUCCESS;
    assert_refused(status, SEAM_ERROR_DEVICE_LOST, text);
    assert_refused(seam_finish(doomed), SEAM_ERROR_DEVICE_LOST, "");
    assert_refused(seam_host_access(seam_all(buffer), SEAM_ACCESS_READ, NULL),
                   SEAM_ERROR_DEVICE_LOST, "");
    seam_buffer_release(buffer);
    seam_kernel_release(add);
    seam_device_close(doomed);
}

static void a_lost_device_gives_errors(void **state)
{
    (void)state;
    need_model();
    long allocations = model->allocations;
    assert_lost(&model->wait_result, VK_ERROR_DEVICE_LOST, "VK_ERROR_DEVICE_LOST");
    assert_lost(&model->submit_result, VK_ERROR_DEVICE_LOST, "VK_ERROR_DEVICE_LOST");
    assert_lost(&model->submit_result, VK_ERROR_OUT_OF_DEVICE_MEMORY, "work was dropped");
    assert_int_equal(model->allocations, allocations);
}

int run_work_tests(void)
{
    const struct CMUnitTest work[] = {
        cmocka_unit_test(barriers_part_only_conflicts),
        cmocka_unit_test(a_long_sequence_needs_no_wait),
        cmocka_unit_test(objects_are_recycled),
        cmocka_unit_test(large_transfers_use_both_transfer_queues),
        cmocka_unit_test(a_lost_device_gives_errors),
    };
    return cmocka_run_group_tests(work, NULL, NULL);
}
