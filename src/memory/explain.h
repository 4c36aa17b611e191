// Placements in words.
#ifndef SM_MEMORY_EXPLAIN_H
#define SM_MEMORY_EXPLAIN_H

#include "memory/buffer.h"

// The error for SEAM_IN_PLACE on a buffer that would be a mirror. Call it with the lock.
seam_status sm_fail_not_shared(const seam_buffer *buffer);

#endif
