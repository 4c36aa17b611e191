// Two things keep others off a buffer. A claim lasts for part of one call, and lets that call
// unlock while it changes the buffer. A hold lasts while a scope is open: no wait covers the buffer
// then. All of these need the lock.
#ifndef SM_MEMORY_HOLDS_H
#define SM_MEMORY_HOLDS_H

#include "memory/buffer.h"

// Whether a call other than `claimant` has claimed the buffer.
static inline bool sm_buffer_is_claimed(const seam_buffer *buffer, const void *claimant)
{
    return buffer->holds.claimant && buffer->holds.claimant != claimant;
}

// A call claims only when no other has claimed any of its buffers, so two never wait for each
// other.
static inline void sm_buffer_claim(seam_buffer *buffer, const void *claimant)
{
    buffer->holds.claimant = claimant;
}

static inline void sm_buffer_unclaim(seam_buffer *buffer)
{
    buffer->holds.claimant = NULL;
    sm_lock_notify(&buffer->device->timeline.lock);
}

// For a call with one buffer, whose record it keeps alive. It may unlock.
void sm_buffer_wait_and_claim(seam_buffer *buffer);

typedef struct sm_hold {
    sm_link in_buffer, in_scope;
    seam_buffer *buffer;
    sm_link *scope;             // its list of holds
    const void *command_buffer; // of an external scope, or NULL
    sm_range range;             // that holds all its uses
    bool writes;
} sm_hold;

// A hold that conflicts with a use that `writes`, or only reads. NULL if there is none. Work in
// `command_buffer` is in order already and does not count.
const sm_hold *sm_hold_conflicting(const seam_buffer *buffer, bool writes,
                                   const void *command_buffer);

// The error for such a hold.
seam_status sm_hold_refuse(const sm_hold *hold);

// Makes `count` holds in advance on the list `spare`, and frees a list of them.
seam_status sm_holds_reserve(sm_link *spare, size_t count);
void sm_holds_free(sm_link *holds);

// Adds a use to the scope's hold on its buffer, which comes from `spare` if there is none yet.
void sm_hold_add(sm_link *scope, const void *command_buffer, const sm_use *use, sm_link *spare);

#endif
