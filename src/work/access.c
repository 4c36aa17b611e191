// The host asks for one buffer.
#include "work/access.h"

#include "memory/coherence.h"
#include "memory/create.h"
#include "memory/dispose.h"
#include "memory/file.h"
#include "memory/range_log.h"
#include "memory/registry.h"
#include "memory/small_copies.h"
#include "work/release.h"
#include "work/scope.h"

// Waits until no work conflicts with `access`, and claims the buffer. More work may be queued
// whenever the lock is let go of. Only a wait that the caller asked for may be interrupted.
static seam_status wait_and_claim(seam_buffer *buffer, seam_access access, bool is_asked)
{
    seam_device *device = buffer->device;
    bool writes = access != SEAM_ACCESS_READ;
    for (;;) {
        uint64_t turn = device->timeline.lock.turn;
        sm_small_copies_send_for(buffer);
        SM_TRY(sm_scopes_allow(buffer, writes, NULL));
        uint64_t serial = writes ? buffer->coherence.last_use : buffer->coherence.last_write;
        sm_wait_event wait = {.serial = serial, .buffer = buffer};
        SM_TRY(is_asked ? sm_device_wait_or_interrupt(device, wait, SEAM_FOREVER)
                        : sm_device_wait(device, wait, SEAM_FOREVER));
        if (turn != device->timeline.lock.turn)
            continue;
        if (!sm_buffer_is_claimed(buffer, NULL))
            break;
        sm_lock_wait(&device->timeline.lock, SEAM_FOREVER);
    }
    sm_buffer_claim(buffer, buffer);
    return SEAM_OK;
}

static seam_status access_peer(sm_peer peer, seam_access access)
{
    seam_buffer *buffer = peer.buffer;
    SM_TRY(wait_and_claim(buffer, access, false));
    seam_status status = SEAM_OK;
    unsigned char *data;
    if (buffer->block && buffer->ending.callback && access != SEAM_ACCESS_READ)
        sm_release_complete(buffer, SEAM_FOREVER);
    else if (buffer->block)
        status = sm_coherence_access(buffer, peer.common, access, &data);
    sm_buffer_unclaim(buffer);
    sm_device_reclaim(buffer->device);
    return status;
}

seam_status sm_access_peers(const seam_buffer *buffer, sm_range range, seam_access access)
{
    if (!buffer->registration.has_peers)
        return SEAM_OK;
    sm_peer *peers;
    size_t count;
    SM_TRY(sm_registry_peers(buffer, range, &peers, &count));
    seam_status status = SEAM_OK;
    for (size_t i = 0; i < count; i++) {
        seam_device *device = peers[i].buffer->device;
        sm_device_lock(device);
        if (status == SEAM_OK)
            status = access_peer(peers[i], access);
        sm_device_unlock(device);
        sm_buffer_drop(peers[i].buffer);
        sm_device_drop(device);
    }
    free(peers);
    return status;
}

static seam_status check_access(const seam_buffer *buffer, seam_access access, bool wants_address)
{
    if (access < SEAM_ACCESS_READ || access > SEAM_ACCESS_OVERWRITE)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_host_access: the access is %d. Give "
                       "SEAM_ACCESS_READ, SEAM_ACCESS_WRITE or SEAM_ACCESS_OVERWRITE.",
                       (int)access);
    if (buffer->placement.mechanism == SM_BY_DEVICE_MEMORY)
        return sm_fail(SEAM_ERROR_INVALID,
                       "seam_host_access: %s is on the device alone. Copy it to another buffer "
                       "with seam_copy.",
                       sm_buffer_name(buffer).text);
    bool frozen = buffer->origin == SM_ORIGIN_LOADED ||
                  ((buffer->flags & SEAM_CONSTANT) && buffer->coherence.ever_used);
    if (access != SEAM_ACCESS_READ && frozen)
        return sm_fail(SEAM_ERROR_READ_ONLY,
                       "seam_host_access: %s is %s, so it cannot be written. Copy it to another "
                       "buffer.",
                       sm_buffer_name(buffer).text,
                       buffer->origin == SM_ORIGIN_LOADED ? "a loaded file"
                                                          : "SEAM_CONSTANT and has been used");
    if (access != SEAM_ACCESS_READ && wants_address && buffer->origin == SM_ORIGIN_HANDLE &&
        sm_flags_read_only(buffer->flags))
        return sm_fail(SEAM_ERROR_READ_ONLY,
                       "seam_host_access: %s is a read-only import, so it has no address that can "
                       "be written. To hand it to its producer, pass NULL for `data`.",
                       sm_buffer_name(buffer).text);
    return sm_file_check(buffer->from.file);
}

static seam_status access_own(seam_buffer *buffer, sm_range range, seam_access access,
                              bool is_asked, unsigned char **data)
{
    SM_TRY(wait_and_claim(buffer, access, is_asked));
    seam_status status = sm_buffer_need_host(buffer);
    *data = buffer->host;
    if (status == SEAM_OK && buffer->block)
        status = sm_coherence_access(buffer, range, access, data);
    sm_buffer_unclaim(buffer);
    return status;
}

seam_status sm_access_quietly(seam_span span, seam_access access, unsigned char **data)
{
    sm_device_lock(span.buffer->device);
    seam_status status = access_own(span.buffer, sm_span_range(span), access, false, data);
    sm_device_unlock(span.buffer->device);
    return status;
}

// Kept out of line, so that the quick way saves no registers.
SM_NOINLINE static seam_status access_with_lock(const seam_span *span, seam_access access,
                                                void **data)
{
    if (data)
        *data = NULL;
    SM_TRY(sm_span_check(*span, "seam_host_access"));
    seam_buffer *buffer = span->buffer;
    seam_device *device = buffer->device;
    sm_range range = sm_span_range(*span);
    sm_device_lock(device);
    seam_status status = check_access(buffer, access, data != NULL);
    if (status != SEAM_OK) {
        sm_device_unlock(device);
        return status;
    }
    if (buffer->registration.has_peers) {
        sm_device_unlock(device);
        SM_TRY(sm_access_peers(buffer, range, access));
        sm_device_lock(device);
    }
    unsigned char *start = NULL;
    status = access_own(buffer, range, access, true, &start);
    if (status == SEAM_OK)
        status = sm_files_check_finished(device, true);
    if (status == SEAM_OK && data)
        *data = start;
    return sm_release_and_unlock(device, status, true);
}

seam_status seam_host_access(seam_span span, seam_access access, void **data)
{
    if ((access != SEAM_ACCESS_WRITE && access != SEAM_ACCESS_OVERWRITE) ||
        !sm_range_log_add(&span))
        return access_with_lock(&span, access, data);
    if (data)
        *data = span.buffer->host + span.offset;
    return SEAM_OK;
}

seam_status seam_buffer_discard(seam_buffer *buffer)
{
    SM_TRY(sm_span_check(seam_all(buffer), __func__));
    sm_device_lock(buffer->device);
    sm_small_copies_send_for(buffer);
    sm_buffer_wait_and_claim(buffer);
    seam_status status = sm_scopes_allow(buffer, false, NULL);
    if (status == SEAM_OK)
        status = sm_coherence_give_up(buffer);
    sm_buffer_unclaim(buffer);
    sm_device_unlock(buffer->device);
    return status;
}
