// Giving a buffer's memory back. These need the lock, and may unlock.
#ifndef SM_MEMORY_DISPOSE_H
#define SM_MEMORY_DISPOSE_H

#include "memory/buffer.h"

// Whether the caller gets memory or a file back, and so must be able to rely on the device being
// done with it.
bool sm_buffer_is_borrowed(const seam_buffer *buffer);

// `handle` is NULL unless the bytes are those of one.
void sm_backing_free(seam_device *device, sm_backing *backing, const sm_handle *handle);

// The memory is reused or freed once its work has finished. Borrowed memory is let go of at once,
// so its work must have finished. It needs a claim.
void sm_buffer_dispose(seam_buffer *buffer);

// Disposes of the orphans that nobody claims, and frees whatever has been released and is known to
// have finished its work.
void sm_device_reclaim(seam_device *device);

#endif
