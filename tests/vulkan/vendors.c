// The rules that vendors' drivers have beyond the specification, each on the model that keeps it.
#include "backends/vulkan/vendors.h"
#include "rig.h"

#include <memseam/inspect.h>
#include <memseam/passes.h>
#include <sys/mman.h>
#include <unistd.h>

// The bytes on both sides belong to someone who stores to them while the work is in flight.
static seam_reason add_beside_neighbours(size_t lead, size_t size, seam_flags flags)
{
    unsigned char *block = seam_host_alloc(SM_MIB), *data = block + 4096 + lead;
    seam_kernel *add = make_kernel(device, &add_shader);
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(device, data, size, flags, &buffer));
    seam_reason reason = seam_buffer_reason(buffer);
    queue_add(add, seam_all(buffer), 5);
    assert_ok(seam_submit(device, NULL));
    data[-1] = data[size] = 77;
    assert_ok(seam_buffer_release(buffer));
    assert_words((const uint32_t *)(void *)data, size / 4, 5);
    assert_int_equal(data[-1], 77);
    assert_int_equal(data[size], 77);
    seam_kernel_release(add);
    seam_host_free(block);
    return reason;
}

static void stores_beside_a_buffer_survive(void **state)
{
    (void)state;
    if (!on_model("intel"))
        skip();
    assert_int_equal(add_beside_neighbours(64, 128, 0), SEAM_REASON_UNIFIED);
    assert_int_equal(add_beside_neighbours(16, 128, 0), SEAM_REASON_ADDRESS);
    assert_int_equal(add_beside_neighbours(64, 100, 0), SEAM_REASON_SIZE);
}

static void pinned_lines_are_whole(void **state)
{
    (void)state;
    if (!on_model("intel"))
        skip();
    unsigned char *block = seam_host_alloc(SM_MIB);
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(device, block + 16, 4096, SEAM_MIRROR | SEAM_PIN, &buffer));
    assert_non_null(strstr(seam_buffer_explain(buffer), "multiples of 64"));
    assert_ok(seam_buffer_release(buffer));
    seam_host_free(block);
}

static void read_only_or_padded_memory_needs_no_whole_lines(void **state)
{
    (void)state;
    if (!on_model("intel"))
        skip();
    unsigned char *block = seam_host_alloc(100);
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(device, block + 16, 20, SEAM_READ_ONLY | SEAM_IN_PLACE, &buffer));
    assert_ok(seam_buffer_release(buffer));
    assert_ok(seam_buffer_wrap(device, block, 100, SEAM_IN_PLACE, &buffer));
    assert_ok(seam_buffer_release(buffer));
    seam_host_free(block);
    assert_true(sm_vk_choose_rules(0x8086, SEAM_DEVICE_KIND_INTEGRATED).largest_import < UINT64_C(1)
                                                                                             << 32);
}

static void check_tracked(seam_buffer *buffer)
{
    seam_buffer *copy = make_buffer(device, seam_buffer_size(buffer), SEAM_DEVICE_ONLY);
    unsigned char *data = memset(seam_buffer_data(buffer), 1, seam_buffer_size(buffer));
    for (size_t round = 0; round < 3; round++) {
        uint64_t before = seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED);
        data[SM_MIB * round]++;
        assert_ok(seam_copy(seam_all(copy), seam_all(buffer)));
        assert_ok(seam_finish(device));
        if (round > 0)
            assert_in_range(seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED) - before, 1,
                            64 * SM_KIB);
    }
    assert_ok(seam_buffer_release(copy));
    assert_ok(seam_buffer_release(buffer));
}

static void tracking_sees_only_the_hosts_writes(void **state)
{
    (void)state;
    if (!on_model("amd") || seam_tracking_problem())
        skip();
    check_tracked(make_buffer(device, 4 * SM_MIB, SEAM_TRACK));
    void *data = seam_host_alloc(4 * SM_MIB);
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(device, data, 4 * SM_MIB, SEAM_TRACK | SEAM_PIN, &buffer));
    check_tracked(buffer);
    seam_host_free(data);
}

static void protecting_a_read_only_buffer_loses_no_device(void **state)
{
    (void)state;
    if (!on_model("amd"))
        skip();
    void *data = memset(seam_host_alloc(SM_MIB), 3, SM_MIB);
    seam_buffer *buffer, *copy = make_buffer(device, SM_MIB, 0);
    assert_ok(seam_buffer_wrap(device, data, SM_MIB, SEAM_READ_ONLY | SEAM_PIN, &buffer));
    assert_int_equal(mprotect(data, SM_MIB, PROT_READ), 0);
    assert_ok(seam_copy(seam_all(copy), seam_all(buffer)));
    assert_span(seam_all(copy), 0x03030303);
    assert_ok(seam_buffer_release(buffer));
    assert_ok(seam_buffer_release(copy));
    seam_host_free(data);
}

static seam_status share_mapping_of(int fd)
{
    assert_int_equal(ftruncate(fd, 8192), 0);
    void *data = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    seam_buffer *buffer;
    seam_status status = seam_buffer_wrap(device, data, 8192, SEAM_IN_PLACE, &buffer);
    assert_ok(seam_buffer_release(buffer));
    munmap(data, 8192);
    close(fd);
    return status;
}

static void nvidia_is_offered_shared_memory_but_no_file(void **state)
{
    (void)state;
    if (!on_model("discrete"))
        skip();
    char path[] = "mapped-XXXXXX";
    int file = mkstemp(path);
    unlink(path);
    assert_refused(share_mapping_of(file), SEAM_ERROR_NOT_SHARED, "shared mapping of a file");
    assert_ok(share_mapping_of(memfd_create("shared", MFD_CLOEXEC)));
}

// The model's only cached memory is the one that needs invalidating.
static void downloads_read_cached_memory(void **state)
{
    (void)state;
    if (!on_model("mali"))
        skip();
    void *data = seam_host_alloc(SM_MIB);
    seam_kernel *add = make_kernel(device, &add_shader);
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(device, memset(data, 1, SM_MIB), SM_MIB, 0, &buffer));
    assert_int_equal(seam_buffer_reason(buffer), SEAM_REASON_NO_IMPORT);
    long before = model->invalidations;
    queue_add(add, seam_all(buffer), 2);
    assert_ok(seam_buffer_release(buffer));
    assert_words(data, SM_MIB / 4, 0x01010103);
    assert_true(model->invalidations > before);
    seam_kernel_release(add);
    seam_host_free(data);
}

// Converts planes of bytes to `layout`, which fills a buffer, and gives the count of copy commands.
static long convert_to(seam_layout layout)
{
    size_t size = seam_layout_size(layout), width = layout.width, area = width * layout.height;
    unsigned char *data = memset(seam_host_alloc(SM_MIB), 0xEE, SM_MIB);
    seam_buffer *to, *from = make_buffer(device, 3 * area, SEAM_IN_PLACE);
    unsigned char *planes = seam_buffer_data(from);
    for (size_t i = 0; i < 3 * area; i++)
        planes[i] = (unsigned char)(i % 199);
    assert_ok(seam_buffer_wrap(device, data, size, SEAM_IN_PLACE, &to));
    long before = model->copies;
    assert_ok(seam_convert(seam_all(to), layout, seam_all(from),
                           seam_planar(SEAM_ELEMENT_U8, width, layout.height, 3)));
    assert_ok(seam_buffer_release(to));
    for (size_t i = 0; i < 3 * area; i++) {
        ptrdiff_t at = (ptrdiff_t)layout.offset + (ptrdiff_t)(i % width) * layout.x_stride +
                       (ptrdiff_t)(i % area / width) * layout.y_stride +
                       (ptrdiff_t)(i / area) * layout.channel_stride;
        assert_int_equal(data[at], i % 199);
        data[at] = 0xEE;
    }
    assert_words((const uint32_t *)(void *)data, size / 4 + 2, 0xEEEEEEEE);
    assert_ok(seam_buffer_release(from));
    seam_host_free(data);
    return model->copies - before;
}

// A kernel would rewrite the whole word, with the neighbour's bytes in it.
static void a_last_partial_word_is_stored_by_a_copy(void **state)
{
    (void)state;
    if (!on_model("lavapipe"))
        skip();
    assert_int_equal(convert_to(seam_interleaved(SEAM_ELEMENT_U8, 100, 7, 3)), 0);
    for (size_t width = 101; width <= 103; width++) {
        seam_layout layout = seam_interleaved(SEAM_ELEMENT_U8, width, 7, 3);
        assert_int_equal(convert_to(layout), 2);
        layout.offset = 6 * (size_t)layout.y_stride;
        layout.y_stride = -layout.y_stride;
        assert_int_equal(convert_to(layout), 2);
        layout = seam_planar(SEAM_ELEMENT_U8, width, 7, 3);
        layout.channel_stride += 1000;
        assert_in_range(convert_to(layout), 2, 6);
    }
}

int run_vendor_tests(void)
{
    const struct CMUnitTest vendors[] = {
        cmocka_unit_test(stores_beside_a_buffer_survive),
        cmocka_unit_test(pinned_lines_are_whole),
        cmocka_unit_test(read_only_or_padded_memory_needs_no_whole_lines),
        cmocka_unit_test(tracking_sees_only_the_hosts_writes),
        cmocka_unit_test(protecting_a_read_only_buffer_loses_no_device),
        cmocka_unit_test(nvidia_is_offered_shared_memory_but_no_file),
        cmocka_unit_test(downloads_read_cached_memory),
        cmocka_unit_test(a_last_partial_word_is_stored_by_a_copy),
    };
    return cmocka_run_group_tests(vendors, NULL, NULL);
}
