// The end of a buffer's life.
#include "work/release.h"

#include "memory/coherence.h"
#include "memory/mapping.h"
#include "memory/registry.h"
#include "work/scope.h"
#include "work/wait.h"

#include <unistd.h>

// Whether the caller gets memory back, and so must be able to rely on the device being done.
static bool is_borrowed(const seam_buffer *buffer)
{
    return buffer->origin != SM_ORIGIN_ALLOCATED && buffer->origin != SM_ORIGIN_LOADED;
}

bool sm_release_detaches(const seam_buffer *buffer)
{
    return buffer->origin == SM_ORIGIN_ALLOCATED;
}

// The last batch that touches the buffer's memory on its behalf.
static uint64_t last_batch(const seam_buffer *buffer)
{
    uint64_t serial = SM_MAX(buffer->last_use, buffer->last_upload);
    bool own_block = buffer->block && buffer->block->kind == SM_BLOCK_FOREIGN;
    return own_block ? SM_MAX(serial, buffer->block->busy) : serial;
}

void sm_buffer_dispose(seam_buffer *buffer)
{
    seam_device *device = buffer->device;
    sm_pool *pool = &device->pool;
    if (device->inspection.is_on)
        sm_inspection_remove(buffer);
    sm_list_remove(&buffer->in_written);
    sm_list_remove(&buffer->in_used);
    sm_registry_remove(buffer);
    sm_tracker_unwatch(buffer->region);
    sm_ranges_free(&buffer->host_newer);
    sm_ranges_free(&buffer->device_newer);

    sm_block *blocks[] = {buffer->block, buffer->host_block};
    for (size_t i = 0; i < SM_COUNT(blocks) && blocks[i]; i++) {
        bool foreign = blocks[i]->kind == SM_BLOCK_FOREIGN;
        // The next buffer in a reused block starts with no access open.
        if (foreign ? is_borrowed(buffer) : sm_view_close(buffer, true) != SEAM_OK) {
            if (!foreign)
                sm_timeline_drain(pool->timeline);
            sm_pool_free(pool, blocks[i]);
        } else {
            sm_pool_give(pool, blocks[i], last_batch(buffer));
        }
    }
    buffer->block = buffer->host_block = NULL;
    if (buffer->dmabuf >= 0)
        close(buffer->dmabuf);
    device->buffers--;
    sm_pool_tidy(pool);
}

// `status` is that of the wait for the buffer's work.
static seam_status bring_home_and_dispose(seam_buffer *buffer, seam_status status)
{
    if (status == SEAM_OK && is_borrowed(buffer))
        status = sm_coherence_bring_all(buffer);
    sm_failure failure = {0};
    sm_failure_keep(&failure, status);
    if (status != SEAM_OK)
        sm_timeline_drain(sm_device_timeline(buffer->device));
    sm_buffer_dispose(buffer);
    return sm_failure_raise(&failure);
}

static seam_status wait_and_dispose(seam_buffer *buffer)
{
    return bring_home_and_dispose(buffer, sm_wait_on_behalf(buffer, last_batch(buffer)));
}

static void mark_released(seam_buffer *buffer)
{
    buffer->released = true;
    if (buffer->device->inspection.checks)
        buffer->gone = true;
}

seam_status seam_buffer_release(seam_buffer *buffer)
{
    if (!buffer)
        return SEAM_OK;
    SM_TRY(sm_buffer_check_alive(buffer, __func__));
    // A forked child leaves the parent's records as they are: a lock in them may be held for ever.
    if (sm_device_inherited(buffer->device))
        return SEAM_OK;
    seam_device *device = buffer->device;
    sm_device_lock(device);
    seam_status status = sm_scope_check_buffer(buffer, true, NULL);
    if (status != SEAM_OK && is_borrowed(buffer) && !sm_list_empty(&buffer->holds)) {
        sm_device_unlock(device);
        return status;
    }
    mark_released(buffer);
    bool held = !sm_list_empty(&buffer->holds); // then the last scope disposes of it
    status = SEAM_OK;
    if (is_borrowed(buffer))
        status = wait_and_dispose(buffer);
    else if (!held)
        sm_buffer_dispose(buffer);
    bool detached = held && sm_release_detaches(buffer);
    sm_device_unlock(device);
    if (!held)
        sm_buffer_drop(buffer);
    else if (detached)
        sm_device_drop(device);
    return status;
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
    seam_status status = sm_scope_check_buffer(buffer, true, NULL);
    if (!sm_list_empty(&buffer->holds)) {
        sm_device_unlock(device);
        return status;
    }
    mark_released(buffer);
    // Once the device is closed no wait may ever come, so this call is the one.
    if (!sm_list_empty(&buffer->in_used) && !device->closed &&
        sm_device_timeline(device)->lost.status == SEAM_OK) {
        buffer->on_release = callback;
        buffer->release_user = user;
        sm_device_unlock(device);
        return SEAM_OK;
    }
    status = wait_and_dispose(buffer);
    sm_device_unlock(device);
    sm_buffer_drop(buffer);
    callback(user, status);
    return SEAM_OK;
}

void sm_release_complete(seam_buffer *buffer, sm_link *due)
{
    const sm_failure *lost = &sm_device_timeline(buffer->device)->lost;
    // A refused call may have left an upload behind the buffer's last work.
    seam_status status = lost->status != SEAM_OK
                             ? sm_failure_raise(lost)
                             : sm_timeline_wait(sm_device_timeline(buffer->device), SM_LANE_WORK,
                                                last_batch(buffer), SEAM_FOREVER, NULL);
    buffer->release_status = bring_home_and_dispose(buffer, status);
    sm_list_append(due, &buffer->in_used);
}

void sm_release_notify(sm_link *due, seam_status status)
{
    if (sm_list_empty(due))
        return;
    sm_failure failure = {0};
    sm_failure_keep(&failure, status);
    for (sm_link *link = due->next; link != due;) {
        seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, in_used);
        link = link->next;
        buffer->on_release(buffer->release_user, buffer->release_status);
        sm_buffer_drop(buffer);
    }
    sm_failure_raise(&failure);
}
