// Names what was never ended or released.
#include "inspect/check/leaks.h"

#include "inspect/check/check.h"
#include "work/kernel.h"
#include "work/scope.h"

// The same object is told of once, however often it is seen.
static uint64_t key_of(const void *object, uint64_t id)
{
    return sm_scramble(sm_scramble((uintptr_t)object) + id);
}

static void tell_scope(seam_device *device, const seam_scope *scope)
{
    sm_findings *findings = &sm_check_of(device)->findings;
    const char *remedy =
        scope->fence ? "seam_metal_encode_end" : "seam_native_end, or end the loan that opened it";
    if (sm_list_empty(&scope->holds))
        sm_find(findings, key_of(scope, 0), "a scope was left open. Call %s.", remedy);
    SM_LIST_EACH (link, &scope->holds) {
        const sm_hold *hold = SM_CONTAINER(link, sm_hold, in_scope);
        sm_find(findings, key_of(scope, hold->buffer->id),
                "a scope that uses bytes %zu to %zu of %s was left open, so no wait hands that "
                "buffer to the host. Call %s.",
                hold->range.begin, hold->range.end, sm_buffer_name(hold->buffer).text, remedy);
    }
}

static void tell_unreleased(seam_device *device)
{
    sm_findings *findings = &sm_check_of(device)->findings;
    SM_LIST_EACH (link, &device->memory.buffers) {
        const seam_buffer *buffer = SM_CONTAINER(link, seam_buffer, in_device);
        if (!buffer->ending.released && !buffer->kept)
            sm_find(findings, key_of(buffer, buffer->id),
                    "leak: %s, bytes 0 to %zu, was not released, though its device was closed. "
                    "Call %s.",
                    sm_buffer_name(buffer).text, buffer->size,
                    sm_buffer_is_image(buffer) ? "seam_image_release" : "seam_buffer_release");
    }
    SM_LIST_EACH (link, &device->work.kernels) {
        const seam_kernel *kernel = SM_CONTAINER(link, seam_kernel, in_device);
        sm_find(findings, key_of(kernel, 0),
                "leak: kernel \"%s\" was not released, though its device was closed. Call "
                "seam_kernel_release.",
                kernel->entry);
    }
    if (device->work.recordings_alive > 0)
        sm_find(findings, key_of(&device->work.recordings_alive, 0),
                "leak: %zu of the recordings were not released, though their device was closed. "
                "Call seam_recording_release.",
                device->work.recordings_alive);
}

void seam_check_keep(seam_buffer *buffer)
{
    if (buffer)
        buffer->kept = true;
}

void sm_leaks_tell(seam_device *device)
{
    if (!device->checker)
        return;
    SM_LIST_EACH (link, &device->work.native_scopes)
        tell_scope(device, SM_CONTAINER(link, seam_scope, in_device));
    SM_LIST_EACH (link, &device->work.external_scopes)
        if (SM_CONTAINER(link, seam_scope, in_device)->thread)
            tell_scope(device, SM_CONTAINER(link, seam_scope, in_device));
    SM_LIST_EACH (link, &device->work.recordings)
        sm_find(&sm_check_of(device)->findings, key_of(link, 0),
                "a recording was left open, so its thread's work never ran. Call seam_record_end.");
    if (device->closed)
        tell_unreleased(device);
}
