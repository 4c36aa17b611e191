// The end of a buffer's memory.
#include "memory/dispose.h"

#include "memory/aligned.h"
#include "memory/coherence.h"
#include "memory/file.h"
#include "memory/holds.h"
#include "memory/mapping.h"
#include "memory/registry.h"

bool sm_buffer_is_borrowed(const seam_buffer *buffer)
{
    if (buffer->origin == SM_ORIGIN_LOADED)
        return sm_buffer_is_read_in_place(buffer);
    return buffer->origin != SM_ORIGIN_ALLOCATED;
}

void sm_backing_free(seam_device *device, sm_backing *backing, const sm_handle *handle)
{
    sm_file_drop(backing->file);
    backing->file = NULL;
    if (!handle && !backing->pages.data)
        return;
    sm_device_unlock(device);
    sm_pages_free(&backing->pages);
    if (handle)
        handle->close(handle);
    sm_device_lock(device);
}

void sm_buffer_dispose(seam_buffer *buffer)
{
    seam_device *device = buffer->device;
    sm_pool *pool = &device->pool;
    bool borrowed = sm_buffer_is_borrowed(buffer);
    if (!sm_list_empty(&buffer->in_device))
        SM_OBSERVE(device, buffer_released, buffer);
    sm_coherence_end(buffer);
    device->memory.buffer_count -= !sm_list_empty(&buffer->in_device);
    sm_list_remove(&buffer->in_device);
    sm_list_remove(&buffer->from.in_file);
    sm_list_remove(&buffer->outcome.link);

    // The next buffer in a reused block starts with no access open.
    if (!borrowed && buffer->block && sm_mapping_close(buffer, true) != SEAM_OK)
        buffer->block->is_spoiled = true;
    sm_block *blocks[] = {buffer->block, buffer->host_block};
    buffer->block = buffer->host_block = NULL;
    // The bytes stay registered until the driver has let go of them, and no longer.
    for (size_t i = 0; i < SM_COUNT(blocks); i++) {
        if (blocks[i] && blocks[i]->kind == SM_BLOCK_BORROWED) {
            sm_pool_free(pool, blocks[i]);
            blocks[i] = NULL;
        }
    }
    sm_registry_remove(buffer);
    uint64_t last = sm_coherence_last_batch(buffer);
    sm_aligned_release(buffer, last);
    for (size_t i = 0; i < SM_COUNT(blocks); i++)
        sm_pool_give(pool, blocks[i], last);
    if (buffer->origin == SM_ORIGIN_LOADED)
        sm_backing_free(device, &buffer->from, NULL);
    else if (buffer->origin == SM_ORIGIN_HANDLE)
        sm_backing_free(device, &buffer->from, &buffer->imported->handle);
}

void sm_device_reclaim(seam_device *device)
{
    sm_link *orphans = &device->memory.orphans;
    for (sm_link *link = orphans->next; link != orphans;) {
        seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, ending.link);
        link = link->next;
        if (sm_buffer_is_claimed(buffer, NULL))
            continue; // the claimant comes here next
        sm_list_remove(&buffer->ending.link);
        sm_buffer_claim(buffer, buffer);
        sm_buffer_dispose(buffer);
        sm_buffer_unclaim(buffer);
        sm_buffer_drop(buffer); // only borrowed memory has an owner to drop, so the lock may stay
        link = orphans->next;
    }
    sm_pool_collect(&device->pool);
}
