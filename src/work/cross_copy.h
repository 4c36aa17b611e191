// Copies between two devices.
#ifndef SM_WORK_CROSS_COPY_H
#define SM_WORK_CROSS_COPY_H

#include <memseam/memseam.h>

// Both spans have been checked, and have one size. Call it without any lock.
seam_status sm_cross_copy(seam_span to, seam_span from);

#endif
