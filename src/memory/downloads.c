// Starting, completing and stopping a mirror's downloads.
#include "memory/downloads.h"

#include "memory/mirror.h"

static sm_download *download_at(sm_link *link)
{
    return SM_CONTAINER(link, sm_download, in_buffer);
}

// Our own stores must not look like the host's.
static void bracket_stores(seam_buffer *buffer, const sm_download *download, sm_range window,
                           void (*bracket)(sm_region *, sm_range))
{
    sm_region *region = buffer->coherence.region;
    if (!region || sm_range_size(window) == 0)
        return;
    sm_device_unlock(buffer->device);
    for (sm_range part; sm_ranges_next(&download->set, &window, &part);)
        bracket(region, part);
    sm_device_lock(buffer->device);
}

// A removal that finds no memory only makes some bytes come again.
static void remove_parts(sm_ranges *from, const sm_ranges *parts, sm_range window, size_t bytes)
{
    if (bytes == from->bytes)
        sm_ranges_reset(from, (sm_range){0, 0});
    else
        for (sm_range part; sm_ranges_next(parts, &window, &part);)
            sm_ranges_remove(from, part);
}

static void take_what_has_landed(seam_buffer *buffer, sm_download *download, uint64_t begin_ns)
{
    sm_transfer_event event = {buffer, .set = &download->set, .begin_ns = begin_ns};
    event.window = sm_download_report(download, &event.moved);
    if (event.moved.bytes == 0)
        return;
    bracket_stores(buffer, download, event.window, sm_tracker_end_store);
    SM_CHECK_HOST(buffer, host_stored, buffer, &download->set, event.window);
    sm_mirror_count(&event);
    remove_parts(&buffer->coherence.device_newer, &download->set, event.window, event.moved.bytes);
    remove_parts(&buffer->downloads.bytes, &download->set, event.window, event.moved.bytes);
}

static void end(seam_buffer *buffer, sm_download *download)
{
    sm_downloads *downloads = &buffer->downloads;
    if (sm_download_stop(download)) {
        downloads->last_copy = buffer->block->busy = sm_device_latest(buffer->device);
        if (sm_buffer_pinned(buffer) || sm_mirror_is_managed(buffer))
            downloads->last_store = downloads->last_copy;
    }
    take_what_has_landed(buffer, download, sm_mirror_clock(buffer));
    bracket_stores(buffer, download, download->window, sm_tracker_end_store);
    sm_list_remove(&download->in_buffer);
    remove_parts(&downloads->bytes, &download->set, download->window,
                 sm_downloads_under_way(buffer) ? SIZE_MAX : downloads->bytes.bytes);
    sm_download_free(&buffer->device->engine, download);
}

// Adds the bytes of `window` that are newer on the device, and not in `spared`, to both sets.
static bool choose(seam_buffer *buffer, sm_download *download, sm_range window,
                   const sm_ranges *spared)
{
    for (sm_range part; sm_ranges_next(&buffer->coherence.device_newer, &window, &part);)
        if (!sm_ranges_add_except(&download->set, part, spared))
            return false;
    sm_range rest = sm_buffer_whole(buffer), part;
    for (bool first = true; sm_ranges_next(&download->set, &rest, &part); first = false) {
        download->window = (sm_range){first ? part.begin : download->window.begin, part.end};
        if (!sm_ranges_add(&buffer->downloads.bytes, part))
            return false;
    }
    return true;
}

static seam_status start(seam_buffer *buffer, sm_range window, sm_download_order order,
                         const sm_ranges *spared)
{
    seam_device *device = buffer->device;
    sm_download *download = sm_download_create(&device->engine);
    if (!download)
        return sm_fail_memory("a transfer");
    bool chosen = choose(buffer, download, window, spared);
    if (!chosen || download->set.count == 0) {
        remove_parts(&buffer->downloads.bytes, &download->set, download->window, SIZE_MAX);
        sm_download_free(&buffer->device->engine, download);
        return chosen ? SEAM_OK : sm_fail_memory("a buffer's ranges");
    }
    sm_list_append(&buffer->downloads.list, &download->in_buffer);
    bracket_stores(buffer, download, download->window, sm_tracker_begin_store);
    bool shares = device->driver->facts.lanes_share_memory;
    sm_mirror mirror = sm_mirror_of(buffer, shares ? 0 : buffer->coherence.last_transfer);
    // Check mode must know of each store as it is made.
    seam_status status =
        sm_download_start(download, &device->engine, &mirror, order, !buffer->shadow);
    if (status != SEAM_OK)
        end(buffer, download);
    return status;
}

seam_status sm_downloads_start(seam_buffer *buffer, sm_range window, sm_download_order order)
{
    // The driver reconciles managed memory whole, so that cannot run beside work.
    if (order != SM_AFTER_WORK && sm_mirror_is_managed(buffer))
        return SEAM_OK;
    return start(buffer, window, order, &buffer->downloads.bytes);
}

static seam_status advance(seam_buffer *buffer, sm_download *download, uint64_t deadline)
{
    if (!download->has_advanced)
        SM_CHECK_HOST(buffer, host_check, buffer, download->window);
    uint64_t begin_ns = sm_mirror_clock(buffer);
    seam_status status = sm_download_advance(download, deadline);
    take_what_has_landed(buffer, download, begin_ns);
    if (status != SEAM_ERROR_TIMEOUT)
        end(buffer, download);
    return status;
}

static bool is_touched(const sm_download *download, sm_range window)
{
    return sm_ranges_touch(&download->set, sm_range_common(window, download->window));
}

seam_status sm_downloads_complete(seam_buffer *buffer, sm_range window, uint64_t deadline)
{
    sm_downloads *downloads = &buffer->downloads;
    for (sm_link *link = downloads->list.next;
         link != &downloads->list && sm_ranges_touch(&downloads->bytes, window);) {
        sm_download *download = download_at(link);
        link = link->next;
        seam_status status =
            is_touched(download, window) ? advance(buffer, download, deadline) : SEAM_OK;
        if (status != SEAM_OK && status != SEAM_ERROR_NOT_PERMITTED) // which can be tried again
            return status;
        if (link != &downloads->list && sm_time_left(deadline) == 0)
            return SEAM_ERROR_TIMEOUT;
    }
    return SEAM_OK;
}

seam_status sm_downloads_bring(seam_buffer *buffer, sm_range window, uint64_t deadline)
{
    window = sm_mirror_window(buffer, window);
    SM_TRY(sm_downloads_complete(buffer, window, deadline));
    if (!sm_ranges_touch(&buffer->coherence.device_newer, window))
        return SEAM_OK;
    SM_TRY(start(buffer, window, SM_AFTER_WORK, &(sm_ranges){0}));
    SM_TRY(advance(buffer, download_at(buffer->downloads.list.previous), deadline));
    return sm_ranges_touch(&buffer->coherence.device_newer, window)
               ? sm_fail_memory("a buffer's ranges")
               : SEAM_OK;
}

void sm_downloads_stop(seam_buffer *buffer, sm_range window)
{
    sm_downloads *downloads = &buffer->downloads;
    for (sm_link *link = downloads->list.next;
         link != &downloads->list && sm_ranges_touch(&downloads->bytes, window);) {
        sm_download *download = download_at(link);
        link = link->next;
        if (is_touched(download, window))
            end(buffer, download);
    }
}

seam_status sm_downloads_settle(seam_buffer *buffer, uint64_t deadline)
{
    return sm_timeline_wait(&buffer->device->timeline, SM_LANE_WORK, buffer->downloads.last_store,
                            deadline);
}
