// Opening and closing the host's accesses.
#include "memory/mapping.h"

enum {
    READING,
    WRITING
};

static bool needs_map(const seam_buffer *buffer)
{
    return buffer->block && buffer->block->memory->needs_map &&
           sm_placement_of(buffer->placement.mechanism) == SEAM_PLACED_SHARED;
}

static seam_access access_of(int which)
{
    return which == WRITING ? SEAM_ACCESS_WRITE : SEAM_ACCESS_READ;
}

static seam_status end(seam_buffer *buffer, int which)
{
    if (buffer->mapping.state[which] == SM_UNMAPPED)
        return SEAM_OK;
    seam_device *device = buffer->device;
    sm_driver *driver = device->driver;
    seam_status status = driver->api->mapping->end(driver, buffer->block->memory, access_of(which));
    if (status == SEAM_ERROR_TIMEOUT) {
        buffer->mapping.state[READING] = SM_MAPPING;
        status = SEAM_OK;
    }
    SM_TRY(sm_timeline_command(&device->timeline, SM_LANE_WORK, status));
    buffer->block->busy = sm_device_latest(device);
    buffer->mapping.state[which] = SM_UNMAPPED;
    return SEAM_OK;
}

static seam_status begin(seam_buffer *buffer, int which, uint64_t deadline)
{
    seam_device *device = buffer->device;
    sm_driver *driver = device->driver;
    sm_mapping *mapping = &buffer->mapping;
    unsigned char *start;
    sm_device_unlock(device);
    seam_status status = driver->api->mapping->begin(driver, buffer->block->memory,
                                                     access_of(which), deadline, &start);
    sm_device_lock(device);
    if (status == SEAM_ERROR_DEVICE_LOST)
        return sm_timeline_lose(&device->timeline);
    if (status == SEAM_ERROR_TIMEOUT)
        mapping->state[which] = SM_MAPPING;
    SM_TRY(status);
    mapping->state[which] = SM_MAPPED;
    mapping->data[which] = start + buffer->base;
    mapping->unseen_writes = false;
    return SEAM_OK;
}

seam_status sm_mapping_open(seam_buffer *buffer, seam_access access, uint64_t deadline,
                            unsigned char **data)
{
    if (data)
        *data = buffer->host;
    if (!needs_map(buffer))
        return SEAM_OK;

    // Memory with a fixed address needs one access at a time, and none to be read again.
    sm_mapping *mapping = &buffer->mapping;
    bool movable = !buffer->host;
    bool writing = access == SEAM_ACCESS_WRITE || (!movable && mapping->state[WRITING]);
    if (!movable && !writing && !mapping->unseen_writes)
        return SEAM_OK;
    if (!movable && writing)
        SM_TRY(end(buffer, READING));
    if (mapping->state[writing] != SM_MAPPED)
        SM_TRY(begin(buffer, writing, deadline));
    if (movable && data)
        *data = mapping->data[writing];
    return SEAM_OK;
}

seam_status sm_mapping_close(seam_buffer *buffer, bool work_writes)
{
    buffer->mapping.unseen_writes |= work_writes;
    SM_TRY(end(buffer, WRITING));
    return work_writes ? end(buffer, READING) : SEAM_OK;
}

void sm_mapping_restore(seam_buffer *buffer)
{
    if (sm_mapping_is_interrupted(buffer))
        begin(buffer, READING, SEAM_FOREVER); // which fails only by losing the device
}

void sm_mapping_sync(const seam_buffer *buffer)
{
    if (buffer->origin != SM_ORIGIN_HANDLE)
        return;
    sm_device_unlock(buffer->device);
    buffer->imported->handle.sync(&buffer->imported->handle, !sm_flags_read_only(buffer->flags));
    sm_device_lock(buffer->device);
}
