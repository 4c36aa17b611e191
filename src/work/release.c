// The end of a buffer's life.
#include "work/release.h"

#include "memory/coherence.h"
#include "memory/dispose.h"
#include "memory/file.h"
#include "memory/refusal.h"
#include "memory/registry.h"
#include "memory/small_copies.h"
#include "os/clock.h"
#include "work/scope.h"

// Returns how the results fared. After anything but a timeout, the memory is gone.
static seam_status bring_home_and_dispose(seam_buffer *buffer, uint64_t deadline)
{
    seam_device *device = buffer->device;
    sm_wait_event wait = {.serial = sm_coherence_last_batch(buffer), .buffer = buffer};
    seam_status status = sm_device_wait(device, wait, deadline);
    if (status == SEAM_OK && sm_buffer_is_borrowed(buffer))
        status = sm_coherence_bring_all(buffer, deadline);
    // Destructors release buffers and drop the status, so the next wait is told too.
    if (status == SEAM_OK && sm_buffer_is_borrowed(buffer))
        status = sm_files_check_finished(device, false);
    if (status == SEAM_OK)
        status = sm_refusal_check_release(buffer);
    if (status == SEAM_ERROR_TIMEOUT)
        return status;
    sm_failure failure;
    sm_failure_start(&failure, status);
    if (status != SEAM_OK && status != SEAM_ERROR_FILE && status != SEAM_ERROR_NOT_PERMITTED) {
        sm_coherence_discard(buffer);
        sm_timeline_drain(&device->timeline);
    }
    sm_buffer_dispose(buffer);
    return sm_failure_raise(&failure);
}

// ---- With a callback ---------------------------------------------------------------------------

seam_status sm_release_complete(seam_buffer *buffer, uint64_t deadline)
{
    sm_device_work *work = &buffer->device->work;
    seam_status status = bring_home_and_dispose(buffer, deadline);
    if (status == SEAM_ERROR_TIMEOUT)
        return status;
    buffer->ending.status = status;
    sm_list_append(&work->callbacks, &buffer->ending.link);
    work->releasing_count--;
    return SEAM_OK;
}

// Whether its results can come home without waiting behind newer work.
static bool comes_freely(const seam_buffer *buffer)
{
    return buffer->device->driver->facts.has_copy_lanes || !sm_buffer_is_mirror(buffer) ||
           buffer->block->memory->readable || sm_timeline_is_idle(&buffer->device->timeline);
}

static void complete_finished(seam_device *device, bool may_block)
{
    sm_timeline *timeline = &device->timeline;
    sm_pending *releasing = &device->work.releasing;
    sm_timeline_poll(timeline, SM_LANE_WORK, sm_timeline_signalled(timeline, SM_LANE_WORK));
    sm_pending_sweep(releasing, timeline);
    uint64_t brief = sm_deadline(SM_POLL_NS);
    for (sm_link *link = releasing->ready.next; link != &releasing->ready;) {
        seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, ending.link);
        link = link->next;
        if (sm_buffer_is_claimed(buffer, NULL))
            continue;
        sm_buffer_claim(buffer, buffer);
        seam_status status =
            sm_release_complete(buffer, may_block && comes_freely(buffer) ? SEAM_FOREVER : brief);
        sm_buffer_unclaim(buffer);
        if (status != SEAM_OK || (!may_block && sm_time_left(brief) == 0))
            return;
        link = releasing->ready.next;
    }
}

void sm_release_finished(seam_device *device)
{
    sm_pending *releasing = &device->work.releasing;
    sm_pending_sweep(releasing, &device->timeline);
    while (!sm_list_empty(&releasing->ready)) {
        seam_buffer *buffer = SM_CONTAINER(releasing->ready.next, seam_buffer, ending.link);
        if (sm_buffer_is_claimed(buffer, NULL)) {
            sm_lock_wait(&device->timeline.lock, SEAM_FOREVER);
            continue;
        }
        sm_buffer_claim(buffer, buffer);
        sm_release_complete(buffer, SEAM_FOREVER);
        sm_buffer_unclaim(buffer);
    }
}

seam_status sm_release_and_unlock(seam_device *device, seam_status status, bool may_block)
{
    sm_failure failure;
    sm_failure_start(&failure, status);
    // Callbacks are owed even when no result will come: no later wait will do better on a lost
    // device, and none may come on a closed one.
    bool failed = status != SEAM_OK && status != SEAM_ERROR_TIMEOUT;
    bool gives_up = status == SEAM_ERROR_DEVICE_LOST || (failed && device->closed);
    if (device->work.releasing_count > 0 && gives_up) {
        sm_timeline_drain(&device->timeline);
        sm_release_finished(device);
    } else if (device->work.releasing_count > 0) {
        complete_finished(device, may_block);
    }
    sm_device_reclaim(device);
    sm_link due;
    sm_list_init(&due);
    sm_list_move_all(&due, &device->work.callbacks);
    sm_device_unlock(device);
    for (sm_link *link = due.next; link != &due;) {
        seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, ending.link);
        link = link->next;
        buffer->ending.callback(buffer->ending.user, buffer->ending.status);
        sm_buffer_drop(buffer);
        sm_device_drop(device);
    }
    return sm_failure_raise(&failure);
}

// ---- Releasing ---------------------------------------------------------------------------------

static void mark_released(seam_buffer *buffer)
{
    buffer->ending.released = true;
    buffer->ending.gone = buffer->device->checker;
}

// Fails if a scope still holds the buffer. Other threads may open scopes whenever this unlocks, so
// the claim comes first, and is kept.
static seam_status claim_unheld(seam_buffer *buffer)
{
    sm_small_copies_send_for(buffer);
    sm_buffer_wait_and_claim(buffer);
    sm_scopes_allow(buffer, true, NULL);
    if (!sm_buffer_is_held(buffer))
        return SEAM_OK;
    sm_buffer_unclaim(buffer);
    // On a lost device too, since only this error tells the caller that the buffer lives on.
    return sm_hold_refuse(sm_hold_conflicting(buffer, true, NULL));
}

// Call it with the lock. Sets `*drops` if the caller is to drop the record.
static seam_status release(seam_buffer *buffer, bool *drops)
{
    seam_device *device = buffer->device;
    if (!sm_buffer_is_borrowed(buffer)) {
        // It does not keep the device alive, as a scope's command buffer may never be committed.
        sm_small_copies_send_for(buffer);
        sm_scopes_collect(device);
        mark_released(buffer);
        sm_registry_remove(buffer);
        if (!sm_buffer_is_held(buffer))
            sm_list_append(&device->memory.orphans, &buffer->ending.link);
        return SEAM_OK;
    }
    SM_TRY(claim_unheld(buffer));
    mark_released(buffer);
    *drops = true;
    // Other threads' waits may need the buffer while its work runs.
    sm_buffer_unclaim(buffer);
    sm_device_wait(device,
                   (sm_wait_event){.serial = sm_coherence_last_batch(buffer), .buffer = buffer},
                   SEAM_FOREVER);
    sm_buffer_wait_and_claim(buffer);
    seam_status status = bring_home_and_dispose(buffer, SEAM_FOREVER);
    sm_buffer_unclaim(buffer);
    return status;
}

static seam_status release_and_drop(seam_buffer *buffer, bool runs_callbacks)
{
    seam_device *device = buffer->device;
    bool drops = false;
    sm_device_lock(device);
    bool may_block = sm_buffer_is_borrowed(buffer);
    seam_status status = release(buffer, &drops);
    bool lives_on = status != SEAM_OK && !drops;
    if (runs_callbacks && !lives_on) {
        status = sm_release_and_unlock(device, status, may_block);
    } else {
        sm_device_reclaim(device);
        sm_device_unlock(device);
    }
    if (drops)
        sm_buffer_drop(buffer);
    if (!lives_on)
        sm_device_drop(device);
    return status;
}

seam_status sm_release_quietly(seam_buffer *buffer)
{
    return release_and_drop(buffer, false);
}

seam_status seam_buffer_release(seam_buffer *buffer)
{
    if (!buffer)
        return SEAM_OK;
    SM_TRY(sm_buffer_check_alive(buffer, __func__));
    // A forked child leaves the parent's records as they are: a lock in them may be held for ever.
    return sm_device_inherited(buffer->device) ? SEAM_OK : release_and_drop(buffer, true);
}

seam_status seam_buffer_release_async(seam_buffer *buffer, seam_release_callback callback,
                                      void *user)
{
    if (!buffer || !callback)
        return sm_fail(SEAM_ERROR_INVALID, "seam_buffer_release_async: `%s` is NULL.",
                       buffer ? "callback" : "buffer");
    SM_TRY(sm_buffer_check_alive(buffer, __func__));
    seam_device *device = buffer->device;
    if (sm_device_inherited(device)) {
        callback(user, sm_device_check(device, "seam_buffer_release_async"));
        return SEAM_OK;
    }
    sm_device_lock(device);
    seam_status status = claim_unheld(buffer);
    if (status != SEAM_OK) {
        sm_device_unlock(device);
        return status;
    }
    mark_released(buffer);
    // Once the device is closed or lost no wait may ever come, so this call is the one.
    uint64_t last = sm_coherence_last_batch(buffer);
    bool is_due = sm_buffer_is_idle(buffer) || device->closed ||
                  sm_timeline_is_lost(&device->timeline) ||
                  (sm_timeline_poll(&device->timeline, SM_LANE_WORK, last) && comes_freely(buffer));
    if (is_due) {
        status = bring_home_and_dispose(buffer, SEAM_FOREVER);
    } else {
        buffer->ending.callback = callback;
        buffer->ending.user = user;
        sm_pending_add(&device->work.releasing, &device->timeline, &buffer->ending.link, last);
        device->work.releasing_count++;
        device->users++; // this call's, since any thread may now end the buffer
    }
    sm_buffer_unclaim(buffer);
    sm_release_and_unlock(device, status, true);
    if (is_due)
        sm_buffer_drop(buffer);
    sm_device_drop(device);
    if (is_due)
        callback(user, status);
    return SEAM_OK;
}
