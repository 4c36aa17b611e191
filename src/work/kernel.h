// A compiled kernel.
#ifndef SM_WORK_KERNEL_H
#define SM_WORK_KERNEL_H

#include "device/device.h"
#include "work/signature.h"

struct seam_kernel {
    seam_device *device;
    sm_block *block; // holds its program, which recordings and external scopes may share
    uint32_t group[3];
    bool exact; // its grids are not rounded up, unless the dispatch has a reason to
    size_t alignment;
    sm_signature *signature; // NULL for most
    _Atomic size_t users;    // its handle, and each buffer over a symbol
    sm_link in_device;
    sm_gone gone;
    char entry[65];
    char caller[96]; // how errors speak of its dispatch
};

// Makes a program, with no module, of a native object. It runs without the device's lock.
typedef seam_status (*sm_program_adopter)(sm_driver *driver, const void *native,
                                          const seam_kernel_desc *desc, sm_program **out);

// Makes a kernel of the code in `desc`, or with `adopt` if that is set. The device has been
// checked.
seam_status sm_kernel_create(seam_device *device, const seam_kernel_desc *desc,
                             sm_program_adopter adopt, const void *native, seam_kernel **out);

// Fails, naming `caller`, if check mode knows that the kernel has been released.
seam_status sm_kernel_check_alive(const seam_kernel *kernel, const char *caller);

#endif
