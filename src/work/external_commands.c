// External scopes, and their tickets.
#include "work/external_commands.h"

#include "memory/dispose.h"
#include "work/notifier.h"

#include <inttypes.h>

#define EXTERNAL_TICKET (UINT64_C(1) << 63)

static seam_status begin(seam_scope *scope)
{
    seam_device *device = scope->device;
    sm_driver *driver = device->driver;
    // A program may make no other call that learns what has finished.
    SM_TRY(sm_scopes_collect(device));
    sm_device_reclaim(device);
    if (sm_scope_current_external(device))
        return sm_fail(SEAM_ERROR_BUSY, "this thread is already encoding into a command buffer on "
                                        "this device. End that scope first.");
    SM_TRY(driver->api->external_commands->begin(driver, scope->native, &scope->fence));
    scope->ticket = EXTERNAL_TICKET | ++device->work.external_count;
    scope->thread = sm_thread_id();
    sm_list_append(&device->work.external_scopes, &scope->in_device);
    device->users++;
    return SEAM_OK;
}

seam_status sm_external_begin(seam_device *device, void *command_buffer, seam_scope **out)
{
    seam_scope *scope;
    SM_TRY(sm_scope_create(device, &scope));
    scope->native = command_buffer;
    sm_device_lock(device);
    seam_status status = begin(scope);
    sm_device_unlock(device);
    if (status == SEAM_OK)
        *out = scope;
    else
        free(scope);
    return status;
}

seam_status sm_external_end(seam_scope *scope, seam_ticket *out)
{
    if (out)
        *out = 0;
    SM_TRY(sm_scope_check(scope, true, "seam_metal_encode_end"));
    seam_device *device = scope->device;
    sm_device_lock(device);
    if (device->driver->api->external_commands->end(device->driver, scope->fence) != SEAM_OK)
        sm_timeline_lose(&device->timeline);
    scope->thread = 0;
    sm_notifier_wake(device); // the command buffer may have run already
    seam_status status = sm_timeline_status(&device->timeline);
    if (out && status == SEAM_OK)
        *out = scope->ticket;
    sm_device_unlock(device);
    sm_device_drop(device);
    return status;
}

seam_status sm_ticket_check(const seam_device *device, seam_ticket ticket, const char *caller)
{
    if (ticket <= sm_timeline_signalled(&device->timeline, SM_LANE_WORK) ||
        (ticket > EXTERNAL_TICKET && ticket - EXTERNAL_TICKET <= device->work.external_count))
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_INVALID,
                   "%s: this device has given out no ticket %" PRIu64
                   ". Use one from seam_submit on the same device.",
                   caller, ticket);
}

bool sm_ticket_find(const seam_device *device, seam_ticket ticket, uint64_t *serial)
{
    *serial = ticket < EXTERNAL_TICKET ? ticket : device->work.external_serial;
    SM_LIST_EACH (link, &device->work.external_scopes)
        if (SM_CONTAINER(link, seam_scope, in_device)->ticket == ticket)
            return false;
    return true;
}

seam_status sm_ticket_serial(seam_device *device, seam_ticket ticket, uint64_t *serial)
{
    *serial = ticket;
    SM_TRY(sm_ticket_check(device, ticket, "seam_wait"));
    if (ticket < EXTERNAL_TICKET)
        return SEAM_OK;
    SM_TRY(sm_scopes_collect(device));
    if (sm_ticket_find(device, ticket, serial))
        return SEAM_OK;
    return sm_fail(SEAM_ERROR_NOT_COMMITTED,
                   "this ticket's work is in a command buffer that its owner has not committed, so "
                   "it has not run. Wait once the owner has committed it.");
}

// A command buffer that is committed later has retained the driver's objects.
void sm_external_destroy(seam_device *device)
{
    sm_link *scopes = &device->work.external_scopes;
    sm_scopes_collect(device);
    for (sm_link *link = scopes->next; link != scopes;) {
        seam_scope *scope = SM_CONTAINER(link, seam_scope, in_device);
        link = link->next;
        device->driver->api->fence_free(device->driver, scope->fence);
        sm_scope_dissolve(scope);
    }
}
