// The host's view of shared memory that is not simply coherent: OpenCL buffers, which are mapped
// while idle, Vulkan memory that needs flushing, and dma-bufs. For other memory these do nothing.
// All need the device's lock.
#ifndef SM_CORE_VIEWS_H
#define SM_CORE_VIEWS_H

#include "memory/buffer.h"

// Makes sure that the host may use the buffer for `access`, and gives its first byte. The work
// that conflicts with `access` has finished.
seam_status sm_view_open(seam_buffer *buffer, seam_access access, unsigned char **data);

// Ends the accesses that conflict with work that is about to be queued.
seam_status sm_view_close(seam_buffer *buffer, bool work_writes);

// Writes back the CPU's cached lines of a dma-buf and drops them, so both sides see the other.
void sm_view_sync_dmabuf(const seam_buffer *buffer);

#endif
