// Buffers that were released with a callback, and wait in the device's lists for a covering wait.
#ifndef SM_CORE_RELEASE_H
#define SM_CORE_RELEASE_H

#include "memory/buffer.h"

// Brings such a buffer's results home, gives its memory back and puts it on `due`. Its work has
// finished, or the device is lost. Call it with the lock.
void sm_release_complete(seam_buffer *buffer, sm_link *due);

// Runs the callbacks of `due`. Call it without the lock. It keeps the thread's error message.
void sm_release_notify(sm_link *due, seam_status status);

// Whether a buffer that is released while a scope holds it stops keeping its device alive. The
// scope's command buffer may never be committed. If it is, it has retained the driver's memory, but
// it cannot keep a file mapped.
bool sm_release_detaches(const seam_buffer *buffer);

#endif
