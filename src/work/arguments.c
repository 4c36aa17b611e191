// The small parts of many-pass work: its kinds of argument, addresses, and dropping results.
#include "memory/coherence.h"
#include "work/scope.h"

seam_arg seam_local(size_t size)
{
    seam_arg arg = {.kind = SEAM_ARG_LOCAL, .as.reserved = {0}};
    arg.as.value.size = size;
    return arg;
}

seam_arg seam_reached(seam_arg span)
{
    span.options |= SEAM_ARG_REACHED;
    return span;
}

seam_arg seam_variable(const void *data, size_t size)
{
    seam_arg arg = seam_value(data, size);
    arg.options = SEAM_ARG_VARIABLE;
    return arg;
}

seam_status seam_span_address(seam_span span, uint64_t *out)
{
    if (!out)
        return sm_fail(SEAM_ERROR_INVALID, "seam_span_address: `out` is NULL.");
    *out = 0;
    SM_TRY(sm_span_check(span, __func__));
    seam_buffer *buffer = span.buffer;
    buffer->has_alias = true;
    if (!buffer->block)
        return SEAM_OK; // there is no byte to point at
    sm_driver *driver = buffer->device->driver;
    seam_binding binding = {0};
    sm_device_lock(buffer->device);
    driver->api->memory_binding(driver, sm_buffer_place(buffer, span.offset), &binding);
    sm_device_unlock(buffer->device);
    *out = binding.address;
    if (binding.address == 0)
        return sm_fail(SEAM_ERROR_UNSUPPORTED,
                       "%s has no address that kernels on %s (%s) can follow. Bind it as an "
                       "argument, and store offsets.",
                       sm_buffer_name_unlocked(buffer).text, driver->facts.name, driver->api->name);
    return SEAM_OK;
}

seam_status seam_buffer_discard(seam_buffer *buffer)
{
    SM_TRY(sm_span_check(seam_all(buffer), __func__));
    sm_device_lock(buffer->device);
    seam_status status = sm_scope_check_buffer(buffer, false, NULL);
    if (status == SEAM_OK)
        sm_coherence_discard(buffer);
    sm_device_unlock(buffer->device);
    return status;
}
