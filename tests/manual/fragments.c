// Runs the manual's loops as they are printed, on mirrors, and counts the bytes that they move.
// Each #include is the first block of C in that section of that page.
#include <memseam/memseam.h>

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    COUNT = 1 << 16,
    BYTES = COUNT * sizeof(float),
    STEPS = 7 // 1 / 128 is the first residual below 0.01
};

// What the pages take for granted.
static seam_device *device;
static seam_kernel *relax, *draw, *kernel;
static float *data, residual;
static const uint32_t n = COUNT;
static const size_t frames = 5;

static void relax_on_cpu(const seam_cpu_range *range, void *const *args)
{
    float *values = args[0];
    for (size_t i = range->begin[0]; i < range->end[0]; i++)
        values[i] /= 2;
    if (range->begin[0] == 0)
        *(float *)args[1] = values[0];
}

static size_t zeros_drawn;

static void draw_on_cpu(const seam_cpu_range *range, void *const *args)
{
    for (size_t i = 0; range->begin[0] == 0 && i < COUNT; i++)
        zeros_drawn += ((const float *)args[0])[i] == 0;
}

static void double_in_place(const seam_cpu_range *range, void *const *args)
{
    for (size_t i = range->begin[0]; i < range->end[0]; i++)
        ((float *)args[0])[i] *= 2;
}

static void double_into(const seam_cpu_range *range, void *const *args)
{
    for (size_t i = range->begin[0]; i < range->end[0]; i++)
        ((float *)args[1])[i] = 2 * ((const float *)args[0])[i];
}

static seam_kernel *make_kernel(seam_cpu_kernel code)
{
    seam_kernel *made;
    seam_kernel_desc desc = {.entry = "kernel", .cpu = code};
    assert_int_equal(seam_kernel_create(device, &desc, &made), SEAM_OK);
    return made;
}

static seam_buffer *wrap(void *bytes, size_t size)
{
    seam_buffer *made;
    assert_int_equal(seam_buffer_wrap(device, bytes, size, 0, &made), SEAM_OK);
    return made;
}

static void produce(float *values, size_t frame)
{
    for (size_t i = 0; i < COUNT; i++)
        values[i] = (float)frame;
}

static void expect_all(const float *values, float wanted)
{
    for (size_t i = 0; i < COUNT; i++)
        assert_true(values[i] == wanted);
}

static void expect_moved(uint64_t up, uint64_t down)
{
    assert_int_equal(seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED), up);
    assert_int_equal(seam_device_stat(device, SEAM_STAT_BYTES_DOWNLOADED), down);
}

static int set_up(void **unused)
{
    (void)unused;
    seam_set_check(1); // which also makes the CPU device mirror
    assert_int_equal(seam_device_open("cpu", &device), SEAM_OK);
    relax = make_kernel(relax_on_cpu);
    draw = make_kernel(draw_on_cpu);
    kernel = NULL;
    zeros_drawn = 0;
    data = seam_host_alloc(BYTES);
    produce(data, 1);
    return 0;
}

static int tear_down(void **unused)
{
    (void)unused;
    seam_kernel_release(relax);
    seam_kernel_release(draw);
    seam_kernel_release(kernel);
    seam_device_close(device);
    seam_host_free(data);
    seam_check_leaks();
    return seam_check_findings() != 0;
}

// ---- A loop that moves only what it must -------------------------------------------------------

static void expect_relaxed(void)
{
    expect_all(data, 1.0f / (1 << STEPS));
    expect_moved(BYTES, BYTES + STEPS * sizeof residual);
}

static void readme(void **unused)
{
    (void)unused;
    seam_buffer *state = wrap(data, BYTES), *result = wrap(&residual, sizeof residual);
#include "readme/from-the-calls-that-you-know.inc"
    expect_relaxed();
    seam_buffer_release(state);
    seam_buffer_release(result);
}

static void from_cuda(void **unused)
{
    (void)unused;
#include "cuda/coming-from-cuda.inc"
    expect_relaxed();
}

static void from_metal(void **unused)
{
    (void)unused;
#include "metal/coming-from-metal.inc"
    expect_relaxed();
}

static void from_opencl(void **unused)
{
    (void)unused;
#include "opencl/coming-from-opencl.inc"
    expect_relaxed();
}

static void from_vulkan(void **unused)
{
    (void)unused;
#include "vulkan/coming-from-vulkan.inc"
    expect_relaxed();
}

// ---- Transfers ---------------------------------------------------------------------------------

static void named_ranges(void **unused)
{
    (void)unused;
#include "transfers/naming-every-range.inc"
    assert_int_equal(zeros_drawn, frames * (frames + 1) / 2);
    expect_moved(BYTES + (frames - 1) * sizeof *data, 0);
}

static void tracked_pages(void **unused)
{
    (void)unused;
#include "tracking/write-tracking.inc"
    assert_int_equal(zeros_drawn, frames * (frames + 1) / 2);
    uint64_t frame_bytes = seam_tracking_problem() ? BYTES : (uint64_t)sysconf(_SC_PAGESIZE);
    expect_moved(BYTES + (frames - 1) * frame_bytes, 0);
}

static void tiles(void **unused)
{
    (void)unused;
    size_t size = BYTES, tile_size = BYTES / 8;
    seam_buffer *array = wrap(data, size);
    kernel = make_kernel(double_in_place);
#include "transfers/starting-a-transfer-early.inc"
    expect_all(data, 2);
    expect_moved(BYTES, BYTES);
    seam_buffer_release(array);
}

static size_t consumed;

static void consume(const float *values, size_t frame)
{
    assert_int_equal(frame, consumed++);
    expect_all(values, 2 * (float)frame);
}

static void frames_in_flight(void **unused)
{
    (void)unused;
    seam_buffer *in[3], *out[3];
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(seam_buffer_alloc(device, BYTES, 0, &in[i]), SEAM_OK);
        assert_int_equal(seam_buffer_alloc(device, BYTES, 0, &out[i]), SEAM_OK);
    }
    kernel = make_kernel(double_into);
#include "transfers/frames-in-flight.inc"
    assert_int_equal(consumed, frames);
    expect_moved(frames * BYTES, frames * BYTES);
    for (size_t i = 0; i < 3; i++) {
        seam_buffer_release(in[i]);
        seam_buffer_release(out[i]);
    }
}

// ---- Waiting -----------------------------------------------------------------------------------

static void queue_doubling(seam_buffer *buffer)
{
    seam_arg use = seam_writes(seam_all(buffer));
    kernel = kernel ? kernel : make_kernel(double_in_place);
    assert_int_equal(seam_dispatch(kernel, seam_grid1(n), &use, 1), SEAM_OK);
}

static void host_access(void **unused)
{
    (void)unused;
    seam_buffer *state = wrap(data, BYTES);
    queue_doubling(state);
#include "waiting/host-access.inc"
    queue_doubling(state);
    assert_int_equal(seam_device_stat(device, SEAM_STAT_BYTES_UPLOADED), BYTES + sizeof *data);
    assert_int_equal(seam_buffer_release(state), SEAM_OK);
    assert_true(data[9] == 4 && data[10] == 6 && data[11] == 4);
}

static void do_something_else(void)
{
    sched_yield();
}

static void polls(void **unused)
{
    (void)unused;
    seam_buffer *state = wrap(data, BYTES);
    queue_doubling(state);
#include "waiting/tickets.inc"
    assert_int_equal(status, SEAM_OK);
    expect_all(data, 2);
    seam_buffer_release(state);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(readme),      TEST(from_cuda),        TEST(from_metal),    TEST(from_opencl),
        TEST(from_vulkan), TEST(named_ranges),     TEST(tracked_pages), TEST(tiles),
        TEST(host_access), TEST(frames_in_flight), TEST(polls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
