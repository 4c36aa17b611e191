// The one path by which work is queued. Every check comes before the first effect:
//
//   1. Take scratch memory, and rehearse the commands.
//   2. Check the buffers, and claim those that need time.
//   3. Bring the device up to date. If that unlocked, go back to 2.
//   4. Queue the commands, and record what they use.
#ifndef SM_WORK_QUEUE_H
#define SM_WORK_QUEUE_H

#include "work/work.h"

// Call it without the lock.
seam_status sm_work_queue(sm_work *work);

// For `reserve`: device memory that lives until the work has finished. It may unlock.
seam_status sm_work_scratch(sm_work *work, size_t size, sm_place *out);

// These two are for `encode`, and unlock only in work that `may_pause`.

// Encodes a command. Where the device takes no indirect grid, it waits for the grid.
seam_status sm_work_encode(sm_work *work, sm_encoder *encoder, const sm_command *command);

// Starts the open batch if it has grown long, and waits if the device is too far behind.
seam_status sm_work_keep_pace(sm_work *work);

#endif
