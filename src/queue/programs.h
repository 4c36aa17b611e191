// Building and freeing programs, and the built-in kernels of one device.
#ifndef SM_QUEUE_PROGRAMS_H
#define SM_QUEUE_PROGRAMS_H

#include "queue/timeline.h"

#define SM_BUILD_BUCKETS 256

// The modules that a device's live kernels were made from, by their code. They have a lock of their
// own, under which nothing takes long.
typedef struct sm_builds {
    sm_mutex lock;
    struct sm_build *buckets[SM_BUILD_BUCKETS];
} sm_builds;

// `builds` is zero-filled.
void sm_builds_init(sm_builds *builds);
void sm_builds_destroy(sm_builds *builds);

// The program shares a module in `builds`, unless that is NULL. Call it without the device's lock.
seam_status sm_program_build(sm_driver *driver, sm_builds *builds, const seam_kernel_desc *desc,
                             sm_program **out);

// The code that a program was built from, if `builds` was given. It lives as long as the program.
sm_code sm_program_code(const sm_program *program);

// No more work will be queued with the program. Once that holds for all the programs of a module,
// the same code gets a new one, with fresh variables, however long the old work takes.
void sm_program_retire(sm_program *program);

// Frees a retired program, and its module with the last. Call it without the device's lock.
void sm_program_free(sm_driver *driver, sm_program *program);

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
