// Aligned copies of the spans of a constant buffer that kernels cannot bind where they lie. The
// bytes never change, so each is made once and lives as long as the buffer. All of it needs the
// device's lock.
#ifndef SM_MEMORY_ALIGNED_H
#define SM_MEMORY_ALIGNED_H

#include "memory/buffer.h"

typedef struct sm_aligned_copy {
    sm_interval span;
    sm_block *block;
    bool is_filled;   // by a command that has been queued
    bool is_recorded; // a recording binds it, so a replay must fill it
} sm_aligned_copy;

// The copy of a use's bytes, or NULL if they must pass through scratch memory each time. It may
// unlock, but only if it `may_create` one.
sm_aligned_copy *sm_aligned_get(const sm_use *use, bool may_create);

// Encodes the command that fills it, unless that has been queued. In a recording this is left to
// the first replay, since the host may write the buffer until then.
seam_status sm_aligned_fill(seam_buffer *buffer, sm_aligned_copy *copy, sm_encoder *encoder);

// For a replay: fills the recorded copies that lie within a use.
seam_status sm_aligned_fill_recorded(const sm_use *use, sm_encoder *encoder);

// They must be filled again: the commands that did so may not have run, or the bytes may change.
void sm_aligned_empty(seam_buffer *buffer);

// Gives the buffer's copies back, which work uses up to batch `busy`.
void sm_aligned_release(seam_buffer *buffer, uint64_t busy);

#endif
