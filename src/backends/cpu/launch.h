// Running a C kernel over a grid, on a pool of threads.
#ifndef SM_BACKENDS_CPU_LAUNCH_H
#define SM_BACKENDS_CPU_LAUNCH_H

#include "backends/cpu/lanes.h"
#include "base/thread_pool.h"

// Local memory is on the stack of each thread.
#define SM_CPU_LOCAL_BYTES 32768

typedef struct sm_cpu_memory {
    sm_memory base;
    unsigned char *bytes;
} sm_cpu_memory;

typedef struct sm_cpu_program {
    sm_program base;
    seam_cpu_kernel function;
} sm_cpu_program;

static inline unsigned char *sm_cpu_address(sm_place place)
{
    return ((sm_cpu_memory *)place.memory)->bytes + place.offset;
}

// A command that holds its own copy of the launch. NULL if there is no memory.
sm_cpu_command *sm_cpu_launch_command(const sm_launch *launch, sm_thread_pool *thread_pool,
                                      size_t threads);

#endif
