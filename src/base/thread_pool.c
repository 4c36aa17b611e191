// Helpers that sleep on one condition between jobs.
#include "base/thread_pool.h"

#include "base/numbers.h"

#include <memseam/memseam.h>

static void *help(void *argument)
{
    sm_thread_pool *pool = argument;
    sm_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->places == 0) {
            sm_condition_wait(&pool->wake, &pool->lock, SEAM_FOREVER);
            continue;
        }
        pool->working++;
        // Each helper wakes the next two, so the leader pays for one wake-up only.
        if (--pool->places > 0)
            sm_condition_signal(&pool->wake);
        if (pool->places > 1)
            sm_condition_signal(&pool->wake);
        void (*job)(void *) = pool->job;
        void *context = pool->context;
        sm_mutex_unlock(&pool->lock);
        job(context);
        sm_mutex_lock(&pool->lock);
        if (--pool->working == 0)
            sm_condition_signal(&pool->idle);
    }
    sm_mutex_unlock(&pool->lock);
    return NULL;
}

void sm_thread_pool_init(sm_thread_pool *pool)
{
    *pool = (sm_thread_pool){0};
    sm_mutex_init(&pool->lock);
    sm_condition_init(&pool->wake);
    sm_condition_init(&pool->idle);
}

void sm_thread_pool_destroy(sm_thread_pool *pool)
{
    sm_mutex_lock(&pool->lock);
    pool->closing = true;
    sm_condition_broadcast(&pool->wake);
    sm_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->size; i++)
        sm_thread_join(pool->threads[i]);
    sm_condition_destroy(&pool->idle);
    sm_condition_destroy(&pool->wake);
    sm_mutex_destroy(&pool->lock);
}

void sm_thread_pool_begin(sm_thread_pool *pool, size_t helpers, void (*job)(void *), void *context)
{
    helpers = SM_MIN(helpers, SM_THREAD_POOL_LIMIT);
    if (helpers == 0)
        return;
    while (pool->size < helpers && sm_thread_start(&pool->threads[pool->size], help, pool))
        pool->size++;
    sm_mutex_lock(&pool->lock);
    pool->job = job;
    pool->context = context;
    pool->places = helpers;
    sm_mutex_unlock(&pool->lock);
    sm_condition_signal(&pool->wake);
}

void sm_thread_pool_end(sm_thread_pool *pool)
{
    sm_mutex_lock(&pool->lock);
    pool->places = 0;
    while (pool->working > 0)
        sm_condition_wait(&pool->idle, &pool->lock, SEAM_FOREVER);
    sm_mutex_unlock(&pool->lock);
}
