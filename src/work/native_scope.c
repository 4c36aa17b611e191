// Scopes in which the caller enqueues work with its own API.
#include "memory/dispose.h"
#include "work/arguments.h"
#include "work/image.h"
#include "work/queue.h"
#include "work/scope.h"

typedef struct native_work {
    sm_work work;
    const seam_arg *args;
    size_t count;
    seam_binding *bindings;
} native_work;

static seam_status begin(sm_work *work, sm_encoder *encoder)
{
    const native_work *native = SM_CONTAINER(work, native_work, work);
    sm_driver *driver = work->device->driver;
    if (encoder->rehearses)
        return SEAM_OK;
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
    SM_TRY(sm_timeline_command(encoder->timeline, SM_LANE_WORK, status));
    work->scope->first_batch = sm_timeline_signalled(encoder->timeline, SM_LANE_WORK) + 1;
    work->scope->external_count = work->device->work.external_count;
    sm_list_append(&work->device->work.native_scopes, &work->scope->in_device);
    return SEAM_OK;
}

seam_status seam_native_begin(seam_device *device, const seam_arg *uses, size_t count,
                              seam_binding *bindings, seam_scope **out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    SM_TRY(sm_device_check(device, __func__));
    if (count > 0 && !bindings)
        return sm_fail(SEAM_ERROR_INVALID, "seam_native_begin: `bindings` is NULL.");
    native_work native = {.args = uses, .count = count, .bindings = bindings};
    sm_use storage[SM_MAX_ARGUMENTS];
    sm_work_init(&native.work, device, NULL, storage, begin);
    SM_TRY(sm_work_add_args(&native.work, __func__, uses, count, SM_MAX_ARGUMENTS));
    for (size_t i = 0; i < count; i++)
        if (uses[i].kind == SEAM_ARG_VALUE)
            return sm_fail(SEAM_ERROR_INVALID,
                           "seam_native_begin: use %zu is a value. List only "
                           "spans, and pass values with the native API.",
                           i);

    seam_scope *scope;
    SM_TRY(sm_scope_create(device, &scope));
    native.work.scope = scope;
    seam_status status = sm_work_queue(&native.work);
    if (status != SEAM_OK) {
        free(scope);
        return status;
    }
    device->users++;
    if (device->driver->facts.scopes_run_on_host) {
        sm_device_lock(device);
        status = sm_device_wait(device, (sm_wait_event){.serial = sm_device_latest(device)},
                                SEAM_FOREVER);
        sm_device_unlock(device);
    }
    if (status != SEAM_OK)
        return seam_native_end(scope); // the device is lost, and this says so
    *out = scope;
    return SEAM_OK;
}

seam_status seam_native_end(seam_scope *scope)
{
    SM_TRY(sm_scope_check(scope, false, __func__));
    seam_device *device = scope->device;
    sm_driver *driver = device->driver;
    sm_timeline *timeline = &device->timeline;
    sm_device_lock(device);
    sm_scopes_collect(device); // what its user has committed is part of its work
    seam_status status =
        driver->api->scopes ? driver->api->scopes->end(driver, scope->native) : SEAM_OK;
    // The buffers already count as written, so commands that may not run leave no right bytes.
    if (sm_timeline_command(timeline, SM_LANE_WORK, status) != SEAM_OK)
        sm_timeline_lose(timeline);
    sm_scope_dissolve(scope);
    sm_timeline_start_if_due(timeline);
    sm_device_reclaim(device);
    status = sm_timeline_status(timeline);
    sm_device_unlock(device);
    sm_device_drop(device);
    return status;
}
