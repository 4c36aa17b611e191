// Part of memseam/halide.h: runs a pipeline on the device's bytes or on the host's.
#ifndef MEMSEAM_HALIDE_RUN_H
#define MEMSEAM_HALIDE_RUN_H

#include <memseam/halide/arguments.h>
#include <memseam/halide/gpus.h>

#include <dlfcn.h>
#include <stdlib.h>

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

// ---- Halide's runtime, which is one for the process --------------------------------------------

// A device on which Halide may have cached kernels. A small buffer keeps the context alive.
typedef struct sm_hl_anchor {
    seam_buffer *buffer;
    bool for_ever;
    struct sm_hl_anchor *next;
} sm_hl_anchor;

static pthread_mutex_t sm_hl_run_lock = PTHREAD_MUTEX_INITIALIZER;
static sm_hl_anchor *sm_hl_anchors;
static halide_error_handler_t sm_hl_outer_handler;
static char sm_hl_complaint[640];
static bool sm_hl_complained;

// Halide's own handler aborts. The first message is the cause of any others.
static void sm_hl_keep_complaint(void *user, const char *message)
{
    (void)user;
    if (!__atomic_exchange_n(&sm_hl_complained, true, __ATOMIC_RELAXED))
        snprintf(sm_hl_complaint, sizeof sm_hl_complaint, "%s", message);
}

static void sm_hl_enter(void)
{
    pthread_mutex_lock(&sm_hl_run_lock);
    sm_hl_complained = false;
    sm_hl_complaint[0] = '\0';
    sm_hl_outer_handler = halide_set_error_handler(sm_hl_keep_complaint);
}

static void sm_hl_leave(void)
{
    halide_set_error_handler(sm_hl_outer_handler);
    pthread_mutex_unlock(&sm_hl_run_lock);
}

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
    return sm_hl_pass(status);
}

// Ends the scope, if there is one. An earlier failure takes precedence.
static seam_status sm_hl_close(sm_hl_call *call, seam_status status)
{
    sm_hl_lent.gpu = NULL;
    seam_status ended = call->scope ? seam_native_end(call->scope) : (seam_status)SEAM_OK;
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
    int error = sm_hl_attach(call->gpu, &binding, &buffer);
    if (!error)
        error = halide_device_sync(NULL, &buffer);
    sm_hl_detach(call->gpu, &buffer);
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
        if (status == SEAM_OK)
            halide_device_release(NULL, call.gpu->device_interface());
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
    int error = call->pipeline.argv(call->argv);
    if (error && call->gpu) {
        sm_hl_anchor *anchor = *sm_hl_find_anchor(call->device);
        anchor->for_ever = true;
        seam_check_keep(anchor->buffer);
    }
    return error;
}

// ---- On the device's bytes ---------------------------------------------------------------------

// Gives a span that Halide cannot bind a stand-in on the device, as seam_dispatch does.
static seam_status sm_hl_use_scratch(sm_hl_call *call, size_t i)
{
    sm_hl_slot *slot = &call->slots[i];
    seam_span span = slot->use.as.span;
    seam_status status =
        seam_buffer_alloc(call->device, span.size, SEAM_DEVICE_ONLY, &slot->scratch);
    if (status != SEAM_OK)
        return sm_hl_pass(status);
    call->uses[i].as.span = seam_all(slot->scratch);
    if (slot->use.kind == SEAM_ARG_OVERWRITES)
        return SEAM_OK;
    return sm_hl_pass(seam_copy(seam_all(slot->scratch), span));
}

// Halide binds an offset as a sub-buffer and offset 0 as the whole buffer. OpenCL forbids writing
// through one of two such objects that overlap, and this finds the later of them.
static bool sm_hl_aliases(const sm_hl_call *call, size_t i)
{
    const seam_binding *own = &call->bindings[i];
    for (size_t j = 0; j < i && call->gpu->takes_offset; j++) {
        const seam_binding *other = &call->bindings[j];
        bool written = call->uses[i].kind != SEAM_ARG_READS || call->uses[j].kind != SEAM_ARG_READS;
        bool overlap =
            own->offset == other->offset ? own->offset != 0 : !own->offset || !other->offset;
        if (written && overlap && own->handle == other->handle)
            return true;
    }
    return false;
}

// Only an open scope tells where a span lies, so it is opened again if any needs a stand-in.
static seam_status sm_hl_bind(sm_hl_call *call)
{
    for (size_t i = 0; i < call->buffers; i++)
        call->uses[i] = call->slots[i].use;
    seam_status status = sm_hl_open(call, call->buffers);
    for (size_t i = 0; i < call->buffers && status == SEAM_OK; i++) {
        if (sm_hl_can_bind(call->gpu, call->device, &call->bindings[i]) && !sm_hl_aliases(call, i))
            continue;
        status = sm_hl_close(call, status);
        if (status == SEAM_OK)
            status = sm_hl_use_scratch(call, i);
    }
    if (status == SEAM_OK && !call->scope)
        status = sm_hl_open(call, call->buffers);
    for (size_t i = 0; i < call->buffers && status == SEAM_OK; i++)
        status = sm_hl_judge(sm_hl_attach(call->gpu, &call->bindings[i], &call->slots[i].buffer));
    return status;
}

// The buffers have no host address and no dirty flag, so Halide has nothing that it could copy.
static seam_status sm_hl_run_on_device(sm_hl_call *call)
{
    seam_status status = sm_hl_bind(call);
    if (status == SEAM_OK)
        status = sm_hl_judge(sm_hl_invoke(call));
    for (size_t i = 0; i < call->buffers; i++)
        sm_hl_detach(call->gpu, &call->slots[i].buffer);
    status = sm_hl_close(call, status);
    for (size_t i = 0; i < call->buffers; i++) {
        const sm_hl_slot *slot = &call->slots[i];
        if (status == SEAM_OK && slot->scratch && slot->use.kind != SEAM_ARG_READS)
            status = sm_hl_pass(seam_copy(slot->use.as.span, seam_all(slot->scratch)));
        seam_buffer_release(slot->scratch);
    }
    return status;
}

// ---- On the host's bytes -----------------------------------------------------------------------

// Refuses what a native scope refuses on the device. Host access alone would let both pass.
static seam_status sm_hl_check_writes(const sm_hl_call *call)
{
    for (size_t i = 0; i < call->buffers; i++) {
        if (call->slots[i].use.kind == SEAM_ARG_READS)
            continue;
        seam_span own = call->slots[i].use.as.span;
        if (seam_buffer_flags(own.buffer) & (SEAM_READ_ONLY | SEAM_CONSTANT))
            return SM_HL_FAIL(SEAM_ERROR_READ_ONLY,
                              "%s would write a buffer that is read-only or constant. Give it "
                              "another.",
                              call->metadata->name);
        for (size_t j = 0; j < call->buffers; j++) {
            seam_span other = call->slots[j].use.as.span;
            if (own.buffer == other.buffer && own.offset < other.offset + other.size &&
                other.offset < own.offset + own.size &&
                (own.offset != other.offset || own.size != other.size))
                return SM_HL_FAIL(SEAM_ERROR_OVERLAP,
                                  "%s would write bytes %zu to %zu, which overlap bytes %zu to %zu "
                                  "of another argument. Make the two identical or disjoint.",
                                  call->metadata->name, own.offset, own.offset + own.size,
                                  other.offset, other.offset + other.size);
        }
    }
    return SEAM_OK;
}

static seam_status sm_hl_access(sm_hl_slot *slot)
{
    void *data = NULL;
    seam_access access = slot->use.kind == SEAM_ARG_READS ? SEAM_ACCESS_READ : SEAM_ACCESS_WRITE;
    seam_status status = seam_host_access(slot->use.as.span, access, &data);
    slot->buffer.host = (uint8_t *)data;
    slot->buffer.flags = halide_buffer_flag_host_dirty;
    return sm_hl_pass(status);
}

// On a CUDA stream Halide does not wait for its own copies, in either direction.
static int sm_hl_drop_device_copy(struct halide_buffer_t *buffer, bool wanted)
{
    if (!buffer->device)
        return 0;
    int copied = wanted ? halide_copy_to_host(NULL, buffer) : 0;
    int waited = halide_device_sync(NULL, buffer);
    halide_device_free(NULL, buffer);
    return copied ? copied : waited;
}

static seam_status sm_hl_run_on_host(sm_hl_call *call)
{
    seam_status status = sm_hl_check_writes(call);
    for (size_t i = 0; i < call->buffers && status == SEAM_OK; i++)
        status = sm_hl_access(&call->slots[i]);
    if (status == SEAM_OK && call->gpu)
        status = sm_hl_open(call, 0);
    if (status != SEAM_OK)
        return sm_hl_close(call, status);
    int error = sm_hl_invoke(call);
    for (size_t i = 0; i < call->buffers; i++) {
        int dropped = sm_hl_drop_device_copy(&call->slots[i].buffer, !error);
        error = error ? error : dropped;
    }
    return sm_hl_close(call, sm_hl_judge(error));
}

// ---- Calls -------------------------------------------------------------------------------------

static bool sm_hl_has_feature(const char *target, const char *feature)
{
    size_t length = strlen(feature);
    for (const char *dash = strchr(target, '-'); dash; dash = strchr(dash + 1, '-'))
        if (strcspn(dash + 1, "-,") == length && strncmp(dash + 1, feature, length) == 0)
            return true;
    return false;
}

static bool sm_hl_targets_gpu(const char *target)
{
    static const char *const apis[] = {"opencl", "cuda",          "metal",       "vulkan",
                                       "webgpu", "openglcompute", "d3d12compute"};
    for (size_t i = 0; i < sizeof apis / sizeof *apis; i++)
        if (sm_hl_has_feature(target, apis[i]))
            return true;
    return false;
}

static seam_status sm_hl_prepare(sm_hl_call *call, const seam_halide_arg *args, size_t count)
{
    size_t scalars = 0;
    for (size_t i = 0; i < count; i++) {
        bool scalar = args[i].use.kind == SEAM_ARG_VALUE;
        sm_hl_slot *slot = &call->slots[scalar ? count - ++scalars : call->buffers++];
        seam_status status = sm_hl_fill_slot(&call->metadata->arguments[i], &args[i], slot);
        if (status != SEAM_OK)
            return status;
        call->argv[i] = scalar ? (void *)slot->use.as.value.bytes : (void *)&slot->buffer;
    }
    // Every pipeline has an output, so there is a first buffer.
    call->device = seam_buffer_device(call->slots[0].use.as.span.buffer);
    if (sm_hl_has_feature(call->metadata->target, seam_device_api(call->device)))
        call->gpu = sm_hl_gpu_of(call->device);
    return SEAM_OK;
}

static seam_status sm_hl_execute(sm_hl_call *call, bool on_host)
{
    const char *target = call->metadata->target;
    on_host = on_host || !sm_hl_targets_gpu(target);
    if (!on_host && !call->gpu)
        return SM_HL_FAIL(SEAM_ERROR_UNSUPPORTED,
                          "%s was compiled for %s, and its buffers are on a %s device. The two "
                          "must share OpenCL, CUDA or Metal, with SEAM_HALIDE_OPENCL, _CUDA or "
                          "_METAL defined beside SEAM_HALIDE_IMPLEMENTATION.",
                          call->metadata->name, target, seam_device_api(call->device));
    sm_hl_enter();
    seam_status status = call->gpu ? sm_hl_introduce(call) : (seam_status)SEAM_OK;
    if (status == SEAM_OK)
        status = on_host ? sm_hl_run_on_host(call) : sm_hl_run_on_device(call);
    sm_hl_leave();
    return status;
}

static seam_status sm_hl_run(seam_halide_pipeline pipeline, const seam_halide_arg *args,
                             size_t count, bool on_host)
{
    if (!pipeline.argv || !pipeline.metadata || !args)
        return SM_HL_FAIL(SEAM_ERROR_INVALID, "the pipeline or its arguments are NULL.");
    sm_hl_call call;
    memset(&call, 0, sizeof call);
    call.pipeline = pipeline;
    call.metadata = pipeline.metadata();
    if (count == 0 || count != (size_t)call.metadata->num_arguments)
        return SM_HL_FAIL(SEAM_ERROR_INVALID, "%s takes %d arguments, and was given %zu.",
                          call.metadata->name, call.metadata->num_arguments, count);

    call.argv = (void **)calloc(count, sizeof *call.argv);
    call.slots = (sm_hl_slot *)calloc(count, sizeof *call.slots);
    call.uses = (seam_arg *)calloc(count, sizeof *call.uses);
    call.bindings = (seam_binding *)calloc(count, sizeof *call.bindings);
    seam_status status = call.argv && call.slots && call.uses && call.bindings
                             ? sm_hl_prepare(&call, args, count)
                             : SM_HL_FAIL(SEAM_ERROR_NO_MEMORY, "no host memory is left.");
    if (status == SEAM_OK)
        status = sm_hl_execute(&call, on_host);
    free(call.argv);
    free(call.slots);
    free(call.uses);
    free(call.bindings);
    return status;
}

seam_status seam_halide_run(seam_halide_pipeline pipeline, const seam_halide_arg *args,
                            size_t count)
{
    return sm_hl_run(pipeline, args, count, false);
}

seam_status seam_halide_run_on_host(seam_halide_pipeline pipeline, const seam_halide_arg *args,
                                    size_t count)
{
    return sm_hl_run(pipeline, args, count, true);
}

#endif
