// Recordings: work that is kept on a tape instead of being queued.
#ifndef SM_CORE_RECORDING_H
#define SM_CORE_RECORDING_H

#include "work/work.h"

// The recording that this thread has open on the device, or NULL. Call it with the lock.
seam_recording *sm_recording_current(seam_device *device);

// A list of scratch blocks that lasts as long as the recording, for check mode's copies of spans.
sm_link *sm_recording_guarded(seam_recording *recording);

// Records a piece of work, or changes nothing. Call it with the lock.
seam_status sm_recording_add(seam_recording *recording, sm_work *work);

// Adds copies of a misaligned span to the buffer's ledger: now, or at each replay of the recording
// that this thread has open. Call it with the lock.
void sm_charge_realigned(seam_buffer *buffer, size_t size);

// Releases a buffer of the library's own that this thread has just used: now, or with the recording
// that the use went to. Call it without the lock.
void sm_release_after_work(seam_buffer *buffer);

#endif
