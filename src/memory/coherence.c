// Coherence belongs to the buffer, by byte range. A mirror has two sets that never intersect:
// `host_newer`, where the host may be newer, and `device_newer`, where the device is.
//
//   Work is queued:               upload the part of host_newer that it may read. Take its spans
//                                 out of host_newer, and add those it writes to device_newer.
//   A wait covers the last write: download device_newer.
//   A wait covers the last use:   the rest joins host_newer. The flags only make this smaller.
#include "memory/coherence.h"

#include "memory/file.h"
#include "memory/holds.h"
#include "memory/mapping.h"
#include "memory/range_log.h"
#include "os/clock.h"
#include "transfer/download.h"
#include "transfer/upload.h"

// Check mode watches the host's side of the buffers that have a shadow.
#define CHECK(buffer, slot, ...) \
    ((buffer)->shadow ? (buffer)->device->checker->slot(__VA_ARGS__) : (void)0)

static const sm_range nothing = {0, 0};

static bool is_managed(const seam_buffer *buffer)
{
    return buffer->block->memory->kind == SM_MEMORY_MANAGED;
}

// The driver reconciles managed memory whole, so no part of it may be left behind.
static sm_range transfer_window(const seam_buffer *buffer, sm_range range)
{
    return is_managed(buffer) ? sm_buffer_whole(buffer) : range;
}

static sm_mirror mirror_of(const seam_buffer *buffer, uint64_t ready)
{
    return (sm_mirror){.buffer = buffer,
                       .device = buffer->block->memory,
                       .host = buffer->host,
                       .pinned = sm_buffer_pinned(buffer),
                       .file = buffer->from.file ? buffer->from.file->fd : -1,
                       .file_offset = buffer->from.offset,
                       .ready = ready};
}

static bool lanes_share_memory(const seam_buffer *buffer)
{
    return buffer->device->driver->facts.lanes_share_memory;
}

static bool touches(const sm_ranges *set, sm_range window)
{
    sm_range part;
    return set->count > 0 && sm_ranges_next(set, &window, &part);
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

static uint64_t start_time(const seam_buffer *buffer)
{
    return buffer->device->observers ? sm_now_ns() : 0;
}

static void count_transfer(const sm_transfer_event *event)
{
    seam_device *device = event->buffer->device;
    device->totals[event->is_upload ? SEAM_STAT_BYTES_UPLOADED : SEAM_STAT_BYTES_DOWNLOADED] +=
        event->moved.bytes;
    device->totals[SEAM_STAT_BYTES_STAGED] += event->moved.staged;
    SM_OBSERVE(device, transfer_done, event);
}

// ---- Downloads ---------------------------------------------------------------------------------

// Our own stores must not look like the host's.
static void bracket_stores(seam_buffer *buffer, sm_range window,
                           void (*bracket)(sm_region *, sm_range))
{
    sm_coherence *state = &buffer->coherence;
    if (!state->region || sm_range_size(window) == 0)
        return;
    sm_device_unlock(buffer->device);
    for (sm_range part; sm_ranges_next(&state->device_newer, &window, &part);)
        bracket(state->region, part);
    sm_device_lock(buffer->device);
}

static void end_download(seam_buffer *buffer)
{
    sm_coherence *state = &buffer->coherence;
    if (!state->download)
        return;
    sm_range rest = sm_download_window(state->download);
    if (sm_download_end(state->download)) {
        sm_coherence_record_command(buffer);
        if (sm_buffer_pinned(buffer) || is_managed(buffer))
            state->last_store = state->last_transfer;
    }
    state->download = NULL;
    bracket_stores(buffer, rest, sm_tracker_end_store);
}

static seam_status start_download(seam_buffer *buffer, sm_range window, bool behind_work)
{
    sm_coherence *state = &buffer->coherence;
    CHECK(buffer, host_check, buffer, window);
    bracket_stores(buffer, window, sm_tracker_begin_store);
    sm_mirror mirror = mirror_of(buffer, lanes_share_memory(buffer) ? 0 : state->last_transfer);
    seam_status status = sm_download_start(&buffer->device->engine, &mirror, &state->device_newer,
                                           window, behind_work, &state->download);
    if (!state->download)
        bracket_stores(buffer, window, sm_tracker_end_store);
    else if (status != SEAM_OK)
        end_download(buffer);
    return status;
}

// Takes the download that is under way as far as the deadline allows.
static seam_status advance_download(seam_buffer *buffer, uint64_t deadline)
{
    sm_coherence *state = &buffer->coherence;
    sm_transfer_event event = {buffer, .set = &state->device_newer, .begin_ns = start_time(buffer)};
    if (sm_download_window(state->download).begin > 0)
        SM_TRY(reserve(state, 1));
    seam_status status =
        sm_download_advance(state->download, deadline, &event.window, &event.moved);
    if (event.moved.bytes > 0) {
        bracket_stores(buffer, event.window, sm_tracker_end_store);
        CHECK(buffer, host_stored, buffer, event.window);
        count_transfer(&event);
        if (event.moved.bytes == state->device_newer.bytes)
            sm_ranges_reset(&state->device_newer, nothing);
        else
            sm_ranges_remove(&state->device_newer, event.window);
    }
    if (status != SEAM_ERROR_TIMEOUT)
        end_download(buffer);
    return status;
}

static seam_status download(seam_buffer *buffer, sm_range range, uint64_t deadline)
{
    sm_coherence *state = &buffer->coherence;
    range = transfer_window(buffer, range);
    while (touches(&state->device_newer, range)) {
        if (!state->download)
            SM_TRY(start_download(buffer, range, false));
        SM_TRY(advance_download(buffer, deadline));
    }
    return SEAM_OK;
}

// ---- Work is queued ----------------------------------------------------------------------------

static bool must_upload(const sm_use *use)
{
    const seam_buffer *buffer = use->buffer;
    return buffer->coherence.host_newer.count > 0 && (use->reads || is_managed(buffer)) &&
           touches(&buffer->coherence.host_newer, transfer_window(buffer, use->range));
}

static bool disturbs_download(const sm_use *use)
{
    return use->buffer->coherence.download && (use->writes || !lanes_share_memory(use->buffer));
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
            disturbs |= disturbs_download(use);
        }
    }
    *needs_preparing = uploads || disturbs || state->needs_zero || state->needs_scan ||
                       (buffer->origin == SM_ORIGIN_HANDLE && sm_buffer_is_idle(buffer));
    bool reads_file = buffer->from.file && (uploads || sm_buffer_is_read_in_place(buffer));
    return reads_file ? sm_file_check(buffer->from.file) : SEAM_OK;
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
    uint64_t ready = lanes_share_memory(buffer)
                         ? buffer->block->busy
                         : SM_MAX(buffer->block->busy, sm_coherence_last_batch(buffer));
    sm_mirror mirror = mirror_of(buffer, ready);
    sm_transfer_event event = {buffer, true, &state->host_newer, window,
                               .begin_ns = start_time(buffer)};
    seam_status status =
        sm_upload(&buffer->device->engine, &mirror, &state->host_newer, window, &event.moved);
    if (event.moved.bytes == 0)
        return status;
    state->last_transfer = sm_device_latest(buffer->device);
    SM_TRY(status == SEAM_ERROR_FILE ? sm_file_refuse(buffer->from.file) : status);
    SM_TRY(sm_file_check(buffer->from.file));
    count_transfer(&event);
    return SEAM_OK;
}

// Reads may overlap, and no byte is sent twice.
static seam_status upload_uses(seam_buffer *buffer, const sm_use *uses, size_t count)
{
    sm_ranges wanted = {0};
    seam_status status = SEAM_OK;
    for (const sm_use *use = uses; use < uses + count && status == SEAM_OK; use++)
        if (must_upload(use) && !sm_ranges_add(&wanted, transfer_window(buffer, use->range)))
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
    for (const sm_use *use = uses; use < uses + count; use++)
        if (disturbs_download(use))
            end_download(buffer);
    if (state->needs_scan) {
        scan(buffer);
        SM_TRY(reserve(state, count));
    }
    if (sm_buffer_is_idle(buffer)) {
        sm_mapping_sync(buffer);
        CHECK(buffer, host_yields, buffer);
    }
    if (state->needs_zero)
        SM_TRY(zero_fill(buffer, uses, count));
    return state->host_newer.count > 0 ? upload_uses(buffer, uses, count) : SEAM_OK;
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
        sm_ranges_remove(&state->host_newer, transfer_window(buffer, use->range));
        if (use->writes) {
            CHECK(buffer, host_outdated, buffer, use->range);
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
    const sm_coherence *state = &buffer->coherence;
    return !state->download && comes_home(buffer) ? state->device_newer.bytes : 0;
}

void sm_coherence_start_download(seam_buffer *buffer, bool behind_work)
{
    const sm_memory *memory = buffer->block->memory;
    // A failure here shows again when the bytes are needed.
    if (!memory->readable && !(behind_work && (is_managed(buffer) || buffer->shadow)))
        start_download(buffer, sm_buffer_whole(buffer), behind_work);
}

seam_status sm_coherence_bring_all(seam_buffer *buffer, uint64_t deadline)
{
    if (!buffer->host || !buffer->block)
        return SEAM_OK;
    SM_TRY(sm_buffer_is_mirror(buffer) ? download(buffer, sm_buffer_whole(buffer), deadline)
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
    SM_TRY(sm_timeline_wait(&buffer->device->timeline, SM_LANE_WORK, state->last_store, deadline));
    CHECK(buffer, host_check, buffer, sm_buffer_whole(buffer));
    if (state->last_use != finished)
        return SEAM_OK;
    if (!held)
        hand_to_host(buffer);
    sm_list_remove(&state->in_used);
    return SEAM_OK;
}

seam_status sm_coherence_access(seam_buffer *buffer, sm_range range, seam_access access,
                                unsigned char **data)
{
    sm_coherence *state = &buffer->coherence;
    bool writes = access == SEAM_ACCESS_WRITE;
    if (writes && !sm_list_empty(&state->in_used))
        SM_TRY(sm_coherence_finish_use(buffer, SEAM_FOREVER));
    else if (!sm_list_empty(&state->in_written))
        SM_TRY(sm_coherence_finish_write(buffer, SEAM_FOREVER));

    if (buffer->flags & SEAM_MANUAL) {
        CHECK(buffer, host_check, buffer, range);
        if (sm_buffer_is_mirror(buffer))
            SM_TRY(download(buffer, range, SEAM_FOREVER));
        sm_mapping_sync(buffer);
    }
    SM_TRY(sm_mapping_open(buffer, access, SEAM_FOREVER, data));
    *data += range.begin;
    if (!writes || !sm_buffer_is_mirror(buffer))
        return SEAM_OK;
    if (!sm_ranges_add(&state->host_newer, range))
        return sm_fail_memory("a buffer's ranges");
    sm_range_log_offer(buffer);
    return SEAM_OK;
}

void sm_coherence_discard(seam_buffer *buffer)
{
    end_download(buffer);
    sm_ranges_reset(&buffer->coherence.device_newer, nothing);
}

// ---- Life --------------------------------------------------------------------------------------

void sm_coherence_init(seam_buffer *buffer)
{
    sm_list_init(&buffer->coherence.in_written);
    sm_list_init(&buffer->coherence.in_used);
}

void sm_coherence_needs_zero(seam_buffer *buffer)
{
    buffer->coherence.needs_zero = true;
}

seam_status sm_coherence_begin(seam_buffer *buffer)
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
    // An allocated buffer catches up with the waits that it has missed.
    if (sm_list_empty(&state->in_written))
        SM_TRY(sm_coherence_finish_write(buffer, SEAM_FOREVER));
    if (sm_buffer_is_idle(buffer))
        hand_to_host(buffer);
    return SEAM_OK;
}

void sm_coherence_drop_host(seam_buffer *buffer)
{
    sm_coherence *state = &buffer->coherence;
    end_download(buffer);
    sm_region *region = state->region;
    state->region = NULL;
    if (region) {
        sm_device_unlock(buffer->device);
        sm_tracker_unwatch(region);
        sm_device_lock(buffer->device);
    }
    CHECK(buffer, host_ends, buffer);
}

void sm_coherence_end(seam_buffer *buffer)
{
    sm_coherence *state = &buffer->coherence;
    sm_coherence_drop_host(buffer);
    sm_list_remove(&state->in_written);
    sm_list_remove(&state->in_used);
    sm_ranges_free(&state->host_newer);
    sm_ranges_free(&state->device_newer);
}

uint64_t sm_coherence_last_batch(const seam_buffer *buffer)
{
    return SM_MAX(buffer->coherence.last_use, buffer->coherence.last_transfer);
}
