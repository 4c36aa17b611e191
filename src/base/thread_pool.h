// A pool of the library's own threads, which help a caller with one job at a time.
#ifndef SM_BASE_THREAD_POOL_H
#define SM_BASE_THREAD_POOL_H

#include "os/thread.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SM_THREAD_POOL_LIMIT 255

// Helpers are started when first wanted and sleep between jobs. One thread at a time leads a pool.
typedef struct sm_thread_pool {
    sm_mutex lock;
    sm_condition wake, idle;
    void (*job)(void *);
    void *context;
    size_t places;  // helpers that may still join the job
    size_t working; // helpers inside it
    size_t size;
    bool closing;
    sm_thread threads[SM_THREAD_POOL_LIMIT];
} sm_thread_pool;

void sm_thread_pool_init(sm_thread_pool *pool);
void sm_thread_pool_destroy(sm_thread_pool *pool);

// Lets up to `helpers` threads run `job`. Perhaps none will, because they wake late or cannot be
// started, so the job hands out pieces and the leader must be able to do them all.
void sm_thread_pool_begin(sm_thread_pool *pool, size_t helpers, void (*job)(void *), void *context);

// Admits no more helpers, and waits for those inside the job to leave it.
void sm_thread_pool_end(sm_thread_pool *pool);

#endif
