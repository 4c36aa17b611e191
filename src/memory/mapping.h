// The host's access to shared memory that is not simply coherent: OpenCL buffers, which are mapped
// while idle, Vulkan memory that needs flushing, and dma-bufs. For other memory these do nothing.
// All need the device's lock.
#ifndef SM_MEMORY_MAPPING_H
#define SM_MEMORY_MAPPING_H

#include "memory/buffer.h"

// Makes sure that the host may use the buffer for `access`, and gives its first byte if `data` is
// not NULL. The work that conflicts has finished. It needs a claim, and may unlock.
seam_status sm_mapping_open(seam_buffer *buffer, seam_access access, uint64_t deadline,
                            unsigned char **data);

// Ends the accesses that conflict with work that is about to be queued.
seam_status sm_mapping_close(seam_buffer *buffer, bool work_writes);

// That may interrupt an access for reading that should have lasted. The same call must then restore
// it, which needs a claim and may unlock.
static inline bool sm_mapping_is_interrupted(const seam_buffer *buffer)
{
    return buffer->mapping.state[0] == SM_MAPPING && !buffer->host;
}

void sm_mapping_restore(seam_buffer *buffer);

// Writes back the CPU's cached lines of a dma-buf and drops them, so both sides see the other. It
// needs a claim, and may unlock.
void sm_mapping_sync(const seam_buffer *buffer);

#endif
