// A device's check mode, report and trace: when they start, and what they say at close and at exit.
#ifndef SM_CORE_INSPECTION_H
#define SM_CORE_INSPECTION_H

#include "base/list.h"
#include "inspect/check/guards.h"
#include "inspect/report/table.h"
#include "inspect/trace/trace.h"

// With none of the three on, nothing here is used.
typedef struct sm_inspection {
    bool is_on; // any of them
    bool checks;
    sm_report *report; // NULL once it has been printed
    sm_trace *trace;

    sm_link in_process;
    sm_link buffers; // that have their memory
    sm_link kernels; // that have not been released
    sm_link scopes;  // native ones that are open
    uint64_t buffers_made;
    sm_findings findings;
    sm_court court;
} sm_inspection;

// A device's life, in order. Call these without its lock. `forget` begins its destruction, and
// `destroy` comes once its timeline has been drained.
void sm_inspection_open(seam_device *device);
void sm_inspection_close(seam_device *device);
void sm_inspection_forget(seam_device *device);
void sm_inspection_destroy(seam_device *device);

// The rest need the lock, and an inspection that is on.

void sm_inspection_add(seam_buffer *buffer);
void sm_inspection_remove(seam_buffer *buffer);

// Deals with the work that is known to have finished.
void sm_inspection_catch_up(seam_device *device);

#endif
