// Where a buffer's bytes go, and why: one pure function of the device's facts and the request.
#ifndef SM_MEMORY_PLACEMENT_H
#define SM_MEMORY_PLACEMENT_H

#include "backends/backend.h"

typedef enum sm_origin {
    SM_ORIGIN_ALLOCATED,
    SM_ORIGIN_WRAPPED,
    SM_ORIGIN_LOADED,
    SM_ORIGIN_HANDLE, // outside memory, such as a dma-buf
    SM_ORIGIN_ADOPTED
} sm_origin;

typedef enum sm_mechanism {
    SM_BY_DEVICE_MEMORY, // device memory alone
    SM_BY_MIRROR,        // host memory and device memory
    SM_BY_IMPORT,        // the driver uses our host memory in place
    SM_BY_DRIVER_MEMORY, // the host uses the driver's memory in place
    SM_BY_HANDLE         // the driver imports the handle
} sm_mechanism;

typedef struct sm_request {
    sm_origin origin;
    uintptr_t address; // unless allocated
    size_t size;
    seam_flags flags;
    bool has_room;        // a wrapped size may be rounded up to the driver's multiple
    bool page_in_use;     // an import of this device touches its first or last page
    bool imports_handle;  // the device takes its kind of handle
    bool is_private_file; // a mapping whose pages an import would copy
    bool checked;         // the device is in check mode
} sm_request;

typedef struct sm_placement {
    sm_mechanism mechanism;
    seam_reason reason;
} sm_placement;

// SEAM_IN_PLACE may still yield a mirror; its reason is then why the request must be refused.
sm_placement sm_choose_placement(const sm_facts *facts, const sm_request *request);

static inline seam_placement sm_placement_of(sm_mechanism mechanism)
{
    if (mechanism == SM_BY_DEVICE_MEMORY)
        return SEAM_PLACED_DEVICE;
    return mechanism == SM_BY_MIRROR ? SEAM_PLACED_MIRRORED : SEAM_PLACED_SHARED;
}

static inline bool sm_flags_read_only(seam_flags flags)
{
    return (flags & (SEAM_CONSTANT | SEAM_READ_ONLY)) != 0;
}

static inline bool sm_can_pin(const sm_facts *facts, seam_flags flags)
{
    return facts->pins &&
           !(facts->touches_imports && ((flags & SEAM_TRACK) || sm_flags_read_only(flags)));
}

#endif
