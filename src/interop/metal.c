// The functions of memseam/metal.h.
#include <memseam/metal.h>

#include "backends/metal/adopt.h"
#include "open.h"
#include "work/external_commands.h"
#include "work/image.h"
#include "work/scope.h"

#define fail_null(name) sm_fail(SEAM_ERROR_INVALID, "%s: %s is NULL.", __func__, name)

seam_status seam_metal_device_adopt(void *device, void *queue, seam_device **out)
{
    if (!out)
        return fail_null("out");
    *out = NULL;
    if (!device && !queue)
        return fail_null("the device, like the queue,");
    sm_driver *driver;
    SM_TRY(sm_metal_adopt_device(device, queue, &driver));
    return sm_device_adopt(driver, out);
}

void *seam_metal_device_native(const seam_device *device)
{
    sm_driver *driver;
    if (sm_device_driver(device, &sm_metal_backend, __func__, &driver) != SEAM_OK)
        return NULL;
    return sm_metal_native_device(driver);
}

void *seam_metal_device_queue(const seam_device *device)
{
    sm_driver *driver;
    if (sm_device_driver(device, &sm_metal_backend, __func__, &driver) != SEAM_OK)
        return NULL;
    return sm_metal_native_queue(driver);
}

seam_status seam_metal_buffer_adopt(seam_device *device, void *buffer, seam_flags flags,
                                    seam_buffer **out)
{
    if (!out)
        return fail_null("out");
    *out = NULL;
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_metal_backend, __func__, &driver));
    if (!buffer)
        return fail_null("the buffer");
    return sm_buffer_adopt(device, sm_metal_adopt_memory, buffer, flags, out);
}

void *seam_metal_buffer(const seam_binding *binding)
{
    return binding ? (void *)(uintptr_t)binding->handle : NULL;
}

void *seam_metal_scope_command_buffer(const seam_scope *scope)
{
    sm_driver *driver;
    void *native;
    if (sm_scope_driver(scope, &sm_metal_backend, __func__, &driver, &native) != SEAM_OK)
        return NULL;
    return sm_metal_scope_command_buffer(native);
}

seam_status seam_metal_encode_begin(seam_device *device, void *command_buffer, seam_scope **out)
{
    if (!out)
        return fail_null("out");
    *out = NULL;
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_metal_backend, __func__, &driver));
    if (!command_buffer)
        return fail_null("the command buffer");
    return sm_external_begin(device, command_buffer, out);
}

seam_status seam_metal_encode_end(seam_scope *scope, seam_ticket *out)
{
    return sm_external_end(scope, out);
}

seam_status seam_metal_image_adopt(seam_device *device, void *texture, seam_image **out)
{
    if (!out)
        return fail_null("out");
    *out = NULL;
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_metal_backend, __func__, &driver));
    if (!texture)
        return fail_null("the texture");
    return sm_image_adopt(device, sm_metal_adopt_image, texture, true, out);
}

void *seam_metal_texture(const seam_binding *binding)
{
    return seam_metal_buffer(binding);
}
