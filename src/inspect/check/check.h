// Check mode on one device. The device's lock guards it.
#ifndef SM_INSPECT_CHECK_CHECK_H
#define SM_INSPECT_CHECK_CHECK_H

#include "device/device.h"
#include "inspect/check/findings.h"

// Words of an overwritten span that still held the pattern, too few to prove anything by
// themselves.
typedef struct sm_sighting {
    uint64_t key; // of the kernel and the argument
    sm_damage words;
    uint32_t seed;
    double chance; // that a correct kernel would have shown all that was seen so far
} sm_sighting;

typedef struct sm_check {
    sm_observer observer;
    seam_device *device;
    sm_findings findings;
    uint64_t buffers_made, seeds;
    sm_link results;          // of guarded launches, on their way, oldest first
    sm_staging_holder holder; // of their stages
    sm_sighting sightings[64];
} sm_check;

// NULL unless check mode is asked for. It must become the first of the device's observers.
sm_observer *sm_check_create(seam_device *device);

static inline sm_check *sm_check_of(const seam_device *device)
{
    return SM_CONTAINER(device->observers, sm_check, observer);
}

#endif
