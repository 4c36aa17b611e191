// Keeps the records behind released handles readable for a while, so that their use can be named.
#ifndef SM_INSPECT_CHECK_QUARANTINE_H
#define SM_INSPECT_CHECK_QUARANTINE_H

#include "base/error.h"

// Frees a block from malloc when 4,096 more, or 8 MiB more, have come.
void sm_quarantine(void *record, size_t size);

// Logs that `caller` was given a handle after its release, and fails with the same words.
seam_status sm_fail_released(const char *caller, const char *name);

#endif
