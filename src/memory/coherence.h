// The coherence rules: what moves when work is queued, when a wait covers it, and when the host
// asks. All of these need the device's lock, and none lets go of it.
#ifndef SM_CORE_COHERENCE_H
#define SM_CORE_COHERENCE_H

#include "memory/buffer.h"

// The host's side of a mirror has just come to exist, holding zeros or the caller's bytes.
seam_status sm_coherence_begin(seam_buffer *buffer);

// Work is queued in three steps. `prepare` brings the device up to date. Then either `commit`
// records the work, which cannot fail, or `abandon` leaves the buffers as if it had not been asked.
seam_status sm_coherence_prepare(const sm_use *uses, size_t count);
void sm_coherence_commit(const sm_use *uses, size_t count);
void sm_coherence_abandon(const sm_use *uses, size_t count);

// Notes that the work lane's latest batch uses the buffer, so that a wait will cover it.
void sm_coherence_stamp(seam_buffer *buffer, bool writes);

// A wait is about to cover the open batch: small results are queued for download behind it.
void sm_coherence_anticipate(seam_device *device);

// A wait has covered the buffer's last write: its results come home.
seam_status sm_coherence_cover_write(seam_buffer *buffer);

// A wait has covered its last use too: the host may write it from here on.
seam_status sm_coherence_cover_use(seam_buffer *buffer);

// The host asks for `range`, and the work that conflicts with `access` has finished.
seam_status sm_coherence_access(seam_buffer *buffer, sm_range range, seam_access access,
                                unsigned char **data);

// Forgets that the device is newer anywhere.
void sm_coherence_discard(seam_buffer *buffer);

// Brings home whatever the flags have left on the device. All work has finished.
seam_status sm_coherence_bring_all(seam_buffer *buffer);

#endif
