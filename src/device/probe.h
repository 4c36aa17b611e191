// Sees whether a driver really shares the memory that it imports.
#ifndef SM_DEVICE_PROBE_H
#define SM_DEVICE_PROBE_H

#include "device/device.h"

// Corrects the driver's facts by what it sees. Call it without the lock.
void sm_probe_sharing(seam_device *device);

#endif
