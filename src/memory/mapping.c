// Opening and closing the host's accesses to bracketed memory.
#include "memory/mapping.h"

#include <errno.h>
#include <sys/ioctl.h>

static bool is_bracketed(const seam_buffer *buffer)
{
    return buffer->block && buffer->block->memory->needs_map &&
           sm_placement_of(buffer->plan.mechanism) == SEAM_PLACED_SHARED;
}

static seam_status end(seam_buffer *buffer, seam_access access)
{
    unsigned char **view = access == SEAM_ACCESS_READ ? &buffer->read_view : &buffer->write_view;
    if (!*view)
        return SEAM_OK;
    seam_device *device = buffer->device;
    sm_driver *driver = device->driver;
    SM_TRY(sm_timeline_command(sm_device_timeline(device), SM_LANE_WORK,
                               driver->api->mapping->end(driver, buffer->block->memory, access)));
    buffer->block->busy = sm_device_latest(device);
    *view = NULL;
    return SEAM_OK;
}

seam_status sm_view_open(seam_buffer *buffer, seam_access access, unsigned char **data)
{
    *data = buffer->host;
    if (!is_bracketed(buffer))
        return SEAM_OK;

    // Memory with a fixed address needs one access at a time, and none to be read again.
    bool movable = !buffer->host;
    if (!movable && access == SEAM_ACCESS_READ && (buffer->write_view || !buffer->unseen_writes))
        return SEAM_OK;
    if (!movable && access == SEAM_ACCESS_WRITE)
        SM_TRY(end(buffer, SEAM_ACCESS_READ));

    unsigned char **view = access == SEAM_ACCESS_READ ? &buffer->read_view : &buffer->write_view;
    if (!*view) {
        sm_driver *driver = buffer->device->driver;
        unsigned char *start;
        seam_status status = driver->api->mapping->begin(driver, buffer->block->memory, access,
                                                         SEAM_FOREVER, &start);
        if (status == SEAM_ERROR_DEVICE_LOST)
            return sm_timeline_lose(sm_device_timeline(buffer->device));
        SM_TRY(status);
        *view = start + buffer->base;
        buffer->unseen_writes = false;
    }
    if (movable)
        *data = *view;
    return SEAM_OK;
}

seam_status sm_view_close(seam_buffer *buffer, bool work_writes)
{
    if (!buffer->read_view && !buffer->write_view)
        return SEAM_OK;
    SM_TRY(end(buffer, SEAM_ACCESS_WRITE));
    return work_writes ? end(buffer, SEAM_ACCESS_READ) : SEAM_OK;
}

void sm_view_sync_dmabuf(const seam_buffer *buffer)
{
#ifdef __linux__
    // DMA_BUF_IOCTL_SYNC. The CPU's access stays open between calls: ending it writes back, and
    // beginning again invalidates. Memory that needs neither, such as a memfd, refuses the call.
    enum {
        SYNC_READ = 1,
        SYNC_WRITE = 2,
        SYNC_END = 4
    };
    uint64_t access = sm_flags_read_only(buffer->flags) ? SYNC_READ : SYNC_READ | SYNC_WRITE;
    uint64_t steps[] = {access | SYNC_END, access};
    for (size_t i = 0; buffer->dmabuf >= 0 && i < SM_COUNT(steps); i++)
        while (ioctl(buffer->dmabuf, _IOW('b', 0, uint64_t), &steps[i]) != 0 &&
               (errno == EINTR || errno == EAGAIN))
            ;
#else
    (void)buffer;
#endif
}
