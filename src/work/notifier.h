// A device's thread for what must happen when work ends, with no further call of the program's: the
// callbacks of seam_notify, and retired buffers and images. It starts with the first of them.
#ifndef SM_WORK_NOTIFIER_H
#define SM_WORK_NOTIFIER_H

#include "device/device.h"

// A scope has ended, or is on the timeline. It needs the lock.
void sm_notifier_wake(seam_device *device);

// The device has been closed and its work finished. Returns once the callbacks have run, unless one
// of them called it, or one waits for a scope. Call it without the lock.
void sm_notifier_close(seam_device *device);

#endif
