// One thread that runs a list of commands.
#include "backends/cpu/lanes.h"

#include "base/error.h"
#include "base/thread_pool.h"
#include "os/clock.h"

#include <stdlib.h>

static void *run_lane(void *context)
{
    sm_cpu_lane *lane = context;
    sm_mutex_lock(&lane->lock);
    while (!lane->closing) {
        if (lane->finished == lane->started) {
            sm_condition_wait(&lane->work, &lane->lock, SEAM_FOREVER);
            continue;
        }
        sm_cpu_command *command = lane->first;
        lane->first = command->next;
        sm_mutex_unlock(&lane->lock);
        command->run(command);
        free(command);
        sm_mutex_lock(&lane->lock);
        lane->finished += SM_CPU_STEP;
        sm_condition_broadcast(&lane->progress);
    }
    sm_mutex_unlock(&lane->lock);
    return NULL;
}

void sm_cpu_lane_init(sm_cpu_lane *lane)
{
    *lane = (sm_cpu_lane){0};
    sm_mutex_init(&lane->lock);
    sm_condition_init(&lane->work);
    sm_condition_init(&lane->progress);
}

void sm_cpu_lane_destroy(sm_cpu_lane *lane)
{
    sm_mutex_lock(&lane->lock);
    lane->closing = true;
    sm_condition_signal(&lane->work);
    sm_mutex_unlock(&lane->lock);
    if (lane->has_thread)
        sm_thread_join(lane->thread);
    sm_condition_destroy(&lane->progress);
    sm_condition_destroy(&lane->work);
    sm_mutex_destroy(&lane->lock);
}

seam_status sm_cpu_lane_push(sm_cpu_lane *lane, sm_cpu_command *command)
{
    if (!lane->has_thread)
        lane->has_thread = sm_thread_start(&lane->thread, run_lane, lane);
    if (!lane->has_thread) {
        free(command);
        return sm_fail(SEAM_ERROR_NO_MEMORY, "the CPU device cannot start a thread. Raise the "
                                             "process's limit on threads or on memory.");
    }
    command->next = NULL;
    sm_mutex_lock(&lane->lock);
    *(lane->first ? &lane->last->next : &lane->first) = command;
    lane->last = command;
    lane->queued += SM_CPU_STEP;
    sm_mutex_unlock(&lane->lock);
    return SEAM_OK;
}

uintptr_t sm_cpu_lane_start(sm_cpu_lane *lane)
{
    sm_mutex_lock(&lane->lock);
    uintptr_t count = lane->started = lane->queued;
    sm_mutex_unlock(&lane->lock);
    sm_condition_signal(&lane->work);
    return count;
}

bool sm_cpu_lane_wait(sm_cpu_lane *lane, uintptr_t count, uint64_t deadline)
{
    sm_mutex_lock(&lane->lock);
    while ((intptr_t)(lane->finished - count) < 0 &&
           sm_condition_wait(&lane->progress, &lane->lock, deadline))
        ;
    bool finished = (intptr_t)(lane->finished - count) >= 0;
    sm_mutex_unlock(&lane->lock);
    return finished;
}
