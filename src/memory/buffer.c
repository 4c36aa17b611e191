// What a buffer tells of itself, and the spans that name its bytes.
#include "memory/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

sm_name sm_buffer_name(const seam_buffer *buffer)
{
    sm_name name;
    if (buffer->label[0])
        snprintf(name.text, sizeof name.text, "buffer \"%s\"", buffer->label);
    else if (sm_buffer_is_image(buffer))
        snprintf(name.text, sizeof name.text, "an image");
    else
        snprintf(name.text, sizeof name.text, "a buffer of %zu bytes", buffer->size);
    return name;
}

sm_name sm_buffer_name_unlocked(const seam_buffer *buffer)
{
    sm_device_lock(buffer->device);
    sm_name name = sm_buffer_name(buffer);
    sm_device_unlock(buffer->device);
    return name;
}

seam_status sm_buffer_check_alive(const seam_buffer *buffer, const char *what)
{
    if (!buffer->ending.gone)
        return SEAM_OK;
    char name[128];
    if (buffer->label[0])
        snprintf(name, sizeof name, "buffer \"%s\", bytes 0 to %zu", buffer->label, buffer->size);
    else
        snprintf(name, sizeof name, "a buffer of %zu bytes", buffer->size);
    return buffer->ending.gone->fail_released(what, name);
}

seam_status sm_span_check(seam_span span, const char *what)
{
    if (!span.buffer)
        return sm_fail(SEAM_ERROR_INVALID, "%s: the span's buffer is NULL.", what);
    SM_TRY(sm_buffer_check_alive(span.buffer, what));
    SM_TRY(sm_device_check(span.buffer->device, what));
    size_t size = span.buffer->size;
    if (span.offset > size || span.size > size - span.offset)
        return sm_fail(SEAM_ERROR_OUT_OF_RANGE,
                       "%s: %zu bytes at offset %zu leave %s, which ends at %zu.", what, span.size,
                       span.offset, sm_buffer_name_unlocked(span.buffer).text, size);
    return SEAM_OK;
}

void sm_buffer_drop(seam_buffer *buffer)
{
    if (--buffer->users > 0)
        return;
    if (buffer->drop_owner)
        buffer->drop_owner(buffer->owner);
    free(buffer->refusal);
    free(buffer->coherence.log);
    sm_record_free(buffer->ending.gone, buffer, sizeof *buffer);
}

size_t seam_buffer_size(const seam_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

seam_flags seam_buffer_flags(const seam_buffer *buffer)
{
    return buffer ? buffer->flags : 0;
}

seam_device *seam_buffer_device(const seam_buffer *buffer)
{
    return buffer && sm_buffer_check_alive(buffer, __func__) == SEAM_OK ? buffer->device : NULL;
}

seam_placement seam_buffer_placement(const seam_buffer *buffer)
{
    return buffer ? sm_placement_of(buffer->placement.mechanism) : 0;
}

seam_reason seam_buffer_reason(const seam_buffer *buffer)
{
    return buffer ? buffer->placement.reason : 0;
}

void seam_buffer_set_label(seam_buffer *buffer, const char *label)
{
    if (!buffer || sm_buffer_check_alive(buffer, __func__) != SEAM_OK ||
        sm_device_inherited(buffer->device))
        return;
    size_t length = label ? strnlen(label, sizeof buffer->label - 1) : 0;
    // Do not cut a UTF-8 character in two.
    while (length > 0 && ((unsigned char)label[length] & 0xC0) == 0x80)
        length--;
    sm_device_lock(buffer->device);
    snprintf(buffer->label, sizeof buffer->label, "%.*s", (int)length, label ? label : "");
    sm_device_unlock(buffer->device);
}

seam_span seam_all(seam_buffer *buffer)
{
    return (seam_span){buffer, 0, seam_buffer_size(buffer)};
}

seam_span seam_range(seam_buffer *buffer, size_t offset, size_t size)
{
    return (seam_span){buffer, offset, size};
}

seam_status seam_span_address(seam_span span, uint64_t *out)
{
    SM_CLEAR_OUT(__func__, out, 0);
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
