// Signatures that are written out here, with kernels for the CPU that show what they were passed.
#include <memseam/signature.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#define assert_ok(call) assert_int_equal(call, SEAM_OK)
#define assert_refused(call, status, words)                \
    do {                                                   \
        assert_int_equal(call, status);                    \
        assert_non_null(strstr(seam_last_error(), words)); \
    } while (0)

static const seam_declaration parameters[] = {
    {.name = "out", .kind = SEAM_ARG_WRITES, .size = 4},
    {.name = "small", .kind = SEAM_ARG_VALUE, .size = 1},
    {.name = "idle", .kind = SEAM_ARG_READS, .size = 4},
    {.name = "in", .kind = SEAM_ARG_READS, .size = 12},
    {.name = "large", .kind = SEAM_ARG_VALUE, .size = 4},
};
#define COUNT (sizeof parameters / sizeof *parameters)

static seam_device *device;
static seam_buffer *buffers[2];
static uint32_t in[6] = {77}, out[4], large;
static uint8_t small;
static seam_arg args[COUNT];

static void takes_a_block(const seam_cpu_range *range, void *const *given)
{
    (void)range;
    memcpy(given[2], given[0], 12);
    memcpy((uint32_t *)given[2] + 3, given[1], 4);
}

static void takes_counts(const seam_cpu_range *range, void *const *given)
{
    (void)range;
    const uint64_t *counts = given[COUNT];
    const uint32_t seen[] = {(uint32_t)counts[0], (uint32_t)counts[2], (uint32_t)counts[3],
                             *(uint32_t *)given[4]};
    memcpy(given[0], seen, sizeof seen);
}

static seam_status create(seam_convention convention, seam_cpu_kernel code, seam_kernel **kernel)
{
    convention.api = "cpu";
    seam_signature signature = {.parameters = parameters,
                                .parameter_count = COUNT,
                                .conventions = &convention,
                                .convention_count = 1};
    seam_kernel_desc desc = {
        .entry = "k", .group = {1}, .alignment = 4, .cpu = code, .signature = &signature};
    return seam_kernel_create(device, &desc, kernel);
}

static seam_status create_packed(uint32_t block_size, const int32_t *places, seam_kernel **kernel)
{
    seam_convention packed = {
        .passing = SEAM_PASS_PACKED, .block_size = block_size, .places = places};
    return create(packed, takes_a_block, kernel);
}

static int set_up(void **state)
{
    (void)state;
    assert_ok(seam_device_open(NULL, &device));
    assert_ok(seam_buffer_wrap(device, in, sizeof in, 0, &buffers[0]));
    assert_ok(seam_buffer_wrap(device, out, sizeof out, 0, &buffers[1]));
    args[0] = seam_writes(seam_all(buffers[1]));
    args[1] = seam_variable(&small, sizeof small);
    args[2] = seam_reads(seam_range(buffers[0], 0, 0));
    args[3] = seam_reads(seam_all(buffers[0]));
    args[4] = seam_variable(&large, sizeof large);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    assert_ok(seam_buffer_release(buffers[0]));
    assert_ok(seam_buffer_release(buffers[1]));
    seam_device_close(device);
    return 0;
}

static void packed_variables_are_read_at_each_replay(void **state)
{
    (void)state;
    seam_kernel *kernel;
    seam_recording *recording;
    assert_ok(create_packed(12, (int32_t[]){1, 8, -1, 0, 0}, &kernel));
    assert_ok(seam_record_begin(device, &recording));
    assert_ok(seam_dispatch(kernel, seam_grid1(1), args, COUNT));
    assert_ok(seam_record_end(recording));
    for (small = 1, large = 1000; small < 4; small++, large *= 10) {
        assert_ok(seam_replay(recording));
        assert_ok(seam_finish(device));
        assert_memory_equal(out, ((uint32_t[]){large, 0, small, 77}), sizeof out);
    }
    seam_recording_release(recording);
    seam_kernel_release(kernel);
}

static void counts_come_last(void **state)
{
    (void)state;
    seam_kernel *kernel;
    assert_ok(create((seam_convention){.passing = SEAM_PASS_COUNTS_LAST}, takes_counts, &kernel));
    args[4] = seam_value(&(uint32_t){5}, 4);
    assert_ok(seam_dispatch(kernel, seam_grid1(1), args, COUNT));
    assert_ok(seam_finish(device));
    assert_memory_equal(out, ((uint32_t[]){4, 0, 2, 5}), sizeof out);
    seam_kernel_release(kernel);
}

static void wrong_arguments_are_refused_by_name(void **state)
{
    (void)state;
    seam_kernel *kernel;
    assert_ok(create_packed(12, (int32_t[]){1, 8, -1, 0, 0}, &kernel));
    const struct {
        size_t index;
        seam_arg arg;
        const char *words;
    } cases[] = {
        {0, seam_reads(seam_all(buffers[1])), "0: \"out\" is a buffer that the kernel writes"},
        {1, args[4], "1: \"small\" has 1 bytes, but got 4"},
        {2, args[4], "2: \"idle\" is a buffer."},
        {3, seam_reads(seam_range(buffers[0], 0, 16)), "3: \"in\" has elements of 12 bytes"},
        {3, seam_reached(args[3]), "3: \"in\" is a buffer."},
        {4, seam_local(4), "4: \"large\" is a value"},
        {4, seam_uniform(&large, sizeof large), "4: \"large\" is a value"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        seam_arg wrong[COUNT];
        memcpy(wrong, args, sizeof wrong);
        wrong[cases[i].index] = cases[i].arg;
        assert_refused(seam_dispatch(kernel, seam_grid1(1), wrong, COUNT), SEAM_ERROR_INVALID,
                       cases[i].words);
    }
    assert_refused(seam_dispatch(kernel, seam_grid1(1), args, COUNT - 1), SEAM_ERROR_INVALID,
                   "takes 5 arguments, but got 4");
    seam_kernel_release(kernel);
}

static void wrong_signatures_are_refused(void **state)
{
    (void)state;
    seam_kernel *kernel;
    const int32_t places[][COUNT] = {
        {1, 8, -1, 0, 9}, {0, 8, -1, 0, 0}, {2, 8, -1, 0, 0}, {64, 8, -1, 0, 0}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        assert_refused(create_packed(12, places[i], &kernel), SEAM_ERROR_INVALID, "places");
    assert_refused(create_packed(12, NULL, &kernel), SEAM_ERROR_INVALID, "places");
    assert_refused(create_packed(5000, places[0], &kernel), SEAM_ERROR_LIMIT, "5000 bytes");
    assert_refused(create((seam_convention){.passing = 9}, takes_counts, &kernel),
                   SEAM_ERROR_INVALID, "convention");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(packed_variables_are_read_at_each_replay), TEST(counts_come_last),
        TEST(wrong_arguments_are_refused_by_name), TEST(wrong_signatures_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
