// The program's settings outlast a driver's start. That happens once in a process, so each test has
// a child of its own. With MEMSEAM_DEVICE set the driver is a real one, and else rude_driver.c.
#include "scratch.h"

#include "os/guest.h"
#include "os/library.h"
#include "os/thread.h"

#include <fenv.h>
#include <locale.h>
#include <memseam/memseam.h>
#include <string.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

static void on_signal(int number)
{
    (void)number;
}

static void on_signal_later(int number)
{
    _exit(number);
}

typedef struct settings {
    struct sigaction actions[NSIG];
    sigset_t mask;
    stack_t stack;
    int rounding;
    char locale[256];
    locale_t thread_locale;
} settings;

static settings before;

static void read_settings(settings *out)
{
    *out = (settings){.rounding = fegetround(), .thread_locale = uselocale((locale_t)0)};
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &out->actions[number]);
    pthread_sigmask(SIG_SETMASK, NULL, &out->mask);
    sigaltstack(NULL, &out->stack);
    snprintf(out->locale, sizeof out->locale, "%s", setlocale(LC_ALL, NULL));
}

// The program handles two signals and ignores one. Its stack is smaller than LLVM likes.
static void become_the_program(void)
{
    static char stack[48 << 10];
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGFPE, SIG_DFL); // cmocka's would count as the program's
    assert_int_equal(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL), 0);
    fesetround(FE_TOWARDZERO);
    assert_true(setlocale(LC_CTYPE, "C.UTF-8") || setlocale(LC_CTYPE, "UTF-8"));
    read_settings(&before);
}

// A driver may take SIGFPE where the program does not handle it.
static void expect_settings_as_before(void)
{
    settings now;
    read_settings(&now);
    for (int number = 1; number < NSIG; number++) {
        const struct sigaction *was = &before.actions[number], *is = &now.actions[number];
        if (is->sa_handler != was->sa_handler && (number != SIGFPE || was->sa_handler != SIG_DFL))
            fail_msg("the handler of signal %d was replaced", number);
        if (was->sa_handler == on_signal)
            assert_int_equal(is->sa_flags, was->sa_flags);
        assert_int_equal(sigismember(&now.mask, number), sigismember(&before.mask, number));
    }
    assert_ptr_equal(now.stack.ss_sp, before.stack.ss_sp);
    assert_int_equal(now.stack.ss_flags, before.stack.ss_flags);
    assert_int_equal(now.rounding, before.rounding);
    assert_string_equal(now.locale, before.locale);
    assert_ptr_equal(now.thread_locale, before.thread_locale);
}

static void on_a_thread(void *(*run)(void *), void *context)
{
    sm_thread thread;
    assert_true(sm_thread_start(&thread, run, context));
    sm_thread_join(thread);
}

static void *note_rounding(void *out)
{
    *(int *)out = fegetround();
    return NULL;
}

// ---- A made-up driver --------------------------------------------------------------------------

static void start_rude_driver(void)
{
    void *library = sm_library_load(RUDE_DRIVER, NULL);
    assert_non_null(library);
    sm_library_function(library, "rude_driver_start")();
}

static void *visit(void *unused)
{
    sm_guest guest;
    sm_guest_enter(&guest);
    assert_int_equal(fegetround(), FE_TONEAREST);
    start_rude_driver();
    sm_guest_leave(&guest);
    return unused;
}

static void everything_is_put_back(void)
{
    become_the_program();
    visit(NULL);
    expect_settings_as_before();
    assert_true(signal(SIGFPE, on_signal) != SIG_DFL);

    // What the program sets between two visits counts.
    signal(SIGINT, on_signal_later);
    assert_int_equal(
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE, .ss_size = before.stack.ss_size}, NULL), 0);
    read_settings(&before);
    visit(NULL);
    expect_settings_as_before();
}

static _Atomic int turn;

static void await_turn(int wanted)
{
    while (turn != wanted)
        sm_thread_yield();
}

static void *visit_second(void *unused)
{
    sm_guest guest;
    sm_guest_enter(&guest);
    turn = 1;
    await_turn(2);
    start_rude_driver();
    sm_guest_leave(&guest);
    return unused;
}

// The second enters while the driver's handlers stand, and is the last to leave.
static void guests_overlap(void)
{
    become_the_program();
    sm_guest guest;
    sm_thread second;
    sm_guest_enter(&guest);
    start_rude_driver();
    assert_true(sm_thread_start(&second, visit_second, NULL));
    await_turn(1);
    sm_guest_leave(&guest);
    struct sigaction between;
    sigaction(SIGINT, NULL, &between);
    turn = 2;
    sm_thread_join(second);
    assert_true(between.sa_handler == on_signal);
    expect_settings_as_before();
}

static void *change_handlers(void *unused)
{
    signal(SIGINT, before.actions[SIGINT].sa_handler = on_signal_later);
    signal(SIGQUIT, before.actions[SIGQUIT].sa_handler = on_signal_later);
    signal(SIGTERM, before.actions[SIGTERM].sa_handler = SIG_DFL);
    signal(SIGHUP, before.actions[SIGHUP].sa_handler = _exit); // which lies in a library
    return unused;
}

static void the_program_sets_handlers_meanwhile(void)
{
    become_the_program();
    sm_guest guest;
    sm_guest_enter(&guest);
    start_rude_driver();
    on_a_thread(change_handlers, NULL);
    sm_guest_leave(&guest);
    expect_settings_as_before();
}

static void our_threads_round_to_nearest(void)
{
    become_the_program();
    int rounding;
    on_a_thread(note_rounding, &rounding);
    assert_int_equal(rounding, FE_TONEAREST);
    expect_settings_as_before();
}

// ---- A real driver -----------------------------------------------------------------------------

#define OK(call) assert_string_equal((call) == SEAM_OK ? "" : seam_last_error(), "")

static void compute_on_cpu(const seam_cpu_range *range, void *const *args)
{
    (void)range;
    float *x = args[0];
    x[0] += x[1];
}

// The sum lies between two floats, nearer to the greater. PoCL traps on the division.
static void run_a_kernel(seam_device *device)
{
    seam_kernel_desc desc = {.entry = "sum",
                             .group = {1, 1, 1},
                             .cpu = compute_on_cpu,
                             .opencl = "kernel void sum(global float *x) {"
                                       "    x[0] += x[1];"
                                       "    x[2] = as_int(x[1]) / as_int(x[3]);"
                                       "}"};
    seam_kernel *kernel;
    seam_buffer *buffer;
    OK(seam_kernel_create(device, &desc, &kernel));
    OK(seam_buffer_alloc(device, 16, 0, &buffer));
    float *x = seam_buffer_data(buffer);
    x[0] = 1, x[1] = 0x1.8p-24f;
    OK(seam_dispatch(kernel, seam_grid1(1), (seam_arg[]){seam_writes(seam_all(buffer))}, 1));
    OK(seam_finish(device));
    assert_true(x[0] == 0x1.000002p0f);
    OK(seam_buffer_release(buffer));
    seam_kernel_release(kernel);
}

static void *use_the_device(void *unused)
{
    seam_device *device;
    seam_buffer *buffer;
    fesetround(FE_TOWARDZERO);
    OK(seam_device_open(NULL, &device));
    OK(seam_buffer_alloc(device, 4096, 0, &buffer));
    OK(seam_convert(seam_range(buffer, 0, 2048), seam_planar(SEAM_ELEMENT_FLOAT, 512, 1, 1),
                    seam_range(buffer, 2048, 1024), seam_planar(SEAM_ELEMENT_HALF, 512, 1, 1)));
    OK(seam_buffer_release(buffer));
    if (!strcmp(seam_device_api(device), "cpu") || !strcmp(seam_device_api(device), "opencl"))
        run_a_kernel(device);
    seam_device_close(device);
    return unused;
}

static void listing_changes_nothing(void)
{
    become_the_program();
    assert_true(seam_device_list(NULL, 0) > 0);
    expect_settings_as_before();
}

static void first_use_changes_nothing(void)
{
    become_the_program();
    use_the_device(NULL);
    expect_settings_as_before();
}

static void first_use_on_two_threads(void)
{
    become_the_program();
    sm_thread other;
    assert_true(sm_thread_start(&other, use_the_device, NULL));
    use_the_device(NULL);
    sm_thread_join(other);
    expect_settings_as_before();
}

typedef struct scenario {
    void (*run)(void);
} scenario;

static void run_scenario(void **state)
{
    in_a_child(((const scenario *)*state)->run);
}

#define SCENARIO(function)                                                         \
    {                                                                              \
        .name = #function, .test_func = run_scenario, .initial_state = &(scenario) \
        {                                                                          \
            function                                                               \
        }                                                                          \
    }

int main(void)
{
    const struct CMUnitTest made_up[] = {
        SCENARIO(everything_is_put_back),
        SCENARIO(guests_overlap),
        SCENARIO(the_program_sets_handlers_meanwhile),
        SCENARIO(our_threads_round_to_nearest),
    };
    const struct CMUnitTest real[] = {
        SCENARIO(listing_changes_nothing),
        SCENARIO(first_use_changes_nothing),
        SCENARIO(first_use_on_two_threads),
    };
    const char *device = getenv("MEMSEAM_DEVICE");
    return device && *device ? cmocka_run_group_tests(real, NULL, NULL)
                             : cmocka_run_group_tests(made_up, NULL, NULL);
}
