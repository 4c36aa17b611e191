// Says where each buffer's bytes went, when the device is closed.
#ifndef SM_INSPECT_REPORT_REPORT_H
#define SM_INSPECT_REPORT_REPORT_H

#include "device/device.h"

// NULL if no report is asked for, or none can be made.
sm_observer *sm_report_create(seam_device *device);

#endif
