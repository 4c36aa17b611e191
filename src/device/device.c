// What a device tells of itself: its limits, statistics and settings.
#include "device/device.h"

#include "os/clock.h"

#include <inttypes.h>
#include <string.h>

#define INTERRUPT_NS (20 * 1000 * 1000)

seam_status sm_device_refuse(const seam_device *device, const char *caller)
{
    if (!device)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `device` is NULL.", caller);
    if (device->gone)
        return device->gone->fail_released(caller, "a device");
    return sm_fail(SEAM_ERROR_FORKED,
                   "%s: the device was opened before fork, and drivers do not survive that. "
                   "Open devices in the child only, or exec.",
                   caller);
}

seam_status sm_device_driver(const seam_device *device, const sm_backend *api, const char *caller,
                             sm_driver **out)
{
    SM_TRY(sm_device_check(device, caller));
    if (strcmp(device->driver->api->name, api->name) != 0)
        return sm_fail(SEAM_ERROR_INVALID, "%s: this device runs on %s. Open one with \"%s\".",
                       caller, device->driver->api->name, api->name);
    *out = device->driver;
    return SEAM_OK;
}

bool sm_device_is_there(const seam_device *device, const char *caller)
{
    if (device && device->gone)
        sm_device_refuse(device, caller);
    return device && !device->gone;
}

typedef struct interrupt {
    seam_interrupt_callback callback;
    void *user;
} interrupt;

static _Thread_local interrupt this_thread;

void seam_set_interrupt(seam_interrupt_callback callback, void *user)
{
    this_thread = (interrupt){callback, user};
}

static seam_status wait_in_slices(seam_device *device, uint64_t serial, uint64_t deadline,
                                  interrupt ask)
{
    for (;;) {
        uint64_t until = ask.callback ? sm_deadline(INTERRUPT_NS) : deadline;
        seam_status status =
            sm_timeline_wait(&device->timeline, SM_LANE_WORK, serial, SM_MIN(until, deadline));
        if (status != SEAM_ERROR_TIMEOUT || until >= deadline)
            return status;
        sm_device_unlock(device);
        bool ends = ask.callback(ask.user);
        sm_device_lock(device);
        if (ends)
            return sm_fail(SEAM_ERROR_TIMEOUT, "the wait was interrupted. Wait again.");
    }
}

static seam_status wait_and_count(seam_device *device, sm_wait_event wait, uint64_t deadline,
                                  interrupt ask)
{
    seam_status status = sm_timeline_status(&device->timeline);
    if (!sm_device_has_reached(device, wait.serial)) {
        wait.begin_ns = sm_now_ns();
        wait.is_poll = deadline <= wait.begin_ns;
        status = wait_in_slices(device, wait.serial, deadline, ask);
        wait.ns = sm_now_ns() - wait.begin_ns;
        device->totals[SEAM_STAT_WAIT_NS] += wait.ns;
    }
    SM_OBSERVE(device, waited, &wait);
    return status;
}

seam_status sm_device_wait(seam_device *device, sm_wait_event wait, uint64_t deadline)
{
    return wait_and_count(device, wait, deadline, (interrupt){0});
}

seam_status sm_device_wait_or_interrupt(seam_device *device, sm_wait_event wait, uint64_t deadline)
{
    // Closing has no way to say that it has not waited.
    return wait_and_count(device, wait, deadline, device->closed ? (interrupt){0} : this_thread);
}

const char *seam_version(void)
{
#define TEXT(major, minor, patch) #major "." #minor "." #patch
#define VERSION(major, minor, patch) TEXT(major, minor, patch)
    return VERSION(SEAM_VERSION_MAJOR, SEAM_VERSION_MINOR, SEAM_VERSION_PATCH);
}

const char *seam_device_name(const seam_device *device)
{
    return sm_device_is_there(device, __func__) ? device->driver->facts.name : "";
}

const char *seam_device_api(const seam_device *device)
{
    return sm_device_is_there(device, __func__) ? device->driver->api->name : "";
}

uint64_t seam_device_limit(const seam_device *device, seam_limit limit)
{
    if (!sm_device_is_there(device, __func__))
        return 0;
    const sm_facts *facts = &device->driver->facts;
    const uint64_t limits[] = {
        [SEAM_LIMIT_MEMORY] = facts->memory_bytes,
        [SEAM_LIMIT_BUFFER_SIZE] = facts->max_buffer,
        [SEAM_LIMIT_BINDING_SIZE] = SM_MIN(facts->max_binding, facts->max_buffer),
        [SEAM_LIMIT_BINDING_ALIGNMENT] = SM_MAX(facts->binding_alignment, 16),
        [SEAM_LIMIT_ARGUMENTS] = facts->max_arguments,
        [SEAM_LIMIT_VALUE_BYTES] = facts->max_value_bytes,
        [SEAM_LIMIT_GROUP_THREADS] = facts->max_group_threads,
        [SEAM_LIMIT_GROUPS_X] = facts->max_groups[0],
        [SEAM_LIMIT_GROUPS_Y] = facts->max_groups[1],
        [SEAM_LIMIT_GROUPS_Z] = facts->max_groups[2],
        [SEAM_LIMIT_LOCAL_BYTES] = facts->max_local_bytes,
        [SEAM_LIMIT_SUBGROUP_SIZE] = facts->subgroup_size,
        [SEAM_LIMIT_COMPUTE_UNITS] = facts->compute_units,
        [SEAM_LIMIT_HALF] = facts->has_half,
        [SEAM_LIMIT_DOUBLE] = facts->has_double,
    };
    return (size_t)limit < SM_COUNT(limits) ? limits[limit] : 0;
}

// Locks a device for a call that only reads it. False if there is nothing to read.
static bool lock_to_read(const seam_device *device, const char *caller)
{
    if (!sm_device_is_there(device, caller) || sm_device_inherited(device))
        return false;
    sm_device_lock((seam_device *)device);
    return true;
}

uint64_t seam_device_stat(const seam_device *device, seam_stat stat)
{
    if (!lock_to_read(device, __func__))
        return 0;
    uint64_t stats[SM_STAT_COUNT];
    memcpy(stats, device->totals, sizeof stats);
    stats[SEAM_STAT_SUBMISSIONS] = sm_timeline_signalled(&device->timeline, SM_LANE_WORK);
    stats[SEAM_STAT_BUFFERS] = device->memory.buffer_count;
    stats[SEAM_STAT_DEVICE_BYTES] = device->pool.device_bytes;
    stats[SEAM_STAT_PINNED_BYTES] = device->pool.pinned_bytes;
    stats[SEAM_STAT_STAGING_BYTES] = sm_staging_bytes(&device->engine.staging);
    stats[SEAM_STAT_POOLED_BYTES] = device->pool.pooled_bytes;
    sm_device_unlock((seam_device *)device);
    return (size_t)stat < SM_COUNT(stats) ? stats[stat] : 0;
}

uint64_t seam_device_get(const seam_device *device, seam_setting setting)
{
    if (!lock_to_read(device, __func__))
        return 0;
    const uint64_t settings[] = {
        [SEAM_SETTING_COPY_THREADS] = device->engine.copy_pool.threads,
        [SEAM_SETTING_POOL_BYTES] = device->pool.limit,
    };
    sm_device_unlock((seam_device *)device);
    return (size_t)setting < SM_COUNT(settings) ? settings[setting] : 0;
}

seam_status seam_device_set(seam_device *device, seam_setting setting, uint64_t value)
{
    SM_TRY(sm_device_check(device, __func__));
    seam_status status = SEAM_OK;
    sm_device_lock(device);
    if (setting == SEAM_SETTING_POOL_BYTES) {
        device->pool.limit = (size_t)SM_MIN(value, SIZE_MAX);
        sm_pool_collect(&device->pool);
    } else if (setting != SEAM_SETTING_COPY_THREADS) {
        status = sm_fail(SEAM_ERROR_INVALID, "seam_device_set: there is no setting %d.", setting);
    } else if (value < 1 || value > SM_THREAD_POOL_LIMIT) {
        status = sm_fail(SEAM_ERROR_INVALID,
                         "seam_device_set: %" PRIu64 " copy threads cannot "
                         "be. Give 1 to %d.",
                         value, SM_THREAD_POOL_LIMIT);
    } else {
        device->engine.copy_pool.threads = (size_t)value;
    }
    sm_device_unlock(device);
    return status;
}

seam_status seam_device_trim(seam_device *device)
{
    SM_TRY(sm_device_check(device, __func__));
    sm_device_lock(device);
    sm_pool_trim(&device->pool, 0);
    sm_staging_trim(&device->engine.staging);
    sm_device_unlock(device);
    return SEAM_OK;
}
