// An open device. One lock guards it and all that belongs to it: see queue/lock.h for its rule.
#ifndef SM_DEVICE_DEVICE_H
#define SM_DEVICE_DEVICE_H

#include "base/ranges.h"
#include "device/observer.h"
#include "device/pool.h"
#include "os/process.h"

// What memory/ keeps for a device.
typedef struct sm_device_memory {
    sm_link buffers; // that have their memory
    size_t buffer_count;
    // Buffers whose last write, and whose last use, no wait has covered yet. Oldest first.
    sm_link written, used;
    sm_link files, files_in_use; // the second are those that unfinished work reads in place
    sm_link orphans;             // buffers that were released, and may go once nobody claims them
    struct sm_small_copies *small_copies;
    size_t small_copy_run; // how many have come since the last submission
} sm_device_memory;

// Batches of the work lane: bit i stands for `last` - i.
typedef struct sm_batch_set {
    uint64_t last, bits;
} sm_batch_set;

// What memory/refusal.c keeps for a device.
typedef struct sm_device_refusals {
    sm_batch_set needs[SM_PENDING_LISTS]; // what the work of each unfinished batch depends on
    sm_ranges failed;                     // the serials of batches with failed work
    uint64_t told;                        // the program knows how the batches up to this one fared
    sm_link to_tell;                      // buffers
} sm_device_refusals;

// What work/ keeps for a device.
typedef struct sm_device_work {
    sm_link kernels;    // that have not been released
    sm_link recordings; // that are open
    size_t recordings_alive;
    sm_link native_scopes;
    sm_link external_scopes;  // that are not on the timeline yet
    uint64_t external_count;  // ever begun
    uint64_t external_serial; // a batch that follows every external scope on the timeline
    sm_pending releasing;     // buffers whose callback waits for their work
    size_t releasing_count;
    sm_link callbacks;            // buffers that are gone, but for their callback
    sm_block *empty;              // what an empty span binds
    struct sm_stamps *stamps;     // of timed tickets; NULL before the first
    struct sm_notifier *notifier; // NULL while it has no thread
} sm_device_work;

#define SM_STAT_COUNT (SEAM_STAT_CHAINED_LAUNCHES + 1)

struct seam_device {
    sm_driver *driver;
    unsigned generation;  // of the process that opened it
    _Atomic size_t users; // each handle: its own, a buffer's, a kernel's, a scope's and so on
    void (*destroy)(seam_device *device);
    sm_gone gone;
    bool closed; // its own handle is gone, so nobody may be left to wait

    sm_observer *observers;
    const sm_checker *checker;
    sm_link in_process;             // among the devices that have observers
    uint64_t totals[SM_STAT_COUNT]; // of the statistics that only grow

    sm_timeline timeline;
    sm_builtins builtins;
    sm_builds builds;
    sm_pool pool;
    sm_device_memory memory;
    sm_device_refusals refusals;
    sm_device_work work;
    sm_engine engine;
};

static inline void sm_device_lock(seam_device *device)
{
    sm_lock_enter(&device->timeline.lock);
}

static inline void sm_device_unlock(seam_device *device)
{
    sm_lock_leave(&device->timeline.lock);
}

// The serial that stands for all the work queued so far.
static inline uint64_t sm_device_latest(const seam_device *device)
{
    return sm_timeline_latest(&device->timeline, SM_LANE_WORK);
}

// Whether a batch of the work lane is known to have finished.
static inline bool sm_device_has_reached(const seam_device *device, uint64_t serial)
{
    return serial <= sm_timeline_reached(&device->timeline, SM_LANE_WORK);
}

// An encoder that queues on the work lane.
static inline sm_encoder sm_device_encoder(seam_device *device)
{
    return (sm_encoder){&device->timeline, &device->builtins, .lane = SM_LANE_WORK};
}

// Waits for the batch that `wait` names, counts the time and tells the observers. It may unlock.
seam_status sm_device_wait(seam_device *device, sm_wait_event wait, uint64_t deadline);

// The same for a wait that the caller asked for, which its seam_set_interrupt may end.
seam_status sm_device_wait_or_interrupt(seam_device *device, sm_wait_event wait, uint64_t deadline);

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

// For the calls that have no status to fail with: whether it is neither NULL nor gone.
bool sm_device_is_there(const seam_device *device, const char *caller);

// The driver behind a handle. It fails too if that is of another API than `api`.
seam_status sm_device_driver(const seam_device *device, const sm_backend *api, const char *caller,
                             sm_driver **out);

// The last user destroys the device. Call it without the lock.
static inline void sm_device_drop(seam_device *device)
{
    if (--device->users == 0)
        device->destroy(device);
}

#endif
