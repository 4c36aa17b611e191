// A device's one lock. Under it nobody sleeps, compiles or copies more than 1 MiB: they unlock,
// block, relock and check again. A function that "may unlock" does so, and returns with the lock.
#ifndef SM_QUEUE_LOCK_H
#define SM_QUEUE_LOCK_H

#include "os/thread.h"

typedef struct sm_lock {
    sm_mutex mutex;
    sm_condition changed;
    unsigned sleepers;
    uint64_t turn; // differs whenever the lock has been let go of
} sm_lock;

static inline void sm_lock_count(int change)
{
#ifndef NDEBUG
    sm_locks_that_forbid_blocking += (unsigned)change;
#endif
    (void)change;
}

static inline void sm_lock_enter(sm_lock *lock)
{
    sm_mutex_lock(&lock->mutex);
    sm_lock_count(1);
    lock->turn++;
}

static inline bool sm_lock_try(sm_lock *lock)
{
    if (!sm_mutex_try(&lock->mutex))
        return false;
    sm_lock_count(1);
    lock->turn++;
    return true;
}

static inline void sm_lock_leave(sm_lock *lock)
{
    sm_lock_count(-1);
    sm_mutex_unlock(&lock->mutex);
}

// Unlocks until another thread may have given something up. False if the deadline has passed.
static inline bool sm_lock_wait(sm_lock *lock, uint64_t deadline)
{
    lock->sleepers++;
    sm_lock_count(-1);
    bool in_time = sm_condition_wait(&lock->changed, &lock->mutex, deadline);
    sm_lock_count(1);
    lock->sleepers--;
    lock->turn++;
    return in_time;
}

static inline void sm_lock_notify(sm_lock *lock)
{
    if (lock->sleepers > 0)
        sm_condition_broadcast(&lock->changed);
}

#endif
