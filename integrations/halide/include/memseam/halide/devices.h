// Part of memseam/halide.h: lends a device to Halide for a call, and keeps what Halide leaves on
// it.
#ifndef MEMSEAM_HALIDE_DEVICES_H
#define MEMSEAM_HALIDE_DEVICES_H

#include <memseam/halide/arguments.h>
#include <memseam/halide/tables.h>

#include <dlfcn.h>

typedef struct sm_hl_call {
    seam_halide_pipeline pipeline;
    const struct halide_filter_metadata_t *metadata;
    seam_device *device;
    const sm_hl_gpu *gpu; // NULL unless the pipeline was compiled for the device's API
    void **argv;
    sm_hl_slot *slots; // the buffers, and after them the scalars
    size_t buffers;
    seam_arg *uses;
    seam_binding *bindings;
    seam_scope *scope;
} sm_hl_call;

// A device on which Halide may have cached kernels. A small buffer keeps the context alive.
typedef struct sm_hl_anchor {
    seam_buffer *buffer;
    bool for_ever;
    sm_hl_table *tables;
    struct sm_hl_anchor *next;
} sm_hl_anchor;

static sm_hl_anchor *sm_hl_anchors;

static seam_status sm_hl_judge(int error)
{
    switch (error) {
    case halide_error_code_success:
        return SEAM_OK;
    case halide_error_code_host_is_null:
        return SM_HL_FAIL(SEAM_ERROR_UNSUPPORTED,
                          "a CPU stage of this GPU pipeline touches an argument. Schedule it on "
                          "the GPU, or call seam_halide_run_on_host. Halide says: %s",
                          sm_hl_complaint);
    case halide_error_code_access_out_of_bounds:
        return SM_HL_FAIL(SEAM_ERROR_OUT_OF_RANGE, "Halide says: %s", sm_hl_complaint);
    case halide_error_code_out_of_memory:
    case halide_error_code_device_malloc_failed:
        return SM_HL_FAIL(SEAM_ERROR_NO_MEMORY, "Halide says: %s", sm_hl_complaint);
    case halide_error_code_constraint_violated:
    case halide_error_code_param_too_small:
    case halide_error_code_param_too_large:
    case halide_error_code_requirement_failed:
    case halide_error_code_unaligned_host_ptr:
        return SM_HL_FAIL(SEAM_ERROR_INVALID, "Halide says: %s", sm_hl_complaint);
    default:
        return SM_HL_FAIL(SEAM_ERROR_DRIVER, "Halide failed with %d: %s", error, sm_hl_complaint);
    }
}

static sm_hl_anchor **sm_hl_find_anchor(const seam_device *device)
{
    sm_hl_anchor **link = &sm_hl_anchors;
    while (*link && seam_buffer_device((*link)->buffer) != device)
        link = &(*link)->next;
    return link;
}

// Opens a scope on the call's first `count` uses, and lends its queue to Halide.
static seam_status sm_hl_open(sm_hl_call *call, size_t count)
{
    seam_scope *scope;
    seam_status status = seam_native_begin(call->device, call->uses, count, call->bindings, &scope);
    call->scope = scope;
    if (status == SEAM_OK)
        status = call->gpu->find_queue(call->device, call->scope, &sm_hl_lent.context,
                                       &sm_hl_lent.queue);
    if (status == SEAM_OK)
        sm_hl_lent.gpu = call->gpu;
    sm_hl_lent.device = call->device;
    sm_hl_lent.has_lost_track = false;
    return sm_hl_pass(status);
}

// Ends the scope, if there is one. An earlier failure takes precedence.
static seam_status sm_hl_close(sm_hl_call *call, seam_status status)
{
    sm_hl_lent.gpu = NULL;
    if (!call->scope)
        return status;
    // A submission puts Halide's command buffers before the scope's, so that no wait for the
    // scope's buffers can miss their failure.
    if (status == SEAM_OK && call->gpu->commits)
        status = sm_hl_pass(seam_submit(call->device, NULL));
    if (status == SEAM_OK && sm_hl_lent.has_lost_track)
        status = SM_HL_FAIL(SEAM_ERROR_DRIVER, "memseam could not follow one of Halide's command "
                                               "buffers, so the results are unknown.");
    seam_status ended = seam_native_end(call->scope);
    call->scope = NULL;
    return status == SEAM_OK ? sm_hl_pass(ended) : status;
}

// If the hooks lost at link time, Halide would use memseam's memory on a context of its own. So
// make it ask for a context, by synchronising a small buffer, and see whom it asks.
static seam_status sm_hl_test_hooks(const sm_hl_call *call, seam_buffer *small)
{
    seam_arg use = seam_reads(seam_all(small));
    seam_binding binding;
    sm_hl_call test = *call;
    test.uses = &use;
    test.bindings = &binding;
    seam_status status = sm_hl_open(&test, 1);
    if (status != SEAM_OK)
        return sm_hl_close(&test, status);

    struct halide_buffer_t buffer = call->slots[0].buffer;
    sm_hl_lent.asked = false;
    // Newer runtimes give the failure of a command buffer to their next call, on whatever device.
    int error = -1;
    for (int tries = 0; error && tries < 2; tries++) {
        sm_hl_complained = false;
        error = sm_hl_attach(call->gpu, &binding, &buffer);
        if (!error)
            error = halide_device_sync(NULL, &buffer);
        sm_hl_detach(call->gpu, &buffer);
    }
    if (sm_hl_lent.asked)
        return sm_hl_close(&test, sm_hl_judge(error));
    return sm_hl_close(&test, SM_HL_FAIL(SEAM_ERROR_UNSUPPORTED,
                                         "Halide did not call memseam's context hooks. Link the "
                                         "file that defines SEAM_HALIDE_IMPLEMENTATION into the "
                                         "executable or shared library that holds its runtime."));
}

// Does what is needed once for each device.
static seam_status sm_hl_introduce(const sm_hl_call *call)
{
    sm_hl_anchor **link = sm_hl_find_anchor(call->device);
    if (*link)
        return SEAM_OK;
    // Halide looks among the global symbols, and then for an unversioned name, which only
    // development packages install and which may be another loader than memseam's.
    if (call->gpu->driver)
        (void)dlopen(call->gpu->driver, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);

    sm_hl_anchor *anchor = (sm_hl_anchor *)calloc(1, sizeof *anchor);
    if (!anchor)
        return SM_HL_FAIL(SEAM_ERROR_NO_MEMORY, "no host memory is left.");
    seam_status status =
        sm_hl_pass(seam_buffer_alloc(call->device, 16, SEAM_DEVICE_ONLY, &anchor->buffer));
    if (status == SEAM_OK)
        status = sm_hl_test_hooks(call, anchor->buffer);
    if (status != SEAM_OK) {
        seam_buffer_release(anchor->buffer);
        free(anchor);
        return status;
    }
    seam_buffer_set_label(anchor->buffer, "held until seam_halide_release");
    *link = anchor;
    return SEAM_OK;
}

seam_status seam_halide_release(seam_device *device)
{
    seam_status status = SEAM_OK;
    sm_hl_enter();
    sm_hl_anchor **link = sm_hl_find_anchor(device), *anchor = *link;
    if (anchor) {
        sm_hl_call call;
        memset(&call, 0, sizeof call);
        call.device = device;
        call.gpu = sm_hl_gpu_of(device);
        status = sm_hl_pass(seam_finish(device)); // queued work may still use the kernels
        if (status == SEAM_OK)
            status = sm_hl_open(&call, 0);
        if (status == SEAM_OK) {
            sm_hl_free_tables(&anchor->tables);
            halide_device_release(NULL, call.gpu->device_interface());
        }
        status = sm_hl_close(&call, status);
    }
    if (anchor && !anchor->for_ever && status == SEAM_OK) {
        *link = anchor->next;
        seam_buffer_release(anchor->buffer);
        free(anchor);
    }
    sm_hl_leave();
    return status;
}

// A pipeline that fails its own checks never gives up its hold on its kernels. Halide files them
// under the context's address, so no later context may be given that address.
static int sm_hl_invoke(const sm_hl_call *call)
{
    if (!call->gpu)
        return call->pipeline.argv(call->argv);
    sm_hl_anchor *anchor = *sm_hl_find_anchor(call->device);
    sm_hl_tables = &anchor->tables;
    int error = call->pipeline.argv(call->argv);
    sm_hl_put_tables_back();
    if (error) {
        anchor->for_ever = true;
        seam_check_keep(anchor->buffer);
    }
    return error;
}

#endif
