// Timed tickets.
#ifndef SM_WORK_STAMPS_H
#define SM_WORK_STAMPS_H

#include "device/device.h"

// Call it with the lock, once the timeline has been drained.
void sm_stamps_destroy(seam_device *device);

#endif
