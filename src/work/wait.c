// Submitting, waiting and host access: the moments at which results come home.
#include "work/wait.h"

#include "memory/coherence.h"
#include "memory/range_log.h"
#include "memory/registry.h"
#include "os/clock.h"
#include "work/kernel.h"
#include "work/release.h"
#include "work/scope.h"

#include <inttypes.h>

// Lets go of the lock while it waits. `*waited_ns` is set only if it had to.
static seam_status wait_for(seam_device *device, uint64_t serial, uint64_t deadline,
                            uint64_t *waited_ns)
{
    sm_timeline *timeline = sm_device_timeline(device);
    if (serial <= timeline->lanes[SM_LANE_WORK].reached)
        return sm_failure_raise(&timeline->lost);
    uint64_t start = sm_now_ns();
    seam_status status = sm_timeline_wait(timeline, SM_LANE_WORK, serial, deadline, &device->lock);
    *waited_ns = sm_now_ns() - start;
    device->wait_ns += *waited_ns;
    if (device->inspection.is_on)
        sm_inspection_catch_up(device);
    return status;
}

seam_status sm_wait_on_behalf(seam_buffer *buffer, uint64_t serial)
{
    uint64_t waited_ns = 0;
    seam_status status = wait_for(buffer->device, serial, SEAM_FOREVER, &waited_ns);
    if (buffer->ledger)
        buffer->ledger->costs.wait_ns += waited_ns;
    return status;
}

// A wait counts against each buffer that it covers.
static void charge_wait(seam_device *device, uint64_t serial, uint64_t waited_ns)
{
    SM_LIST_EACH (link, &device->used) {
        seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, in_used);
        bool covers_write = !sm_list_empty(&buffer->in_written) && buffer->last_write <= serial;
        if (buffer->ledger && (buffer->last_use <= serial || covers_write))
            buffer->ledger->costs.wait_ns += waited_ns;
    }
}

// Applies the coherence rules to every buffer that a finished batch covers.
static seam_status cover(seam_device *device, uint64_t serial, sm_link *due)
{
    while (!sm_list_empty(&device->used)) {
        seam_buffer *buffer = SM_CONTAINER(device->used.next, seam_buffer, in_used);
        if (buffer->last_use > serial)
            break;
        if (buffer->on_release)
            sm_release_complete(buffer, due);
        else
            SM_TRY(sm_coherence_cover_use(buffer));
    }
    while (!sm_list_empty(&device->written)) {
        seam_buffer *buffer = SM_CONTAINER(device->written.next, seam_buffer, in_written);
        if (buffer->last_write > serial)
            break;
        SM_TRY(sm_coherence_cover_write(buffer));
    }
    sm_pool_tidy(&device->pool);
    sm_kernels_tidy(device);
    return sm_failure_raise(&sm_device_timeline(device)->lost);
}

// Callbacks are owed even when no result will come.
static void give_up_releases(seam_device *device, sm_link *due)
{
    for (sm_link *link = device->used.next; link != &device->used;) {
        seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, in_used);
        link = link->next;
        if (buffer->on_release)
            sm_release_complete(buffer, due);
    }
}

// Call it with the lock, which it ends. `status` is that of whatever led here.
static seam_status wait_and_unlock(seam_device *device, seam_status status, uint64_t serial,
                                   uint64_t deadline)
{
    sm_link due;
    sm_list_init(&due);
    uint64_t waited_ns = 0;
    if (status == SEAM_OK)
        status = wait_for(device, serial, deadline, &waited_ns);
    if (device->inspection.report && waited_ns > 0)
        charge_wait(device, serial, waited_ns);
    if (status == SEAM_OK)
        status = cover(device, serial, &due);
    if (device->inspection.is_on)
        sm_inspection_catch_up(device);
    // No later wait will do better on a lost device, and none may come on a closed one.
    bool failed = status != SEAM_OK && status != SEAM_ERROR_TIMEOUT;
    if (status == SEAM_ERROR_DEVICE_LOST || (failed && device->closed)) {
        sm_failure failure = {0};
        sm_failure_keep(&failure, status);
        give_up_releases(device, &due);
        sm_failure_raise(&failure);
    }
    sm_device_unlock(device);
    if (status == SEAM_ERROR_TIMEOUT)
        sm_error_set("the work has not finished yet. Wait again, or for longer.");
    sm_release_notify(&due, status);
    return status;
}

static seam_status submit(seam_device *device, seam_ticket *ticket)
{
    sm_timeline *timeline = sm_device_timeline(device);
    SM_TRY(sm_foreign_collect(device));
    SM_TRY(sm_timeline_signal(timeline, SM_LANE_WORK));
    *ticket = sm_device_latest(device);
    return SEAM_OK;
}

seam_status seam_submit(seam_device *device, seam_ticket *out)
{
    seam_ticket ticket = 0;
    seam_status status = sm_device_check(device, "seam_submit");
    if (status == SEAM_OK) {
        sm_device_lock(device);
        status = submit(device, &ticket);
        sm_device_unlock(device);
    }
    if (out)
        *out = ticket;
    return status;
}

seam_status seam_wait(seam_device *device, seam_ticket ticket, uint64_t timeout_ns)
{
    SM_TRY(sm_device_check(device, "seam_wait"));
    uint64_t deadline = sm_deadline(timeout_ns);
    sm_device_lock(device);
    seam_status status = SEAM_OK;
    uint64_t serial = ticket;
    if (sm_foreign_ticket(device, ticket))
        status = sm_foreign_serial(device, ticket, &serial);
    else if (ticket > sm_device_timeline(device)->lanes[SM_LANE_WORK].signalled)
        status = sm_fail(SEAM_ERROR_INVALID,
                         "seam_wait: this device has given out no ticket %" PRIu64
                         ". Use one from seam_submit on the same device.",
                         ticket);
    return wait_and_unlock(device, status, serial, deadline);
}

seam_status seam_finish(seam_device *device)
{
    SM_TRY(sm_device_check(device, "seam_finish"));
    sm_device_lock(device);
    if (sm_device_timeline(device)->lost.status == SEAM_OK)
        sm_coherence_anticipate(device);
    seam_ticket ticket = 0;
    seam_status status = submit(device, &ticket);
    return wait_and_unlock(device, status, ticket, SEAM_FOREVER);
}

// ---- Host access -------------------------------------------------------------------------------

// Waits until no work conflicts with `access`. More may be queued whenever the lock is let go of.
static seam_status wait_for_buffer(seam_buffer *buffer, seam_access access)
{
    seam_device *device = buffer->device;
    bool writes = access == SEAM_ACCESS_WRITE;
    for (;;) {
        SM_TRY(sm_scope_check_buffer(buffer, writes, NULL));
        uint64_t serial = writes ? buffer->last_use : buffer->last_write;
        bool finished = serial <= sm_device_timeline(device)->lanes[SM_LANE_WORK].reached;
        SM_TRY(sm_wait_on_behalf(buffer, serial));
        if (finished)
            return SEAM_OK;
    }
}

static seam_status access_peer(seam_buffer *peer, sm_range range, seam_access access)
{
    seam_device *device = peer->device;
    sm_device_lock(device);
    seam_status status = wait_for_buffer(peer, access);
    if (peer->on_release)
        return wait_and_unlock(device, status, peer->last_use, SEAM_FOREVER);
    unsigned char *data;
    if (status == SEAM_OK && peer->block)
        status = sm_coherence_access(peer, range, access, &data);
    sm_device_unlock(device);
    return status;
}

seam_status sm_access_peers(const seam_buffer *buffer, sm_range range, seam_access access)
{
    sm_peer_cursor cursor = {0};
    sm_range common;
    seam_buffer *peer;
    while (buffer->has_peers && (peer = sm_registry_next_peer(buffer, range, &cursor, &common))) {
        seam_status status = access_peer(peer, common, access);
        sm_buffer_drop(peer);
        SM_TRY(status);
    }
    return SEAM_OK;
}

static seam_status access_own(seam_buffer *buffer, sm_range range, seam_access access,
                              unsigned char **data)
{
    if (buffer->plan.mechanism == SM_BY_DEVICE_MEMORY)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_host_access: %s is on the device alone. Copy it to another buffer "
                       "with seam_copy.",
                       sm_buffer_name(buffer).text);
    bool frozen = buffer->origin == SM_ORIGIN_LOADED ||
                  ((buffer->flags & SEAM_CONSTANT) && buffer->ever_used);
    if (access == SEAM_ACCESS_WRITE && frozen)
        return sm_fail(SEAM_ERROR_READ_ONLY,
                       "seam_host_access: %s is %s, so it cannot be written. Copy it to another "
                       "buffer.",
                       sm_buffer_name(buffer).text,
                       buffer->origin == SM_ORIGIN_LOADED ? "a loaded file"
                                                          : "SEAM_CONSTANT and has been used");
    SM_TRY(wait_for_buffer(buffer, access));
    *data = buffer->host;
    if (!buffer->block)
        return SEAM_OK;
    SM_TRY(sm_buffer_need_host(buffer));
    return sm_coherence_access(buffer, range, access, data);
}

// Kept out of line, so that the quick way saves no registers.
__attribute__((noinline)) static seam_status access_with_lock(const seam_span *span,
                                                              seam_access access, void **data)
{
    if (data)
        *data = NULL;
    SM_TRY(sm_span_check(*span, "seam_host_access"));
    if (access != SEAM_ACCESS_READ && access != SEAM_ACCESS_WRITE)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_host_access: the access is %d. Give "
                       "SEAM_ACCESS_READ or SEAM_ACCESS_WRITE.",
                       (int)access);
    seam_buffer *buffer = span->buffer;
    sm_range range = {span->offset, span->offset + span->size};
    SM_TRY(sm_access_peers(buffer, range, access));
    unsigned char *start = NULL;
    sm_device_lock(buffer->device);
    if (access == SEAM_ACCESS_WRITE)
        sm_notebook_offer(buffer);
    seam_status status = access_own(buffer, range, access, &start);
    if (buffer->device->inspection.is_on)
        sm_inspection_catch_up(buffer->device);
    sm_device_unlock(buffer->device);
    if (status == SEAM_OK && data)
        *data = start;
    return status;
}

seam_status seam_host_access(seam_span span, seam_access access, void **data)
{
    if (access != SEAM_ACCESS_WRITE || !sm_notebook_note(&span))
        return access_with_lock(&span, access, data);
    if (data)
        *data = span.buffer->host + span.offset;
    return SEAM_OK;
}
