// Traces one device: times its transfers and its work, and writes each once it has finished.
#ifndef SM_INSPECT_TRACE_TRACE_H
#define SM_INSPECT_TRACE_TRACE_H

#include "device/device.h"

// NULL if no trace is asked for, or none can be made.
sm_observer *sm_trace_create(seam_device *device);

#endif
