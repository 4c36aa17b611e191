// What concerns the whole process: the primary context, a faulting kernel, and exit.
#include "rig.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static const char trap_ptx[] = ".version 6.0\n"
                               ".target sm_50\n"
                               ".address_size 64\n"
                               ".visible .entry stop(.param .u64 x) { trap; }\n";

static seam_device *child_device;
static seam_kernel *child_kernel;
static seam_buffer *child_buffer;

static void expect(const char *step, seam_status got, seam_status wanted)
{
    if (got == wanted)
        return;
    fprintf(stderr, "%s gave %s: %s\n", step, seam_status_name(got), seam_last_error());
    _exit(EXIT_FAILURE);
}

static void open_child(const char *entry, const char *ptx)
{
    static int ints[1024];
    seam_kernel_desc desc = {.entry = entry, .ptx = ptx, .alignment = 4};
    expect("open", seam_device_open("cuda", &child_device), SEAM_OK);
    expect("create", seam_kernel_create(child_device, &desc, &child_kernel), SEAM_OK);
    expect("wrap", seam_buffer_wrap(child_device, ints, sizeof ints, SEAM_PIN, &child_buffer),
           SEAM_OK);
}

static void close_child(void)
{
    seam_buffer_release(child_buffer);
    seam_kernel_release(child_kernel);
    seam_device_close(child_device);
}

static void trap(void)
{
    open_child("stop", trap_ptx);
    seam_span all = seam_all(child_buffer);
    seam_arg arg = seam_writes(all);
    expect("dispatch", seam_dispatch(child_kernel, seam_grid1(1), &arg, 1), SEAM_OK);
    expect("finish", seam_finish(child_device), SEAM_ERROR_DEVICE_LOST);
    expect("access", seam_host_access(all, SEAM_ACCESS_READ, NULL), SEAM_ERROR_DEVICE_LOST);
    expect("second finish", seam_finish(child_device), SEAM_ERROR_DEVICE_LOST);
    close_child();
}

// Exit handlers run in reverse, so one that is older than the driver runs after the driver's own.
static void close_late(void)
{
    atexit(close_child);
    open_child("add_to", add_ptx);
    expect("fill", seam_fill(seam_all(child_buffer), "abcd", 4), SEAM_OK);
}

int run_child(const char *role)
{
    if (strcmp(role, "trap") == 0)
        trap();
    else if (strcmp(role, "close-late") == 0)
        close_late();
    else
        return run_rule_breaker(role);
    return EXIT_SUCCESS;
}

int child_status(char *role)
{
    pid_t child;
    char *argv[] = {"/proc/self/exe", role, NULL};
    assert_int_equal(posix_spawn(&child, argv[0], NULL, NULL, argv, environ), 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void a_trap_loses_the_device(void **state)
{
    (void)state;
    assert_int_equal(child_status("trap"), 0);
}

static void closing_after_the_driver_has_shut_down_is_harmless(void **state)
{
    (void)state;
    assert_int_equal(child_status("close-late"), 0);
}

static bool primary_context_is_active(void)
{
    CUdevice gpu;
    unsigned flags;
    int active;
    assert_cuda(sm_cu.DeviceGet(&gpu, 0));
    assert_cuda(cu.DevicePrimaryCtxGetState(gpu, &flags, &active));
    return active;
}

static void the_primary_context_is_retained_once_and_never_left_current(void **state)
{
    (void)state;
    assert_false(primary_context_is_active());
    seam_device *opened, *adopted;
    CUcontext context;
    assert_ok(seam_device_open("cuda:0", &opened));
    assert_ok(seam_cuda_device_native(opened, &context));
    assert_ok(seam_cuda_device_adopt(context, NULL, &adopted));
    seam_device_close(adopted);
    assert_true(primary_context_is_active());

    seam_kernel *add = make_add(opened);
    assert_adds(opened, add);
    assert_null(current_context());
    assert_status(seam_cuda_device_adopt(NULL, NULL, &adopted), SEAM_ERROR_INVALID);
    seam_kernel_release(add);
    seam_device_close(opened);
    assert_false(primary_context_is_active());
}

int run_process_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_primary_context_is_retained_once_and_never_left_current),
        cmocka_unit_test(a_trap_loses_the_device),
        cmocka_unit_test(closing_after_the_driver_has_shut_down_is_harmless),
    };
    return cmocka_run_group_tests_name("process", tests, NULL, NULL);
}
