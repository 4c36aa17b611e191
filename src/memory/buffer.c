// What a buffer tells of itself, and the plain values that name its bytes.
#include "memory/buffer.h"

#include "inspect/check/quarantine.h"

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
    if (!buffer->gone)
        return SEAM_OK;
    char name[128];
    if (buffer->label[0])
        snprintf(name, sizeof name, "buffer \"%s\", bytes 0 to %zu", buffer->label, buffer->size);
    else
        snprintf(name, sizeof name, "a buffer of %zu bytes", buffer->size);
    return sm_fail_released(what, name);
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
    seam_device *device = buffer->device;
    if (buffer->drop_owner)
        buffer->drop_owner(buffer->owner);
    free(buffer->refusal);
    free(buffer->notebook);
    sm_record_free(device->inspection.checks, buffer, sizeof *buffer);
    sm_device_drop(device);
}

void *seam_buffer_data(seam_buffer *buffer)
{
    if (sm_span_check(seam_all(buffer), "seam_buffer_data") != SEAM_OK)
        return NULL;
    void *data = NULL;
    sm_device_lock(buffer->device);
    if (buffer->plan.mechanism == SM_BY_DEVICE_MEMORY)
        sm_error_set("%s is on the device alone. Copy it to another buffer with seam_copy.",
                     sm_buffer_name(buffer).text);
    else if ((buffer->flags & SEAM_MANUAL) && buffer->origin == SM_ORIGIN_ALLOCATED)
        sm_error_set("%s was allocated with SEAM_MANUAL, so it has no fixed address. Use "
                     "seam_host_access.",
                     sm_buffer_name(buffer).text);
    else if (sm_buffer_need_host(buffer) == SEAM_OK && !(data = buffer->host))
        sm_error_set("%s has no fixed host address.", sm_buffer_name(buffer).text);
    sm_device_unlock(buffer->device);
    return data;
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
    return buffer ? sm_placement_of(buffer->plan.mechanism) : 0;
}

seam_reason seam_buffer_reason(const seam_buffer *buffer)
{
    return buffer ? buffer->plan.reason : 0;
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

// ---- Plain values ------------------------------------------------------------------------------

seam_span seam_all(seam_buffer *buffer)
{
    return (seam_span){buffer, 0, seam_buffer_size(buffer)};
}

seam_span seam_range(seam_buffer *buffer, size_t offset, size_t size)
{
    return (seam_span){buffer, offset, size};
}

static seam_arg span_arg(seam_arg_kind kind, seam_span span)
{
    seam_arg arg = {.kind = kind, .as.reserved = {0}};
    arg.as.span = span;
    return arg;
}

seam_arg seam_reads(seam_span span)
{
    return span_arg(SEAM_ARG_READS, span);
}

seam_arg seam_writes(seam_span span)
{
    return span_arg(SEAM_ARG_WRITES, span);
}

seam_arg seam_overwrites(seam_span span)
{
    return span_arg(SEAM_ARG_OVERWRITES, span);
}

seam_arg seam_value(const void *data, size_t size)
{
    seam_arg arg = {.kind = SEAM_ARG_VALUE, .as.reserved = {0}};
    arg.as.value.size = size;
    arg.as.value.data = data;
    if (data && size <= sizeof arg.as.value.bytes)
        memcpy(arg.as.value.bytes, data, size);
    return arg;
}

seam_grid seam_grid1(size_t n)
{
    return (seam_grid){n, 1, 1};
}

seam_grid seam_grid2(size_t width, size_t height)
{
    return (seam_grid){width, height, 1};
}

seam_grid seam_grid3(size_t width, size_t height, size_t depth)
{
    return (seam_grid){width, height, depth};
}
