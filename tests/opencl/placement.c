// Where each driver puts each kind of memory, why, and that the answer is true.
#include "rig.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define SIZE 8192

enum memory {
    ALIGNED,
    MISALIGNED, // 16 bytes past a page
    RAGGED,     // a size that is no multiple of 64
    NEIGHBOUR,  // the second of two blocks in one page
    ALLOCATED,
    MANUAL,
    FILE_BYTES,
    DMABUF,
    DMABUF_TIGHT, // with no spare byte after it
    IN_PLACE,     // aligned, with that flag
    REFUSED,      // aligned, but the driver says no
    MEMORY_COUNT
};

// U and Q are shared, and X is SEAM_ERROR_NOT_SHARED. The rest are mirrored.
enum {
    X = 0,
    U = SEAM_REASON_UNIFIED,
    Q = SEAM_REASON_REQUESTED,
    D = SEAM_REASON_DISCRETE,
    N = SEAM_REASON_NO_IMPORT,
    C = SEAM_REASON_DRIVER_COPIES,
    A = SEAM_REASON_ADDRESS,
    S = SEAM_REASON_SIZE,
    P = SEAM_REASON_PAGE_IN_USE,
    R = SEAM_REASON_IMPORT_REFUSED
};

// The columns follow `enum memory`.
static const struct {
    const char *driver;
    seam_reason reasons[MEMORY_COUNT];
} table[] = {
    // clang-format off
    {"software",        {U, A, U, U, U, U, U, N, N, U, U}},
    {"intel",           {U, A, S, U, U, U, R, U, U, U, R}},
    {"intel-discrete",  {D, D, D, D, D, D, D, D, D, Q, D}},
    {"mali",            {N, N, N, N, N, U, N, N, N, X, N}},
    {"mali-import-r5",  {U, A, S, P, U, U, U, U, U, U, R}},
    {"mali-import-r6",  {U, A, S, P, U, U, U, U, U, U, R}},
    {"mali-import-r12", {U, A, S, P, U, U, U, U, U, U, R}},
    {"mali-svm",        {N, N, N, N, U, U, N, N, N, X, N}},
    {"adreno",          {N, N, N, N, N, U, N, U, R, X, N}},
    {"amd",             {D, D, D, D, D, D, D, D, D, Q, D}},
    {"system-svm",      {U, A, U, U, U, U, U, N, N, U, U}},
    {"nvidia",          {D, D, D, D, D, D, D, D, D, X, D}},
    {"unknown",         {C, C, C, C, C, U, C, N, N, X, C}},
    {"liar",            {C, C, C, C, C, C, C, N, N, X, C}},
    // clang-format on
};

static const seam_reason *expected; // NULL on hardware that has no row
static unsigned char *block;        // 2 * SIZE bytes, on a page

static const char *driver_name(void)
{
    cl_device_type type = 0;
    clGetDeviceInfo(rig.native.device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    if (rig.model)
        return rig.model->profile;
    if (type & CL_DEVICE_TYPE_CPU)
        return "software";
    return strncmp(seam_device_name(rig.device), "NVIDIA", 6) == 0 ? "nvidia" : "";
}

static int set_up(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        if (strcmp(table[i].driver, driver_name()) == 0)
            expected = table[i].reasons;
    block = seam_host_alloc(2 * SIZE);
    return !block || (rig.model && !expected);
}

static int tear_down(void **state)
{
    (void)state;
    seam_host_free(block);
    return 0;
}

static void assert_placed(const seam_buffer *buffer, enum memory memory)
{
    if (!expected)
        return;
    seam_reason reason = expected[memory];
    bool shared = reason == U || reason == Q;
    if (seam_buffer_reason(buffer) != reason ||
        seam_buffer_placement(buffer) != (shared ? SEAM_PLACED_SHARED : SEAM_PLACED_MIRRORED))
        fail_msg("wanted reason %s, but: %s", seam_reason_name(reason),
                 seam_buffer_explain(buffer));
}

// Twice, because some drivers fill their hidden copy at its first use only.
static void check_and_release(seam_buffer *buffer, enum memory memory)
{
    seam_span all = seam_all(buffer);
    uint64_t before = bytes_moved();
    assert_placed(buffer, memory);
    for (unsigned char start = 1; start <= 10; start += 9) {
        void *data;
        assert_ok(seam_host_access(all, SEAM_ACCESS_WRITE, &data));
        memset(data, start, all.size);
        assert_ok(add(rig.add, all, all, 1));
        assert_span(all, start + 1);
    }
    assert_int_equal(bytes_moved() == before, seam_buffer_placement(buffer) == SEAM_PLACED_SHARED);
    assert_ok(seam_buffer_release(buffer));
}

static seam_buffer *wrap(size_t offset, size_t size, seam_flags flags)
{
    seam_buffer *buffer;
    assert_ok(seam_buffer_wrap(rig.device, block + offset, size, flags, &buffer));
    return buffer;
}

static void wrapped_memory(void **state)
{
    (void)state;
    check_and_release(wrap(0, SIZE, 0), ALIGNED);
    check_and_release(wrap(16, SIZE, 0), MISALIGNED);
    check_and_release(wrap(0, SIZE - 4, 0), RAGGED);
}

static void neighbours_in_one_page(void **state)
{
    (void)state;
    seam_buffer *first = wrap(128, 128, 0);
    check_and_release(wrap(256, 128, 0), NEIGHBOUR);
    check_and_release(first, ALIGNED);
    check_and_release(wrap(256, 128, 0), ALIGNED); // the driver has let go of the page
}

static void allocated_memory(void **state)
{
    (void)state;
    seam_buffer *buffer;
    assert_ok(seam_buffer_alloc(rig.device, SIZE, 0, &buffer));
    assert_span(seam_all(buffer), 0);
    check_and_release(buffer, ALLOCATED);
    assert_ok(seam_buffer_alloc(rig.device, SIZE, SEAM_MANUAL, &buffer));
    assert_span(seam_all(buffer), 0);
    check_and_release(buffer, MANUAL);
}

// A memfd of sevens, which is both a file and a stand-in for a dma-buf.
static int new_file(size_t size)
{
    int fd = memfd_create("opencl-test", MFD_CLOEXEC);
    memset(block, 7, size);
    assert_int_equal(write(fd, block, size), size);
    return fd;
}

static void a_file(void **state)
{
    (void)state;
    int fd = new_file(SIZE);
    seam_buffer *file, *out = wrap(0, SIZE, 0);
    assert_ok(seam_buffer_load_fd(rig.device, fd, 0, SEAM_TO_END, 0, &file));
    close(fd);
    assert_placed(file, FILE_BYTES);
    assert_ok(add(rig.add, seam_all(out), seam_all(file), 1));
    assert_span(seam_all(out), 8);
    assert_ok(seam_buffer_release(file));
    assert_ok(seam_buffer_release(out));
}

static void check_dmabuf(size_t spare, enum memory memory)
{
    int fd = new_file(SIZE + spare);
    seam_buffer *frame;
    assert_ok(seam_buffer_import_dmabuf(rig.device, fd, SIZE, 0, &frame));
    assert_span(seam_all(frame), 7);
    check_and_release(frame, memory);
    assert_int_equal(pread(fd, block, SIZE + spare, 0), SIZE + spare);
    assert_bytes(block, SIZE, 11);
    assert_bytes(block + SIZE, spare, 7);
    close(fd);
}

static void dma_bufs(void **state)
{
    (void)state;
    check_dmabuf(4096, DMABUF);
    check_dmabuf(0, DMABUF_TIGHT);
}

static void in_place_is_shared_or_refused(void **state)
{
    (void)state;
    seam_buffer *buffer;
    seam_status status = seam_buffer_wrap(rig.device, block, SIZE, SEAM_IN_PLACE, &buffer);
    bool refused = expected ? expected[IN_PLACE] == X : status != SEAM_OK;
    assert_status(status, refused ? SEAM_ERROR_NOT_SHARED : SEAM_OK, "");
    if (!refused)
        check_and_release(buffer, IN_PLACE);
}

// Old Arm imports take no copy, fill or sub-buffer, and system SVM has no buffer at all.
static void copies_fills_and_offsets_work_on_shared_memory(void **state)
{
    (void)state;
    const unsigned char nines[] = {9, 9, 9, 9};
    seam_buffer *buffer = wrap(0, SIZE, 0), *far;
    assert_ok(seam_buffer_alloc(rig.device, 1024, SEAM_DEVICE_ONLY, &far));
    memset(block, 1, SIZE);
    assert_ok(seam_fill(seam_range(buffer, 1024, 1024), nines, sizeof nines));
    assert_ok(seam_copy(seam_range(buffer, 2048, 1024), seam_range(buffer, 1024, 1024)));
    assert_ok(seam_copy(seam_all(far), seam_range(buffer, 2048, 1024)));
    assert_ok(seam_copy(seam_range(buffer, 3072, 1024), seam_all(far)));
    assert_ok(add(rig.add, seam_range(buffer, 4096, 1024), seam_range(buffer, 3072, 1024), 1));
    assert_ok(seam_buffer_release(far));
    assert_ok(seam_buffer_release(buffer));
    assert_bytes(block, 1024, 1);
    assert_bytes(block + 1024, 3072, 9);
    assert_bytes(block + 4096, 1024, 10);
    assert_bytes(block + 5120, SIZE - 5120, 1);
}

static void pinning_keeps_the_bytes(void **state)
{
    (void)state;
    memset(block, 5, 2 * SIZE);
    seam_buffer *buffer = wrap(64, SIZE, SEAM_PIN);
    seam_span part = seam_range(buffer, 0, 4096);
    uint64_t staged = seam_device_stat(rig.device, SEAM_STAT_BYTES_STAGED);
    assert_bytes(block, 2 * SIZE, 5);
    assert_ok(add(rig.add, part, part, 1));
    assert_ok(seam_buffer_release(buffer));
    assert_bytes(block, 64, 5);
    assert_bytes(block + 64, 4096, 6);
    assert_bytes(block + 64 + 4096, 2 * SIZE - 64 - 4096, 5);
    if (strcmp(driver_name(), "nvidia") == 0 || strcmp(driver_name(), "amd") == 0)
        assert_int_equal(seam_device_stat(rig.device, SEAM_STAT_BYTES_STAGED), staged);
}

static void a_refused_import_gives_a_mirror(void **state)
{
    (void)state;
    if (rig.model && expected[REFUSED] == R)
        rig.model->refuse_next_import();
    seam_buffer *buffer = wrap(0, SIZE, 0);
    if (seam_buffer_reason(buffer) == R)
        assert_non_null(strstr(seam_buffer_explain(buffer), "CL_OUT_OF_HOST_MEMORY"));
    check_and_release(buffer, REFUSED);
    check_and_release(wrap(0, SIZE, 0), ALIGNED);
}

int run_placement_tests(void)
{
    const struct CMUnitTest placement[] = {
        cmocka_unit_test(wrapped_memory),
        cmocka_unit_test(neighbours_in_one_page),
        cmocka_unit_test(allocated_memory),
        cmocka_unit_test(a_file),
        cmocka_unit_test(dma_bufs),
        cmocka_unit_test(in_place_is_shared_or_refused),
        cmocka_unit_test(copies_fills_and_offsets_work_on_shared_memory),
        cmocka_unit_test(pinning_keeps_the_bytes),
        cmocka_unit_test(a_refused_import_gives_a_mirror),
    };
    return cmocka_run_group_tests(placement, set_up, tear_down);
}
