// Keeps the records behind released handles readable for a while, so that their use can be named.
#ifndef SM_INSPECT_QUARANTINE_H
#define SM_INSPECT_QUARANTINE_H

#include "base/error.h"

#include <stdbool.h>

// Frees a block from malloc: at once, or if `checked`, when 4,096 more, or 8 MiB more, have come.
void sm_record_free(bool checked, void *record, size_t size);

// Logs that `caller` was given a handle after its release, and fails with the same words.
seam_status sm_fail_released(const char *caller, const char *name);

#endif
