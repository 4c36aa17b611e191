// A device's life, limits, statistics and settings.
#include "device/device.h"

#include "inspect/check/quarantine.h"
#include "memory/registry.h"
#include "open.h"
#include "os/process.h"
#include "work/kernel.h"
#include "work/scope.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

seam_status sm_device_refuse(const seam_device *device, const char *caller)
{
    if (!device)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `device` is NULL.", caller);
    if (device->gone)
        return sm_fail_released(caller, "a device");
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

static void destroy(seam_device *device)
{
    sm_inspection_forget(device);
    sm_registry_remove_device(device);
    sm_foreign_destroy(device);
    sm_timeline_drain(sm_device_timeline(device));
    sm_inspection_destroy(device);
    sm_kernels_tidy(device);
    sm_pool_free(&device->pool, device->placeholder);
    sm_pool_trim(&device->pool, 0);
    sm_engine_destroy(&device->engine);
    device->driver->api->close(device->driver);
    sm_mutex_destroy(&device->lock);
    device->gone = true;
    sm_record_free(device->inspection.checks, device, sizeof *device);
}

void sm_device_drop(seam_device *device)
{
    if (--device->users == 0)
        destroy(device);
}

seam_status sm_device_adopt(sm_driver *driver, seam_device **out)
{
    *out = NULL;
    seam_device *device = calloc(1, sizeof *device);
    if (!device) {
        driver->api->close(driver);
        return sm_fail_memory("a device");
    }
    device->driver = driver;
    device->generation = sm_process_generation();
    device->users = 1;
    sm_mutex_init(&device->lock);
    sm_link *lists[] = {&device->written,        &device->used,        &device->retired_kernels,
                        &device->foreign_scopes, &device->in_registry, &device->recordings};
    for (size_t i = 0; i < SM_COUNT(lists); i++)
        sm_list_init(lists[i]);
    // Device memory comes in multiples of 16 bytes.
    driver->facts.max_buffer = sm_round_down(SM_MIN(driver->facts.max_buffer, PTRDIFF_MAX), 16);
    sm_engine_init(&device->engine, driver);
    sm_pool_init(&device->pool, sm_device_timeline(device));
    sm_probe_sharing(&device->engine);

    sm_failure failure = sm_device_timeline(device)->lost;
    if (failure.status != SEAM_OK) {
        destroy(device);
        return sm_failure_raise(&failure);
    }
    sm_registry_add_device(device);
    sm_inspection_open(device);
    *out = device;
    return SEAM_OK;
}

// For the calls that have no status to fail with.
static bool is_there(const seam_device *device, const char *caller)
{
    if (device && device->gone)
        sm_fail_released(caller, "a device");
    return device && !device->gone;
}

void seam_device_close(seam_device *device)
{
    if (!is_there(device, __func__) || sm_device_inherited(device))
        return;
    sm_device_lock(device);
    bool again = device->closed;
    device->closed = true;
    sm_device_unlock(device);
    if (again && device->inspection.checks) {
        sm_fail_released(__func__, "a device");
        return;
    }
    seam_finish(device);
    sm_inspection_close(device);
    sm_device_drop(device);
}

const char *seam_version(void)
{
#define TEXT(major, minor, patch) #major "." #minor "." #patch
#define VERSION(major, minor, patch) TEXT(major, minor, patch)
    return VERSION(SEAM_VERSION_MAJOR, SEAM_VERSION_MINOR, SEAM_VERSION_PATCH);
}

const char *seam_device_name(const seam_device *device)
{
    return is_there(device, __func__) ? device->driver->facts.name : "";
}

const char *seam_device_api(const seam_device *device)
{
    return is_there(device, __func__) ? device->driver->api->name : "";
}

uint64_t seam_device_limit(const seam_device *device, seam_limit limit)
{
    if (!is_there(device, __func__))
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
    };
    return (size_t)limit < SM_COUNT(limits) ? limits[limit] : 0;
}

// Locks a device for a call that only reads it. False if there is nothing to read.
static bool lock_to_read(const seam_device *device, const char *caller)
{
    if (!is_there(device, caller) || sm_device_inherited(device))
        return false;
    sm_device_lock((seam_device *)device);
    return true;
}

uint64_t seam_device_stat(const seam_device *device, seam_stat stat)
{
    if (!lock_to_read(device, __func__))
        return 0;
    const sm_engine *engine = &device->engine;
    const uint64_t stats[] = {
        [SEAM_STAT_BYTES_UPLOADED] = engine->bytes_uploaded,
        [SEAM_STAT_BYTES_DOWNLOADED] = engine->bytes_downloaded,
        [SEAM_STAT_BYTES_STAGED] = engine->bytes_staged,
        [SEAM_STAT_BYTES_REALIGNED] = device->bytes_realigned,
        [SEAM_STAT_DISPATCHES] = device->dispatches,
        [SEAM_STAT_SUBMISSIONS] = engine->timeline.lanes[SM_LANE_WORK].signalled,
        [SEAM_STAT_WAIT_NS] = device->wait_ns + engine->grid_wait_ns,
        [SEAM_STAT_BUFFERS] = device->buffers,
        [SEAM_STAT_DEVICE_BYTES] = device->pool.device_bytes,
        [SEAM_STAT_PINNED_BYTES] = device->pool.pinned_bytes,
        [SEAM_STAT_STAGING_BYTES] = engine->staging.count * SM_STAGING_BLOCK,
        [SEAM_STAT_POOLED_BYTES] = device->pool.pooled_bytes,
        [SEAM_STAT_GRID_WAITS] = engine->grid_waits,
        [SEAM_STAT_CHAINED_LAUNCHES] = engine->chained_launches,
    };
    sm_device_unlock((seam_device *)device);
    return (size_t)stat < SM_COUNT(stats) ? stats[stat] : 0;
}

uint64_t seam_device_get(const seam_device *device, seam_setting setting)
{
    if (!lock_to_read(device, __func__))
        return 0;
    const uint64_t settings[] = {
        [SEAM_SETTING_COPY_THREADS] = device->engine.crew.threads,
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
        sm_pool_tidy(&device->pool);
    } else if (setting != SEAM_SETTING_COPY_THREADS) {
        status = sm_fail(SEAM_ERROR_INVALID, "seam_device_set: there is no setting %d.", setting);
    } else if (value < 1 || value > SM_THREAD_POOL_LIMIT) {
        status = sm_fail(SEAM_ERROR_INVALID,
                         "seam_device_set: %" PRIu64 " copy threads cannot "
                         "be. Give 1 to %d.",
                         value, SM_THREAD_POOL_LIMIT);
    } else {
        device->engine.crew.threads = (size_t)value;
    }
    sm_device_unlock(device);
    return status;
}

seam_status seam_device_trim(seam_device *device)
{
    SM_TRY(sm_device_check(device, __func__));
    sm_device_lock(device);
    sm_pool_trim(&device->pool, 0);
    sm_staging_trim(&device->engine.staging, sm_device_timeline(device));
    sm_device_unlock(device);
    return SEAM_OK;
}
