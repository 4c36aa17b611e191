// The downloads of one mirror. Each takes its bytes out of `device_newer` once they have landed.
// All of these need the lock, and all but the inline one need a claim and may unlock.
#ifndef SM_MEMORY_DOWNLOADS_H
#define SM_MEMORY_DOWNLOADS_H

#include "memory/buffer.h"
#include "transfer/download.h"

// Starts on the bytes of `window` that are newer on the device and not yet on their way.
seam_status sm_downloads_start(seam_buffer *buffer, sm_range window, sm_download_order order);

// Completes those that are under way and touch `window`.
seam_status sm_downloads_complete(seam_buffer *buffer, sm_range window, uint64_t deadline);

// Brings home all of `window` that is newer on the device. The work that wrote it has finished.
seam_status sm_downloads_bring(seam_buffer *buffer, sm_range window, uint64_t deadline);

// Stops those that touch `window`. What has not landed stays newer on the device.
void sm_downloads_stop(seam_buffer *buffer, sm_range window);

// Waits until no stopped one can store to the host's bytes.
seam_status sm_downloads_settle(seam_buffer *buffer, uint64_t deadline);

static inline bool sm_downloads_under_way(const seam_buffer *buffer)
{
    return !sm_list_empty(&buffer->downloads.list);
}

#endif
