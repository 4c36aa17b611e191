// Waiting, for the rest of the core.
#ifndef SM_CORE_WAIT_H
#define SM_CORE_WAIT_H

#include "memory/buffer.h"

// Work on `range` of a buffer counts as host access for every other device that has those bytes.
// Call it without any lock.
seam_status sm_access_peers(const seam_buffer *buffer, sm_range range, seam_access access);

// Waits for a batch, and counts the time against the buffer. Call it with the lock, which it lets
// go of meanwhile.
seam_status sm_wait_on_behalf(seam_buffer *buffer, uint64_t serial);

#endif
