// One ring of released records for the process.
#include "inspect/check/quarantine.h"

#include "base/numbers.h"
#include "inspect/check/findings.h"
#include "os/process.h"

#include <stdlib.h>

#define MOST_RECORDS 4096
#define MOST_BYTES (8 * SM_MIB)

// Guarded by SM_LOCK_QUARANTINE.
static struct {
    void *record;
    size_t size;
} ring[MOST_RECORDS];
static size_t oldest, count, bytes;

void sm_quarantine(void *record, size_t size)
{
    sm_process_enter(SM_LOCK_QUARANTINE);
    while (count == MOST_RECORDS || (count > 0 && bytes + size > MOST_BYTES)) {
        free(ring[oldest].record);
        bytes -= ring[oldest].size;
        oldest = (oldest + 1) % MOST_RECORDS;
        count--;
    }
    size_t next = (oldest + count++) % MOST_RECORDS;
    ring[next].record = record;
    ring[next].size = size;
    bytes += size;
    sm_process_leave(SM_LOCK_QUARANTINE);
}

seam_status sm_fail_released(const char *caller, const char *name)
{
    // A caller with no name yet gets one from the function that called it.
    sm_error_set("%s: use after release of %s. Release it only after its last use.", caller, name);
    sm_find(NULL, 0, "%s%s", *caller ? "" : "an argument of queued work", seam_last_error());
    return SEAM_ERROR_INVALID;
}
