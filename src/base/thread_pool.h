// A pool of the library's own threads, which help a caller with one job at a time.
#ifndef SM_BASE_THREAD_POOL_H
#define SM_BASE_THREAD_POOL_H

#include "os/thread.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SM_THREAD_POOL_LIMIT 255

// `helper` counts from 0.
typedef void (*sm_thread_job)(void *context, size_t helper);

// Helpers are started when first wanted and sleep between jobs. One thread at a time leads a pool.
typedef struct sm_thread_pool {
    sm_mutex lock;
    sm_condition idle;
    sm_thread_job job;
    void *context;
    size_t wanted; // the first so many helpers may join the job
    size_t next;   // those before this one have been asked to
    size_t waking, working;
    size_t size;
    bool closing;
    struct sm_helper *helpers[SM_THREAD_POOL_LIMIT];
} sm_thread_pool;

void sm_thread_pool_init(sm_thread_pool *pool);
void sm_thread_pool_destroy(sm_thread_pool *pool);

// Lets the first `helpers` threads run `job`, but for those that are in it already. Perhaps none
// will, because they wake late or cannot be started, so the job hands out pieces and the leader
// must be able to do them all.
void sm_thread_pool_begin(sm_thread_pool *pool, size_t helpers, sm_thread_job job, void *context);

// Admits no more helpers, and waits for those inside the job to leave it.
void sm_thread_pool_end(sm_thread_pool *pool);

#endif
