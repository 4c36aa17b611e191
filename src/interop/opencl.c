// The functions of memseam/opencl.h.
#include "backends/opencl/interop.h"
#include "open.h"
#include "work/image.h"
#include "work/scope.h"

seam_status seam_opencl_device_adopt(cl_context context, cl_device_id device,
                                     cl_command_queue queue, seam_device **out)
{
    if (out)
        *out = NULL;
    if (!context || !device || !out)
        return sm_fail(SEAM_ERROR_INVALID, "%s: only `queue` may be NULL.", __func__);
    sm_driver *driver;
    SM_TRY(sm_cl_driver_adopt(context, device, queue, &driver));
    return sm_device_adopt(driver, out);
}

seam_status seam_opencl_buffer_adopt(seam_device *device, cl_mem buffer, seam_flags flags,
                                     seam_buffer **out)
{
    if (out)
        *out = NULL;
    if (!buffer || !out)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `%s` is NULL.", __func__, out ? "buffer" : "out");
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_opencl_backend, __func__, &driver));
    return sm_buffer_adopt(device, sm_cl_memory_adopt, &buffer, flags, out);
}

seam_status seam_opencl_device_native(const seam_device *device, seam_opencl_native *out)
{
    SM_CLEAR_OUT(__func__, out, (seam_opencl_native){0});
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_opencl_backend, __func__, &driver));
    *out = sm_cl_driver_native(driver);
    return SEAM_OK;
}

seam_status seam_opencl_scope_queue(const seam_scope *scope, cl_command_queue *out)
{
    SM_CLEAR_OUT(__func__, out, NULL);
    sm_driver *driver;
    void *native;
    SM_TRY(sm_scope_driver(scope, &sm_opencl_backend, __func__, &driver, &native));
    *out = sm_cl_driver_native(driver).queue;
    return SEAM_OK;
}

cl_mem seam_opencl_mem(const seam_binding *binding)
{
    return binding ? (cl_mem)(uintptr_t)binding->handle : NULL;
}

seam_status seam_opencl_image_adopt(seam_device *device, cl_mem image, seam_image **out)
{
    if (out)
        *out = NULL;
    if (!image || !out)
        return sm_fail(SEAM_ERROR_INVALID, "%s: `%s` is NULL.", __func__, out ? "image" : "out");
    sm_driver *driver;
    SM_TRY(sm_device_driver(device, &sm_opencl_backend, __func__, &driver));
    return sm_image_adopt(device, sm_cl_image_adopt, &image, false, out);
}
