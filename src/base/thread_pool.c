// Helpers that sleep on one condition between jobs.
#include "base/thread_pool.h"

#include "base/numbers.h"

#include <memseam/memseam.h>

static void *help(void *argument)
{
    sm_thread_pool *team = argument;
    sm_mutex_lock(&team->lock);
    while (!team->closing) {
        if (team->places == 0) {
            sm_condition_wait(&team->wake, &team->lock, SEAM_FOREVER);
            continue;
        }
        team->working++;
        // Each helper wakes the next two, so the leader pays for one wake-up only.
        if (--team->places > 0)
            sm_condition_signal(&team->wake);
        if (team->places > 1)
            sm_condition_signal(&team->wake);
        void (*job)(void *) = team->job;
        void *context = team->context;
        sm_mutex_unlock(&team->lock);
        job(context);
        sm_mutex_lock(&team->lock);
        if (--team->working == 0)
            sm_condition_signal(&team->idle);
    }
    sm_mutex_unlock(&team->lock);
    return NULL;
}

void sm_thread_pool_init(sm_thread_pool *team)
{
    *team = (sm_thread_pool){0};
    sm_mutex_init(&team->lock);
    sm_condition_init(&team->wake);
    sm_condition_init(&team->idle);
}

void sm_thread_pool_destroy(sm_thread_pool *team)
{
    sm_mutex_lock(&team->lock);
    team->closing = true;
    sm_condition_broadcast(&team->wake);
    sm_mutex_unlock(&team->lock);
    for (size_t i = 0; i < team->size; i++)
        sm_thread_join(team->threads[i]);
    sm_condition_destroy(&team->idle);
    sm_condition_destroy(&team->wake);
    sm_mutex_destroy(&team->lock);
}

void sm_thread_pool_begin(sm_thread_pool *team, size_t helpers, void (*job)(void *), void *context)
{
    helpers = SM_MIN(helpers, SM_THREAD_POOL_LIMIT);
    if (helpers == 0)
        return;
    while (team->size < helpers && sm_thread_start(&team->threads[team->size], help, team))
        team->size++;
    sm_mutex_lock(&team->lock);
    team->job = job;
    team->context = context;
    team->places = helpers;
    sm_mutex_unlock(&team->lock);
    sm_condition_signal(&team->wake);
}

void sm_thread_pool_end(sm_thread_pool *team)
{
    sm_mutex_lock(&team->lock);
    team->places = 0;
    while (team->working > 0)
        sm_condition_wait(&team->idle, &team->lock, SEAM_FOREVER);
    sm_mutex_unlock(&team->lock);
}
