// Queueing work.
#include "work/queue.h"

#include "memory/coherence.h"
#include "memory/dispose.h"
#include "memory/mapping.h"
#include "memory/refusal.h"
#include "memory/registry.h"
#include "memory/small_copies.h"
#include "work/access.h"
#include "work/recording.h"
#include "work/scope.h"

#include <string.h>

// `use` is the first of each buffer's uses in turn, and `next` follows the last.
#define EACH_BUFFER(work)                                               \
    for (sm_use *use = (work)->uses, *end = use + (work)->count, *next; \
         use < end && (next = sm_uses_next_buffer(use, end), true); use = next)

seam_status sm_work_scratch(sm_work *work, size_t size, sm_place *out)
{
    sm_block *block;
    SM_TRY(work->recording ? sm_recording_scratch(work->recording, size, &block)
                           : sm_pool_take(&work->device->pool, SM_BLOCK_DEVICE, size, &block));
    sm_list_append(&work->scratch, &block->link);
    *out = (sm_place){block->memory, 0};
    return SEAM_OK;
}

// ---- Waiting in the middle ---------------------------------------------------------------------

static seam_status catch_up(seam_device *device)
{
    for (uint64_t serial; (serial = sm_timeline_backlog(&device->timeline));) {
        SM_TRY(sm_device_wait(device, (sm_wait_event){.serial = serial}, SEAM_FOREVER));
        sm_pool_collect(&device->pool);
    }
    return sm_timeline_status(&device->timeline);
}

seam_status sm_work_keep_pace(sm_work *work)
{
    sm_timeline *timeline = &work->device->timeline;
    if (!sm_timeline_is_due(timeline))
        return SEAM_OK;
    sm_activity_end(timeline, &work->activity);
    seam_status status = sm_timeline_signal(timeline, SM_LANE_WORK);
    if (status == SEAM_OK)
        status = catch_up(work->device);
    sm_activity_begin(timeline, &work->activity, SM_LANE_WORK);
    return status;
}

static seam_status fetch_groups(seam_device *device, sm_place from, size_t groups[3])
{
    sm_staging *staging = &device->engine.staging;
    sm_encoder encoder = sm_device_encoder(device);
    sm_stage stage;
    SM_TRY(sm_staging_take(staging, 16, SEAM_FOREVER, &stage));
    sm_refusal_mark mark = sm_refusal_mark_now(device);
    seam_status status = sm_encode_copy(&encoder, stage.place, from, 16);
    uint64_t serial = sm_device_latest(device);
    if (status == SEAM_OK)
        status = sm_device_wait(device, (sm_wait_event){.serial = serial}, SEAM_FOREVER);
    if (status == SEAM_OK)
        status = sm_stage_sync(device->driver, stage, SEAM_ACCESS_READ);
    bool was_refused = sm_timeline_refused_since(&device->timeline, SM_LANE_WORK, mark.work);
    for (size_t axis = 0; axis < 3 && status == SEAM_OK; axis++)
        groups[axis] = was_refused ? 0 : ((const uint32_t *)(void *)stage.host)[axis];
    sm_staging_give(staging, stage, SM_LANE_WORK, serial);
    device->totals[SEAM_STAT_GRID_WAITS] += status == SEAM_OK;
    return status;
}

seam_status sm_work_encode(sm_work *work, sm_encoder *encoder, const sm_command *command)
{
    seam_device *device = work->device;
    bool needs_grid = sm_command_needs_grid(command, device->driver);
    if (needs_grid && work->external)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s takes a grid only from the host, so an indirect dispatch cannot go into "
                       "someone else's command buffer. Dispatch the largest grid instead.",
                       device->driver->facts.name);
    if (!needs_grid || !sm_encoder_queues(encoder))
        return sm_encode(encoder, command);
    sm_command direct = *command;
    size_t *groups = direct.launch.groups;
    direct.launch.indirect.memory = NULL;
    sm_activity_end(&device->timeline, &work->activity);
    seam_status status = fetch_groups(device, command->launch.indirect, groups);
    sm_activity_begin(&device->timeline, &work->activity, SM_LANE_WORK);
    SM_TRY(status);
    return groups[0] && groups[1] && groups[2] ? sm_encode(encoder, &direct) : SEAM_OK;
}

// ---- Getting the buffers ready -----------------------------------------------------------------

static bool needs_ordering(const sm_work *work)
{
    for (const sm_use *use = work->uses; use < work->uses + work->count; use++)
        if (use->buffer->registration.has_peers && !use->is_ordered)
            return true;
    return false;
}

static void unclaim(sm_work *work, bool abandons)
{
    EACH_BUFFER (work) {
        if (use->buffer->holds.claimant != work)
            continue;
        if (abandons && use->is_prepared)
            sm_coherence_abandon(use->buffer);
        sm_mapping_restore(use->buffer);
        use->is_prepared = false;
        sm_buffer_unclaim(use->buffer);
    }
}

// Work counts as host access for every peer of its buffers.
static seam_status order_with_peers(sm_work *work)
{
    unclaim(work, true); // a peer's thread may be waiting for one of them
    sm_device_unlock(work->device);
    sm_registry_leave(work->uses, work->count);
    sm_registry_enter(work->uses, work->count);
    seam_status status = SEAM_OK;
    for (const sm_use *use = work->uses; use < work->uses + work->count && !status; use++)
        if (use->is_ordered)
            status = sm_access_peers(use->buffer, use->range,
                                     use->writes ? SEAM_ACCESS_WRITE : SEAM_ACCESS_READ);
    sm_device_lock(work->device);
    return status;
}

static seam_status check_buffers(sm_work *work)
{
    for (const sm_use *use = work->uses; use < work->uses + work->count; use++) {
        seam_buffer *buffer = use->buffer;
        if (buffer->ending.released)
            return sm_fail(SEAM_ERROR_INVALID,
                           "%s: %s has been released since it was recorded. Keep it, or record "
                           "again.",
                           work->name ? work->name : "a scope", sm_buffer_name(buffer).text);
        if (sm_buffer_is_held(buffer))
            SM_TRY(sm_scopes_allow(buffer, use->writes, work->external));
        if (buffer->from.file && !use->is_prepared)
            SM_TRY(sm_coherence_check_file(use));
    }
    return SEAM_OK;
}

// Waits for a moment if another call has one of the buffers, or sends the copies that it has put
// off.
static void let_others_finish(sm_work *work)
{
    for (const sm_use *use = work->uses; use < work->uses + work->count; use++) {
        if (use->buffer->holds.is_batched) {
            unclaim(work, true);
            sm_small_copies_send_for(use->buffer);
        } else if (sm_buffer_is_claimed(use->buffer, work)) {
            sm_lock_wait(&work->device->timeline.lock, SEAM_FOREVER);
            return;
        }
    }
}

// A buffer that needs nothing stays unclaimed, so that other threads can go on using it.
static seam_status claim_and_prepare(sm_work *work)
{
    bool claims_all = work->may_pause || work->device->checker, has_new = false;
    EACH_BUFFER (work) {
        bool needs_preparing = false;
        if (!use->is_prepared)
            SM_TRY(sm_coherence_inquire(use, (size_t)(next - use), &needs_preparing));
        if (!use->is_prepared && (needs_preparing || claims_all)) {
            sm_buffer_claim(use->buffer, work);
            has_new = true;
        }
    }
    if (work->confirm)
        SM_TRY(work->confirm(work));
    work->confirm = NULL;
    if (!has_new)
        return SEAM_OK;
    EACH_BUFFER (work) {
        if (use->buffer->holds.claimant == work && !use->is_prepared) {
            use->is_prepared = true;
            SM_TRY(sm_coherence_prepare(use, (size_t)(next - use)));
        }
    }
    return SEAM_OK;
}

// On success, the lock has been held since all the buffers were seen to be ready. They passed
// their checks at turn `checked` of the lock.
static seam_status get_ready(sm_work *work, uint64_t checked, bool *has_peers)
{
    sm_timeline *timeline = &work->device->timeline;
    for (;;) {
        uint64_t turn = timeline->lock.turn;
        if (turn != checked)
            SM_TRY(check_buffers(work));
        let_others_finish(work);
        SM_TRY(sm_timeline_status(timeline));
        if (turn != timeline->lock.turn)
            continue;
        if (needs_ordering(work)) {
            *has_peers = true;
            SM_TRY(order_with_peers(work));
        } else {
            SM_TRY(claim_and_prepare(work));
            // Uploads and zero fills went to our own lane, which external commands then follow.
            if (work->external)
                SM_TRY(sm_timeline_signal(timeline, SM_LANE_WORK));
        }
        if (turn == timeline->lock.turn)
            return SEAM_OK;
    }
}

// ---- Queueing ----------------------------------------------------------------------------------

static seam_status encode(sm_work *work)
{
    sm_timeline *timeline = &work->device->timeline;
    sm_encoder encoder = sm_device_encoder(work->device);
    seam_scope *external = work->external;
    for (const sm_use *use = work->uses; use < work->uses + work->count; use++) {
        SM_TRY(sm_mapping_close(use->buffer, use->writes));
        if (sm_mapping_is_interrupted(use->buffer))
            sm_buffer_claim(use->buffer, work);
    }
    seam_status status = SEAM_OK;
    if (external)
        status = sm_timeline_enter_external(timeline, external->fence, &external->follows);
    else if (work->name)
        sm_activity_begin(timeline, &work->activity, SM_LANE_WORK);
    if (status == SEAM_OK)
        status = work->encode(work, &encoder);
    sm_activity_end(timeline, &work->activity);
    sm_activity_finish(timeline, &work->activity, 0);
    if (external) {
        sm_timeline_leave_external(timeline);
        sm_list_move_all(&external->scratch, &work->scratch);
    }
    // Half of the work cannot be taken back, and must not pass for all of it or for none.
    return status != SEAM_OK && encoder.has_written ? sm_timeline_lose(timeline) : status;
}

static void commit(sm_work *work, sm_link *spare_holds)
{
    seam_device *device = work->device;
    seam_scope *holder = work->external ? work->external : work->scope;
    EACH_BUFFER (work) {
        sm_coherence_commit(use, (size_t)(next - use));
        for (const sm_use *each = use; each < next; each++) {
            device->totals[SEAM_STAT_BYTES_REALIGNED] += each->realigned;
            if (holder)
                sm_scope_hold(holder, each, spare_holds);
            else
                sm_coherence_record_use(each->buffer, each->writes);
        }
    }
    device->totals[SEAM_STAT_DISPATCHES] += work->dispatches;
    SM_OBSERVE(device, work_queued, work->uses, work->count);
    SM_LIST_EACH (link, work->tested)
        device->checker->launch_queued(SM_CONTAINER(link, sm_guarded_launch, in_owner));
}

static seam_status run(sm_work *work, uint64_t checked, sm_link *spare_holds, bool *has_peers)
{
    if (work->external || work->scope)
        SM_TRY(sm_holds_reserve(spare_holds, work->count));
    if (work->external && work->program)
        SM_TRY(sm_scope_keep_program(work->external, work->program));
    SM_TRY(get_ready(work, checked, has_peers));
    sm_refusal_mark mark = sm_refusal_mark_now(work->device);
    seam_status status = encode(work);
    if (work->program)
        work->program->busy = sm_device_latest(work->device);
    if (status == SEAM_OK) {
        if (sm_device_may_refuse(work->device))
            sm_refusal_note_work(work->device, work->uses, work->count, mark,
                                 work->external || work->scope);
        commit(work, spare_holds);
        return SEAM_OK;
    }
    // Some commands may have been queued, on any of the buffers.
    EACH_BUFFER (work) {
        sm_buffer_claim(use->buffer, work);
        use->is_prepared = true;
    }
    return status;
}

// Finds where this thread's work goes, and makes every check that does not depend on other threads.
static seam_status rehearse(sm_work *work)
{
    seam_device *device = work->device;
    work->recording = sm_recording_current(device);
    work->external = work->recording ? NULL : sm_scope_current_external(device);
    if (work->recording && !work->recordable)
        return sm_fail(SEAM_ERROR_BUSY, "this thread is recording, and only dispatches, copies and "
                                        "conversions of spans, fills and "
                                        "sorts can be recorded. Call seam_record_end first.");
    if (work->external && work->scope)
        return sm_fail(SEAM_ERROR_BUSY,
                       "a native scope cannot open while this thread encodes "
                       "into someone else's command buffer. End that scope first.");
    if (!work->recording)
        SM_TRY(check_buffers(work));
    if (work->reserve)
        SM_TRY(work->reserve(work));
    sm_encoder encoder = sm_device_encoder(device);
    encoder.rehearses = true;
    return work->encode(work, &encoder);
}

seam_status sm_work_queue(sm_work *work)
{
    seam_device *device = work->device;
    sm_link spare_holds;
    sm_list_init(&spare_holds);
    bool has_peers = false;
    sm_device_lock(device);
    uint64_t checked = device->timeline.lock.turn;
    seam_status status = rehearse(work);
    if (work->recording) {
        status = sm_recording_add(work->recording, work, status);
    } else if (status == SEAM_OK && (status = catch_up(device)) == SEAM_OK) {
        status = run(work, checked, &spare_holds, &has_peers);
    }
    sm_failure failure;
    sm_failure_start(&failure, status);
    unclaim(work, status != SEAM_OK);
    sm_pool_give_all(&device->pool, &work->scratch);
    while (!sm_list_empty(&work->guarded))
        device->checker->launch_release(
            SM_CONTAINER(work->guarded.next, sm_guarded_launch, in_owner));
    sm_timeline_start_if_due(&device->timeline);
    if (!sm_list_empty(&device->memory.orphans))
        sm_device_reclaim(device);
    sm_device_unlock(device);
    if (has_peers)
        sm_registry_leave(work->uses, work->count);
    if (!sm_list_empty(&spare_holds))
        sm_holds_free(&spare_holds);
    return sm_failure_raise(&failure);
}
