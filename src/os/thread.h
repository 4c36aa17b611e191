// Threads, and what they synchronise with.
#ifndef SM_OS_THREAD_H
#define SM_OS_THREAD_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// These define sm_thread, sm_thread_join, sm_thread_detach and sm_thread_mark; sm_thread_key, a
// pointer for each thread; and sm_mutex, sm_condition and sm_once, which work as POSIX's do.
#ifdef _WIN32
#include "os/windows/thread.h"
#else
#include "os/posix/thread.h"
#endif

// The cores that this process may use: its affinity mask, cut down to its cgroups' CPU quota.
size_t sm_usable_cores(void);

// Starts a thread that has the usual float mode and takes none of the program's asynchronous
// signals.
bool sm_thread_start(sm_thread *thread, void *(*run)(void *), void *context);

void sm_thread_yield(void);

// Never 0, and never given to another thread, even after this one has ended.
uint64_t sm_thread_id(void);

// Waits on `condition`, perhaps waking early. Returns false instead if the deadline has passed.
bool sm_condition_wait(sm_condition *condition, sm_mutex *mutex, uint64_t deadline);

// Debug builds count the device locks that a thread holds. Whatever may sleep, compile or copy much
// asserts that it holds none.
#ifndef NDEBUG
extern _Thread_local unsigned sm_locks_that_forbid_blocking;
#endif

static inline void sm_assert_may_block(void)
{
    assert(sm_locks_that_forbid_blocking == 0);
}

#endif
