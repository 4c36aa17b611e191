// A tape keeps commands, and plays them any number of times. Runs of launches become the back end's
// chains where it has them. A zeroed struct is an empty tape. The device's lock guards it.
#ifndef SM_TRANSFER_TAPE_H
#define SM_TRANSFER_TAPE_H

#include "queue/encoder.h"

typedef struct sm_tape {
    struct sm_tape_entry *entries;
    size_t count, capacity;
} sm_tape;

// Checks a command, and keeps a copy of it and of its values. Nothing is added after a play.
seam_status sm_tape_add(sm_tape *tape, sm_driver *driver, const sm_command *command);

// Drops all but the first `count` commands, without waiting. At 0 nothing is left to free.
void sm_tape_cut(sm_tape *tape, sm_driver *driver, size_t count);

// Reads the variables and brings the chains up to date with them. It queues nothing.
seam_status sm_tape_prepare(sm_tape *tape, sm_driver *driver);

// Queues the commands. `*started` is set once one of them has been queued.
seam_status sm_tape_play(const sm_tape *tape, sm_engine *engine, bool *started);

#endif
