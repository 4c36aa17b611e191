// Builds a device from its parts, and takes it apart again.
#include "open.h"

#include "device/probe.h"
#include "inspect/attach.h"
#include "memory/dispose.h"
#include "memory/refusal.h"
#include "os/guest.h"
#include "os/write_watch.h"
#include "work/external_commands.h"
#include "work/notifier.h"
#include "work/stamps.h"

static void destroy(seam_device *device)
{
    sm_inspect_forget(device);
    sm_device_lock(device);
    sm_external_destroy(device);
    sm_timeline_drain(&device->timeline);
    sm_device_reclaim(device);
    SM_OBSERVE(device, closing, SM_CLOSING_DEVICE);
    sm_pool_give(&device->pool, device->work.empty, 0);
    sm_timeline_drain(&device->timeline); // disposing of a buffer may have ended its mapping
    sm_stamps_destroy(device);
    sm_pool_trim(&device->pool, 0);
    sm_staging_trim(&device->engine.staging);
    sm_device_unlock(device);
    free(device->memory.small_copies);
    sm_engine_destroy(&device->engine);
    sm_builtins_destroy(&device->builtins, device->driver);
    sm_builds_destroy(&device->builds);
    device->driver->api->close(device->driver);
    sm_refusals_destroy(device);
    sm_timeline_destroy(&device->timeline);
    device->gone = device->checker;
    sm_record_free(device->checker, device, sizeof *device);
}

static void init_lists(seam_device *device)
{
    sm_device_memory *memory = &device->memory;
    sm_device_work *work = &device->work;
    sm_link *lists[] = {&memory->buffers,       &memory->written,      &memory->used,
                        &memory->files,         &memory->files_in_use, &memory->orphans,
                        &work->kernels,         &work->recordings,     &work->native_scopes,
                        &work->external_scopes, &work->callbacks,      &device->in_process};
    for (size_t i = 0; i < SM_COUNT(lists); i++)
        sm_list_init(lists[i]);
    sm_pending_init(&work->releasing);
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
    device->destroy = destroy;
    init_lists(device);
    // Device memory comes in multiples of 16 bytes.
    driver->facts.max_buffer = sm_round_down(SM_MIN(driver->facts.max_buffer, PTRDIFF_MAX), 16);
    driver->facts.touches_imports |= sm_write_watch_harms_drivers();
    sm_timeline_init(&device->timeline, driver);
    sm_refusals_init(device);
    sm_builds_init(&device->builds);
    sm_engine_init(&device->engine, &device->timeline, &device->builtins);
    sm_pool_init(&device->pool, &device->timeline);
    sm_guest guest; // a driver may start its threads at the first submission
    sm_guest_enter(&guest);
    sm_probe_sharing(device);
    sm_guest_leave(&guest);

    sm_failure failure;
    sm_failure_start(&failure, sm_timeline_status(&device->timeline));
    if (failure.status != SEAM_OK) {
        destroy(device);
        return sm_failure_raise(&failure);
    }
    sm_inspect_attach(device);
    *out = device;
    return SEAM_OK;
}

void seam_device_close(seam_device *device)
{
    if (!sm_device_is_there(device, __func__) || sm_device_inherited(device))
        return;
    sm_device_lock(device);
    bool again = device->closed;
    device->closed = true;
    sm_device_unlock(device);
    if (again && device->checker) {
        device->checker->fail_released(__func__, "a device");
        return;
    }
    seam_finish(device);
    sm_notifier_close(device);
    sm_device_lock(device);
    SM_OBSERVE(device, closing, SM_CLOSING_HANDLE);
    sm_device_unlock(device);
    sm_device_drop(device);
}
