// Order that Metal does not keep by itself: between queues, and where it sees no hazard.
//
// Plain work uses no event. Some sandboxes have no shared events, some drivers hang on them, and a
// command buffer that waits on one for about five seconds is killed.
//
// A batch waits for each earlier one by itself, never through a third, since that may be refused
// and then waits for nothing.
#include "backends/metal/batch.h"
#include "base/error.h"
#include "base/numbers.h"

#include <stdlib.h>

#define VALUES_PER_BATCH (UINT64_C(1) << 32)

// An event serves one unfinished batch at a time, so batches may end in any order. It only ever
// rises, so a wait on it stays right when another batch takes it.
typedef struct sm_metal_event {
    sm_link link;
    id object;
    bool is_shared;
    uint64_t barrier, end; // the values of the batch's last barrier, and of its end
} sm_metal_event;

// ---- Events. These need the lock ---------------------------------------------------------------

static seam_status add_spare(sm_metal_progress *progress)
{
    sm_metal_event *event = calloc(1, sizeof *event);
    if (!event)
        return sm_fail_memory("a Metal event");
    event->object = SM_GET(progress->device, new_shared_event);
    event->is_shared = event->object != NULL;
    if (!event->object && !(event->object = SM_GET(progress->device, new_event))) {
        free(event);
        return sm_fail(SEAM_ERROR_DRIVER, "Metal gave no event.");
    }
    sm_list_init(&event->link);
    sm_list_append(&progress->spare_events, &event->link);
    return SEAM_OK;
}

static seam_status need_event(sm_metal_batch *batch)
{
    sm_link *spares = &batch->progress->spare_events;
    if (batch->event)
        return SEAM_OK;
    if (sm_list_empty(spares))
        SM_TRY(add_spare(batch->progress));
    sm_metal_event *event = batch->event = SM_CONTAINER(spares->previous, sm_metal_event, link);
    sm_list_remove(&event->link);
    event->barrier = event->end;
    event->end += VALUES_PER_BATCH;
    return SEAM_OK;
}

static void destroy(sm_metal_event *event)
{
    SM_GET(event->object, release);
    free(event);
}

// The host cannot set an event that is not shared, and our other queues may be waiting for it.
static void signal_by_command(sm_metal_progress *progress, const sm_metal_event *event)
{
    if (!progress->signal_queue)
        progress->signal_queue = SM_SEND(progress->device, new_queue, SM_METAL_QUEUE_PLACES);
    id command_buffer = SM_GET(progress->signal_queue, command_buffer);
    SM_SEND(command_buffer, encode_signal, event->object, event->end);
    SM_GET(command_buffer, commit);
}

// A batch may be awaited only after its commit, and one that fails may signal nothing.
void sm_metal_event_return(sm_metal_batch *batch, bool has_run)
{
    sm_metal_event *event = batch->event;
    bool is_owed = batch->is_awaited && !(batch->signals_end && has_run);
    batch->event = NULL;
    if (!event)
        return;
    if (is_owed && !event->is_shared) {
        signal_by_command(batch->progress, event);
        destroy(event); // the next batch's values might overtake that one
        return;
    }
    if (is_owed && SM_GET(event->object, signaled_value) < event->end)
        SM_SEND(event->object, set_signaled_value, event->end);
    sm_list_append(&batch->progress->spare_events, &event->link);
}

void sm_metal_events_destroy(sm_metal_progress *progress)
{
    sm_link *spares = &progress->spare_events;
    for (sm_link *link = spares->next; link != spares;) {
        sm_metal_event *event = SM_CONTAINER(link, sm_metal_event, link);
        link = link->next;
        destroy(event);
    }
    sm_list_init(spares);
    SM_GET(progress->signal_queue, release);
    progress->signal_queue = NULL;
}

// ---- Waiting -----------------------------------------------------------------------------------

static seam_status wait_for(sm_metal_batch *batch, sm_metal_batch *earlier)
{
    SM_TRY(need_event(earlier));
    SM_TRY(sm_metal_batch_keep_locked(batch, earlier->event->object));
    earlier->is_awaited = true;
    SM_SEND(batch->command_buffer, encode_wait, earlier->event->object, earlier->event->end);
    return SEAM_OK;
}

// Waits for each running batch that is in `lane`, up to `last` if that is set, and for each that
// `followers` have to wait for. From here on `heirs` have to as well.
static seam_status follow(sm_metal_batch *batch, size_t lane, const sm_metal_batch *last,
                          unsigned followers, unsigned heirs)
{
    sm_metal_progress *progress = batch->progress;
    seam_status status = SEAM_OK;
    sm_metal_end_encoder(batch);
    sm_mutex_lock(&progress->lock);
    for (size_t each = 0; each < SM_COUNT(progress->lanes); each++) {
        bool is_wanted = each == lane && !(last && sm_list_empty(&last->link));
        SM_LIST_EACH (link, &progress->lanes[each].batches) {
            sm_metal_batch *earlier = SM_CONTAINER(link, sm_metal_batch, link);
            if (status == SEAM_OK && !earlier->has_ended && !(earlier->followers & heirs) &&
                (is_wanted || (earlier->followers & followers)) &&
                (status = wait_for(batch, earlier)) == SEAM_OK)
                earlier->followers |= heirs;
            is_wanted &= earlier != last;
        }
    }
    sm_mutex_unlock(&progress->lock);
    return status;
}

seam_status sm_metal_follow_awaited(sm_metal_batch *batch)
{
    return follow(batch, SIZE_MAX, NULL, 1U << batch->lane, 0);
}

seam_status sm_metal_follow_lane(sm_metal_batch *batch)
{
    if (batch->follows_lane || batch->lane == SM_METAL_EXTERNAL)
        return SEAM_OK;
    SM_TRY(follow(batch, batch->lane, NULL, 0, 0));
    batch->follows_lane = true;
    return SEAM_OK;
}

seam_status sm_metal_follow_fence(sm_metal_batch *batch, sm_metal_batch *fence)
{
    if (fence->lane == SM_METAL_EXTERNAL) // which is committed by now
        sm_metal_batch_join_lane(fence, true);
    unsigned heirs = batch->lane == SM_METAL_EXTERNAL ? 0 : 1U << batch->lane;
    return follow(batch, fence->lane, fence, 1U << fence->lane, heirs);
}

// ---- Signalling --------------------------------------------------------------------------------

seam_status sm_metal_barrier(sm_metal_batch *batch)
{
    sm_metal_end_encoder(batch);
    sm_mutex_lock(&batch->progress->lock);
    seam_status status = need_event(batch);
    if (status == SEAM_OK) {
        sm_metal_event *event = batch->event;
        SM_SEND(batch->command_buffer, encode_signal, event->object, ++event->barrier);
        SM_SEND(batch->command_buffer, encode_wait, event->object, event->barrier);
    }
    sm_mutex_unlock(&batch->progress->lock);
    SM_TRY(status);
    batch->hazards = (sm_metal_hazards){.had_barrier = true};
    return SEAM_OK;
}

// The GPU signals sooner than a completion handler can.
void sm_metal_encode_end(sm_metal_batch *batch, bool will_be_awaited)
{
    sm_metal_end_encoder(batch);
    sm_mutex_lock(&batch->progress->lock);
    if ((will_be_awaited || batch->event) && need_event(batch) == SEAM_OK) {
        SM_SEND(batch->command_buffer, encode_signal, batch->event->object, batch->event->end);
        batch->signals_end = true;
    }
    sm_mutex_unlock(&batch->progress->lock);
}
