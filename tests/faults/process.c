// Processes that give the library little, or that end or fork at a bad moment. Each test runs in a
// child, which is the first to load the driver of MEMSEAM_DEVICE.
#include "steps.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
#define MIB ((size_t)1 << 20)
#define OK(call) assert_int_equal(call, SEAM_OK)

// Gives the child's wait status.
static int in_a_child(void (*body)(void))
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        body();
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static void (*test_body)(void);

static void abort_on_failure(void)
{
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    test_body();
}

static void run_apart(void **state)
{
    test_body = *(void (**)(void)) * state;
    int status = in_a_child(abort_on_failure);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

static seam_device *open_device(const char *which)
{
    seam_device *device;
    OK(seam_device_open(which, &device));
    return device;
}

static unsigned char bytes[4 * MIB];

static void fill_and_check(seam_device *device, unsigned char value)
{
    seam_buffer *buffer;
    memset(bytes, value, sizeof bytes);
    OK(seam_buffer_wrap(device, bytes, sizeof bytes, SEAM_MIRROR, &buffer));
    OK(seam_fill(seam_range(buffer, 0, 2 * MIB), "x", 1));
    OK(seam_copy(seam_range(buffer, 0, MIB), seam_range(buffer, 3 * MIB, MIB)));
    OK(seam_buffer_release(buffer));
    for (size_t i = 0; i < sizeof bytes; i += 1021)
        assert_int_equal(bytes[i], i / MIB == 1 ? 'x' : value);
}

// ---- Little to work with -----------------------------------------------------------------------

static void no_copy_threads(void)
{
    seam_device *device = open_device(NULL);
    OK(seam_device_set(device, SEAM_SETTING_COPY_THREADS, 1));
    fill_and_check(device, 1); // the CPU device starts its own threads here
    OK(seam_device_set(device, SEAM_SETTING_COPY_THREADS, 8));
    fault_deny_threads(true);
    fill_and_check(device, 2);
}

static void no_threads_for_the_cpu_device(void)
{
    fault_deny_threads(true);
    seam_device *device = open_device("cpu");
    seam_buffer *buffer;
    OK(seam_buffer_wrap(device, bytes, 64, 0, &buffer));
    assert_int_equal(seam_fill(seam_all(buffer), "x", 1), SEAM_ERROR_NO_MEMORY);
    assert_non_null(strstr(seam_last_error(), "cannot start a thread"));
    OK(seam_buffer_release(buffer));
    assert_int_equal(bytes[0], 0);
    fault_deny_threads(false);
    fill_and_check(device, 3);
}

static void filter_userfaultfd(uint32_t verdict)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}) != 0)
        _exit(EXIT_SKIPPED);
    const char *problem = seam_tracking_problem();
    assert_non_null(problem);
    seam_buffer *buffer;
    OK(seam_buffer_wrap(open_device(NULL), bytes, MIB, SEAM_MIRROR | SEAM_TRACK, &buffer));
    assert_non_null(strstr(seam_buffer_explain(buffer), problem));
    warm_up(NULL);
}

// As the default profile of a container does.
static void userfaultfd_is_refused(void)
{
    filter_userfaultfd(SECCOMP_RET_ERRNO | EPERM);
}

// As older versions of Android do. The personality makes the kernel give its version as 2.6.
static void userfaultfd_would_kill(void)
{
    if (personality(UNAME26) < 0)
        _exit(EXIT_SKIPPED);
    filter_userfaultfd(SECCOMP_RET_KILL_PROCESS);
}

static void no_memory_may_be_locked(void)
{
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}), 0);
    warm_up(NULL);
}

// Changing user also closes /proc/self/pagemap to the process, as in a daemon. It runs on the CPU
// device, because that user cannot write the other drivers' caches.
static void root_is_given_up(void)
{
    if (getuid() != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0)
        _exit(EXIT_SKIPPED); // then every other test has run unprivileged
    setenv("MEMSEAM_DEVICE", "cpu", 1);
    no_memory_may_be_locked();
}

// ---- Bad moments -------------------------------------------------------------------------------

static seam_device *busy_device;
static seam_buffer *busy_buffer;

static void queue_work_and_exit(void)
{
    busy_device = open_device(NULL);
    OK(seam_buffer_wrap(busy_device, bytes, sizeof bytes, SEAM_MIRROR | SEAM_TRACK, &busy_buffer));
    for (int i = 0; i < 20; i++) {
        OK(seam_copy(seam_range(busy_buffer, 0, 2 * MIB),
                     seam_range(busy_buffer, 2 * MIB, 2 * MIB)));
        OK(seam_submit(busy_device, NULL));
    }
    OK(seam_fill(seam_all(busy_buffer), "x", 1));
    exit(0);
}

static void exit_with_work_pending(void)
{
    if (getenv("MEMSEAM_METAL_LIBRARY"))
        _exit(EXIT_SKIPPED); // the Metal model aborts at exit if any object is alive
    queue_work_and_exit();
}

static void release_at_exit(void)
{
    seam_device_close(busy_device);
    if (seam_buffer_release(busy_buffer) != SEAM_OK || bytes[MIB] != 'x')
        _exit(1);
}

// The handler comes before the driver's own, so it runs after them, like a C++ global's destructor.
static void release_during_exit(void)
{
    atexit(release_at_exit);
    queue_work_and_exit();
}

static _Atomic bool stop;

static void *churn(void *device)
{
    while (!stop) {
        seam_buffer *buffer;
        void *data = seam_host_alloc(100000);
        seam_buffer_wrap(device, data, 100000, SEAM_MIRROR | SEAM_TRACK, &buffer);
        seam_fill(seam_all(buffer), "x", 1);
        seam_buffer_release(buffer);
        seam_host_free(data);
    }
    return NULL;
}

static void start_afresh(void)
{
    assert_int_equal(seam_finish(busy_device), SEAM_ERROR_FORKED);
    seam_device_close(busy_device);
    seam_buffer *buffer;
    unsigned char *data = seam_host_alloc(100000);
    OK(seam_buffer_wrap(open_device("cpu"), data, 100000, SEAM_MIRROR | SEAM_TRACK, &buffer));
    OK(seam_fill(seam_all(buffer), "y", 1));
    OK(seam_buffer_release(buffer));
    assert_int_equal(data[99999], 'y');
}

static void fork_while_another_thread_works(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    _exit(EXIT_SKIPPED); // the sanitizers' own locks do not survive it
#endif
    busy_device = open_device(NULL);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, churn, busy_device), 0);
    for (int i = 0; i < 20; i++)
        assert_int_equal(in_a_child(start_afresh), 0);
    stop = true;
    pthread_join(thread, NULL);
    fill_and_check(busy_device, 4);
}

#define TEST(body) \
    ((struct CMUnitTest){#body, run_apart, .initial_state = (void (*[])(void)){body}})

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        TEST(no_copy_threads),
        TEST(no_threads_for_the_cpu_device),
        TEST(userfaultfd_is_refused),
        TEST(userfaultfd_would_kill),
        TEST(no_memory_may_be_locked),
        TEST(root_is_given_up),
        TEST(exit_with_work_pending),
        TEST(release_during_exit),
        TEST(fork_while_another_thread_works),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
