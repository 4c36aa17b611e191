// The caller's memory: locked, used in place, and copied by the caller's own CUDA calls.
#include "rig.h"

#include "os/pages.h"

#include <sys/mman.h>

static void *take_pages(size_t size)
{
    void *data = seam_host_alloc(size);
    assert_non_null(data);
    return data;
}

static bool is_registered(const void *data)
{
    unsigned type = 0;
    CUpointer_attribute name = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    assert_cuda(sm_cu.PointerGetAttributes(1, &name, (void *[]){&type}, (uintptr_t)data));
    return type == CU_MEMORYTYPE_HOST;
}

static void an_overlap_is_refused_and_the_callers_copy_works(void **state)
{
    const fixture *rig = *state;
    size_t page = sm_page_size(), count = page / sizeof(int);
    int *ints = take_pages(3 * page), *copy = take_pages(3 * page);
    seam_buffer *middle, *wider;
    assert_ok(seam_buffer_wrap(rig->device, ints + count, page, 0, &middle));
    assert_status(seam_buffer_wrap(rig->device, ints, 2 * page, 0, &wider), SEAM_ERROR_OVERLAP);
    queue_add(rig->add, seam_all(middle), 7);
    assert_ok(seam_finish(rig->device));

    CUdeviceptr own;
    assert_cuda(sm_cu.MemAlloc(&own, 3 * page));
    own_upload(rig, own, ints, 3 * page);
    own_download(rig, copy, own, 3 * page);
    assert_ints(copy, count, 0);
    assert_ints(copy + count, count, 7);
    assert_ints(copy + 2 * count, count, 0);
    assert_cuda(sm_cu.MemFree(own));
    assert_ok(seam_buffer_release(middle));
    seam_host_free(ints);
    seam_host_free(copy);
}

static void the_callers_own_download_reaches_the_device(void **state)
{
    const fixture *rig = *state;
    static const seam_flags flags[] = {0, SEAM_PIN, SEAM_IN_PLACE};
    size_t size = 4 * SM_MIB, count = size / sizeof(int);
    CUdeviceptr own;
    assert_cuda(sm_cu.MemAlloc(&own, size));
    assert_cuda(sm_cu.MemsetD32Async(own, 100, count, rig->stream));
    for (size_t i = 0; i < SM_COUNT(flags); i++) {
        int *ints = take_pages(size);
        seam_buffer *buffer;
        assert_ok(seam_buffer_wrap(rig->device, ints, size, flags[i], &buffer));
        queue_add(rig->add, seam_all(buffer), 1);
        assert_ok(seam_finish(rig->device));
        assert_ints(ints, count, 1);
        own_download(rig, ints, own, size);
        queue_add(rig->add, seam_all(buffer), 1);
        assert_ok(seam_buffer_release(buffer));
        assert_ints(ints, count, 101);
        assert_false(is_registered(ints));
        seam_host_free(ints);
    }
    assert_cuda(sm_cu.MemFree(own));
}

// Two arrays meet in the middle of a page, and each in turn is the first to be released.
static void check_neighbours(const fixture *rig, seam_flags flags)
{
    size_t size = SM_MIB + 1024, count = size / sizeof(int);
    for (size_t first = 0; first < 2; first++) {
        int *ints = take_pages(2 * size);
        seam_buffer *buffers[2];
        for (size_t i = 0; i < 2; i++) {
            assert_ok(seam_buffer_wrap(rig->device, ints + i * count, size, flags, &buffers[i]));
            queue_add(rig->add, seam_all(buffers[i]), 1);
        }
        assert_ok(seam_finish(rig->device));
        assert_ok(seam_buffer_release(buffers[first]));
        size_t last = 1 - first;
        queue_add(rig->add, seam_all(buffers[last]), 10);
        assert_ok(seam_buffer_release(buffers[last]));
        assert_ints(ints + first * count, count, 1);
        assert_ints(ints + last * count, count, 11);
        assert_false(is_registered(ints) || is_registered(ints + 2 * count - 1));
        seam_host_free(ints);
    }
}

static void pinned_neighbours_share_a_page(void **state)
{
    check_neighbours(*state, SEAM_PIN | SEAM_MIRROR);
}

static void neighbours_in_place_share_a_page(void **state)
{
    check_neighbours(*state, SEAM_IN_PLACE);
}

// The gather kernel reads whole words, so it must not be given these pages: it would fault.
static void scattered_edits_of_misaligned_pinned_memory_arrive(void **state)
{
    const fixture *rig = *state;
    size_t size = 8 * SM_MIB, count = size / sizeof(int), stride = 4099;
    int *pages = take_pages(size + sizeof(int)), *ints = pages + 1;
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(rig->device, ints, size, SEAM_PIN | SEAM_MANUAL, &buffer));
    queue_add(rig->add, seam_all(buffer), 1);
    for (size_t i = 0; i < count; i += stride) {
        seam_span one = seam_range(buffer, i * sizeof(int), sizeof(int));
        assert_ok(seam_host_access(one, SEAM_ACCESS_WRITE, NULL));
        ints[i] = 100;
    }
    queue_add(rig->add, seam_all(buffer), 1);
    assert_ok(seam_buffer_release(buffer));
    for (size_t i = 0; i < count; i++)
        assert_int_equal(ints[i], i % stride == 0 ? 101 : 2);
    assert_false(is_registered(ints));
    seam_host_free(pages);
}

static void the_callers_registration_is_left_alone(void **state)
{
    const fixture *rig = *state;
    int *ints = take_pages(SM_MIB);
    assert_cuda(sm_cu.MemHostRegister(ints, SM_MIB, 0));
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(rig->device, ints, SM_MIB, SEAM_PIN | SEAM_MIRROR, &buffer));
    queue_add(rig->add, seam_all(buffer), 3);
    assert_ok(seam_buffer_release(buffer));
    assert_ints(ints, SM_MIB / sizeof(int), 3);
    assert_cuda(sm_cu.MemHostUnregister(ints));
    seam_host_free(ints);
}

static void a_read_only_mapping_is_used_in_place(void **state)
{
    const fixture *rig = *state;
    size_t count = SM_MIB / sizeof(int);
    int *ints = take_pages(SM_MIB);
    set_ints(ints, count, 9);
    assert_int_equal(mprotect(ints, SM_MIB, PROT_READ), 0);
    seam_buffer *from, *to;
    assert_ok(seam_buffer_wrap(rig->device, ints, SM_MIB, SEAM_IN_PLACE | SEAM_READ_ONLY, &from));
    assert_ok(seam_buffer_alloc(rig->device, SM_MIB, 0, &to));
    assert_ok(seam_copy(seam_all(to), seam_all(from)));
    void *data;
    assert_ok(seam_host_access(seam_all(to), SEAM_ACCESS_READ, &data));
    assert_ints(data, count, 9);
    assert_ok(seam_buffer_release(from));
    assert_ok(seam_buffer_release(to));
    seam_host_free(ints);
}

// Both buffers start at odd addresses. The offsets make the two ends agree or differ modulo 16.
static void copies_and_fills_in_place_take_any_address(void **state)
{
    const fixture *rig = *state;
    if (is_coherent())
        skip(); // such a device shares only multiples of 16
    static const size_t lengths[] = {4, 12, 16, 52, 5 * SM_MIB + 4};
    size_t size = 6 * SM_MIB;
    unsigned char *source = take_pages(size), *target = take_pages(size),
                  *wanted = take_pages(size);
    for (size_t i = 0; i < size; i++)
        source[i] = (unsigned char)(i % 251);
    seam_buffer *from, *to;
    assert_ok(seam_buffer_wrap(rig->device, source + 3, size - 3, SEAM_IN_PLACE, &from));
    assert_ok(seam_buffer_wrap(rig->device, target + 1, size - 1, SEAM_IN_PLACE, &to));
    for (size_t i = 0; i < SM_COUNT(lengths); i++) {
        for (size_t offset = 0; offset < 5; offset++) {
            size_t length = lengths[i];
            assert_ok(seam_copy(seam_range(to, offset, length), seam_range(from, 0, length)));
            assert_ok(seam_finish(rig->device));
            memcpy(wanted + 1 + offset, source + 3, length);
            assert_true(memcmp(target, wanted, size) == 0);

            assert_ok(seam_fill(seam_range(to, offset, length), "abcd", 4));
            assert_ok(seam_finish(rig->device));
            for (size_t at = 0; at < length; at++)
                wanted[1 + offset + at] = (unsigned char)('a' + at % 4);
            assert_true(memcmp(target, wanted, size) == 0);
        }
    }
    assert_ok(seam_buffer_release(from));
    assert_ok(seam_buffer_release(to));
    seam_host_free(source);
    seam_host_free(target);
    seam_host_free(wanted);
}

int run_host_memory_tests(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(an_overlap_is_refused_and_the_callers_copy_works),
        gpu_test(the_callers_own_download_reaches_the_device),
        gpu_test(scattered_edits_of_misaligned_pinned_memory_arrive),
        gpu_test(the_callers_registration_is_left_alone),
        gpu_test(a_read_only_mapping_is_used_in_place),
        gpu_test(copies_and_fills_in_place_take_any_address),
        gpu_test(pinned_neighbours_share_a_page),
        gpu_test(neighbours_in_place_share_a_page),
    };
    return cmocka_run_group_tests_name("host memory", tests, NULL, NULL);
}
