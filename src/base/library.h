// Finds a driver's library, or says why it does not load.
#ifndef SM_BASE_LIBRARY_H
#define SM_BASE_LIBRARY_H

#include "base/environment.h"
#include "os/library.h"

#include <memseam/memseam.h>

// Opens the library that the environment variable `variable` names if it is set, else the first of
// `names`, which ends with NULL, that loads. Fails with SEAM_ERROR_NO_DEVICE.
seam_status sm_library_open(const char *variable, const char *const *names, void **out);

#endif
