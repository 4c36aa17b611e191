// A run of copies from small arrays into one buffer goes as one upload, straight from the arrays.
// By itself each would take an upload and a copy on the device, and one thread to pack it.
//
// The copies are put off until there are enough of them, or a call needs one of their buffers, or
// the work is submitted. All of these need the lock, and may unlock. The caller has no claim.
#ifndef SM_MEMORY_SMALL_COPIES_H
#define SM_MEMORY_SMALL_COPIES_H

#include "memory/buffer.h"

// Takes over a copy that has passed every check. False if it must be queued the usual way.
bool sm_small_copies_add(seam_span to, seam_span from);

// Queues the copies that have been put off. If that fails, the device is lost.
void sm_small_copies_send(seam_device *device);

// The same, if one of them uses this buffer.
static inline void sm_small_copies_send_for(const seam_buffer *buffer)
{
    while (buffer->holds.is_batched)
        sm_small_copies_send(buffer->device);
}

// The same, before the work lane is started. The next copy begins a new run.
void sm_small_copies_end_run(seam_device *device);

#endif
