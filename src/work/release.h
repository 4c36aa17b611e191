// Releasing buffers. One that was released with a callback stays until some call finds its work
// finished. The callback then waits for a call in which callbacks may run.
#ifndef SM_WORK_RELEASE_H
#define SM_WORK_RELEASE_H

#include "memory/buffer.h"

// A call that must not block spends up to this long on results whose work has finished.
#define SM_POLL_NS 500000

// Releases a buffer of the library's own, with no callback of any other. Call it without the lock.
seam_status sm_release_quietly(seam_buffer *buffer);

// Brings home the results of a buffer that was released with a callback, and gives its memory back.
// It fails only by a timeout. It needs the lock and a claim, and may unlock.
seam_status sm_release_complete(seam_buffer *buffer, uint64_t deadline);

// Does so for every such buffer whose work is known to have finished. It needs the lock.
void sm_release_finished(seam_device *device);

// Ends a call in which callbacks may run, and its hold of the lock. It frees what has finished, and
// runs the callbacks that are due. Unless `may_block`, it leaves large results to later calls. It
// returns `status`, with its message. A callback may close the device.
seam_status sm_release_and_unlock(seam_device *device, seam_status status, bool may_block);

#endif
