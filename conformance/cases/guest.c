// The program's signal handlers and float mode stay its own, and do not change what kernels give.
// The driver has started by now; tests/unit/guest_test.c sees it start.
#include "harness/rig.h"
#include "os/float_mode.h"

#include <fenv.h>
#include <signal.h>
#ifdef SM_X86_64
#include <xmmintrin.h>
#endif

#ifndef _WIN32
static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGXCPU};
static struct sigaction runners[COUNT(signals)];

static void on_signal(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void put_back_handlers(void *unused)
{
    (void)unused;
    for (size_t i = 0; i < COUNT(signals); i++)
        sigaction(signals[i], &runners[i], NULL);
}
#endif

static void release_kernel(void *kernel)
{
    seam_kernel_release(kernel);
}

static seam_kernel *build(seam_device *on, seam_kernel_desc desc)
{
    seam_kernel *kernel;
    OK(seam_kernel_create(on, &desc, &kernel));
    defer(release_kernel, kernel);
    return kernel;
}

#ifndef _WIN32
static void handlers_stay(void)
{
    for (size_t i = 0; i < COUNT(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, &runners[i]);
    defer(put_back_handlers, NULL);

    seam_device *own = fresh_device();
    seam_buffer *buffer = alloc(own, 64 * WORD, 0);
    add_values values = {64, 7};
    seam_arg args[] = {seam_reads(seam_all(buffer)), seam_writes(seam_all(buffer)),
                       seam_value(&values, sizeof values)};
    OK(seam_dispatch(build(own, add_desc()), seam_grid1(64), args, COUNT(args)));
    OK(seam_finish(own));
    CHECK_WORDS(peek(seam_all(buffer)), 64, 7, 0);
    for (size_t i = 0; i < COUNT(signals); i++) {
        struct sigaction now;
        sigaction(signals[i], NULL, &now);
        note("signal %d", signals[i]);
        CHECK(now.sa_handler == on_signal);
    }
}
#endif

// ---- Float mode --------------------------------------------------------------------------------

enum {
    THREADS = 4096 // enough for every worker of the CPU device
};

static sm_float_mode usual_mode;

static void put_back_mode(void *unused)
{
    (void)unused;
    fesetround(FE_TONEAREST);
    sm_float_mode_restore(&usual_mode);
}

// Rounds towards zero and flushes denormals, as audio code does.
static void set_odd_mode(void)
{
    fesetround(FE_TOWARDZERO);
#if defined(SM_X86_64)
    _mm_setcsr(_mm_getcsr() | 0x8040);
#elif defined(__aarch64__)
    uint64_t control;
    SM_ASM volatile("mrs %0, fpcr" : "=r"(control));
    SM_ASM volatile("msr fpcr, %0" : : "r"(control | 1 << 24));
#endif
}

// Even threads get a sum that must be rounded, and odd ones a denormal.
static const float terms[] = {1, 0x1.8p-24f, 0x1.8p-126f, -0x1p-126f};

static void add_on_cpu(const seam_cpu_range *range, void *const *args)
{
    float *x = args[0];
    for (size_t i = range->begin[0]; i < range->end[0]; i++)
        x[2 * i] += x[2 * i + 1];
}

static const unsigned char *sums_on(seam_device *on)
{
    seam_kernel *kernel = build(
        on,
        (seam_kernel_desc){.entry = "sum",
                           .group = {32, 1, 1},
                           .cpu = add_on_cpu,
                           .opencl = "kernel void sum(global float *x) {"
                                     "    x[2 * get_global_id(0)] += x[2 * get_global_id(0) + 1];"
                                     "}"});
    seam_buffer *buffer = alloc(on, THREADS / 2 * sizeof terms, 0);
    OK(seam_fill(seam_all(buffer), terms, sizeof terms));
    OK(seam_dispatch(kernel, seam_grid1(THREADS), (seam_arg[]){seam_writes(seam_all(buffer))}, 1));
    OK(seam_finish(on));
    return peek(seam_all(buffer));
}

static void float_mode_does_not_reach_kernels(void)
{
    if (strcmp(seam_device_api(device), "cpu") != 0 &&
        strcmp(seam_device_api(device), "opencl") != 0)
        skip_case("this case's kernel is for the CPU device and OpenCL");
    const unsigned char *want = sums_on(device);
    usual_mode = sm_float_mode_reset();
    defer(put_back_mode, NULL);
    set_odd_mode();
    const unsigned char *got = sums_on(fresh_device());
    CHECK_EQ(fegetround(), FE_TOWARDZERO);
    CHECK_BYTES(got, want, THREADS / 2 * sizeof terms);
}

// Floats just short of the next half round up to it, and the smallest halves are denormal.
static void float_mode_does_not_reach_conversions(void)
{
    static const float floats[] = {0x1.007ffep0f, 0x1p-24f, -0x1.ffp-24f, 0x1.ff8p-15f};
    static const uint16_t halves[] = {0x3C02, 0x0001, 0x8002, 0x03FF};
    usual_mode = sm_float_mode_reset();
    defer(put_back_mode, NULL);
    set_odd_mode();
    seam_device *own = fresh_device();
    seam_span from = seam_all(alloc(own, sizeof floats, 0));
    seam_span to = seam_all(alloc(own, sizeof halves, 0));
    poke(from, floats);
    OK(seam_convert(to, seam_planar(SEAM_ELEMENT_HALF, COUNT(halves), 1, 1), from,
                    seam_planar(SEAM_ELEMENT_FLOAT, COUNT(floats), 1, 1)));
    OK(seam_finish(own));
    CHECK_EQ(fegetround(), FE_TOWARDZERO);
    CHECK_BYTES(peek(to), halves, sizeof halves);
}

static const test_case cases[] = {
#ifndef _WIN32
    CASE(handlers_stay, ONCE),
#endif
    CASE(float_mode_does_not_reach_kernels, ONCE),
    CASE(float_mode_does_not_reach_conversions, ONCE),
};
TOPIC(guest, cases);
