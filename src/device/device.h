// An open device. One lock guards it, its buffers and its kernels. Nobody holds that lock while
// waiting for the caller's work, so one thread's wait never stops another from queueing.
#ifndef SM_CORE_DEVICE_H
#define SM_CORE_DEVICE_H

#include "device/pool.h"
#include "inspect/attach.h"
#include "os/process.h"
#include "transfer/job.h"

struct seam_device {
    sm_driver *driver;
    unsigned generation;  // of the process that opened it
    _Atomic size_t users; // the handle, and each buffer, kernel and scope
    bool gone;            // it has been destroyed, and check mode keeps the record
    bool closed;          // the handle is gone, so nobody may be left to wait
    sm_mutex lock;

    // Buffers whose last write, and whose last use, no wait has covered yet. Oldest first.
    sm_link written, used;

    sm_link retired_kernels;
    sm_link recordings; // that are open
    size_t recordings_alive;
    sm_link foreign_scopes;  // that are not on the timeline yet
    uint64_t foreign_count;  // ever begun
    uint64_t foreign_serial; // a batch that follows every foreign scope on the timeline
    sm_block *placeholder;   // what an empty span binds

    // Guarded by the registry's lock.
    sm_link in_registry;
    seam_buffer *by_address;

    uint64_t bytes_realigned, dispatches, wait_ns;
    _Atomic size_t buffers;

    sm_inspection inspection;
    sm_pool pool;
    sm_engine engine;
};

static inline sm_timeline *sm_device_timeline(seam_device *device)
{
    return &device->engine.timeline;
}

// The serial that stands for all the work queued so far.
static inline uint64_t sm_device_latest(const seam_device *device)
{
    return sm_timeline_latest(&device->engine.timeline, SM_LANE_WORK);
}

// Whether the device was opened by the parent of this process.
static inline bool sm_device_inherited(const seam_device *device)
{
    return device->generation != sm_generation;
}

// The error for a device that is NULL, gone or inherited.
seam_status sm_device_refuse(const seam_device *device, const char *caller);

// Fails, naming `caller`, for such a device.
static inline seam_status sm_device_check(const seam_device *device, const char *caller)
{
    if (device && !device->gone && !sm_device_inherited(device))
        return SEAM_OK;
    seam_status status = sm_device_refuse(device, caller);
    return status != SEAM_OK ? status : SEAM_ERROR_INVALID; // for the static analyser
}

static inline void sm_device_lock(seam_device *device)
{
    sm_mutex_lock(&device->lock);
}

static inline void sm_device_unlock(seam_device *device)
{
    sm_mutex_unlock(&device->lock);
}

// The last user destroys the device. Call it without the lock.
void sm_device_drop(seam_device *device);

// Sees whether the driver really shares what it imports, and corrects its facts.
void sm_probe_sharing(sm_engine *engine);

#endif
