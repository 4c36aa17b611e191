// What a program has left behind on a device in check mode.
#ifndef SM_INSPECT_CHECK_LEAKS_H
#define SM_INSPECT_CHECK_LEAKS_H

#include "device/device.h"

// Tells of open scopes and recordings, and if the device is closed, of what still keeps it alive.
// Call it with the lock.
void sm_leaks_tell(seam_device *device);

#endif
