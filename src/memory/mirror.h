// What every transfer of a mirrored buffer has in common.
#ifndef SM_MEMORY_MIRROR_H
#define SM_MEMORY_MIRROR_H

#include "memory/buffer.h"
#include "memory/file.h"
#include "os/clock.h"

// Check mode watches the host's side of the buffers that have a shadow.
#define SM_CHECK_HOST(buffer, slot, ...) \
    ((buffer)->shadow ? (buffer)->device->checker->slot(__VA_ARGS__) : (void)0)

static inline bool sm_mirror_is_managed(const seam_buffer *buffer)
{
    return buffer->block->memory->kind == SM_MEMORY_MANAGED;
}

// The driver reconciles managed memory whole, so no part of it may be left behind.
static inline sm_range sm_mirror_window(const seam_buffer *buffer, sm_range range)
{
    return sm_mirror_is_managed(buffer) ? sm_buffer_whole(buffer) : range;
}

static inline sm_mirror sm_mirror_of(const seam_buffer *buffer, uint64_t ready)
{
    return (sm_mirror){.buffer = buffer,
                       .device = buffer->block->memory,
                       .host = {.data = buffer->host,
                                .file = buffer->from.file ? buffer->from.file->fd : -1,
                                .file_offset = buffer->from.offset},
                       .pinned = sm_buffer_pinned(buffer),
                       .ready = ready};
}

// For an event's `begin_ns`, which only observers read.
static inline uint64_t sm_mirror_clock(const seam_buffer *buffer)
{
    return buffer->device->observers ? sm_now_ns() : 0;
}

// Adds a transfer to the statistics, and tells the observers.
static inline void sm_mirror_count(const sm_transfer_event *event)
{
    seam_device *device = event->buffer->device;
    device->totals[event->is_upload ? SEAM_STAT_BYTES_UPLOADED : SEAM_STAT_BYTES_DOWNLOADED] +=
        event->moved.bytes;
    device->totals[SEAM_STAT_BYTES_STAGED] += event->moved.staged;
    SM_OBSERVE(device, transfer_done, event);
}

#endif
