// Coherence belongs to the buffer, by byte range. A mirror has two sets that never intersect:
// `host_newer`, where the host may be newer, and `device_newer`, where the device is.
//
//   Work is queued:               upload the part of host_newer that it may read. Take its spans
//                                 out of host_newer, and add those it writes to device_newer.
//   A wait covers the last write: download device_newer.
//   A wait covers the last use:   the rest joins host_newer. The flags only make this smaller.
#include "memory/coherence.h"

#include "inspect/accounts.h"
#include "inspect/check/host.h"
#include "memory/mapping.h"
#include "memory/range_log.h"
#include "work/scope.h"

// The driver reconciles managed memory whole, so no part of it may be left behind.
static sm_range transfer_window(const seam_buffer *buffer, sm_range range)
{
    return buffer->block->memory->kind == SM_MEMORY_MANAGED ? sm_buffer_whole(buffer) : range;
}

static sm_mirror mirror_of(const seam_buffer *buffer, uint64_t ready)
{
    // Check mode poisons host bytes as soon as their work is queued, before DMA would read them.
    sm_memory *pinned = buffer->host_block && !buffer->shadow ? buffer->host_block->memory : NULL;
    return (sm_mirror){buffer->block->memory, buffer->host, pinned, ready};
}

static seam_status reserve(seam_buffer *buffer, size_t changes)
{
    if (sm_ranges_reserve(&buffer->host_newer, changes) &&
        sm_ranges_reserve(&buffer->device_newer, changes))
        return SEAM_OK;
    return sm_fail_memory("a buffer's ranges");
}

// The host may now write anywhere, without telling us. Nothing is newer on the device.
static void hand_to_host(seam_buffer *buffer)
{
    if (buffer->region)
        buffer->needs_scan = true;
    else
        sm_ranges_reset(&buffer->host_newer, sm_buffer_whole(buffer));
}

static bool host_writes_unasked(const seam_buffer *buffer)
{
    bool frozen = (buffer->flags & SEAM_CONSTANT) && buffer->ever_used;
    return buffer->host && !(buffer->flags & SEAM_MANUAL) && !frozen;
}

// ---- Work is queued ----------------------------------------------------------------------------

static bool overwrites_all(const seam_buffer *buffer, const sm_use *uses, size_t count)
{
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        if (uses[i].buffer == buffer && uses[i].reads)
            return false;
        found |= uses[i].buffer == buffer && sm_range_size(uses[i].range) == buffer->size;
    }
    return found;
}

// Device memory is zeroed at its first use, and only if some of it might be seen.
static seam_status zero_fill(seam_buffer *buffer, const sm_use *uses, size_t count)
{
    if (buffer->host_newer.bytes == buffer->size || overwrites_all(buffer, uses, count))
        return SEAM_OK;
    seam_device *device = buffer->device;
    sm_driver *driver = device->driver;
    SM_TRY(sm_timeline_command(
        sm_device_timeline(device), SM_LANE_WORK,
        driver->api->fill(driver, sm_buffer_place(buffer, 0), sm_round_up(buffer->size, 4), 0)));
    buffer->block->busy = sm_device_latest(device);
    buffer->needs_zero = false;
    return SEAM_OK;
}

static seam_status upload(seam_buffer *buffer, sm_range range)
{
    seam_device *device = buffer->device;
    uint64_t ready = buffer->block->busy;
    if (!device->driver->facts.lanes_share_memory)
        ready = SM_MAX(ready, SM_MAX(buffer->last_use, buffer->last_upload));
    sm_mirror mirror = mirror_of(buffer, ready);
    sm_account account = sm_account_open(buffer);
    seam_status status = sm_upload(&device->engine, &mirror, &buffer->host_newer, range);
    if (buffer->ledger && status == SEAM_OK)
        sm_account_upload(buffer, &account, range);
    if (status != SEAM_OK || device->engine.bytes_uploaded != account.up)
        buffer->last_upload = sm_device_latest(device);
    return status;
}

// Uploads what use `index` reads, less what the uses before it have read already.
static seam_status upload_use(const sm_use *uses, size_t index)
{
    seam_buffer *buffer = uses[index].buffer;
    sm_range rest = transfer_window(buffer, uses[index].range);
    // Only a replay has more uses than this, and its reads do not overlap.
    size_t earlier = SM_MIN(index, SM_MAX_ARGUMENTS + 1);
    while (rest.begin < rest.end) {
        sm_range part = rest;
        bool sent = false;
        for (size_t i = 0; i < earlier && !sent; i++) {
            if (uses[i].buffer != buffer || !uses[i].reads)
                continue;
            sm_range other = transfer_window(buffer, uses[i].range);
            sent = other.begin <= part.begin && part.begin < other.end;
            if (sent)
                part.end = SM_MIN(rest.end, other.end);
            else if (other.begin > part.begin)
                part.end = SM_MIN(part.end, other.begin);
        }
        if (!sent)
            SM_TRY(upload(buffer, part));
        rest.begin = part.end;
    }
    return SEAM_OK;
}

static bool first_use_of_buffer(const sm_use *uses, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (uses[i].buffer == uses[index].buffer)
            return false;
    return true;
}

static seam_status prepare_buffer(seam_buffer *buffer, const sm_use *uses, size_t count)
{
    if (buffer->notebook)
        SM_TRY(sm_notebook_close(buffer));
    if (buffer->dmabuf >= 0 && sm_buffer_is_idle(buffer))
        sm_view_sync_dmabuf(buffer);
    if (buffer->needs_scan && !sm_tracker_collect(buffer->region, &buffer->host_newer))
        sm_ranges_reset(&buffer->host_newer, sm_buffer_whole(buffer));
    if (buffer->shadow && sm_buffer_is_idle(buffer))
        sm_check_leave_host(buffer);
    if (buffer->plan.mechanism == SM_BY_MIRROR)
        SM_TRY(reserve(buffer, count));
    return buffer->needs_zero ? zero_fill(buffer, uses, count) : SEAM_OK;
}

seam_status sm_coherence_prepare(const sm_use *uses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        seam_buffer *buffer = uses[i].buffer;
        if (first_use_of_buffer(uses, i))
            SM_TRY(prepare_buffer(buffer, uses, count));
        SM_TRY(sm_view_close(buffer, uses[i].writes));
        if (buffer->host_newer.count == 0)
            continue;
        if (uses[i].reads)
            SM_TRY(upload_use(uses, i));
        else if (buffer->block->memory->kind == SM_MEMORY_MANAGED)
            SM_TRY(upload(buffer, sm_buffer_whole(buffer)));
    }
    return SEAM_OK;
}

void sm_coherence_commit(const sm_use *uses, size_t count)
{
    for (const sm_use *use = uses; use < uses + count; use++) {
        seam_buffer *buffer = use->buffer;
        buffer->ever_used = true;
        buffer->needs_zero = buffer->needs_scan = false;
        buffer->unseen_writes |= use->writes;
        if (buffer->ledger) {
            buffer->ledger->costs.uses++;
            buffer->ledger->costs.writes += use->writes;
        }
        if (!sm_buffer_is_mirror(buffer))
            continue;
        sm_ranges_remove(&buffer->host_newer, transfer_window(buffer, use->range));
        if (use->writes) {
            if (buffer->shadow)
                sm_check_poison(buffer, use->range);
            sm_ranges_add(&buffer->device_newer, use->range);
            buffer->advance = (sm_advance){0};
        }
    }
}

void sm_coherence_abandon(const sm_use *uses, size_t count)
{
    for (const sm_use *use = uses; use < uses + count; use++) {
        // What was uploaded for the call will be sent again, and the old bytes must land first.
        sm_block *block = use->buffer->block;
        block->busy = SM_MAX(block->busy, use->buffer->last_upload);
        // The host still has an idle buffer, so it gets its view back.
        unsigned char *data;
        if (sm_buffer_is_idle(use->buffer) && use->buffer->host &&
            use->buffer->origin != SM_ORIGIN_LOADED)
            sm_view_open(use->buffer, SEAM_ACCESS_WRITE, &data);
    }
}

void sm_coherence_stamp(seam_buffer *buffer, bool writes)
{
    seam_device *device = buffer->device;
    buffer->last_use = sm_device_latest(device);
    sm_list_append(&device->used, &buffer->in_used);
    if (writes) {
        buffer->last_write = buffer->last_use;
        sm_list_append(&device->written, &buffer->in_written);
    }
}

// ---- Work has finished -------------------------------------------------------------------------

static seam_status download(seam_buffer *buffer, sm_range range)
{
    if (buffer->device_newer.count == 0)
        return SEAM_OK;
    seam_device *device = buffer->device;
    range = transfer_window(buffer, range);
    if (sm_range_size(range) < buffer->size)
        SM_TRY(reserve(buffer, 1));
    sm_mirror mirror =
        mirror_of(buffer, device->driver->facts.lanes_share_memory ? 0 : buffer->last_upload);

    if (buffer->shadow)
        sm_check_host(buffer, range);
    sm_account account = sm_account_open(buffer);

    // Our own stores must not look like the host's.
    sm_range part, rest = range;
    while (buffer->region && sm_ranges_next(&buffer->device_newer, &rest, &part))
        sm_tracker_begin_store(buffer->region, part);
    seam_status status = SEAM_OK;
    if (!sm_advance_claim(&device->engine, &mirror, &buffer->advance))
        status = sm_download(&device->engine, &mirror, &buffer->device_newer, range);
    buffer->advance = (sm_advance){0};
    for (rest = range; buffer->region && sm_ranges_next(&buffer->device_newer, &rest, &part);)
        sm_tracker_end_store(buffer->region, part);
    if (buffer->shadow)
        sm_check_stored(buffer, range);
    SM_TRY(status);
    if (buffer->ledger)
        sm_account_download(buffer, &account, range);

    if (sm_range_size(range) < buffer->size)
        sm_ranges_remove(&buffer->device_newer, range);
    else
        sm_ranges_reset(&buffer->device_newer, (sm_range){0, 0});
    return SEAM_OK;
}

static seam_status bring_home(seam_buffer *buffer, sm_range range)
{
    unsigned char *data;
    if (sm_buffer_is_mirror(buffer))
        SM_TRY(download(buffer, range));
    else
        SM_TRY(sm_view_open(buffer, SEAM_ACCESS_READ, &data));
    sm_view_sync_dmabuf(buffer);
    return SEAM_OK;
}

static bool follows_waits(const seam_buffer *buffer)
{
    return buffer->host && !(buffer->flags & SEAM_MANUAL);
}

void sm_coherence_anticipate(seam_device *device)
{
    uint64_t open = sm_timeline_open(sm_device_timeline(device), SM_LANE_WORK);
    sm_advance_begin(&device->engine);
    for (sm_link *link = device->written.previous; link != &device->written;) {
        seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, in_written);
        link = link->previous;
        if (buffer->last_write != open)
            return;
        sm_range range, whole = sm_buffer_whole(buffer);
        if (buffer->device_newer.count == 1 && follows_waits(buffer) &&
            sm_list_empty(&buffer->holds) &&
            sm_ranges_next(&buffer->device_newer, &whole, &range)) {
            sm_mirror mirror = mirror_of(buffer, 0);
            sm_name_transfer(buffer);
            buffer->advance = sm_advance_queue(&device->engine, &mirror, range);
        }
    }
}

seam_status sm_coherence_cover_write(seam_buffer *buffer)
{
    // A scope that writes the buffer will stamp it again when it ends.
    if (follows_waits(buffer) && !sm_scope_holding(buffer, false))
        SM_TRY(bring_home(buffer, sm_buffer_whole(buffer)));
    sm_list_remove(&buffer->in_written);
    return SEAM_OK;
}

seam_status sm_coherence_cover_use(seam_buffer *buffer)
{
    if (buffer->shadow)
        sm_check_host(buffer, sm_buffer_whole(buffer));
    // Going straight to the host's write access saves mapping the buffer for reading first.
    unsigned char *data;
    bool held = !sm_list_empty(&buffer->holds);
    if (follows_waits(buffer) && !held && buffer->origin != SM_ORIGIN_LOADED)
        SM_TRY(sm_view_open(buffer, SEAM_ACCESS_WRITE, &data));
    if (!sm_list_empty(&buffer->in_written))
        SM_TRY(sm_coherence_cover_write(buffer));
    if (sm_buffer_is_mirror(buffer) && host_writes_unasked(buffer) && !held)
        hand_to_host(buffer);
    sm_list_remove(&buffer->in_used);
    return SEAM_OK;
}

seam_status sm_coherence_access(seam_buffer *buffer, sm_range range, seam_access access,
                                unsigned char **data)
{
    bool writes = access == SEAM_ACCESS_WRITE;
    if (writes && !sm_list_empty(&buffer->in_used))
        SM_TRY(sm_coherence_cover_use(buffer));
    else if (!sm_list_empty(&buffer->in_written))
        SM_TRY(sm_coherence_cover_write(buffer));

    if (buffer->flags & SEAM_MANUAL) {
        if (buffer->shadow)
            sm_check_host(buffer, range);
        if (sm_buffer_is_mirror(buffer))
            SM_TRY(download(buffer, range));
        sm_view_sync_dmabuf(buffer);
    }
    SM_TRY(sm_view_open(buffer, access, data));
    if (writes && sm_buffer_is_mirror(buffer) && !sm_ranges_add(&buffer->host_newer, range))
        return sm_fail_memory("a buffer's ranges");
    *data += range.begin;
    return SEAM_OK;
}

void sm_coherence_discard(seam_buffer *buffer)
{
    sm_ranges_reset(&buffer->device_newer, (sm_range){0, 0});
    buffer->advance = (sm_advance){0};
}

seam_status sm_coherence_bring_all(seam_buffer *buffer)
{
    return buffer->host && buffer->block ? bring_home(buffer, sm_buffer_whole(buffer)) : SEAM_OK;
}

// ---- The host's side comes to exist ------------------------------------------------------------

seam_status sm_coherence_begin(seam_buffer *buffer)
{
    if ((buffer->flags & SEAM_TRACK) && !(buffer->flags & SEAM_CONSTANT))
        buffer->region = sm_tracker_watch(buffer->host, buffer->size, &buffer->untracked);
    if (buffer->origin != SM_ORIGIN_ALLOCATED)
        sm_ranges_reset(&buffer->host_newer, sm_buffer_whole(buffer));
    if (buffer->device->inspection.checks)
        sm_check_begin(buffer);
    // An allocated buffer catches up with the waits that it has missed.
    if (sm_list_empty(&buffer->in_written))
        SM_TRY(sm_coherence_cover_write(buffer));
    if (sm_buffer_is_idle(buffer) && host_writes_unasked(buffer))
        hand_to_host(buffer);
    return SEAM_OK;
}
