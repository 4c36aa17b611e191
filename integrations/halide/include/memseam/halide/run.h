// Part of memseam/halide.h: runs a pipeline on the device's bytes or on the host's.
#ifndef MEMSEAM_HALIDE_RUN_H
#define MEMSEAM_HALIDE_RUN_H

#include <memseam/halide/arrays.h>
#include <memseam/halide/devices.h>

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
    status = sm_hl_close(call, sm_hl_judge(error));
    // Halide's own waits pass over a command buffer that has failed.
    bool must_ask = status == SEAM_OK && call->gpu && call->gpu->commits;
    return must_ask ? sm_hl_pass(seam_drain(call->device)) : status;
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

// The library refuses a second recording on a thread, which tells whether there is a first.
static seam_status sm_hl_check_not_recording(const sm_hl_call *call, seam_device *device)
{
    seam_recording *probe;
    seam_status status = seam_record_begin(device, &probe);
    seam_recording_release(probe);
    if (status != SEAM_ERROR_BUSY)
        return sm_hl_pass(status);
    return SM_HL_FAIL(status,
                      "this thread is recording, and %s would run now and not at each replay. Call "
                      "seam_record_end first, and run it between replays.",
                      call->metadata->name);
}

static seam_status sm_hl_prepare(sm_hl_call *call, const seam_halide_arg *args, size_t count)
{
    const struct halide_filter_argument_t *formals = call->metadata->arguments;
    size_t scalars = 0;
    for (size_t i = 0; i < count; i++) {
        bool scalar = args[i].use.kind == SEAM_ARG_VALUE;
        sm_hl_slot *slot = &call->slots[scalar ? count - ++scalars : call->buffers++];
        seam_halide_arg arg = args[i];
        seam_status status = SEAM_OK;
        if (sm_hl_is_array(&arg))
            status = sm_hl_find_array(formals, args, count, i, slot, &arg.use);
        if (status == SEAM_OK)
            status = sm_hl_fill_slot(&formals[i], &arg, slot);
        if (status == SEAM_OK && !scalar)
            status = sm_hl_check_not_recording(call, seam_buffer_device(arg.use.as.span.buffer));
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
    seam_status status = call->gpu ? sm_hl_introduce(call) : (seam_status)SEAM_OK;
    for (size_t i = 0; i < call->buffers && status == SEAM_OK; i++) {
        int error = 0;
        if (call->slots[i].array)
            status = sm_hl_take_from_halide(&call->slots[i], &error);
        status = error ? sm_hl_judge(error) : status;
    }
    if (status != SEAM_OK)
        return status;
    return on_host ? sm_hl_run_on_host(call) : sm_hl_run_on_device(call);
}

// Arrays are wrapped and released under the lock, so that no other call finds those buffers.
static seam_status sm_hl_run_locked(sm_hl_call *call, const seam_halide_arg *args, size_t count,
                                    bool on_host)
{
    sm_hl_enter();
    seam_status status = sm_hl_prepare(call, args, count);
    if (status == SEAM_OK)
        status = sm_hl_execute(call, on_host);
    for (size_t i = 0; i < call->buffers; i++) {
        seam_status released = seam_buffer_release(call->slots[i].wrapped);
        status = status == SEAM_OK ? sm_hl_pass(released) : status;
    }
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
                             ? sm_hl_run_locked(&call, args, count, on_host)
                             : SM_HL_FAIL(SEAM_ERROR_NO_MEMORY, "no host memory is left.");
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
