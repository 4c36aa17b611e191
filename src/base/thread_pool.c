// Each helper sleeps on a condition of its own. So a small job always gets the same few, whose
// cores are the quickest to wake.
#include "base/thread_pool.h"

#include "base/numbers.h"

#include <memseam/memseam.h>
#include <stdlib.h>

// Whoever wakes calls so many more, so that the leader does not pay for them all.
#define FAN_OUT 3

typedef struct sm_helper {
    sm_thread_pool *pool;
    size_t index;
    sm_thread thread;
    sm_condition wake;
    enum {
        ASLEEP,
        WAKING,
        WORKING
    } state;
} sm_helper;

static void call_more_and_unlock(sm_thread_pool *pool)
{
    sm_helper *called[FAN_OUT];
    size_t count = 0;
    while (pool->next < pool->wanted && count < FAN_OUT) {
        sm_helper *helper = pool->helpers[pool->next++];
        if (helper->state == ASLEEP) {
            helper->state = WAKING;
            called[count++] = helper;
        }
    }
    pool->waking += count;
    sm_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < count; i++)
        sm_condition_signal(&called[i]->wake);
}

static void *help(void *argument)
{
    sm_helper *self = argument;
    sm_thread_pool *pool = self->pool;
    sm_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (self->state != WAKING) {
            sm_condition_wait(&self->wake, &pool->lock, SEAM_FOREVER);
            continue;
        }
        pool->waking--;
        if (self->index < pool->wanted) {
            self->state = WORKING;
            pool->working++;
            sm_thread_job job = pool->job;
            void *context = pool->context;
            call_more_and_unlock(pool);
            job(context, self->index);
            sm_mutex_lock(&pool->lock);
            if (--pool->working == 0)
                sm_condition_signal(&pool->idle);
        } else {
            call_more_and_unlock(pool);
            sm_mutex_lock(&pool->lock);
        }
        self->state = ASLEEP;
    }
    sm_mutex_unlock(&pool->lock);
    return NULL;
}

static bool add_helper(sm_thread_pool *pool)
{
    sm_helper *helper = malloc(sizeof *helper);
    if (!helper)
        return false;
    *helper = (sm_helper){.pool = pool, .index = pool->size};
    sm_condition_init(&helper->wake);
    if (sm_thread_start(&helper->thread, help, helper)) {
        pool->helpers[pool->size++] = helper;
        return true;
    }
    sm_condition_destroy(&helper->wake);
    free(helper);
    return false;
}

void sm_thread_pool_init(sm_thread_pool *pool)
{
    *pool = (sm_thread_pool){0};
    sm_mutex_init(&pool->lock);
    sm_condition_init(&pool->idle);
}

void sm_thread_pool_destroy(sm_thread_pool *pool)
{
    sm_mutex_lock(&pool->lock);
    pool->closing = true;
    sm_mutex_unlock(&pool->lock);
    // A helper may still be calling another.
    for (size_t i = 0; i < pool->size; i++) {
        sm_condition_signal(&pool->helpers[i]->wake);
        sm_thread_join(pool->helpers[i]->thread);
    }
    for (size_t i = 0; i < pool->size; i++) {
        sm_condition_destroy(&pool->helpers[i]->wake);
        free(pool->helpers[i]);
    }
    sm_condition_destroy(&pool->idle);
    sm_mutex_destroy(&pool->lock);
}

void sm_thread_pool_begin(sm_thread_pool *pool, size_t helpers, sm_thread_job job, void *context)
{
    helpers = SM_MIN(helpers, SM_THREAD_POOL_LIMIT);
    if (helpers == 0)
        return;
    while (pool->size < helpers && add_helper(pool))
        continue;
    sm_mutex_lock(&pool->lock);
    pool->job = job;
    pool->context = context;
    pool->wanted = SM_MIN(helpers, pool->size);
    pool->next = 0;
    if (pool->waking == 0)
        call_more_and_unlock(pool);
    else
        sm_mutex_unlock(&pool->lock);
}

void sm_thread_pool_end(sm_thread_pool *pool)
{
    sm_mutex_lock(&pool->lock);
    pool->wanted = 0;
    while (pool->working > 0)
        sm_condition_wait(&pool->idle, &pool->lock, SEAM_FOREVER);
    sm_mutex_unlock(&pool->lock);
}
