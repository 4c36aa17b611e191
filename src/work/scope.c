// Holds, native scopes and foreign scopes.
#include "work/scope.h"

#include "memory/coherence.h"
#include "open.h"
#include "work/image.h"
#include "work/release.h"
#include "work/work.h"

#include <stdlib.h>

#define FOREIGN_TICKET (UINT64_C(1) << 63)

// ---- Holds -------------------------------------------------------------------------------------

static const seam_scope *conflicting(const seam_buffer *buffer, bool writes,
                                     const seam_scope *within)
{
    SM_LIST_EACH (link, &buffer->holds) {
        const sm_hold *hold = SM_CONTAINER(link, sm_hold, in_buffer);
        bool in_order = within && hold->scope->fence && hold->scope->native == within->native;
        if ((writes || hold->writes) && !in_order)
            return hold->scope;
    }
    return NULL;
}

const seam_scope *sm_scope_holding(const seam_buffer *buffer, bool writes)
{
    return conflicting(buffer, writes, NULL);
}

seam_status sm_scope_check_buffer(seam_buffer *buffer, bool writes, const seam_scope *within)
{
    if (!conflicting(buffer, writes, within))
        return SEAM_OK;
    SM_TRY(sm_foreign_collect(buffer->device));
    const seam_scope *scope = conflicting(buffer, writes, within);
    if (!scope)
        return SEAM_OK;
    if (scope->fence)
        return sm_fail(SEAM_ERROR_NOT_COMMITTED,
                       "%s is used in a command buffer that its owner has not committed, so that "
                       "work has not run. Try again once the owner has committed it.",
                       sm_buffer_name(buffer).text);
    return sm_fail(SEAM_ERROR_BUSY,
                   "%s is used by a native scope that is still open. Call "
                   "seam_native_end first, or end the loan that lent it as a tensor.",
                   sm_buffer_name(buffer).text);
}

seam_status sm_holds_reserve(sm_link *spare, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        sm_hold *hold = malloc(sizeof *hold);
        if (!hold)
            return sm_fail_memory("a scope");
        sm_list_init(&hold->in_buffer);
        sm_list_init(&hold->in_scope);
        sm_list_append(spare, &hold->in_scope);
    }
    return SEAM_OK;
}

void sm_holds_free(sm_link *spare)
{
    for (sm_link *link = spare->next; link != spare;) {
        sm_hold *hold = SM_CONTAINER(link, sm_hold, in_scope);
        link = link->next;
        free(hold);
    }
    sm_list_init(spare);
}

void sm_scope_hold(seam_scope *scope, const sm_use *use, sm_link *spare)
{
    seam_buffer *buffer = use->buffer;
    SM_LIST_EACH (link, &buffer->holds) {
        sm_hold *hold = SM_CONTAINER(link, sm_hold, in_buffer);
        if (hold->scope == scope) {
            hold->writes |= use->writes;
            hold->range.begin = SM_MIN(hold->range.begin, use->range.begin);
            hold->range.end = SM_MAX(hold->range.end, use->range.end);
            return;
        }
    }
    sm_hold *hold = SM_CONTAINER(spare->next, sm_hold, in_scope);
    hold->scope = scope;
    hold->buffer = buffer;
    hold->range = use->range;
    hold->writes = use->writes;
    sm_list_append(&scope->holds, &hold->in_scope);
    sm_list_append(&buffer->holds, &hold->in_buffer);
}

static seam_status new_scope(seam_device *device, seam_scope **out)
{
    seam_scope *scope = malloc(sizeof *scope);
    if (!scope)
        return sm_fail_memory("a scope");
    *scope = (seam_scope){.device = device};
    sm_list_init(&scope->holds);
    sm_list_init(&scope->in_device);
    sm_list_init(&scope->scratch);
    *out = scope;
    return SEAM_OK;
}

// The scope's work is on the timeline, so from here on it is like any other.
static void dissolve(seam_scope *scope)
{
    seam_device *device = scope->device;
    SM_LIST_EACH (link, &scope->holds) {
        sm_hold *hold = SM_CONTAINER(link, sm_hold, in_scope);
        seam_buffer *buffer = hold->buffer;
        sm_list_remove(&hold->in_buffer);
        sm_coherence_stamp(buffer, hold->writes);
        if (buffer->released && sm_list_empty(&buffer->holds)) {
            sm_buffer_dispose(buffer);
            if (sm_release_detaches(buffer))
                device->users++;
            sm_buffer_drop(buffer); // not the device's last user: our caller is one
        }
    }
    sm_holds_free(&scope->holds);
    sm_scratch_give(device, &scope->scratch);
    sm_list_remove(&scope->in_device);
    free(scope);
}

// ---- Native scopes -----------------------------------------------------------------------------

typedef struct native_work {
    sm_work work;
    const seam_arg *args;
    size_t count;
    seam_binding *bindings;
} native_work;

static seam_status begin_native(sm_work *work)
{
    const native_work *native = SM_CONTAINER(work, native_work, work);
    sm_driver *driver = work->device->driver;
    for (size_t i = 0; i < native->count; i++) {
        seam_span span = native->args[i].as.span;
        native->bindings[i] = (seam_binding){0};
        if (sm_arg_is_image(&native->args[i])) {
            driver->api->images->binding(sm_image_native(native->args[i].as.image.handle),
                                         native->args[i].kind == SEAM_ARG_WRITES_IMAGE,
                                         &native->bindings[i]);
            continue;
        }
        if (span.buffer->size > 0)
            driver->api->memory_binding(driver, sm_buffer_place(span.buffer, span.offset),
                                        &native->bindings[i]);
        native->bindings[i].size = span.size;
    }
    sm_operand operands[SM_MAX_ARGUMENTS];
    for (size_t i = 0; i < work->count; i++)
        operands[i] = sm_use_operand(&work->uses[i]);
    seam_status status = SEAM_OK;
    if (driver->api->scopes)
        status = driver->api->scopes->begin(driver, operands, work->count, &work->scope->native);
    return sm_timeline_command(sm_device_timeline(work->device), SM_LANE_WORK, status);
}

seam_status seam_native_begin(seam_device *device, const seam_arg *uses, size_t count,
                              seam_binding *bindings, seam_scope **out)
{
    if (!out)
        return sm_fail(SEAM_ERROR_INVALID, "seam_native_begin: `out` is NULL.");
    *out = NULL;
    SM_TRY(sm_device_check(device, __func__));
    if (count > 0 && !bindings)
        return sm_fail(SEAM_ERROR_INVALID, "seam_native_begin: `bindings` is NULL.");
    native_work native = {.args = uses, .count = count, .bindings = bindings};
    sm_use storage[SM_MAX_ARGUMENTS];
    sm_work_init(&native.work, device, storage, begin_native);
    SM_TRY(sm_work_add_args(&native.work, __func__, uses, count, SM_MAX_ARGUMENTS));
    for (size_t i = 0; i < count; i++)
        if (uses[i].kind == SEAM_ARG_VALUE)
            return sm_fail(SEAM_ERROR_INVALID,
                           "seam_native_begin: use %zu is a value. List only "
                           "spans, and pass values with the native API.",
                           i);

    seam_scope *scope;
    SM_TRY(new_scope(device, &scope));
    native.work.scope = scope;
    seam_status status = sm_work_queue(&native.work);
    if (status != SEAM_OK) {
        free(scope);
        return status;
    }
    device->users++;
    if (device->driver->facts.scopes_run_on_host) {
        sm_device_lock(device);
        status = sm_timeline_wait(sm_device_timeline(device), SM_LANE_WORK,
                                  sm_device_latest(device), SEAM_FOREVER, &device->lock);
        sm_device_unlock(device);
    }
    if (status != SEAM_OK)
        return seam_native_end(scope); // the device is lost, and this says so
    *out = scope;
    return SEAM_OK;
}

static seam_status check_scope(const seam_scope *scope, bool foreign, const char *caller)
{
    if (!scope)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `scope` is NULL.", caller);
    SM_TRY(sm_device_check(scope->device, caller));
    if ((scope->fence != NULL) != foreign)
        return sm_fail(SEAM_ERROR_INVALID, "%s: this scope is %s. End it with %s.", caller,
                       foreign ? "a native one" : "in someone else's command buffer",
                       foreign ? "seam_native_end" : "seam_metal_encode_end");
    return SEAM_OK;
}

seam_status seam_native_end(seam_scope *scope)
{
    SM_TRY(check_scope(scope, false, __func__));
    seam_device *device = scope->device;
    sm_driver *driver = device->driver;
    sm_timeline *timeline = sm_device_timeline(device);
    sm_device_lock(device);
    seam_status status = SEAM_OK;
    if (driver->api->scopes)
        status = driver->api->scopes->end(driver, scope->native);
    // The buffers already count as written, so commands that may not run leave no right bytes.
    if (sm_timeline_command(timeline, SM_LANE_WORK, status) != SEAM_OK)
        sm_timeline_lose(timeline);
    dissolve(scope);
    sm_work_start_if_due(device);
    sm_failure failure = timeline->lost;
    sm_device_unlock(device);
    sm_device_drop(device);
    return sm_failure_raise(&failure);
}

seam_status sm_scope_driver(const seam_scope *scope, const sm_backend *api, const char *caller,
                            sm_driver **out, void **native)
{
    if (!scope)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `scope` is NULL.", caller);
    SM_TRY(sm_device_driver(scope->device, api, caller, out));
    if (scope->fence)
        return sm_fail(SEAM_ERROR_INVALID,
                       "%s: this scope is in a command buffer that you "
                       "supplied. Use that one.",
                       caller);
    if (native)
        *native = scope->native;
    return SEAM_OK;
}

// ---- Foreign scopes ----------------------------------------------------------------------------

seam_scope *sm_foreign_current(seam_device *device)
{
    SM_LIST_EACH (link, &device->foreign_scopes) {
        seam_scope *scope = SM_CONTAINER(link, seam_scope, in_device);
        if (scope->open && pthread_equal(scope->thread, pthread_self()))
            return scope;
    }
    return NULL;
}

seam_status sm_foreign_collect(seam_device *device)
{
    sm_driver *driver = device->driver;
    sm_timeline *timeline = sm_device_timeline(device);
    for (sm_link *link = device->foreign_scopes.next; link != &device->foreign_scopes;) {
        seam_scope *scope = SM_CONTAINER(link, seam_scope, in_device);
        link = link->next;
        if (scope->open || !driver->api->external_commands->committed(driver, scope->fence))
            continue;
        seam_status status = sm_timeline_splice(timeline, scope->fence);
        if (status == SEAM_ERROR_DEVICE_LOST) {
            driver->api->fence_wait(driver, scope->fence, SEAM_FOREVER);
            driver->api->fence_free(driver, scope->fence);
        } else {
            SM_TRY(status);
        }
        device->foreign_serial = sm_device_latest(device);
        dissolve(scope);
    }
    return sm_failure_raise(&timeline->lost);
}

static seam_status begin_foreign(seam_scope *scope)
{
    seam_device *device = scope->device;
    sm_driver *driver = device->driver;
    SM_TRY(sm_foreign_collect(device));
    if (sm_foreign_current(device))
        return sm_fail(SEAM_ERROR_BUSY, "this thread is already encoding into a command buffer on "
                                        "this device. End that scope first.");
    SM_TRY(driver->api->external_commands->begin(driver, scope->native, &scope->fence));
    scope->ticket = FOREIGN_TICKET | ++device->foreign_count;
    scope->thread = pthread_self();
    scope->open = true;
    sm_list_append(&device->foreign_scopes, &scope->in_device);
    device->users++;
    return SEAM_OK;
}

seam_status sm_foreign_begin(seam_device *device, void *command_buffer, seam_scope **out)
{
    seam_scope *scope;
    *out = NULL;
    SM_TRY(new_scope(device, &scope));
    scope->native = command_buffer;
    sm_device_lock(device);
    seam_status status = begin_foreign(scope);
    sm_device_unlock(device);
    if (status == SEAM_OK)
        *out = scope;
    else
        free(scope);
    return status;
}

seam_status sm_foreign_end(seam_scope *scope, seam_ticket *out)
{
    if (out)
        *out = 0;
    SM_TRY(check_scope(scope, true, "seam_metal_encode_end"));
    seam_device *device = scope->device;
    sm_timeline *timeline = sm_device_timeline(device);
    sm_device_lock(device);
    if (device->driver->api->external_commands->end(device->driver, scope->fence) != SEAM_OK)
        sm_timeline_lose(timeline);
    scope->open = false;
    sm_failure failure = timeline->lost;
    if (out && failure.status == SEAM_OK)
        *out = scope->ticket;
    sm_device_unlock(device);
    sm_device_drop(device);
    return sm_failure_raise(&failure);
}

bool sm_foreign_ticket(const seam_device *device, seam_ticket ticket)
{
    return ticket > FOREIGN_TICKET && ticket - FOREIGN_TICKET <= device->foreign_count;
}

seam_status sm_foreign_serial(seam_device *device, seam_ticket ticket, uint64_t *serial)
{
    SM_TRY(sm_foreign_collect(device));
    SM_LIST_EACH (link, &device->foreign_scopes)
        if (SM_CONTAINER(link, seam_scope, in_device)->ticket == ticket)
            return sm_fail(SEAM_ERROR_NOT_COMMITTED,
                           "this ticket's work is in a command buffer that its owner has not "
                           "committed, so it has not run. Wait once the owner has committed it.");
    *serial = device->foreign_serial;
    return SEAM_OK;
}

void sm_foreign_destroy(seam_device *device)
{
    device->users = 1; // the buffers that go here must not destroy it again
    sm_foreign_collect(device);
    for (sm_link *link = device->foreign_scopes.next; link != &device->foreign_scopes;) {
        seam_scope *scope = SM_CONTAINER(link, seam_scope, in_device);
        link = link->next;
        device->driver->api->fence_free(device->driver, scope->fence);
        dissolve(scope);
    }
}
