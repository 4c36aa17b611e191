// The CPU device's queues: a thread for each lane, which runs commands in order. Nothing starts
// before it is signalled, so a missing wait or transfer gives wrong bytes here as it would on a
// GPU.
#ifndef SM_BACKENDS_CPU_LANES_H
#define SM_BACKENDS_CPU_LANES_H

#include "backends/backend.h"
#include "os/thread.h"

// A command is the first member of one block from malloc, which the lane frees after running it.
typedef struct sm_cpu_command {
    struct sm_cpu_command *next;
    void (*run)(struct sm_cpu_command *command);
} sm_cpu_command;

// A count rises by this much for each command, which leaves its low bits to a fence.
#define SM_CPU_STEP 4

typedef struct sm_cpu_lane {
    sm_mutex lock;
    sm_condition work, progress;
    sm_cpu_command *first, *last;
    uintptr_t queued, started, finished; // counts of commands, in steps; they may wrap
    sm_thread thread;
    bool has_thread, closing;
} sm_cpu_lane;

void sm_cpu_lane_init(sm_cpu_lane *lane);
// Every command has finished.
void sm_cpu_lane_destroy(sm_cpu_lane *lane);

// Takes over the command, even if it fails.
seam_status sm_cpu_lane_push(sm_cpu_lane *lane, sm_cpu_command *command);

// Starts what is queued, and returns the count of commands so far.
uintptr_t sm_cpu_lane_start(sm_cpu_lane *lane);

// Waits until that many have finished. False at the deadline.
bool sm_cpu_lane_wait(sm_cpu_lane *lane, uintptr_t count, uint64_t deadline);

#endif
