// Threads, and the count of cores.
#include "os/thread.h"

#include "os/float_mode.h"
#include "os/linux/cgroup.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

static size_t allowed_cores(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

size_t sm_usable_cores(void)
{
    size_t cores = allowed_cores(), quota = sm_cgroup_cores("");
    return cores < quota ? cores : quota;
}

bool sm_thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
    // A fault in a CPU kernel must still reach the host program's crash handler.
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    sm_float_mode mode = sm_float_mode_reset();
    bool started = pthread_create(thread, NULL, run, context) == 0;
    sm_float_mode_restore(&mode);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void sm_thread_yield(void)
{
    sched_yield();
}
