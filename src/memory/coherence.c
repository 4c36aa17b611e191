// Coherence belongs to the buffer, by byte range. A mirror has two sets that never intersect:
// `host_newer`, where the host may be newer, and `device_newer`, where the device is.
//
//   Work is queued:               upload the part of host_newer that it may read. Take its spans
//                                 out of host_newer, and add those it writes to device_newer.
//   A wait covers the last write: download device_newer.
//   A wait covers the last use:   the rest joins host_newer. The flags only make this smaller.
#include "memory/coherence.h"

#include "memory/aligned.h"
#include "memory/downloads.h"
#include "memory/holds.h"
#include "memory/mapping.h"
#include "memory/mirror.h"
#include "memory/range_log.h"
#include "memory/refusal.h"
#include "transfer/gather.h"
#include "transfer/upload.h"

// Host access brings whole units of this size, so that a scan in small steps makes few round trips.
#define ACCESS_UNIT (16 * SM_KIB)
// A smaller mirror is sent in so few ranges that it does not need the gather kernel.
#define WORTH_GATHERING (256 * SM_KIB)

static bool lanes_share_memory(const seam_buffer *buffer)
{
    return buffer->device->driver->facts.lanes_share_memory;
}

static seam_status reserve(sm_coherence *state, size_t changes)
{
    if (sm_ranges_reserve(&state->host_newer, changes) &&
        sm_ranges_reserve(&state->device_newer, changes))
        return SEAM_OK;
    return sm_fail_memory("a buffer's ranges");
}

static bool follows_waits(const seam_buffer *buffer)
{
    return buffer->host && !(buffer->flags & SEAM_MANUAL);
}

// The host may now write anywhere, unless its flags say not. Nothing is newer on the device.
static void hand_to_host(seam_buffer *buffer)
{
    sm_coherence *state = &buffer->coherence;
    bool frozen = (buffer->flags & SEAM_CONSTANT) && state->ever_used;
    if (!sm_buffer_is_mirror(buffer) || !follows_waits(buffer) || frozen)
        return;
    if (state->region)
        state->needs_scan = true;
    else
        sm_ranges_reset(&state->host_newer, sm_buffer_whole(buffer));
}

// After refused commands, whatever the library had put on the device is put there again. Spoiled
// results are dropped, so the host keeps the bytes that it has.
static seam_status repair(seam_buffer *buffer)
{
    sm_coherence *state = &buffer->coherence;
    if (!buffer->outcome.is_stale)
        return SEAM_OK;
    buffer->outcome.is_stale = false;
    sm_aligned_empty(buffer);
    if (!buffer->host)
        state->needs_zero |= buffer->origin == SM_ORIGIN_ALLOCATED && !buffer->outcome.is_spoiled;
    if (!buffer->host || buffer->placement.mechanism != SM_BY_MIRROR)
        return SEAM_OK;
    if (buffer->outcome.is_spoiled)
        sm_coherence_discard(buffer);
    buffer->block->busy = sm_device_latest(buffer->device); // failed work may still write there
    if (sm_ranges_add_except(&state->host_newer, sm_buffer_whole(buffer), &state->device_newer))
        return SEAM_OK;
    buffer->outcome.is_stale = true;
    return sm_fail_memory("a buffer's ranges");
}

// ---- Work is queued ----------------------------------------------------------------------------

static bool must_upload(const sm_use *use)
{
    const seam_buffer *buffer = use->buffer;
    return buffer->coherence.host_newer.count > 0 && sm_range_size(use->range) > 0 &&
           (use->reads || sm_mirror_is_managed(buffer)) &&
           sm_ranges_touch(&buffer->coherence.host_newer, sm_mirror_window(buffer, use->range));
}

// The part of the buffer in which the work must stop any download. Where a memory object serves one
// lane at a time, that is all of it, unless the downloads are on the work lane.
static sm_range disturbed(const sm_use *use)
{
    const seam_buffer *buffer = use->buffer;
    if (!lanes_share_memory(buffer) && sm_downloads_under_way(buffer))
        SM_LIST_EACH (link, &buffer->downloads.list)
            if (sm_download_lane(SM_CONTAINER(link, sm_download, in_buffer)) != SM_LANE_WORK)
                return sm_buffer_whole(buffer);
    return use->writes ? sm_mirror_window(buffer, use->range) : (sm_range){0, 0};
}

seam_status sm_coherence_check_file(const sm_use *use)
{
    const seam_buffer *buffer = use->buffer;
    bool reads_file = sm_buffer_is_read_in_place(buffer) || must_upload(use);
    return reads_file ? sm_file_check(buffer->from.file) : SEAM_OK;
}

seam_status sm_coherence_inquire(const sm_use *uses, size_t count, bool *needs_preparing)
{
    seam_buffer *buffer = uses->buffer;
    sm_coherence *state = &buffer->coherence;
    bool uploads = false, disturbs = false;
    if (buffer->placement.mechanism == SM_BY_MIRROR) {
        if (state->log)
            SM_TRY(sm_range_log_close(state->log, &state->host_newer));
        SM_TRY(reserve(state, count));
        for (const sm_use *use = uses; use < uses + count; use++) {
            uploads |= must_upload(use);
            disturbs |= sm_downloads_under_way(buffer) &&
                        sm_ranges_touch(&buffer->downloads.bytes, disturbed(use));
        }
    }
    *needs_preparing = uploads || disturbs || state->needs_zero || state->needs_scan ||
                       buffer->outcome.is_stale ||
                       (buffer->origin == SM_ORIGIN_HANDLE && sm_buffer_is_idle(buffer));
    return SEAM_OK;
}

// Device memory is zeroed at its first use, and only if some of it might be seen.
static seam_status zero_fill(seam_buffer *buffer, const sm_use *uses, size_t count)
{
    bool reads = false, covers_all = false;
    for (const sm_use *use = uses; use < uses + count; use++) {
        reads |= use->reads;
        covers_all |= sm_range_size(use->range) == buffer->size;
    }
    if (buffer->coherence.host_newer.bytes == buffer->size || (covers_all && !reads))
        return SEAM_OK;
    sm_encoder encoder = sm_device_encoder(buffer->device);
    SM_TRY(sm_encode_fill(&encoder, sm_buffer_place(buffer, 0), sm_round_up(buffer->size, 4), 0));
    buffer->block->busy = sm_device_latest(buffer->device);
    buffer->coherence.needs_zero = false;
    return SEAM_OK;
}

static seam_status upload(seam_buffer *buffer, sm_range window)
{
    sm_coherence *state = &buffer->coherence;
    uint64_t ready = buffer->block->busy;
    if (!lanes_share_memory(buffer))
        ready = sm_downloads_under_way(buffer) ? sm_device_latest(buffer->device) + 1
                                               : SM_MAX(ready, sm_coherence_last_batch(buffer));
    sm_mirror mirror = sm_mirror_of(buffer, ready);
    sm_transfer_event event = {buffer, true, &state->host_newer, window,
                               .begin_ns = sm_mirror_clock(buffer)};
    seam_status status =
        sm_upload(&buffer->device->engine, &mirror, &state->host_newer, window, &event.moved);
    if (event.moved.bytes == 0)
        return status;
    state->last_transfer = sm_device_latest(buffer->device);
    SM_TRY(status == SEAM_ERROR_FILE ? sm_file_refuse(buffer->from.file) : status);
    SM_TRY(sm_file_check(buffer->from.file));
    sm_mirror_count(&event);
    return SEAM_OK;
}

// Reads may overlap, and no byte is sent twice.
static seam_status upload_uses(seam_buffer *buffer, const sm_use *uses, size_t count)
{
    sm_ranges wanted = {0};
    seam_status status = SEAM_OK;
    for (const sm_use *use = uses; use < uses + count && status == SEAM_OK; use++)
        if (must_upload(use) && !sm_ranges_add(&wanted, sm_mirror_window(buffer, use->range)))
            status = sm_fail_memory("a buffer's ranges");
    for (sm_range rest = sm_buffer_whole(buffer), part;
         status == SEAM_OK && sm_ranges_next(&wanted, &rest, &part);)
        status = upload(buffer, part);
    sm_ranges_free(&wanted);
    return status;
}

static void scan(seam_buffer *buffer)
{
    sm_coherence *state = &buffer->coherence;
    sm_device_unlock(buffer->device);
    if (!sm_tracker_collect(state->region, &state->host_newer))
        sm_ranges_reset(&state->host_newer, sm_buffer_whole(buffer));
    sm_device_lock(buffer->device);
}

seam_status sm_coherence_prepare(const sm_use *uses, size_t count)
{
    seam_buffer *buffer = uses->buffer;
    sm_coherence *state = &buffer->coherence;
    for (const sm_use *use = uses; use < uses + count && sm_downloads_under_way(buffer); use++)
        sm_downloads_stop(buffer, disturbed(use));
    SM_TRY(repair(buffer));
    if (state->needs_scan)
        scan(buffer);
    if (buffer->placement.mechanism == SM_BY_MIRROR)
        SM_TRY(reserve(state, count));
    if (sm_buffer_is_idle(buffer) || state->host_newer.count > 0)
        sm_mapping_sync(buffer);
    SM_CHECK_HOST(buffer, host_yields, buffer);
    if (!state->needs_zero && state->host_newer.count == 0)
        return SEAM_OK;
    sm_refusal_mark mark = sm_refusal_mark_now(buffer->device);
    seam_status status = state->needs_zero ? zero_fill(buffer, uses, count) : SEAM_OK;
    if (status == SEAM_OK && state->host_newer.count > 0)
        status = upload_uses(buffer, uses, count);
    sm_refusal_note_transfer(buffer, mark);
    return status;
}

void sm_coherence_commit(const sm_use *uses, size_t count)
{
    seam_buffer *buffer = uses->buffer;
    sm_coherence *state = &buffer->coherence;
    state->ever_used = true;
    state->needs_zero = state->needs_scan = false;
    if (buffer->placement.mechanism != SM_BY_MIRROR)
        return;
    for (const sm_use *use = uses; use < uses + count; use++) {
        if (sm_range_size(use->range) > 0)
            sm_ranges_remove(&state->host_newer, sm_mirror_window(buffer, use->range));
        if (use->writes) {
            SM_CHECK_HOST(buffer, host_outdated, buffer, use->range);
            sm_ranges_add(&state->device_newer, use->range);
        }
    }
}

void sm_coherence_record_command(seam_buffer *buffer)
{
    buffer->coherence.last_transfer = buffer->block->busy = sm_device_latest(buffer->device);
}

void sm_coherence_abandon(seam_buffer *buffer)
{
    // What was uploaded for the call will be sent again, and the old bytes must land first. Other
    // commands may read the buffer too, so its memory must outlive them.
    seam_device *device = buffer->device;
    uint64_t last = sm_device_latest(device);
    sm_coherence_record_command(buffer);
    if (!buffer->coherence.ever_used) // so the host may still write a constant buffer
        sm_aligned_empty(buffer);
    // The host still has an idle buffer, so it gets its access back.
    if (sm_buffer_is_idle(buffer) && buffer->host && buffer->block->memory->needs_map &&
        buffer->origin != SM_ORIGIN_LOADED &&
        sm_timeline_wait(&device->timeline, SM_LANE_WORK, last, SEAM_FOREVER) == SEAM_OK)
        sm_mapping_open(buffer, SEAM_ACCESS_WRITE, SEAM_FOREVER, NULL);
}

void sm_coherence_record_use(seam_buffer *buffer, bool writes)
{
    seam_device *device = buffer->device;
    sm_coherence *state = &buffer->coherence;
    state->last_use = sm_device_latest(device);
    sm_list_append(&device->memory.used, &state->in_used);
    if (writes) {
        state->last_write = state->last_use;
        sm_list_append(&device->memory.written, &state->in_written);
    }
    if (buffer->from.file && sm_buffer_is_read_in_place(buffer))
        sm_file_record_use(buffer);
}

// ---- Work has finished -------------------------------------------------------------------------

// A scope that writes the buffer will record its use when it ends.
static bool comes_home(const seam_buffer *buffer)
{
    return follows_waits(buffer) && !sm_hold_conflicting(buffer, false, NULL);
}

size_t sm_coherence_bytes_due(const seam_buffer *buffer)
{
    size_t newer = buffer->coherence.device_newer.bytes, coming = buffer->downloads.bytes.bytes;
    return newer > coming && comes_home(buffer) ? newer - coming : 0;
}

seam_status sm_coherence_bring_all(seam_buffer *buffer, uint64_t deadline)
{
    if (!buffer->host || !buffer->block)
        return SEAM_OK;
    SM_TRY(repair(buffer));
    SM_TRY(sm_buffer_is_mirror(buffer)
               ? sm_downloads_bring(buffer, sm_buffer_whole(buffer), deadline)
               : sm_mapping_open(buffer, SEAM_ACCESS_READ, deadline, NULL));
    sm_mapping_sync(buffer);
    return SEAM_OK;
}

// In these two, a scope may end whenever the lock is let go of, and record a newer use.

seam_status sm_coherence_finish_write(seam_buffer *buffer, uint64_t deadline)
{
    sm_coherence *state = &buffer->coherence;
    uint64_t finished = state->last_write;
    if (comes_home(buffer))
        SM_TRY(sm_coherence_bring_all(buffer, deadline));
    else
        SM_TRY(sm_downloads_complete(buffer, sm_buffer_whole(buffer), deadline));
    if (state->last_write == finished)
        sm_list_remove(&state->in_written);
    return SEAM_OK;
}

seam_status sm_coherence_finish_use(seam_buffer *buffer, uint64_t deadline)
{
    sm_coherence *state = &buffer->coherence;
    uint64_t finished = state->last_use;
    bool held = sm_buffer_is_held(buffer), written = !sm_list_empty(&state->in_written);
    // Going straight to the host's write access saves mapping the buffer for reading first.
    if (follows_waits(buffer) && !held && buffer->origin != SM_ORIGIN_LOADED)
        SM_TRY(sm_mapping_open(buffer, SEAM_ACCESS_WRITE, deadline, NULL));
    if (written)
        SM_TRY(sm_coherence_finish_write(buffer, deadline));
    SM_TRY(sm_downloads_complete(buffer, sm_buffer_whole(buffer), deadline));
    SM_TRY(sm_downloads_settle(buffer, deadline));
    SM_CHECK_HOST(buffer, host_check, buffer, sm_buffer_whole(buffer));
    if (state->last_use != finished)
        return SEAM_OK;
    if (!held)
        hand_to_host(buffer);
    sm_list_remove(&state->in_used);
    return SEAM_OK;
}

// ---- The host asks -----------------------------------------------------------------------------

static seam_status bring_span(seam_buffer *buffer, sm_range range, seam_access access)
{
    sm_coherence *state = &buffer->coherence;
    if (buffer->flags & SEAM_MANUAL)
        SM_CHECK_HOST(buffer, host_check, buffer, range);
    if (access == SEAM_ACCESS_OVERWRITE &&
        sm_range_size(sm_mirror_window(buffer, range)) == sm_range_size(range)) {
        sm_downloads_stop(buffer, range);
        SM_TRY(sm_downloads_settle(buffer, SEAM_FOREVER));
        SM_TRY(reserve(state, 1));
        sm_ranges_remove(&state->device_newer, range);
        return SEAM_OK;
    }
    if (!(buffer->flags & SEAM_MANUAL) && sm_ranges_touch(&state->device_newer, range))
        range = sm_range_common((sm_range){sm_round_down(range.begin, ACCESS_UNIT),
                                           sm_round_up(range.end, ACCESS_UNIT)},
                                sm_buffer_whole(buffer));
    return sm_downloads_bring(buffer, range, SEAM_FOREVER);
}

// The rest of the buffer stays in the device's lists, for the next wait to cover.
static seam_status access_mirror(seam_buffer *buffer, sm_range range, seam_access access)
{
    sm_coherence *state = &buffer->coherence;
    bool manual = buffer->flags & SEAM_MANUAL;
    SM_TRY(bring_span(buffer, range, access));
    sm_mapping_sync(buffer);
    bool has_rest = manual ? sm_downloads_under_way(buffer) : state->device_newer.count > 0;
    if (!has_rest && !sm_buffer_is_held(buffer))
        sm_list_remove(&state->in_written);
    if (access == SEAM_ACCESS_READ)
        return SEAM_OK;
    // Handing over all of it costs nothing where the host's writes are named or found.
    bool hands_all =
        (buffer->flags & (SEAM_MANUAL | SEAM_TRACK)) || sm_range_size(range) == buffer->size;
    if (!has_rest && hands_all && !sm_list_empty(&state->in_used))
        SM_TRY(sm_coherence_finish_use(buffer, SEAM_FOREVER));
    SM_TRY(sm_downloads_settle(buffer, SEAM_FOREVER));
    if (!sm_ranges_add(&state->host_newer, range))
        return sm_fail_memory("a buffer's ranges");
    SM_CHECK_HOST(buffer, host_granted, buffer, range);
    sm_range_log_offer(buffer);
    return SEAM_OK;
}

seam_status sm_coherence_access(seam_buffer *buffer, sm_range range, seam_access access,
                                unsigned char **data)
{
    sm_coherence *state = &buffer->coherence;
    SM_TRY(repair(buffer));
    SM_TRY(sm_refusal_check_access(buffer, range, access));
    if (sm_buffer_is_mirror(buffer)) {
        *data = buffer->host + range.begin;
        return access_mirror(buffer, range, access);
    }
    access = access == SEAM_ACCESS_READ ? access : SEAM_ACCESS_WRITE;
    if (access == SEAM_ACCESS_WRITE && !sm_list_empty(&state->in_used))
        SM_TRY(sm_coherence_finish_use(buffer, SEAM_FOREVER));
    else if (!sm_list_empty(&state->in_written))
        SM_TRY(sm_coherence_finish_write(buffer, SEAM_FOREVER));
    if (buffer->flags & SEAM_MANUAL)
        sm_mapping_sync(buffer);
    SM_TRY(sm_mapping_open(buffer, access, SEAM_FOREVER, data));
    *data += range.begin;
    return SEAM_OK;
}

seam_status sm_coherence_give_up(seam_buffer *buffer)
{
    sm_coherence_discard(buffer);
    SM_TRY(repair(buffer));
    sm_refusal_forget(buffer);
    return SEAM_OK;
}

void sm_coherence_discard(seam_buffer *buffer)
{
    sm_downloads_stop(buffer, sm_buffer_whole(buffer));
    sm_ranges_reset(&buffer->coherence.device_newer, (sm_range){0, 0});
}

// ---- Life --------------------------------------------------------------------------------------

void sm_coherence_init(seam_buffer *buffer)
{
    sm_list_init(&buffer->coherence.in_written);
    sm_list_init(&buffer->coherence.in_used);
    sm_list_init(&buffer->downloads.list);
}

void sm_coherence_needs_zero(seam_buffer *buffer)
{
    buffer->coherence.needs_zero = true;
}

void sm_coherence_begin(seam_buffer *buffer)
{
    seam_device *device = buffer->device;
    sm_coherence *state = &buffer->coherence;
    if ((buffer->flags & SEAM_TRACK) && !(buffer->flags & SEAM_CONSTANT)) {
        const char *problem = NULL;
        sm_device_unlock(device);
        sm_region *region = sm_tracker_watch(buffer->host, buffer->size, &problem);
        sm_device_lock(device);
        state->region = region;
        state->untracked = problem;
    }
    if (buffer->origin != SM_ORIGIN_ALLOCATED)
        sm_ranges_reset(&state->host_newer, sm_buffer_whole(buffer));
    if (device->checker)
        device->checker->host_begins(buffer);
    // Its sparse uploads must not find the kernel unbuilt in the middle of a frame.
    if ((state->region || (buffer->flags & SEAM_MANUAL)) && buffer->size >= WORTH_GATHERING)
        sm_gather_prepare(&device->engine);
    if (!follows_waits(buffer))
        return;
    // An allocated buffer may have missed some waits. It goes back into their lists, as the oldest.
    if (state->device_newer.count > 0 && sm_list_empty(&state->in_written)) {
        state->last_write = 0;
        sm_list_prepend(&device->memory.written, &state->in_written);
    }
    if (state->device_newer.count > 0 && sm_list_empty(&state->in_used)) {
        state->last_use = 0;
        sm_list_prepend(&device->memory.used, &state->in_used);
    }
    if (sm_buffer_is_idle(buffer))
        hand_to_host(buffer);
}

seam_status sm_coherence_catch_up(seam_buffer *buffer)
{
    const sm_coherence *state = &buffer->coherence;
    if (!sm_list_empty(&state->in_used) && state->last_use == 0)
        return sm_coherence_finish_use(buffer, SEAM_FOREVER);
    return sm_coherence_is_behind(buffer) ? sm_coherence_finish_write(buffer, SEAM_FOREVER)
                                          : SEAM_OK;
}

void sm_coherence_end(seam_buffer *buffer)
{
    sm_coherence *state = &buffer->coherence;
    if (sm_downloads_under_way(buffer))
        sm_downloads_stop(buffer, sm_buffer_whole(buffer));
    sm_region *region = state->region;
    state->region = NULL;
    if (region) {
        sm_device_unlock(buffer->device);
        sm_tracker_unwatch(region);
        sm_device_lock(buffer->device);
    }
    SM_CHECK_HOST(buffer, host_ends, buffer);
    sm_list_remove(&state->in_written);
    sm_list_remove(&state->in_used);
    sm_ranges_free(&state->host_newer);
    sm_ranges_free(&state->device_newer);
    sm_ranges_free(&buffer->downloads.bytes);
}

uint64_t sm_coherence_last_batch(const seam_buffer *buffer)
{
    uint64_t last = SM_MAX(buffer->coherence.last_use, buffer->coherence.last_transfer);
    return SM_MAX(last, buffer->downloads.last_copy);
}
