// Host access, for the rest of the library. Call these without any lock.
#ifndef SM_WORK_ACCESS_H
#define SM_WORK_ACCESS_H

#include "memory/buffer.h"

// Takes host access to each peer that holds some of `range`.
seam_status sm_access_peers(const seam_buffer *buffer, sm_range range, seam_access access);

// Host access to a buffer of the library's own, with no callback of any other.
seam_status sm_access_quietly(seam_span span, seam_access access, unsigned char **data);

#endif
