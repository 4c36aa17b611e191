// Building and freeing programs, and the built-in kernels of one device.
#ifndef SM_QUEUE_PROGRAMS_H
#define SM_QUEUE_PROGRAMS_H

#include "queue/timeline.h"

// Call it without the lock.
seam_status sm_program_build(sm_driver *driver, const seam_kernel_desc *desc, sm_program **out);

// Each is built when it is first wanted. A zeroed struct has none yet.
typedef struct sm_builtins {
    struct {
        const seam_kernel_desc *desc;
        sm_program *program;
    } built[16];
    size_t count;
} sm_builtins;

// It needs the lock, and unlocks if the kernel has yet to be built.
seam_status sm_builtin_get(sm_builtins *builtins, sm_timeline *timeline,
                           const seam_kernel_desc *desc, sm_program **out);

// Call it without the lock, once the timeline has been drained.
void sm_builtins_destroy(sm_builtins *builtins, sm_driver *driver);

#endif
