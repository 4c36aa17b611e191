// The coherence rules: what moves when work is queued, when a wait covers it, and when the host
// asks. All of these need the device's lock. Those that can fail need a claim on the buffer too,
// and may unlock, unless they say otherwise.
#ifndef SM_MEMORY_COHERENCE_H
#define SM_MEMORY_COHERENCE_H

#include "memory/buffer.h"

void sm_coherence_init(seam_buffer *buffer);

// The buffer has been given device memory that holds someone else's bytes.
void sm_coherence_needs_zero(seam_buffer *buffer);

// The host's side of a mirror has just come to exist, holding zeros or the caller's bytes. It
// needs a claim, and may unlock.
void sm_coherence_begin(seam_buffer *buffer);

// Whether waits have covered work whose results had no host side to come to.
static inline bool sm_coherence_is_behind(const seam_buffer *buffer)
{
    const sm_coherence *state = &buffer->coherence;
    return (!sm_list_empty(&state->in_written) && state->last_write == 0) ||
           (!sm_list_empty(&state->in_used) && state->last_use == 0);
}

// Does what those waits would have done.
seam_status sm_coherence_catch_up(seam_buffer *buffer);

// The buffer's memory is about to be given back. It needs a claim.
void sm_coherence_end(seam_buffer *buffer);

// The last batch that touches the buffer's memory.
uint64_t sm_coherence_last_batch(const seam_buffer *buffer);

// ---- Work is queued ----------------------------------------------------------------------------

// Fails if the use of a loaded buffer would read a file that has changed. It needs no claim.
seam_status sm_coherence_check_file(const sm_use *use);

// Each of these takes the uses of one buffer.

// Says whether there is anything for `prepare` to do.
// Nobody else has claimed the buffer. It never unlocks.
seam_status sm_coherence_inquire(const sm_use *uses, size_t count, bool *needs_preparing);

// Brings the device up to date.
seam_status sm_coherence_prepare(const sm_use *uses, size_t count);

// Records work that has been queued. It unlocks only in check mode, and needs a claim only then.
void sm_coherence_commit(const sm_use *uses, size_t count);

// The work has failed after its first effect, and the buffer is to be as if it had not been asked.
// It needs a claim.
void sm_coherence_abandon(seam_buffer *buffer);

// Notes that the work lane's latest batch touches the buffer's memory, though not as work.
void sm_coherence_record_command(seam_buffer *buffer);

// Notes that the work lane's latest batch uses the buffer, so that a wait will cover it.
void sm_coherence_record_use(seam_buffer *buffer, bool writes);

// ---- Work has finished -------------------------------------------------------------------------

// The bytes that a wait for the buffer's last write has yet to start downloading.
size_t sm_coherence_bytes_due(const seam_buffer *buffer);

// A wait has covered the buffer's last write, so its results come home.
seam_status sm_coherence_finish_write(seam_buffer *buffer, uint64_t deadline);

// A wait has covered its last use too, so the host may write it from here on.
seam_status sm_coherence_finish_use(seam_buffer *buffer, uint64_t deadline);

// Brings home whatever the flags have left on the device. All its work has finished.
seam_status sm_coherence_bring_all(seam_buffer *buffer, uint64_t deadline);

// The host asks for `range`, and the work that conflicts with `access` has finished.
seam_status sm_coherence_access(seam_buffer *buffer, sm_range range, seam_access access,
                                unsigned char **data);

// Forgets that the device is newer anywhere. It needs a claim.
void sm_coherence_discard(seam_buffer *buffer);

// The same at the program's wish, which also ends any failure of the buffer's results.
seam_status sm_coherence_give_up(seam_buffer *buffer);

#endif
