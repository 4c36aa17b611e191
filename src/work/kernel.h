// A compiled kernel.
#ifndef SM_CORE_KERNEL_H
#define SM_CORE_KERNEL_H

#include "device/device.h"

struct seam_kernel {
    seam_device *device;
    _Atomic size_t users; // the handle, and each recording
    sm_program *program;
    uint32_t group[3];
    size_t alignment;
    sm_link in_device; // among the retired, or before its release among the inspected
    _Atomic bool gone; // in check mode: released, so the device may be gone too
    char entry[65];
    char caller[96]; // how errors speak of its dispatch
};

// Fails, naming `caller`, if check mode knows that the kernel has been released.
seam_status sm_kernel_check_alive(const seam_kernel *kernel, const char *caller);

// The last user retires the kernel and lets go of the device. Call it without the lock.
void sm_kernel_drop(seam_kernel *kernel);

// Frees the released kernels if the device is idle: drivers may wait for all work in a free. Call
// it with the lock.
void sm_kernels_tidy(seam_device *device);

#endif
