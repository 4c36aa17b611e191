// Monotonic time and timed waits.
#include "os/clock.h"

#include "os/thread.h"

#include <memseam/memseam.h>
#include <time.h>

#define SECOND UINT64_C(1000000000)

static uint64_t shorter(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static struct timespec to_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / SECOND), .tv_nsec = (long)(ns % SECOND)};
}

uint64_t sm_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void sm_sleep(uint64_t ns)
{
    struct timespec time = to_timespec(ns);
    nanosleep(&time, NULL);
}

bool sm_condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline)
{
    uint64_t left = sm_time_left(deadline);
    if (left == 0)
        return false;
    sm_assert_may_block();
    if (left == SEAM_FOREVER) {
        pthread_cond_wait(condition, mutex);
        return true;
    }
    // macOS times conditions by the wall clock only. Short steps bound the harm of its jumps.
    struct timespec until = to_timespec(read_clock(CLOCK_REALTIME) + shorter(left, SECOND / 10));
    pthread_cond_timedwait(condition, mutex, &until);
    return true;
}
