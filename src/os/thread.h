// Threads, and what they synchronise with.
#ifndef SM_OS_THREAD_H
#define SM_OS_THREAD_H

#include "os/compiler.h"

#include <assert.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// ---- Threads -----------------------------------------------------------------------------------

typedef pthread_t sm_thread;

// The cores that this process may use: its affinity mask, cut down to its cgroups' CPU quota.
size_t sm_usable_cores(void);

// Starts a thread that has the usual float mode and takes none of the program's asynchronous
// signals.
bool sm_thread_start(sm_thread *thread, void *(*run)(void *), void *context);

static inline void sm_thread_join(sm_thread thread)
{
    pthread_join(thread, NULL);
}

// Nobody will join it.
static inline void sm_thread_detach(sm_thread thread)
{
    pthread_detach(thread);
}

void sm_thread_yield(void);

// Never 0, and never given to another thread, even after this one has ended.
uint64_t sm_thread_id(void);

// Quicker than that, but a new thread may get the mark of one that has ended.
static inline uintptr_t sm_thread_mark(void)
{
#if defined(__x86_64__) && defined(__linux__) && !defined(__ILP32__)
    uintptr_t block; // the ABI keeps the address of the thread's own block in its first word
    SM_ASM("mov %%fs:0, %0" : "=r"(block));
    return block;
#else
    return (uintptr_t)pthread_self();
#endif
}

// A pointer for each thread. `destroy` gets it, unless it is NULL, when the thread ends.
typedef pthread_key_t sm_thread_key;

#define sm_thread_key_create(key, destroy) (pthread_key_create(key, destroy) == 0)
#define sm_thread_key_set pthread_setspecific

// ---- Locks -------------------------------------------------------------------------------------

typedef pthread_mutex_t sm_mutex;
typedef pthread_cond_t sm_condition;
typedef pthread_once_t sm_once_flag;

#define SM_ONCE_INIT PTHREAD_ONCE_INIT

#define sm_once pthread_once
#define sm_mutex_init(mutex) pthread_mutex_init(mutex, NULL)
#define sm_mutex_destroy pthread_mutex_destroy
#define sm_mutex_lock pthread_mutex_lock
#define sm_mutex_try(mutex) (pthread_mutex_trylock(mutex) == 0)
#define sm_mutex_unlock pthread_mutex_unlock
#define sm_condition_init(condition) pthread_cond_init(condition, NULL)
#define sm_condition_destroy pthread_cond_destroy
#define sm_condition_signal pthread_cond_signal
#define sm_condition_broadcast pthread_cond_broadcast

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
