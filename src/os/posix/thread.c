// Threads, and the count of cores.
#include "os/thread.h"

#include "base/numbers.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __linux__
// A container's CPU quota in whole cores, or SIZE_MAX. The file reads "max 100000" with no quota.
static size_t quota_cores(void)
{
    char text[64] = "";
    int fd = open("/sys/fs/cgroup/cpu.max", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return SIZE_MAX;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    char *rest = text;
    size_t quota = length > 0 ? strtoul(text, &rest, 10) : 0;
    size_t period = quota > 0 ? strtoul(rest, NULL, 10) : 0;
    return period > 0 ? sm_divide_up(quota, period) : SIZE_MAX;
}
#endif

size_t sm_usable_cores(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        size_t cores = (size_t)CPU_COUNT(&allowed);
        size_t quota = quota_cores();
        return SM_MIN(cores, quota);
    }
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

bool sm_thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
    // A fault in a CPU kernel must still reach the host program's crash handler.
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < SM_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = pthread_create(thread, NULL, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void sm_thread_yield(void)
{
    sched_yield();
}

uint64_t sm_thread_id(void)
{
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t id;
    return id ? id : (id = ++threads);
}

#ifndef NDEBUG
_Thread_local unsigned sm_locks_that_forbid_blocking;
#endif
