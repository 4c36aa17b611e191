// Follows batches to their end. This is all that Metal's completion threads touch.
//
// The host learns of an end from a completion handler, because a failed command buffer may signal
// no event. The handler then signals it, so that work which waits for it cannot hang.
#include "backends/metal/batch.h"
#include "base/error.h"
#include "base/numbers.h"
#include "os/clock.h"
#include "os/thread.h"

#include <stdio.h>
#include <stdlib.h>

#define VALUES_PER_BATCH (UINT64_C(1) << 32)

// It outlives the driver while someone else's command buffer still holds a handler of ours.
struct sm_metal_progress {
    sm_mutex lock;
    sm_condition changed;
    size_t references; // the driver's, and one for each batch
    bool closed;
    sm_link lanes[SM_LANE_COUNT]; // batches, in the order of their commits
    sm_link spare_events;
    char failure[384]; // the first; empty if there is none
};

// ---- Events ------------------------------------------------------------------------------------

static void destroy_event(sm_metal_event *event)
{
    SM_GET(event->object, release);
    free(event);
}

static sm_metal_event *take_spare_event(sm_metal_progress *progress)
{
    sm_metal_event *event = NULL;
    sm_mutex_lock(&progress->lock);
    if (!sm_list_empty(&progress->spare_events)) {
        event = SM_CONTAINER(progress->spare_events.previous, sm_metal_event, link);
        sm_list_remove(&event->link);
    }
    sm_mutex_unlock(&progress->lock);
    return event;
}

static seam_status lease_event(sm_metal_driver *metal, sm_metal_event **out)
{
    *out = take_spare_event(metal->progress);
    if (*out)
        return SEAM_OK;
    sm_metal_event *event = calloc(1, sizeof *event);
    if (!event)
        return sm_fail_memory("a Metal event");
    event->object = SM_GET(metal->device, new_event);
    if (!event->object) {
        free(event);
        return sm_fail(SEAM_ERROR_DRIVER, "Metal gave no shared event.");
    }
    sm_list_init(&event->link);
    *out = event;
    return SEAM_OK;
}

// ---- Lifetimes ---------------------------------------------------------------------------------

sm_metal_progress *sm_metal_progress_create(void)
{
    sm_metal_progress *progress = calloc(1, sizeof *progress);
    if (!progress)
        return NULL;
    sm_mutex_init(&progress->lock);
    sm_condition_init(&progress->changed);
    progress->references = 1;
    for (size_t lane = 0; lane < SM_LANE_COUNT; lane++)
        sm_list_init(&progress->lanes[lane]);
    sm_list_init(&progress->spare_events);
    return progress;
}

// Unlocks, and frees the whole if its last reference went while it was locked.
static void unlock_or_destroy(sm_metal_progress *progress)
{
    bool unused = progress->references == 0;
    sm_mutex_unlock(&progress->lock);
    if (!unused)
        return;
    sm_condition_destroy(&progress->changed);
    sm_mutex_destroy(&progress->lock);
    free(progress);
}

void sm_metal_progress_close(sm_metal_progress *progress)
{
    sm_mutex_lock(&progress->lock);
    progress->closed = true;
    for (sm_link *link = progress->spare_events.next, *next; link != &progress->spare_events;
         link = next) {
        next = link->next;
        destroy_event(SM_CONTAINER(link, sm_metal_event, link));
    }
    progress->references--;
    unlock_or_destroy(progress);
}

static void release_kept(sm_metal_batch *batch)
{
    while (batch->kept_count > 0)
        SM_GET(batch->kept[--batch->kept_count], release);
}

static void unreference_locked(sm_metal_batch *batch)
{
    if (--batch->references > 0)
        return;
    if (batch->lease) // its owner dropped the command buffer without a commit
        destroy_event(batch->lease);
    release_kept(batch);
    batch->progress->references--;
    free(batch->kept);
    free(batch);
}

static void unreference(sm_metal_batch *batch)
{
    sm_metal_progress *progress = batch->progress;
    sm_mutex_lock(&progress->lock);
    unreference_locked(batch);
    unlock_or_destroy(progress);
}

// ---- The completion handler --------------------------------------------------------------------

static void note_failure(sm_metal_progress *progress, id command_buffer)
{
    id error = SM_GET(command_buffer, error);
    snprintf(progress->failure, sizeof progress->failure, "%s (MTLCommandBufferError %ld)",
             sm_metal_error_text(error), SM_GET(error, code));
}

static void end_lease(sm_metal_batch *batch)
{
    if (SM_GET(batch->event, signaled_value) < batch->end_value)
        SM_SEND(batch->event, set_signaled_value, batch->end_value);
    if (batch->progress->closed)
        destroy_event(batch->lease);
    else
        sm_list_append(&batch->progress->spare_events, &batch->lease->link);
    batch->lease = NULL;
}

// Handlers run in any order, and a fence must not hide the failure of an earlier batch.
static void advance_lane(sm_link *lane)
{
    for (sm_link *link = lane->next, *next; link != lane; link = next) {
        next = link->next;
        sm_metal_batch *batch = SM_CONTAINER(link, sm_metal_batch, link);
        if (batch->lease)
            return;
        sm_list_remove(link);
        unreference_locked(batch);
    }
}

static void on_completed(sm_metal_block *block, id command_buffer)
{
    SM_METAL_POOL;
    sm_metal_batch *batch = block->captured;
    sm_metal_progress *progress = batch->progress;
    bool failed = SM_GET(command_buffer, status) == MTLCommandBufferStatusError;
    sm_mutex_lock(&progress->lock);
    if (failed && !progress->failure[0])
        note_failure(progress, command_buffer);
    end_lease(batch);
    release_kept(batch);
    for (size_t lane = 0; lane < SM_LANE_COUNT; lane++)
        advance_lane(&progress->lanes[lane]);
    sm_condition_broadcast(&progress->changed);
    sm_mutex_unlock(&progress->lock);
}

static void on_block_copied(sm_metal_block *to, const sm_metal_block *from)
{
    sm_metal_batch *batch = to->captured = from->captured;
    sm_mutex_lock(&batch->progress->lock);
    batch->references++;
    sm_mutex_unlock(&batch->progress->lock);
}

static void on_block_disposed(const sm_metal_block *block)
{
    SM_METAL_POOL;
    unreference(block->captured);
}

static void add_handler(sm_metal_batch *batch)
{
    static const sm_metal_block_descriptor descriptor = {
        .size = sizeof(sm_metal_block), .copy = on_block_copied, .dispose = on_block_disposed};
    sm_metal_block block = {.isa = sm_objc.stack_block_class,
                            .flags = SM_BLOCK_HAS_COPY_DISPOSE,
                            .invoke = on_completed,
                            .descriptor = &descriptor,
                            .captured = batch};
    SM_SEND(batch->command_buffer, add_completed_handler, &block);
}

// ---- Batches -----------------------------------------------------------------------------------

seam_status sm_metal_batch_create(sm_metal_driver *metal, id command_buffer, sm_metal_batch **out)
{
    sm_metal_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return sm_fail_memory("a Metal command buffer");
    seam_status status = lease_event(metal, &batch->lease);
    if (status != SEAM_OK) {
        free(batch);
        return status;
    }
    batch->event = batch->lease->object;
    batch->barrier_value = batch->lease->last;
    batch->end_value = batch->lease->last += VALUES_PER_BATCH;
    batch->command_buffer = SM_GET(command_buffer, retain);
    batch->progress = metal->progress;
    batch->references = 1;
    sm_list_init(&batch->link);
    sm_mutex_lock(&metal->progress->lock);
    metal->progress->references++;
    sm_mutex_unlock(&metal->progress->lock);
    add_handler(batch);
    *out = batch;
    return SEAM_OK;
}

void sm_metal_batch_release(sm_metal_batch *batch)
{
    SM_GET(batch->command_buffer, release); // it may run the handler, so not under the lock
    unreference(batch);
}

static seam_status keep_locked(sm_metal_batch *batch, id object)
{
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
    seam_status status = keep_locked(batch, object);
    sm_mutex_unlock(&batch->progress->lock);
    return status;
}

void sm_metal_batch_join_lane(sm_metal_batch *batch, sm_lane lane)
{
    sm_metal_progress *progress = batch->progress;
    sm_mutex_lock(&progress->lock);
    if (batch->lease) {
        batch->references++;
        sm_list_append(&progress->lanes[lane], &batch->link);
    }
    sm_mutex_unlock(&progress->lock);
}

// An event only ever rises, so a wait on it stays right when another batch leases it.
seam_status sm_metal_batch_follow(sm_metal_batch *batch, sm_metal_batch *earlier)
{
    sm_mutex_lock(&batch->progress->lock);
    bool ended = !earlier->lease;
    sm_mutex_unlock(&batch->progress->lock);
    if (ended)
        return SEAM_OK;
    SM_TRY(sm_metal_batch_keep(batch, earlier->event));
    SM_SEND(batch->command_buffer, encode_wait, earlier->event, earlier->end_value);
    return SEAM_OK;
}

void sm_metal_batch_follow_lane(sm_metal_batch *batch, sm_lane lane)
{
    sm_link *list = &batch->progress->lanes[lane];
    sm_mutex_lock(&batch->progress->lock);
    for (sm_link *link = list->previous; link != list; link = link->previous) {
        sm_metal_batch *earlier = SM_CONTAINER(link, sm_metal_batch, link);
        if (earlier->lease)
            SM_SEND(batch->command_buffer, encode_wait, earlier->event, earlier->end_value);
        if (earlier->follows_lane)
            break;
    }
    sm_mutex_unlock(&batch->progress->lock);
}

// ---- Fences ------------------------------------------------------------------------------------

seam_status sm_metal_fence_wait(sm_driver *driver, sm_fence *fence, uint64_t deadline)
{
    sm_metal_progress *progress = sm_metal_driver_of(driver)->progress;
    const sm_metal_batch *batch = sm_metal_batch_of(fence);
    seam_status status = SEAM_OK;
    sm_mutex_lock(&progress->lock);
    while (status == SEAM_OK && (batch->lease || !sm_list_empty(&batch->link)))
        if (!sm_condition_wait(&progress->changed, &progress->lock, deadline))
            status = SEAM_ERROR_TIMEOUT;
    if (status == SEAM_OK && progress->failure[0])
        status = sm_fail(SEAM_ERROR_DEVICE_LOST,
                         "a Metal command buffer failed: %s. Close the device and open it again.",
                         progress->failure);
    sm_mutex_unlock(&progress->lock);
    return status;
}

void sm_metal_fence_free(sm_driver *driver, sm_fence *fence)
{
    (void)driver;
    SM_METAL_POOL;
    sm_metal_batch_release(sm_metal_batch_of(fence));
}
