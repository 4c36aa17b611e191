// What is shared, and how many allocations it takes.
#include "rig.h"

#include <sys/mman.h>
#include <unistd.h>

static uint64_t bytes_moved(void)
{
    return seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED) +
           seam_device_stat(device, SEAM_STAT_BYTES_DOWNLOADED) +
           seam_device_stat(device, SEAM_STAT_BYTES_REALIGNED);
}

// Adds to the buffer twice, with a store by the host between, and releases it.
static void assert_shared(seam_buffer *buffer)
{
    if (seam_buffer_placement(buffer) != SEAM_PLACED_SHARED)
        fail_msg("%s", seam_buffer_explain(buffer));
    uint64_t before = bytes_moved();
    seam_kernel *add = make_kernel(device, &add_shader);
    size_t size = seam_buffer_size(buffer);
    for (uint32_t byte = 1; byte <= 2; byte++) {
        uint32_t *words = memset(seam_buffer_data(buffer), (int)byte, size);
        queue_add(add, seam_all(buffer), 5);
        assert_ok(seam_finish(device));
        assert_words(words, size / 4, 0x01010101 * byte + 5);
    }
    assert_ok(seam_buffer_release(buffer));
    assert_int_equal(bytes_moved(), before);
    seam_kernel_release(add);
}

// A discrete device shares only when it is told to.
static seam_flags sharing_flag(void)
{
    return model && !on_model("discrete") ? 0 : SEAM_IN_PLACE;
}

static void allocated_memory_moves_no_bytes(void **state)
{
    (void)state;
    assert_shared(make_buffer(device, 100, sharing_flag()));
    assert_shared(make_buffer(device, 2 * SM_MIB + 4, sharing_flag()));
}

static void aligned_host_memory_moves_no_bytes(void **state)
{
    (void)state;
    unsigned char *data = seam_host_alloc(SM_MIB);
    size_t lead = SM_MAX(seam_device_limit(device, SEAM_LIMIT_BINDING_ALIGNMENT), 4);
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(device, data + lead, 70004, sharing_flag(), &buffer));
    if (on_model("no-import") || on_model("non-coherent")) {
        assert_int_equal(seam_buffer_reason(buffer), SEAM_REASON_NO_IMPORT);
        assert_ok(seam_buffer_release(buffer));
    } else {
        assert_shared(buffer);
        assert_int_equal(data[lead - 1] | data[lead + 70004], 0);
    }
    seam_host_free(data);
}

// A GPU's driver must never be offered pages that it cannot lock for writing.
static void read_only_buffers_are_shared_where_that_is_safe(void **state)
{
    (void)state;
    if (on_model("no-import") || on_model("non-coherent"))
        skip();
    unsigned char *data = memset(seam_host_alloc(SM_MIB), 4, SM_MIB);
    seam_buffer *buffer, *copy = make_buffer(device, SM_MIB, 0);
    assert_ok(seam_buffer_wrap(device, data, SM_MIB, SEAM_READ_ONLY | SEAM_IN_PLACE, &buffer));
    assert_ok(seam_buffer_release(buffer));

    assert_int_equal(mprotect(data, SM_MIB, PROT_READ), 0);
    if (!is_software())
        assert_refused(
            seam_buffer_wrap(device, data, SM_MIB, SEAM_READ_ONLY | SEAM_IN_PLACE, &buffer),
            SEAM_ERROR_NOT_SHARED, "locks pages for writing");
    assert_ok(seam_buffer_wrap(device, data, SM_MIB, SEAM_READ_ONLY | SEAM_PIN, &buffer));
    assert_int_equal(seam_buffer_placement(buffer) == SEAM_PLACED_SHARED, is_software());
    assert_ok(seam_copy(seam_all(copy), seam_all(buffer)));
    assert_span(seam_all(copy), 0x04040404);
    assert_ok(seam_buffer_release(buffer));
    assert_ok(seam_buffer_release(copy));
    seam_host_free(data);
}

static void a_dmabuf_is_imported(void **state)
{
    (void)state;
    if (!on_model("no-import"))
        skip();
    int fd = memfd_create("frame", MFD_CLOEXEC);
    assert_int_equal(ftruncate(fd, 8192), 0);
    seam_buffer *buffer;
    assert_ok(seam_buffer_import_dmabuf(device, fd, 5004, 0, &buffer));
    seam_scope *scope;
    seam_binding binding;
    seam_arg use = seam_writes(seam_all(buffer));
    assert_ok(seam_native_begin(device, &use, 1, &binding, &scope));
    VkCommandBuffer commands;
    assert_ok(seam_vulkan_scope_commands(scope, &commands));
    VK(CmdFillBuffer)(commands, seam_vulkan_buffer(&binding), 0, 8, 6);
    assert_ok(seam_native_end(scope));
    assert_ok(seam_fill(seam_range(buffer, 8, 8), &(uint32_t){6}, 4));
    assert_ok(seam_copy(seam_range(buffer, 16, 16), seam_range(buffer, 0, 16)));
    assert_span(seam_range(buffer, 0, 32), 6);
    assert_ok(seam_finish(device));
    assert_shared(buffer);
    uint32_t ends[2];
    assert_int_equal(pread(fd, ends, sizeof ends, 5000), sizeof ends);
    assert_int_equal(ends[0], 0x02020207);
    assert_int_equal(ends[1], 0);
    assert_int_equal(close(fd), 0);
}

static long settled_allocations(void)
{
    assert_ok(seam_finish(device));
    assert_ok(seam_device_trim(device));
    return model ? model->allocations : 0;
}

static void release_all(seam_buffer **buffers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_ok(seam_buffer_release(buffers[i]));
}

// Every other one is then replaced, so that slots are reused. Each must keep its own bytes.
static void a_hundred_thousand_buffers(void **state)
{
    (void)state;
    if (model && !on_model("worst"))
        skip();
    static seam_buffer *buffers[100000];
    long before = settled_allocations();
    for (uint32_t step = 1; step <= 2; step++) {
        for (uint32_t i = 0; i < SM_COUNT(buffers); i += step) {
            assert_ok(seam_buffer_release(buffers[i]));
            buffers[i] = make_buffer(device, 4 + i % 7 * 100, SEAM_IN_PLACE);
            *(uint32_t *)seam_buffer_data(buffers[i]) = i;
        }
    }
    assert_true(!model || model->allocations - before < 64);

    seam_kernel *add = make_kernel(device, &add_shader);
    for (uint32_t i = 0; i < SM_COUNT(buffers); i += 999)
        queue_add(add, seam_range(buffers[i], 0, 4), 1);
    assert_ok(seam_finish(device));
    for (uint32_t i = 0; i < SM_COUNT(buffers); i++)
        assert_words(seam_buffer_data(buffers[i]), 1, i + (i % 999 == 0));
    release_all(buffers, SM_COUNT(buffers));
    seam_kernel_release(add);
    assert_int_equal(settled_allocations(), before);
}

static void imports_stop_well_before_the_allocation_limit(void **state)
{
    (void)state;
    if (!on_model("worst"))
        skip();
    static seam_buffer *buffers[5000];
    unsigned char *data = seam_host_alloc(256 * SM_COUNT(buffers));
    long before = settled_allocations();
    for (size_t i = 0; i < SM_COUNT(buffers); i++)
        assert_ok(seam_buffer_wrap(device, data + 256 * i, 256, 0, &buffers[i]));
    assert_in_range(model->allocations, 1024, 2048);
    seam_buffer *last = buffers[SM_COUNT(buffers) - 1];
    assert_int_equal(seam_buffer_placement(buffers[0]), SEAM_PLACED_SHARED);
    assert_int_equal(seam_buffer_reason(last), SEAM_REASON_IMPORT_REFUSED);
    assert_non_null(strstr(seam_buffer_explain(last), "4096 allocations"));

    assert_ok(seam_fill(seam_all(last), &(uint32_t){8}, 4));
    assert_span(seam_all(last), 8);
    release_all(buffers, SM_COUNT(buffers));
    seam_host_free(data);
    assert_int_equal(settled_allocations(), before);
}

static void running_out_of_memory_is_an_error(void **state)
{
    (void)state;
    if (!model)
        skip();
    seam_buffer *buffer;
    settled_allocations();
    model->allocate_result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
    seam_status status = seam_buffer_alloc(device, 1000, SEAM_DEVICE_ONLY, &buffer);
    model->allocate_result = VK_SUCCESS;
    assert_refused(status, SEAM_ERROR_NO_MEMORY, "VK_ERROR_OUT_OF_DEVICE_MEMORY");
    buffer = make_buffer(device, 1000, SEAM_DEVICE_ONLY);
    assert_span(seam_all(buffer), 0);
    assert_ok(seam_buffer_release(buffer));
}

int run_memory_tests(void)
{
    const struct CMUnitTest memory[] = {
        cmocka_unit_test(allocated_memory_moves_no_bytes),
        cmocka_unit_test(aligned_host_memory_moves_no_bytes),
        cmocka_unit_test(read_only_buffers_are_shared_where_that_is_safe),
        cmocka_unit_test(a_dmabuf_is_imported),
        cmocka_unit_test(a_hundred_thousand_buffers),
        cmocka_unit_test(imports_stop_well_before_the_allocation_limit),
        cmocka_unit_test(running_out_of_memory_is_an_error),
    };
    return cmocka_run_group_tests(memory, NULL, NULL);
}
