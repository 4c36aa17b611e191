// Checking and queueing work.
#include "work/work.h"

#include "inspect/accounts.h"
#include "memory/coherence.h"
#include "work/image.h"
#include "work/recording.h"
#include "work/scope.h"
#include "work/wait.h"

// A batch of this many commands starts without being asked, so that none grows without bound.
#define BATCH_COMMANDS 256
// A producer that is this many batches ahead waits for the device. It is below the timeline's own
// limit, which can only be waited out with the lock held.
#define BATCHES_AHEAD (SM_FENCES_PER_LANE - 8)

void sm_work_init(sm_work *work, seam_device *device, sm_use *storage, sm_work_step encode)
{
    *work = (sm_work){.device = device, .uses = storage, .encode = encode};
    sm_list_init(&work->scratch);
}

// ---- Checking ----------------------------------------------------------------------------------

seam_status sm_work_add(sm_work *work, const char *what, seam_arg_kind kind, seam_span span)
{
    SM_TRY(sm_span_check(span, what));
    seam_buffer *buffer = span.buffer;
    if (buffer->device != work->device)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: %s belongs to another device (%s). Wrap its memory on this one too.",
                       what, sm_buffer_name_unlocked(buffer).text,
                       buffer->device->driver->facts.name);
    sm_use use = {buffer,
                  {span.offset, span.offset + span.size},
                  kind != SEAM_ARG_OVERWRITES,
                  kind != SEAM_ARG_READS};
    if (use.writes && sm_flags_read_only(buffer->flags))
        return sm_fail(SEAM_ERROR_READ_ONLY,
                       "%s: %s is %s, so work may not write it. Use seam_reads, or a copy of it.",
                       what, sm_buffer_name_unlocked(buffer).text,
                       buffer->origin == SM_ORIGIN_LOADED ? "a loaded file"
                       : buffer->flags & SEAM_CONSTANT    ? "SEAM_CONSTANT"
                                                          : "SEAM_READ_ONLY");
    if (span.size == 0)
        return SEAM_OK;

    size_t index = sm_work_find(work, span);
    for (size_t i = 0; i < work->count; i++) {
        const sm_use *other = &work->uses[i];
        if (i != index && other->buffer == buffer && (use.writes || other->writes) &&
            sm_range_size(sm_range_common(other->range, use.range)) > 0)
            return sm_fail(SEAM_ERROR_OVERLAP,
                           "%s: bytes %zu to %zu of %s overlap bytes %zu to %zu in the same call, "
                           "and one of the two is written. Make the spans identical or disjoint.",
                           what, use.range.begin, use.range.end,
                           sm_buffer_name_unlocked(buffer).text, other->range.begin,
                           other->range.end);
    }
    if (index == SM_MAX_ARGUMENTS)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "%s: the call uses more than %d spans and images. An image over a buffer "
                       "counts as two.",
                       what, SM_MAX_ARGUMENTS);
    if (index == work->count) {
        work->uses[work->count++] = use;
    } else {
        work->uses[index].reads |= use.reads;
        work->uses[index].writes |= use.writes;
    }
    return SEAM_OK;
}

static seam_status add_arg(sm_work *work, const char *what, const seam_arg *arg)
{
    uint32_t option = arg->kind == SEAM_ARG_VALUE ? SEAM_ARG_VARIABLE : SEAM_ARG_REACHED;
    if (!work->kernel && (arg->kind == SEAM_ARG_LOCAL || arg->options == option))
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: only a dispatch takes seam_local, seam_reached and seam_variable.",
                       what);
    if (sm_arg_is_image(arg) && arg->options == 0)
        return sm_work_add_image(work, what, arg);
    if (arg->kind == SEAM_ARG_LOCAL && arg->options == 0)
        return SEAM_OK;
    if (arg->kind < SEAM_ARG_READS || arg->kind > SEAM_ARG_VALUE || (arg->options & ~option))
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: it was not made by seam_reads, seam_writes, "
                       "seam_overwrites or seam_value.",
                       what);
    if (arg->kind != SEAM_ARG_VALUE)
        return sm_work_add(work, what, arg->kind, arg->as.span);
    if (!arg->as.value.data || arg->as.value.size == 0)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the value is %s.", what,
                       arg->as.value.data ? "empty" : "NULL");
    return SEAM_OK;
}

seam_status sm_work_add_args(sm_work *work, const char *caller, const seam_arg *args, size_t count,
                             size_t limit)
{
    if (count > 0 && !args)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the list of %zu arguments is NULL.", caller, count);
    if (count > limit)
        return sm_fail(SEAM_ERROR_LIMIT,
                       "%s: %zu arguments is above the limit of %zu. Pack values "
                       "into a struct, and spans into one buffer.",
                       caller, count, limit);
    for (size_t i = 0; i < count; i++) {
        // The argument's number is put into words only once it has failed.
        seam_status status = add_arg(work, "", &args[i]);
        if (status != SEAM_OK)
            return sm_fail(status, "%s, argument %zu%s", caller, i, seam_last_error());
    }
    return SEAM_OK;
}

// ---- Queueing ----------------------------------------------------------------------------------

bool sm_use_can_bind(const sm_use *use, size_t alignment)
{
    sm_place place = sm_buffer_place(use->buffer, use->range.begin);
    return sm_is_aligned(place.offset, use->buffer->device->driver->facts.binding_alignment) &&
           sm_is_aligned(use->buffer->skew + use->range.begin, alignment) &&
           !(place.memory->no_offsets && place.offset > 0);
}

seam_status sm_work_scratch(sm_work *work, size_t size, sm_place *out)
{
    sm_block *block;
    SM_TRY(sm_pool_take(&work->device->pool, SM_BLOCK_DEVICE, size, &block));
    sm_list_append(&work->scratch, &block->by_age);
    *out = (sm_place){block->memory, 0};
    return SEAM_OK;
}

void sm_scratch_give(seam_device *device, sm_link *scratch)
{
    while (!sm_list_empty(scratch))
        sm_pool_give(&device->pool, SM_CONTAINER(scratch->next, sm_block, by_age),
                     sm_device_latest(device));
}

void sm_work_hear(sm_work *work, sm_trial *trial)
{
    sm_inspection *inspection = &work->device->inspection;
    seam_status status =
        sm_trial_hear(&inspection->court, &work->device->engine, &inspection->findings, trial);
    if (status != SEAM_OK && status != SEAM_ERROR_DEVICE_LOST)
        sm_findings_gap(&inspection->findings, trial->caller);
}

void sm_work_start_if_due(seam_device *device)
{
    // If this fails, the next call says so.
    sm_timeline *timeline = sm_device_timeline(device);
    if (timeline->lanes[SM_LANE_WORK].commands >= BATCH_COMMANDS)
        sm_timeline_signal(timeline, SM_LANE_WORK);
}

static seam_status keep_pace(seam_device *device)
{
    sm_timeline *timeline = sm_device_timeline(device);
    const sm_lane_state *lane = &timeline->lanes[SM_LANE_WORK];
    if (lane->signalled - lane->reached < BATCHES_AHEAD)
        return sm_failure_raise(&timeline->lost);
    return sm_timeline_wait(timeline, SM_LANE_WORK, lane->signalled - BATCHES_AHEAD + 1,
                            SEAM_FOREVER, &device->lock);
}

// Uploads and zero fills went to our own lane, so the foreign commands are made to follow it.
static seam_status encode_foreign(sm_work *work, seam_scope *scope)
{
    sm_driver *driver = work->device->driver;
    sm_timeline *timeline = sm_device_timeline(work->device);
    sm_lane_state *lane = &timeline->lanes[SM_LANE_WORK];
    SM_TRY(sm_timeline_signal(timeline, SM_LANE_WORK));
    sm_fence *earlier = sm_timeline_last_fence(timeline, SM_LANE_WORK);

    driver->api->external_commands->enter(driver, scope->fence);
    seam_status status = SEAM_OK;
    if (earlier && scope->follows < lane->signalled)
        status = driver->api->await(driver, SM_LANE_WORK, earlier);
    if (status == SEAM_OK) {
        scope->follows = lane->signalled;
        status = work->encode(work);
    }
    driver->api->external_commands->leave(driver);
    lane->commands = 0; // none of them went to our lane
    while (!sm_list_empty(&work->scratch))
        sm_list_append(&scope->scratch, work->scratch.next);
    return status;
}

// Preparing compares each use with the others, and a replay may have very many.
static seam_status prepare_uses(const sm_work *work)
{
    if (!work->by_buffer)
        return sm_coherence_prepare(work->uses, work->count);
    for (size_t first = 0, end = 0; first < work->count; first = end) {
        while (end < work->count && work->uses[end].buffer == work->uses[first].buffer)
            end++;
        SM_TRY(sm_coherence_prepare(work->uses + first, end - first));
    }
    return SEAM_OK;
}

static seam_status run_steps(sm_work *work, seam_scope *foreign)
{
    if (work->reserve)
        SM_TRY(work->reserve(work));
    SM_TRY(prepare_uses(work));
    bool traced = work->device->inspection.trace && work->name;
    seam_status status = foreign  ? encode_foreign(work, foreign)
                         : traced ? sm_encode_traced(work)
                                  : work->encode(work);
    // Half of the work cannot be taken back, and must not pass for all of it or for none.
    if (status != SEAM_OK && work->has_written)
        return sm_timeline_lose(sm_device_timeline(work->device));
    return status;
}

static void inspect_queued(sm_work *work)
{
    seam_device *device = work->device;
    if (work->scope)
        sm_list_append(&device->inspection.scopes, &work->scope->in_device);
    sm_inspection_catch_up(device);
}

static seam_status queue_locked(sm_work *work, sm_link *spare_holds)
{
    seam_device *device = work->device;
    seam_recording *recording = sm_recording_current(device);
    if (recording)
        return sm_recording_add(recording, work);
    SM_TRY(keep_pace(device));
    seam_scope *foreign = sm_foreign_current(device);
    if (foreign && work->scope)
        return sm_fail(SEAM_ERROR_BUSY,
                       "a native scope cannot open while this thread encodes "
                       "into someone else's command buffer. End that scope first.");
    for (const sm_use *use = work->uses; use < work->uses + work->count; use++)
        if (!sm_list_empty(&use->buffer->holds))
            SM_TRY(sm_scope_check_buffer(use->buffer, use->writes, foreign));
    seam_scope *holder = foreign ? foreign : work->scope;
    if (holder)
        SM_TRY(sm_holds_reserve(spare_holds, work->count));

    seam_status status = run_steps(work, foreign);
    if (!sm_list_empty(&work->scratch))
        sm_scratch_give(device, &work->scratch);
    if (status != SEAM_OK) {
        sm_coherence_abandon(work->uses, work->count);
        return status;
    }
    sm_coherence_commit(work->uses, work->count);
    for (const sm_use *use = work->uses; use < work->uses + work->count; use++) {
        if (holder)
            sm_scope_hold(holder, use, spare_holds);
        else
            sm_coherence_stamp(use->buffer, use->writes);
    }
    if (device->inspection.is_on)
        inspect_queued(work);
    sm_work_start_if_due(device);
    return SEAM_OK;
}

seam_status sm_work_queue(sm_work *work)
{
    for (const sm_use *use = work->uses; use < work->uses + work->count; use++)
        if (use->buffer->has_peers)
            SM_TRY(sm_access_peers(use->buffer, use->range,
                                   use->writes ? SEAM_ACCESS_WRITE : SEAM_ACCESS_READ));
    sm_link spare_holds;
    sm_list_init(&spare_holds);
    sm_device_lock(work->device);
    seam_status status = queue_locked(work, &spare_holds);
    sm_device_unlock(work->device);
    if (!sm_list_empty(&spare_holds))
        sm_holds_free(&spare_holds);
    return status;
}
