// What DLPack means on each API.
#ifndef SM_INTEROP_DLPACK_DEVICES_H
#define SM_INTEROP_DLPACK_DEVICES_H

#include <memseam/dlpack.h>

#include "backends/backend.h"

typedef struct sm_dl_api {
    const char *name;
    int32_t device_type;
    bool by_handle; // a tensor's `data` is a buffer object, not an address

    // NULL where an address alone cannot be adopted.
    seam_status (*adopt)(seam_device *device, uint64_t address, size_t size, seam_flags flags,
                         seam_buffer **out);
} sm_dl_api;

// NULL for an API whose memory DLPack does not define.
const sm_dl_api *sm_dl_api_of(const seam_device *device);

// The same, but a failure that names `caller` for such an API, or for a bad handle.
seam_status sm_dl_api_require(const seam_device *device, const char *caller, const sm_dl_api **out);

// NULL for an API without streams.
const sm_stream_api *sm_dl_streams(const seam_device *device);

int32_t sm_dl_device_id(const seam_device *device);

#endif
