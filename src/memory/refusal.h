// A system may refuse a whole batch and keep the device, as iOS does with an app in the background.
// This follows which bytes depend on which unfinished batches, so that only those fail.
//
// A buffer is spoiled if work that should have written it was refused, or ran on spoiled bytes. It
// is stale if the device's copy may lack what the library itself sent there. Once the program has
// been told, writing a spoiled buffer makes it sound again.
//
// All of these need the lock, and none unlocks.
#ifndef SM_MEMORY_REFUSAL_H
#define SM_MEMORY_REFUSAL_H

#include "memory/buffer.h"

void sm_refusals_init(seam_device *device);
void sm_refusals_destroy(seam_device *device);

static inline bool sm_device_may_refuse(const seam_device *device)
{
    return device->driver->facts.may_refuse;
}

// The open batches, from before some commands were queued.
typedef struct sm_refusal_mark {
    uint64_t work, uploads;
} sm_refusal_mark;

static inline sm_refusal_mark sm_refusal_mark_now(const seam_device *device)
{
    return (sm_refusal_mark){sm_timeline_signalled(&device->timeline, SM_LANE_WORK) + 1,
                             sm_timeline_signalled(&device->timeline, SM_LANE_UP) + 1};
}

// The commands since `mark` have uploaded or zeroed bytes of the buffer.
void sm_refusal_note_transfer(seam_buffer *buffer, sm_refusal_mark mark);

// The commands since `mark` are one piece of work. If a scope holds it, it is in no batch yet.
void sm_refusal_note_work(seam_device *device, const sm_use *uses, size_t count,
                          sm_refusal_mark mark, bool is_held);

// The work behind a scope's list of holds is in the batches from `first` to `last`.
void sm_refusal_note_scope(seam_device *device, const sm_link *holds, uint64_t first,
                           uint64_t last);

// The buffer's last write has failed after all, as a transfer that belongs to it was refused.
void sm_refusal_lose_results(seam_buffer *buffer);

// The program has given up the buffer's bytes.
void sm_refusal_forget(seam_buffer *buffer);

// These give SEAM_ERROR_NOT_PERMITTED if the program has something to be told.

// A wait has covered `serial`. A ticket of failed work fails each time.
seam_status sm_refusal_check_wait(seam_device *device, uint64_t serial, bool is_ticket);
seam_status sm_refusal_check_access(seam_buffer *buffer, sm_range range, seam_access access);
seam_status sm_refusal_check_release(const seam_buffer *buffer);

#endif
