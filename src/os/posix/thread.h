// What os/thread.h takes straight from POSIX threads.
#ifndef SM_OS_POSIX_THREAD_H
#define SM_OS_POSIX_THREAD_H

#include "os/compiler.h"

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

typedef pthread_t sm_thread;

static inline void sm_thread_join(sm_thread thread)
{
    pthread_join(thread, NULL);
}

// Nobody will join it.
static inline void sm_thread_detach(sm_thread thread)
{
    pthread_detach(thread);
}

// Quicker than sm_thread_id, but a new thread may get the mark of one that has ended.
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

#define SM_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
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

#endif
