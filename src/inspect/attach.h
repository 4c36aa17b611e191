// Gives a device the observers that are asked for: check mode, the report and the trace.
#ifndef SM_INSPECT_ATTACH_H
#define SM_INSPECT_ATTACH_H

#include "device/device.h"

// Call these without the lock. The second begins the device's destruction.
void sm_inspect_attach(seam_device *device);
void sm_inspect_forget(seam_device *device);

#endif
