// Follows batches to their end. The host learns of an end from a completion handler, because a
// failed command buffer may signal no event.
#include "backends/metal/batch.h"
#include "base/error.h"
#include "base/numbers.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdio.h>
#include <stdlib.h>

// ---- Lifetimes ---------------------------------------------------------------------------------

sm_metal_progress *sm_metal_progress_create(id device)
{
    sm_metal_progress *progress = calloc(1, sizeof *progress);
    if (!progress)
        return NULL;
    sm_mutex_init(&progress->lock);
    sm_condition_init(&progress->changed);
    progress->references = 1;
    progress->device = SM_GET(device, retain);
    for (size_t lane = 0; lane < SM_COUNT(progress->lanes); lane++)
        sm_list_init(&progress->lanes[lane].batches);
    sm_list_init(&progress->spare_events);
    return progress;
}

// Unlocks, and frees the whole if its last reference went while it was locked.
static void unlock_or_destroy(sm_metal_progress *progress)
{
    bool unused = progress->references == 0;
    if (unused)
        sm_metal_events_destroy(progress);
    sm_mutex_unlock(&progress->lock);
    if (!unused)
        return;
    SM_GET(progress->device, release);
    sm_condition_destroy(&progress->changed);
    sm_mutex_destroy(&progress->lock);
    free(progress);
}

void sm_metal_progress_close(sm_metal_progress *progress)
{
    sm_mutex_lock(&progress->lock);
    progress->references--;
    unlock_or_destroy(progress);
}

static void unreference(sm_metal_batch *batch)
{
    if (--batch->references > 0)
        return;
    batch->progress->references--;
    free(batch->kept);
    free(batch);
}

// ---- The end of a batch ------------------------------------------------------------------------

// Handlers run in any order, and a fence must not hide the failure of an earlier batch.
static void advance_lane(sm_metal_progress *progress, sm_lane lane)
{
    sm_link *batches = &progress->lanes[lane].batches;
    bool *has_refusal = &progress->lanes[lane].has_refusal;
    for (sm_link *link = batches->next; link != batches;) {
        sm_metal_batch *batch = SM_CONTAINER(link, sm_metal_batch, link);
        if (!batch->has_ended)
            return;
        link = link->next;
        batch->was_refused |= *has_refusal;
        *has_refusal = batch->was_refused && !batch->is_fence;
        sm_list_remove(&batch->link);
        unreference(batch);
    }
}

// The caller then drops the handler's reference.
static void end_batch(sm_metal_batch *batch, bool has_run)
{
    sm_metal_progress *progress = batch->progress;
    batch->has_ended = true;
    sm_metal_event_return(batch, has_run);
    while (batch->kept_count > 0)
        SM_GET(batch->kept[--batch->kept_count], release);
    advance_lane(progress, batch->lane);
    sm_condition_broadcast(&progress->changed);
    if (batch->lane == SM_METAL_EXTERNAL && progress->external_ended)
        progress->external_ended(progress->context);
}

static void on_completed(void *context, id command_buffer)
{
    SM_METAL_POOL;
    sm_metal_batch *batch = context;
    sm_metal_progress *progress = batch->progress;
    NSUInteger status = SM_GET(command_buffer, status);
    id error = SM_GET(command_buffer, error);
    bool failed = status == MTLCommandBufferStatusError;
    sm_mutex_lock(&progress->lock);
    batch->was_refused = failed && SM_GET(error, code) == MTLCommandBufferErrorNotPermitted;
    if (failed && !batch->was_refused && !progress->failure[0])
        snprintf(progress->failure, sizeof progress->failure, "%s (MTLCommandBufferError %ld)",
                 sm_metal_error_text(error), SM_GET(error, code));
    end_batch(batch, status == MTLCommandBufferStatusCompleted);
    unreference(batch);
    unlock_or_destroy(progress);
}

// Metal need not run the handlers of a command buffer that is dropped without a commit.
static void on_freed(void *context, id nothing)
{
    (void)nothing;
    SM_METAL_POOL;
    sm_metal_batch *batch = context;
    sm_metal_progress *progress = batch->progress;
    sm_mutex_lock(&progress->lock);
    if (!batch->has_ended) {
        end_batch(batch, false);
        batch->references--;
    }
    unreference(batch);
    unlock_or_destroy(progress);
}

// ---- Batches -----------------------------------------------------------------------------------

seam_status sm_metal_batch_create(sm_metal_driver *metal, id command_buffer, sm_lane lane,
                                  sm_metal_batch **out)
{
    sm_metal_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return sm_fail_memory("a Metal command buffer");
    batch->command_buffer = SM_GET(command_buffer, retain);
    batch->lane = lane;
    batch->progress = metal->progress;
    batch->references = 2; // the caller's and the handler's
    sm_list_init(&batch->link);
    sm_mutex_lock(&metal->progress->lock);
    metal->progress->references++;
    sm_mutex_unlock(&metal->progress->lock);
    sm_metal_call_when_completed(command_buffer, on_completed, batch);
    *out = batch;
    return SEAM_OK;
}

void sm_metal_batch_release(sm_metal_batch *batch)
{
    sm_metal_progress *progress = batch->progress;
    id command_buffer = batch->command_buffer;
    if (command_buffer && !sm_metal_is_committed(batch)) {
        sm_metal_call_when_freed(command_buffer, on_freed, batch); // which takes the reference
    } else {
        sm_mutex_lock(&progress->lock);
        unreference(batch);
        unlock_or_destroy(progress);
    }
    SM_GET(command_buffer, release); // it may run the handler, so not under the lock
}

seam_status sm_metal_batch_keep_locked(sm_metal_batch *batch, id object)
{
    if (!batch->keeps_objects)
        return SEAM_OK;
    if (batch->kept_count == batch->kept_capacity) {
        size_t capacity = SM_MAX(2 * batch->kept_capacity, 16);
        id *kept = realloc(batch->kept, capacity * sizeof *kept);
        if (!kept)
            return sm_fail_memory("the objects that a Metal command buffer uses");
        batch->kept = kept;
        batch->kept_capacity = capacity;
    }
    batch->kept[batch->kept_count++] = SM_GET(object, retain);
    return SEAM_OK;
}

seam_status sm_metal_batch_keep(sm_metal_batch *batch, id object)
{
    if (!batch->keeps_objects)
        return SEAM_OK;
    sm_mutex_lock(&batch->progress->lock);
    seam_status status = sm_metal_batch_keep_locked(batch, object);
    sm_mutex_unlock(&batch->progress->lock);
    return status;
}

void sm_metal_batch_join_lane(sm_metal_batch *batch, bool is_fence)
{
    sm_metal_progress *progress = batch->progress;
    sm_mutex_lock(&progress->lock);
    if (!batch->is_fence) {
        batch->is_fence = is_fence;
        batch->followers = (unsigned)batch->leads_lane << batch->lane;
        batch->references++;
        sm_list_append(&progress->lanes[batch->lane].batches, &batch->link);
        advance_lane(progress, batch->lane);
    }
    sm_mutex_unlock(&progress->lock);
}

// ---- Fences ------------------------------------------------------------------------------------

seam_status sm_metal_fence_wait(sm_driver *driver, sm_fence *fence, uint64_t deadline)
{
    sm_metal_progress *progress = sm_metal_driver_of(driver)->progress;
    const sm_metal_batch *batch = sm_metal_batch_of(fence);
    seam_status status = SEAM_OK;
    sm_mutex_lock(&progress->lock);
    while (status == SEAM_OK && !(batch->has_ended && sm_list_empty(&batch->link)))
        if (!sm_condition_wait(&progress->changed, &progress->lock, deadline))
            status = SEAM_ERROR_TIMEOUT;
    if (status == SEAM_OK && progress->failure[0])
        status = sm_fail(SEAM_ERROR_DEVICE_LOST,
                         "a Metal command buffer failed: %s. Close the device and open it again.",
                         progress->failure);
    else if (status == SEAM_OK && batch->was_refused)
        status = SEAM_ERROR_NOT_PERMITTED;
    sm_mutex_unlock(&progress->lock);
    return status;
}

void sm_metal_fence_free(sm_driver *driver, sm_fence *fence)
{
    (void)driver;
    SM_METAL_POOL;
    sm_metal_batch_release(sm_metal_batch_of(fence));
}

void sm_metal_external_watch(sm_driver *driver, void (*ended)(void *context), void *context)
{
    sm_metal_progress *progress = sm_metal_driver_of(driver)->progress;
    sm_mutex_lock(&progress->lock);
    progress->external_ended = ended;
    progress->context = context;
    sm_mutex_unlock(&progress->lock);
}
