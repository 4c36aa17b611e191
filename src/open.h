// A device's life.
#ifndef SM_OPEN_H
#define SM_OPEN_H

#include "backends/backend.h"

// Makes a device of a driver that has been opened or adopted. Closes the driver if it fails.
seam_status sm_device_adopt(sm_driver *driver, seam_device **out);

#endif
