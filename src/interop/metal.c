// The functions of memseam/metal.h.
#include <memseam/metal.h>

#include "backends/metal/adopt.h"
#include "open.h"
#include "work/external_commands.h"
#include "work/image.h"
#include "work/kernel.h"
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

seam_status seam_metal_prepare_for_background(seam_device *device)
{
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_metal_backend, __func__, &driver));
    SM_TRY(seam_submit(device, NULL));
    return sm_metal_wait_until_scheduled(driver);
}

static seam_status check_device(const seam_device *device, const char *caller)
{
    sm_driver *driver;
    return sm_device_driver(device, &sm_metal_backend, caller, &driver);
}

// The checks of a function that makes `*out` from a native object, which `name` names.
#define CHECK_MAKING(object, name)              \
    do {                                        \
        if (!out)                               \
            return fail_null("out");            \
        *out = NULL;                            \
        SM_TRY(check_device(device, __func__)); \
        if (!(object))                          \
            return fail_null(name);             \
    } while (0)

seam_status seam_metal_kernel_create(seam_device *device, void *library,
                                     const seam_kernel_desc *desc, seam_kernel **out)
{
    CHECK_MAKING(desc, "the description");
    return sm_kernel_create(device, desc, sm_metal_adopt_library, library, out);
}

seam_status seam_metal_kernel_adopt(seam_device *device, void *pipeline, void *reflection,
                                    const seam_kernel_desc *desc, seam_kernel **out)
{
    CHECK_MAKING(pipeline, "the pipeline state");
    return sm_kernel_create(device, desc, sm_metal_adopt_pipeline,
                            &(sm_metal_pipeline){pipeline, reflection}, out);
}

seam_status seam_metal_buffer_adopt(seam_device *device, void *buffer, seam_flags flags,
                                    seam_buffer **out)
{
    CHECK_MAKING(buffer, "the buffer");
    return sm_buffer_adopt(device, sm_metal_adopt_memory, buffer, flags, out);
}

seam_status seam_metal_buffer_import_surface(seam_device *device, void *surface, seam_flags flags,
                                             seam_buffer **out)
{
    CHECK_MAKING(surface, "the surface");
    sm_source source = {SM_ORIGIN_HANDLE, .flags = flags};
    sm_handle *handle = &source.handle;
    SM_TRY(sm_metal_open_surface(surface, handle, &source.data));
    source.size = handle->capacity;
    seam_status status =
        sm_buffer_check_request(__func__, device, source.origin, source.size, flags, out);
    if (status == SEAM_OK)
        return sm_buffer_create(device, source, out);
    handle->close(handle);
    return status;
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
    CHECK_MAKING(command_buffer, "the command buffer");
    return sm_external_begin(device, sm_metal_root_command_buffer(command_buffer), out);
}

seam_status seam_metal_encode_end(seam_scope *scope, seam_ticket *out)
{
    return sm_external_end(scope, out);
}

seam_status seam_metal_image_adopt(seam_device *device, void *texture, seam_image **out)
{
    CHECK_MAKING(texture, "the texture");
    return sm_image_adopt(device, sm_metal_adopt_image, texture, true, out);
}

seam_status seam_metal_image_import_surface(seam_device *device, void *surface, size_t plane,
                                            seam_format format, seam_image **out)
{
    CHECK_MAKING(surface, "the surface");
    return sm_image_adopt(device, sm_metal_adopt_plane, &(sm_metal_plane){surface, plane, format},
                          true, out);
}

void *seam_metal_texture(const seam_binding *binding)
{
    return seam_metal_buffer(binding);
}
